"""The names of items, tags, genres and words.

A name's code is its place in the order of the text, so a tie that goes to the lower code goes to
the text that sorts first.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.distributed.encoding import Arrays
from recspark.distributed.shipping import Shipped
from recspark.distributed.workspace import Workspace
from recspark.errors import DataError
from recspark.frames import Batches
from recspark.ingest.coding import Coded, distinct, positions, to_numpy
from recspark.ingest.hashing import Finder
from recspark.ingest.rule_values import column_ranges
from recspark.inputs import INPUTS, ITEM_FILTERS
from recspark.schema import ITEM_REASONS
from recspark.settings import flag

# The features of items are numbered through these vocabularies, laid end to end.
FEATURES = ("tag", "genre", "word")
ROLES = ("item", *FEATURES, "event", "value", "rival")
# Every executor holds these names whole, and Arrow addresses text with 32 bits.
MAX_NAMES = 50_000_000
MAX_NAME_BYTES = 1 << 30
# A set of inputs is the sum of their bits.
INPUT_BITS = {kind: 1 << place for place, kind in enumerate(INPUTS)}
# Marks the ids of a deny list that has a user column: they bar nothing for everyone.
DENIED_TO_SOME = 1 << len(INPUTS)
_MOST_EVENT_TYPES = 1_000
_NAMES_SCHEMA = pa.schema({"role": pa.string(), "name": pa.string(), "inputs": pa.int32()})


def distinct_names(batches: DataFrame, *roles: str) -> DataFrame:
    """Return (role, name, inputs): each name once, with the set of the inputs that have it."""
    bits: Column = F.create_map(*(F.lit(part) for pair in INPUT_BITS.items() for part in pair))
    is_personal = (F.col("input") == "deny_items") & F.map_contains_key("names", "user")
    bit = F.when(is_personal, DENIED_TO_SOME).otherwise(bits[F.col("input")]).alias("bit")
    lists = batches.select(bit, F.explode("names").alias("role", "names"))
    lists = lists.replace("unnamed_word", "word", ["role"]).where(F.col("role").isin(*roles))
    names = lists.mapInArrow(_merged_names, "role string, bit int, name string")
    return names.groupBy("role", "name").agg(F.bit_or("bit").alias("inputs"))


def _merged_names(lists: Batches) -> Iterator[pa.RecordBatch]:
    """A task's batches mostly have the same names, which Arrow merges far faster than Spark."""
    found: dict[tuple[str, int], list[pa.Array]] = {}
    for row in (row for batch in lists for row in batch.to_struct_array()):
        found.setdefault((row["role"].as_py(), row["bit"].as_py()), []).append(row["names"].values)
    for (role, bit), parts in found.items():
        names = distinct(parts)
        labels = {"role": pa.repeat(role, len(names)), "bit": np.full(len(names), bit, np.int32)}
        yield pa.record_batch(labels | {"name": names})


@dataclass(frozen=True)
class Vocabulary:
    """A handle that closures can capture. The names themselves open only on executors."""

    shipped: Shipped
    sizes: Mapping[str, int]
    event_types: list[str]
    rivals: list[str]
    value_ranges: Mapping[str, range]

    @classmethod
    def of(cls, workspace: Workspace, names: DataFrame) -> tuple["Vocabulary", Array]:
        """Return the vocabulary, and for each item the set of the inputs that have it."""
        role, inputs = F.col("role"), F.col("inputs")
        # A filter cannot make an item known, nor an interest a genre.
        others = sum(bit for kind, bit in INPUT_BITS.items() if kind not in ITEM_FILTERS)
        makers = F.when(role == "genre", INPUT_BITS["items"]).when(role == "item", others)
        known = names.where(role.isin(*ROLES) & (inputs.bitwiseAND(makers.otherwise(-1)) > 0))

        def in_order(batches: Batches) -> Iterator[Arrays]:
            rows = pa.Table.from_batches((b.cast(_NAMES_SCHEMA) for b in batches), _NAMES_SCHEMA)
            for role in ROLES:
                found = rows.filter(pc.equal(rows["role"], role))
                own = found.sort_by("name") if _is_within_limits(found["name"]) else None
                yield (
                    {"refused": np.zeros(0)}
                    if own is None
                    else {c: own[c].combine_chunks() for c in ("name", "inputs")}
                )

        blocks = workspace.collect_from("listing the items and tags", known.coalesce(1), in_order)
        for name, block in zip(ROLES, blocks, strict=True):
            if "name" not in block:
                raise DataError(
                    f"the inputs have too many distinct {name} names: the limit is {MAX_NAMES:,}, "
                    f"or {MAX_NAME_BYTES >> 20:,} MB of text. Drop rare ones."
                )
        found = {name: block["name"] for name, block in zip(ROLES, blocks, strict=True)}
        # `Drama` and `drama` are one genre, shown in the spelling that sorts first.
        folded = pc.utf8_lower(found["genre"])
        found["genre"] = found["genre"].filter(positions(folded, folded) == np.arange(len(folded)))
        sizes = {role: len(names) for role, names in found.items()}
        sizes["feature"] = sum(sizes[role] for role in FEATURES)
        if sizes["event"] > _MOST_EVENT_TYPES:
            cure = flag("events", "column", value={"event": "NAME"})
            raise DataError(
                f"the events have {sizes['event']:,} types, and the limit is {_MOST_EVENT_TYPES:,}."
                f"\nName the column of types with {cure}"
            )
        types, ranges = found["event"].to_pylist(), column_ranges(found["value"])
        return cls(
            workspace.ship(**found), sizes, types, found["rival"].to_pylist(), ranges
        ), to_numpy(blocks[0]["inputs"])

    def __getitem__(self, role: str) -> pa.Array:
        return self.shipped[role]

    def values_of(self, column: str) -> range:
        """Return the codes of the values of a column that a rule names."""
        return self.value_ranges.get(column, range(0))

    def reasons(self, kinds: Iterable[str]) -> dict[str, pa.Array]:
        """Return what each kind of reason can name."""
        roles = {kind: "item" if kind in ITEM_REASONS else kind for kind in kinds}
        return {k: pa.array([k]) if k == "trending" else self[role] for k, role in roles.items()}

    def find(self, role: str, texts: pa.Array) -> Array:
        """Return the code of each text, or -1 for one that is not known."""
        return _finder(self.shipped, role).positions(_folded(role, texts))

    def codes(self, role: str, column: Coded) -> Array:
        """Translate a batch's own codes."""
        return self.find(role, column.names)[column.codes]


def _is_within_limits(names: pa.ChunkedArray) -> bool:
    return len(names) <= MAX_NAMES and names.nbytes <= MAX_NAME_BYTES


def _folded(role: str, names: pa.Array) -> pa.Array:
    return pc.utf8_lower(names) if role == "genre" else names


@lru_cache(maxsize=8)
def _finder(shipped: Shipped, role: str) -> Finder:
    return Finder(_folded(role, shipped[role]))
