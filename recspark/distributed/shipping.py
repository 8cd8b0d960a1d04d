"""Files of arrays that the driver offers, and that each executor maps once."""

import atexit
import hashlib
import mmap
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from pyspark.sql import SparkSession

from recspark.distributed.encoding import Arrays, decode
from recspark.frames import is_connect

_sent: WeakKeyDictionary[SparkSession, set[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Shipped:
    """A handle that closures can capture. It opens only on an executor."""

    file: str | None

    def __getitem__(self, name: str) -> Any:
        """Return an array of the first block."""
        return self.blocks()[0][name]

    def blocks(self) -> list[Arrays]:
        return _open(self.file)[1] if self.file else []

    def content(self) -> mmap.mmap:
        """Return the memory that all the arrays lie in."""
        return _open(self.file)[0]


@lru_cache(maxsize=32)
def _open(name: str) -> tuple[mmap.mmap, list[Arrays]]:
    # Imported here, because a Spark Connect client does not have it.
    from pyspark import SparkFiles

    with open(SparkFiles.get(name), "rb") as file:
        # Copy-on-write: the arrays count as writable, yet an executor's workers share one copy.
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    return content, list(decode(content))


@cache
def _outbox() -> Path:
    """Executors fetch files lazily, so these must last as long as the process."""
    folder = tempfile.mkdtemp(prefix="recspark-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def ship(spark: SparkSession, pieces: Iterable[bytes]) -> Shipped:
    """Stream bytes into a file named after its content, and offer it to the executors."""
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(dir=_outbox(), delete=False) as file:
        for piece in pieces:
            digest.update(piece)
            file.write(piece)
    path = Path(file.name).replace(_outbox() / f"recspark-{digest.hexdigest()[:32]}.arrows")
    if not path.stat().st_size:
        return Shipped(None)
    sent = _sent.setdefault(spark, set())
    if path.name not in sent:
        if is_connect(spark):
            spark.addArtifact(str(path), file=True)
        else:
            spark.sparkContext.addFile(str(path))
        sent.add(path.name)
    return Shipped(path.name)
