"""What one computation holds in a Spark session: cached frames, settings and shipped arrays."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from types import TracebackType
from typing import Any, Self

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from recspark.distributed.encoding import Arrays, decode, encode
from recspark.distributed.fetching import fetch, in_pieces
from recspark.distributed.shipping import Shipped, ship
from recspark.frames import Batches, arrow_schema, described, is_connect
from recspark.settings import Resources

# Turns one partition of a DataFrame into blocks of arrays, on an executor.
Build = Callable[[Batches], Iterable[Arrays]]

# Spark Connect does not say how many cores it has.
_CONNECT_CORES = 8
_REFUSED = re.compile("NOT_SUPPORTED|NOT_IMPLEMENTED|UNSUPPORTED")
_BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"


class Workspace:
    """Owns everything that is cached or set for a computation, and undoes it on exit."""

    def __init__(self, spark: SparkSession, resources: Resources) -> None:
        self.spark = spark
        self.resources = resources
        self.cores = _CONNECT_CORES if is_connect(spark) else spark.sparkContext.defaultParallelism
        self.partitions = 1
        self._releases = ExitStack()

    def __enter__(self) -> Self:
        # Under a lower limit, Spark 4 measures a batch after each row, which is slow.
        self._releases.enter_context(self.batches_up_to(2**31 - 1))
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # Last first, or Spark would plan the dependent caches again.
        # If Spark is what failed, that failure is the one to report.
        with suppress(Exception) if error else nullcontext():
            self._releases.close()

    def batches_up_to(self, size: int) -> AbstractContextManager[None]:
        """Limit the bytes that Spark 4 sends to Python at a time."""
        return self._setting(_BATCH_BYTES, size)

    @contextmanager
    def _setting(self, name: str, value: object) -> Iterator[None]:
        conf = self.spark.conf
        with ExitStack() as undo:
            # Some platforms refuse settings, and none of ours changes a result.
            with suppress(PySparkException):
                before = conf.get(name, None)
                conf.set(name, str(value))
                undo.callback(
                    lambda: conf.unset(name) if before is None else conf.set(name, before)
                )
            yield

    def divide_into(self, partitions: int) -> None:
        """Give every shuffle from now on this many partitions."""
        self.partitions = partitions
        for name, value in {
            "spark.sql.shuffle.partitions": partitions,
            # The shuffles are sized from the counted input, so planning each again only takes time.
            "spark.sql.adaptive.enabled": "false",
            # Or Spark 4.1 runs the parts of a union in one task, one after another.
            "spark.sql.unionOutputPartitioning": "false",
            # The default describes every cached ancestor of every query, at length.
            "spark.sql.ui.explainMode": "simple",
        }.items():
            self._releases.enter_context(self._setting(name, value))

    def cache(self, frame: DataFrame) -> DataFrame:
        return self._releases.enter_context(_cached(frame))

    def ship(self, **arrays: Any) -> Shipped:
        """Give every executor some of the driver's arrays."""
        return ship(self.spark, [encode(arrays)])

    def ship_from(self, what: str, frame: DataFrame, build: Build, *more: DataFrame) -> Shipped:
        """Give every executor all that `build` makes, and any `more` from `in_pieces`."""
        with self._fetching(what, frame, build, *more) as pieces:
            return ship(self.spark, pieces)

    def collect_from(self, what: str, frame: DataFrame, build: Build) -> list[Arrays]:
        with self._fetching(what, frame, build) as pieces:
            return list(decode(bytearray().join(pieces)))

    def collect(self, what: str, frame: DataFrame) -> pa.Table:
        """Bring a frame with a row for each item or tag to the driver."""
        blocks = self.collect_from(
            what, frame, lambda batches: ({"rows": b.to_struct_array()} for b in batches)
        )
        batches = [pa.RecordBatch.from_struct_array(block["rows"]) for block in blocks]
        return pa.Table.from_batches(batches, None if batches else arrow_schema(frame))

    @contextmanager
    def _fetching(
        self, what: str, frame: DataFrame, build: Build, *more: DataFrame
    ) -> Iterator[Iterator[bytes]]:
        pieces = in_pieces(frame, build)
        for other in more:
            pieces = pieces.union(other)
        with _cached(pieces), described(self.spark, what):
            yield fetch(pieces, self.partitions)


@contextmanager
def _cached(frame: DataFrame) -> Iterator[DataFrame]:
    """Serverless platforms refuse caches. The frame is then computed at each use."""
    with suppress(PySparkException):
        # On disk, the heap need not grow with the input, and the page cache keeps it quick.
        frame.persist(StorageLevel.DISK_ONLY)
    try:
        yield frame
    finally:
        # If Spark has failed, that failure is the one to report.
        with suppress(Exception):
            frame.unpersist()


def computed(frame: DataFrame) -> DataFrame:
    """Compute a frame now, if the platform allows.

    Unlike a cache, the result is never rebuilt from inputs that have changed since.
    """
    try:
        return frame.localCheckpoint()
    except PySparkException as error:
        if not _REFUSED.search(str(error)):
            raise
        return frame
