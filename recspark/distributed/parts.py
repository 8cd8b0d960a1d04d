"""A distributed collection of array-sized values, carried by a DataFrame.

Spark moves a few binary cells per value instead of one row per event, which is what makes the
shuffles and the trips between the JVM and Python cheap. Steps between two shuffles are fused
into a single `mapInArrow`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from operator import add
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.distributed.cells import SCHEMA, from_cells, to_cells
from recspark.distributed.fetching import SLICE_SCHEMA, fetch, to_slices
from recspark.distributed.packing import pack, unpack
from recspark.distributed.placement import keys_for
from recspark.distributed.workspace import Shipped, Workspace
from recspark.frames import spread_over, stacked

T = TypeVar("T")
U = TypeVar("U")
Batches = Iterable[pa.RecordBatch]

_BATCH_ROWS = 20_000
_FAN_IN = 8
_VALUES_PER_TASK = 16


def _values(batches: Batches) -> Iterator[Any]:
    return map(unpack, from_cells(batches))


def _partition_id() -> int:
    context = TaskContext.get()
    return context.partitionId() if context else 0


@dataclass(frozen=True)
class Parts(Generic[T]):
    """`read` turns a partition of `frame` into values. At most `width` partitions hold any."""

    space: Workspace
    frame: DataFrame
    read: Callable[[Batches], Iterable[T]]
    width: int

    @classmethod
    def spread(cls, space: Workspace, values: Sequence[T]) -> "Parts[T]":
        """Give each of a few small values a task of its own."""
        return cls(space, *spread_over(space.spark, values, len(values)), len(values))

    @classmethod
    def lanes(cls, space: Workspace, cells: DataFrame, keys: range) -> "list[Parts[Any]]":
        """Compute and cache what `cells` made, and return the values of each key apart."""
        with space.batches_by_count():
            firsts = space.cache(cells).where(F.col("start") == 0)
            places = firsts.select("key", F.spark_partition_id()).collect()
        lanes = []
        for key in keys:
            lane = cells.where(F.col("key") == key)
            loads = Counter(partition for found, partition in places if found == key)
            if max(loads.values(), default=0) > _VALUES_PER_TASK:
                # One task read a lot, as from a gzip file; Spark 3.5 would send it all at once.
                width = loads.total() // _FAN_IN
                lanes.append(cls(space, lane.repartition(width, "value"), _values, width))
            else:
                lanes.append(cls(space, lane, _values, max(len(loads), 1)))
        return lanes

    def cells(self: "Parts[tuple[int, Any]]") -> DataFrame:
        """Pack (key, value) pairs into a DataFrame."""

        def packed(numbered: tuple[int, tuple[int, Any]]) -> Batches:
            number, (key, value) = numbered
            # Repeatable, so that a task that is run again sends its values to the same places.
            return to_cells(key, _partition_id() << 32 | number, pack(value, narrow=True))

        return self.pipe(enumerate).to_frame(packed, SCHEMA)

    def to_frame(self, batches_of: Callable[[T], Batches], schema: str) -> DataFrame:
        batches = self.flat_map(batches_of).flat_map(
            lambda batch: (batch[n : n + _BATCH_ROWS] for n in range(0, len(batch), _BATCH_ROWS))
        )
        read = batches.read
        return self.frame.mapInArrow(lambda given: iter(read(given)), schema)

    def pipe(self, step: Callable[[Iterable[T]], Iterable[U]]) -> "Parts[U]":
        read = self.read
        return Parts(self.space, self.frame, lambda batches: step(read(batches)), self.width)

    def map(self, step: Callable[[T], U]) -> "Parts[U]":
        return self.pipe(lambda values: map(step, values))

    def flat_map(self, step: Callable[[T], Iterable[U]]) -> "Parts[U]":
        return self.pipe(lambda values: chain.from_iterable(map(step, values)))

    def union(self, *others: "Parts[T]") -> "Parts[T]":
        if not others:
            return self
        frames = [parts.map(lambda value: (0, value)).cells() for parts in (self, *others)]
        width = sum(parts.width for parts in (self, *others))
        return Parts(self.space, stacked(frames), _values, width)

    def cache(self) -> "Parts[T]":
        cells = self.space.cache(self.map(lambda value: (0, value)).cells())
        return Parts(self.space, cells, _values, self.width)

    def regroup(
        self: "Parts[tuple[int, Any]]", groups: int, merge: Callable[[int, list[Any]], U]
    ) -> "Parts[U]":
        """Bring together the values of each group, 0 to `groups` - 1, and merge them."""

        def gather(pairs: Iterable[tuple[int, Any]]) -> Iterator[U]:
            members = defaultdict(list)
            for group, value in pairs:
                members[group].append(value)
            for group in sorted(members):
                yield merge(group, members.pop(group))

        if groups == self.width == 1:
            return self.pipe(gather)
        keys = keys_for(groups)
        cells = self.map(lambda pair: (keys[pair[0]], pair)).cells()
        return Parts(self.space, cells.repartition(groups, "key"), _values, groups).pipe(gather)

    def fold(self, merge: Callable[[list[T]], T]) -> "Parts[T]":
        """Merge all values into one, a few at a time, so that no task holds them all."""

        def within_partition(values: Iterable[T]) -> Iterator[T]:
            held: list[T] = []
            for value in values:
                held = [merge(held), value] if len(held) == _FAN_IN else [*held, value]
            if held:
                yield merge(held)

        parts = self.pipe(within_partition)
        while parts.width > 1:
            groups = -(-parts.width // _FAN_IN)

            def deal(value: T, groups: int = groups) -> tuple[int, T]:
                return _partition_id() % groups, value

            parts = parts.map(deal).regroup(groups, lambda _, values: merge(values))
        return parts

    def sum(self) -> "Parts[T]":
        return self.fold(partial(reduce, add))

    def collect(self) -> list[T]:
        return [unpack(bytearray().join(slices)) for slices in self.map(pack).stream()]

    def ship(self) -> list[Shipped[T]]:
        """Give every executor all values. They pass through the driver one at a time."""
        return [Shipped(self.space.ship_file(slices)) for slices in self.map(pack).stream()]

    def stream(self: "Parts[bytes]") -> Iterator[Iterator[bytes]]:
        """Yield each value to the driver, in slices that must be used before the next value."""
        slices = self.pipe(partial(to_slices, tasks=self.width))
        return fetch(self.space, slices.to_frame(lambda batch: [batch], SLICE_SCHEMA))
