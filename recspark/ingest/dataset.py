"""The inputs, read once and shared by every model of a run."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.arrays import Array
from recspark.distributed.workspace import Workspace
from recspark.frames import Batches
from recspark.ingest.catalogue import coded_catalogue
from recspark.ingest.grouping import group_by_user, history_columns, partition_count
from recspark.ingest.histories import Histories
from recspark.ingest.id_matching import check_overlap, check_spellings, doubtful_roles
from recspark.ingest.reading import Reading, read
from recspark.ingest.scale import like_threshold
from recspark.ingest.source import Source
from recspark.ingest.vocabulary import INPUT_BITS, ROLES, Vocabulary, distinct_names
from recspark.inputs import EVENT_INPUTS
from recspark.schema import HISTORY_TABLES

V = TypeVar("V")
_MOST_BROADCAST = 2_000_000


@dataclass(frozen=True)
class Dataset:
    """Lives on the driver: closures for executors must take what they need out of it first.

    `item_inputs` has, for each item, the set of the inputs that name it. `passing` marks the items
    that meet a job's `only`. `saved` has the tables of the saved model that a job ranks with.
    """

    workspace: Workspace
    sources: Mapping[str, Source]
    reading: Reading
    vocabulary: Vocabulary
    item_inputs: Array
    histories: DataFrame
    catalogue: DataFrame | None
    explicit_as_of: float | None
    passing: Array | None = None
    saved: Mapping[str, DataFrame] | None = None
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @classmethod
    def load(
        cls, workspace: Workspace, given: Sequence[Source], as_of: float | None, with_words: bool
    ) -> "Dataset":
        sources = {source.kind: source for source in given}
        return cls._of(workspace, sources, read(workspace, given, as_of, with_words), as_of)

    def with_inputs(self, given: Sequence[Source], more: Reading) -> "Dataset":
        """Add a job's own inputs. They replace the run's, except that both deny lists hold."""
        own = {source.kind: source for source in given}
        reading = self.reading.joined(more, own.keys() - {"deny_items"})
        return self._of(self.workspace, {**self.sources, **own}, reading, self.explicit_as_of)

    @classmethod
    def _of(
        cls,
        workspace: Workspace,
        sources: Mapping[str, Source],
        reading: Reading,
        as_of: float | None,
    ) -> "Dataset":
        workspace.divide_into(partition_count(workspace, reading.summaries))

        doubtful = doubtful_roles(reading.summaries)
        names = distinct_names(reading.batches, *ROLES, *doubtful)
        names = workspace.cache(names) if doubtful else names
        vocabulary, item_inputs = Vocabulary.of(workspace, names)
        if doubtful:
            check_spellings(names.where(F.col("role").isin(doubtful)), sources)
        check_overlap(names, sources, set(np.unique(item_inputs).tolist()))

        columns = history_columns(reading.summaries)
        histories = group_by_user(workspace, reading, vocabulary, columns)
        catalogue = None
        if "items" in sources:
            count = partition_count(workspace, {"items": reading.summaries["items"]})
            # Partitioned so, what is worked out for each item needs no further shuffle.
            by_item = coded_catalogue(reading, vocabulary).repartition(count, "item")
            catalogue = workspace.cache(by_item)
        return cls(
            workspace, sources, reading, vocabulary, item_inputs, histories, catalogue, as_of
        )

    def once(self, key: Hashable, compute: Callable[[], V]) -> V:
        """Share a result between the models that use this dataset."""
        if key not in self._memory:
            self._memory[key] = compute()
        return cast(V, self._memory[key])

    def cached(self, key: Hashable, compute: Callable[[], DataFrame]) -> DataFrame:
        return self.once(key, lambda: self.workspace.cache(compute()))

    def view(self, kinds: Collection[str]) -> "Dataset":
        """Return the dataset as if only these inputs had been given."""
        kept = frozenset(kinds) & set(self.sources)
        if kept == set(self.sources):
            return self
        others = [table for table, (kind, _) in HISTORY_TABLES.items() if kind not in kept]
        return self.once(
            kept,
            lambda: replace(
                self,
                sources={kind: source for kind, source in self.sources.items() if kind in kept},
                histories=self.histories.drop(*others),
                catalogue=self.catalogue if "items" in kept else None,
            ),
        )

    def columns(self) -> dict[str, list[str]]:
        """Return the tables of `histories`, and the arrays of each."""
        return {
            column.name: column.dataType.names if isinstance(column.dataType, T.StructType) else []
            for column in self.histories.schema.fields[1:]
        }

    def has(self, table: str, array: str | None = None) -> bool:
        columns = self.columns()
        return table in columns and array in (None, *columns[table])

    def having(self, *tables: str) -> "Dataset":
        """Return the dataset with only some of the tables of `histories`."""
        return replace(self, histories=self.histories.select("user", *filter(self.has, tables)))

    def by_user(self) -> "Dataset":
        """Shuffle the arrays, so that exploded rows are summed by user without a shuffle."""
        return replace(self, histories=self.histories.repartition("user"))

    def is_known(self) -> Column:
        """Tell, for a row of `histories`, whether the user has events or interests."""
        signs = [F.size(f"{kind}.item") > 0 for kind in EVENT_INPUTS if self.has(kind)]
        return reduce(or_, signs, F.col("interests") if self.has("interests") else F.lit(False))

    def map_histories(
        self,
        function: Callable[[Histories], Iterable[pa.RecordBatch]],
        schema: str,
        histories: DataFrame | None = None,
    ) -> DataFrame:
        """Run array code on each batch of rows of `histories`, or of a frame made from it."""
        sizes = self.vocabulary.sizes

        def mapped(batches: Batches) -> Iterator[pa.RecordBatch]:
            for rows in batches:
                yield from function(Histories.of(rows, sizes))

        return (self.histories if histories is None else histories).mapInArrow(mapped, schema)

    def size(self, role: str) -> int:
        return self.vocabulary.sizes[role]

    def min_rating(self, requested: float | None = None) -> float:
        """Return the lowest rating that is a like."""
        if "ratings" not in self.sources:
            return 1.0
        summary = self.reading.summaries["ratings"]
        return like_threshold(summary, self.sources["ratings"].origin, requested)

    def newest_event(self) -> float | None:
        ranges = [
            self.reading.summaries[kind].ranges for kind in EVENT_INPUTS if kind in self.sources
        ]
        return max((found["time"][1] for found in ranges if "time" in found), default=None)

    def as_of(self) -> float:
        return (self.newest_event() or 0.0) if self.explicit_as_of is None else self.explicit_as_of

    def listed_in(self, *kinds: str) -> Array:
        """Mark the items that any of some inputs names."""
        return self.item_inputs & sum(INPUT_BITS[k] for k in kinds if k in self.sources) > 0

    def eligible(self) -> Array:
        """Mark the items that may be listed: known, allowed and not denied."""
        marks = self.listed_in(*EVENT_INPUTS, "items", "model") & ~self.listed_in("deny_items")
        if "allow_items" in self.sources:
            marks &= self.listed_in("allow_items")
        return marks if self.passing is None else marks & self.passing

    def only_eligible(self, frame: DataFrame) -> DataFrame:
        """Keep the rows whose `item` may be listed."""
        if (eligible := self.eligible())[self.listed_in(*EVENT_INPUTS, "items")].all():
            return frame
        marks = self.workspace.ship(eligible=eligible)
        return frame.mapInArrow(
            lambda batches: (b.filter(marks["eligible"][b["item"].to_numpy()]) for b in batches),
            frame.schema,
        )

    def by_code(self, what: str, frame: DataFrame) -> dict[str, Array]:
        """Collect a frame that is keyed by item, tag or genre as arrays; a missing row is 0."""
        key, *names = frame.columns
        table = self.workspace.collect(what, frame)
        codes = table[key].to_numpy()
        return {n: np.bincount(codes, table[n].to_numpy(), self.size(key)) for n in names}

    def small(self, frame: DataFrame, role: str) -> DataFrame:
        """Prepare a frame with a few rows for each item, tag or genre for a join."""
        is_small = self.size(role) <= _MOST_BROADCAST
        return F.broadcast(frame) if is_small else frame.hint("merge")

    def named(self, frame: DataFrame, **roles: str) -> DataFrame:
        """Put names in place of the codes in some columns, as in `similar="tag"`."""
        vocabulary = self.vocabulary

        def name(batches: Batches) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                names = {c: vocabulary[role].take(columns[c]) for c, role in roles.items()}
                yield pa.record_batch(columns | names)

        schema = ", ".join(f"{c} {'string' if c in roles else kind}" for c, kind in frame.dtypes)
        return frame.mapInArrow(name, schema)
