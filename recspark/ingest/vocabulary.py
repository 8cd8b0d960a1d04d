"""The names of items, tags, genres and words.

A name's code is its place in the order of the text, so a tie that goes to the lower code goes to
the text that sorts first.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.distributed.shipping import Shipped
from recspark.distributed.workspace import Workspace
from recspark.errors import DataError
from recspark.ingest.coding import Coded, positions, to_numpy
from recspark.ingest.hashing import Finder
from recspark.inputs import INPUTS, ITEM_FILTERS

# The features of items are numbered through these vocabularies, laid end to end.
FEATURES = ("tag", "genre", "word")
ROLES = ("item", *FEATURES)
# Every executor holds these names whole, and Arrow addresses text with 32 bits.
MAX_NAMES = 50_000_000
MAX_NAME_BYTES = 1 << 30
# A set of inputs is the sum of their bits.
INPUT_BITS = {kind: 1 << place for place, kind in enumerate(INPUTS)}


def distinct_names(batches: DataFrame, *roles: str) -> DataFrame:
    """Return (role, name, inputs): each name once, with the set of the inputs that have it."""
    bits: Column = F.create_map(*(F.lit(part) for pair in INPUT_BITS.items() for part in pair))
    lists = batches.select("input", F.explode("names").alias("role", "names"))
    lists = lists.replace("unnamed_word", "word", ["role"]).where(F.col("role").isin(*roles))
    names = lists.select(
        "role", bits[F.col("input")].alias("bit"), F.explode("names").alias("name")
    )
    return names.groupBy("role", "name").agg(F.bit_or("bit").alias("inputs"))


@dataclass(frozen=True)
class Vocabulary:
    """A handle that closures can capture. Only `sizes` can be used on the driver."""

    shipped: Shipped
    sizes: Mapping[str, int]

    @classmethod
    def of(cls, workspace: Workspace, names: DataFrame) -> tuple["Vocabulary", Array]:
        """Return the vocabulary, and for each item the set of the inputs that have it."""
        role, inputs = F.col("role"), F.col("inputs")
        # A filter cannot make an item known, nor an interest a genre.
        others = sum(bit for kind, bit in INPUT_BITS.items() if kind not in ITEM_FILTERS)
        makers = F.when(role == "genre", INPUT_BITS["items"]).otherwise(others)
        known = names.where(role.isin(*ROLES) & (inputs.bitwiseAND(makers) > 0))
        ordered = known.coalesce(1).sortWithinPartitions("role", "name")
        table = workspace.collect("listing the items and tags", ordered)
        tables = {role: table.filter(pc.equal(table["role"], role)) for role in ROLES}
        found = {role: _within_limits(role, tables[role]["name"]) for role in ROLES}
        # `Drama` and `drama` are one genre, shown in the spelling that sorts first.
        folded = pc.utf8_lower(found["genre"])
        found["genre"] = found["genre"].filter(positions(folded, folded) == np.arange(len(folded)))
        sizes = {role: len(names) for role, names in found.items()}
        sizes["feature"] = sum(sizes[role] for role in FEATURES)
        return cls(workspace.ship(**found), sizes), to_numpy(tables["item"]["inputs"])

    def __getitem__(self, role: str) -> pa.Array:
        return self.shipped[role]

    def find(self, role: str, texts: pa.Array) -> Array:
        """Return the code of each text, or -1 for one that is not known."""
        return _finder(self.shipped, role).positions(_folded(role, texts))

    def codes(self, role: str, column: Coded) -> Array:
        """Translate a batch's own codes."""
        return self.find(role, column.names)[column.codes]


def _within_limits(role: str, names: pa.ChunkedArray) -> pa.Array:
    if len(names) > MAX_NAMES or names.nbytes > MAX_NAME_BYTES:
        raise DataError(
            f"the inputs have too many distinct {role} names: the limit is {MAX_NAMES:,}, or "
            f"{MAX_NAME_BYTES >> 20:,} MB of text. Drop rare ones."
        )
    return names.combine_chunks()


def _folded(role: str, names: pa.Array) -> pa.Array:
    return pc.utf8_lower(names) if role == "genre" else names


@lru_cache(maxsize=8)
def _finder(shipped: Shipped, role: str) -> Finder:
    return Finder(_folded(role, shipped[role]))
