"""What one computation holds in a Spark session: cached frames and shipped files."""

import atexit
import hashlib
import mmap
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from types import TracebackType
from typing import Any, Generic, Self, TypeVar, cast
from weakref import WeakKeyDictionary

from pyspark import SparkFiles, StorageLevel
from pyspark.sql import DataFrame, SparkSession

from recspark.distributed.cells import BATCH_BYTES
from recspark.distributed.packing import pack, unpack
from recspark.settings import Resources

T = TypeVar("T")

# Spark Connect does not say how many cores it has.
_CONNECT_CORES = 8
_BATCH_SETTING = "spark.sql.execution.arrow.maxBytesPerBatch"
_sent: WeakKeyDictionary[SparkSession, set[str]] = WeakKeyDictionary()


@cache
def _outbox() -> Path:
    """Executors fetch files lazily, so these must last as long as the process."""
    folder = tempfile.mkdtemp(prefix="recspark-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def map_file(name: str) -> mmap.mmap:
    """On an executor, map a shipped file: its workers then share one copy."""
    with open(SparkFiles.get(name), "rb") as file:
        # Copy-on-write, since Numba would compile every kernel again for read-only arrays.
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


@lru_cache(maxsize=32)
def _load(name: str) -> Any:
    return unpack(map_file(name))


@dataclass(frozen=True)
class Shipped(Generic[T]):
    """A handle on a value that every executor has a copy of."""

    name: str

    def get(self) -> T:
        return cast(T, _load(self.name))


class Workspace:
    """Owns everything that is cached for a computation, and releases it on exit."""

    def __init__(self, spark: SparkSession, resources: Resources) -> None:
        self.spark = spark
        self.resources = resources
        self.is_connect = type(spark).__module__.startswith("pyspark.sql.connect")
        self.cores = _CONNECT_CORES if self.is_connect else spark.sparkContext.defaultParallelism
        self._releases = ExitStack()

    def __enter__(self) -> Self:
        # The JVM takes fresh memory for each large batch, and small ones let Python start sooner.
        self._releases.enter_context(self._batches_up_to(BATCH_BYTES))
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # Last first, or Spark would plan the dependent caches again.
        # If Spark is what failed, that failure is the one to report.
        with suppress(Exception) if error else nullcontext():
            self._releases.close()

    def cache(self, frame: DataFrame) -> DataFrame:
        # On disk, the heap need not grow with the input, and the page cache keeps it quick.
        self._releases.callback(frame.persist(StorageLevel.DISK_ONLY).unpersist)
        return frame

    def batches_by_count(self) -> AbstractContextManager[None]:
        """For a while, stop Spark 4 from measuring a batch after each row, as it costs more than
        reading the row.
        """
        return self._batches_up_to(2**31 - 1)

    @contextmanager
    def _batches_up_to(self, size: int) -> Iterator[None]:
        conf = self.spark.conf
        before = conf.get(_BATCH_SETTING, None)
        conf.set(_BATCH_SETTING, str(size))
        try:
            yield
        finally:
            if before is None:
                conf.unset(_BATCH_SETTING)
            else:
                conf.set(_BATCH_SETTING, before)

    def ship(self, value: T) -> Shipped[T]:
        return Shipped(self.ship_file([pack(value)]))

    def ship_file(self, pieces: Iterable[bytes]) -> str:
        """Stream bytes into a file named after its content, and offer it to the executors."""
        digest = hashlib.sha256()
        with tempfile.NamedTemporaryFile(dir=_outbox(), delete=False) as file:
            for piece in pieces:
                digest.update(piece)
                file.write(piece)
        path = Path(file.name).replace(_outbox() / f"recspark-{digest.hexdigest()[:32]}.bin")
        sent = _sent.setdefault(self.spark, set())
        if path.name not in sent:
            if self.is_connect:
                self.spark.addArtifact(str(path), file=True)
            else:
                self.spark.sparkContext.addFile(str(path))
            sent.add(path.name)
        return path.name
