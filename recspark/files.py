"""Files on any file system that Spark is set up for."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

# On these, a finished upload appears at once and a rename is a copy.
_OBJECT_STORES = (
    "s3",
    "s3a",
    "s3n",
    "gs",
    "oss",
    "cos",
    "cosn",
    "obs",
    "wasb",
    "wasbs",
    "abfs",
    "abfss",
)


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    modified: float
    is_folder: bool

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class HadoopFiles:
    def __init__(self, spark: SparkSession) -> None:
        jvm: Any = spark._jvm
        self._hadoop = jvm.org.apache.hadoop
        self._path = self._hadoop.fs.Path
        self._gateway: Any = spark.sparkContext._gateway
        self._conf = spark._jsparkSession.sessionState().newHadoopConf()
        self._codecs = self._hadoop.io.compress.CompressionCodecFactory(self._conf)

    def _locate(self, path: str) -> tuple[Any, Any]:
        location = self._path(path)
        system = location.getFileSystem(self._conf)
        # The checksum layer keeps a second file beside each, so its renames are not atomic.
        is_local = system.getUri().getScheme() == "file"
        return system.getRawFileSystem() if is_local else system, location

    def qualified(self, path: str) -> str:
        system, location = self._locate(path)
        return str(system.makeQualified(location).toString())

    def matching(self, pattern: str) -> list[Entry]:
        """Return the path itself if it exists, or else what it matches as a glob."""
        system, location = self._locate(pattern)
        if system.exists(location):
            return [_entry(system.getFileStatus(location))]
        return [_entry(status) for status in system.globStatus(location) or []]

    def children(self, folder: str) -> list[Entry]:
        system, location = self._locate(folder)
        statuses = system.listStatus(location) if system.exists(location) else []
        return sorted(map(_entry, statuses), key=lambda entry: entry.path)

    def names(self, folder: str) -> list[str]:
        return [entry.name for entry in self.children(folder)]

    def data_files(self, entries: list[Entry], skipped: frozenset[str]) -> Iterator[Entry]:
        """Descend into folders, leaving out what Spark treats as hidden."""
        for entry in entries:
            if entry.path in skipped:
                continue
            if entry.is_folder:
                visible = [e for e in self.children(entry.path) if not is_hidden(e.name)]
                yield from self.data_files(visible, skipped)
            else:
                yield entry

    def is_compressed(self, path: str) -> bool:
        return self._codecs.getCodec(self._path(path)) is not None

    def head(self, path: str, size: int) -> bytes:
        """Return a file's first bytes, decompressed."""
        system, location = self._locate(path)
        with closing(system.open(location)) as stream:
            codec = self._codecs.getCodec(location)
            return bytes((codec.createInputStream(stream) if codec else stream).readNBytes(size))

    def read(self, path: str) -> str | None:
        system, location = self._locate(path)
        return self.head(path, 2**31 - 16).decode() if system.exists(location) else None

    def write(self, path: str, text: str) -> None:
        system, location = self._locate(path)
        with closing(system.create(location, True)) as stream:
            stream.write(bytearray(text.encode()))
            if system.getUri().getScheme() not in _OBJECT_STORES:
                stream.hsync()

    def replace(self, path: str, text: str, draft: str) -> None:
        """Put a file in place so that a reader sees the old one or the new one, whole."""
        system, location = self._locate(path)
        scheme = system.getUri().getScheme()
        if scheme in _OBJECT_STORES:
            self.write(path, text)
            return
        self.write(draft, text)
        # POSIX renames over a file. HDFS does so only through its newer interface.
        if not system.rename(self._path(draft), location):
            rename = getattr(self._hadoop.fs, "Options$Rename")
            overwrite = self._gateway.new_array(rename, 1)
            overwrite[0] = rename.OVERWRITE
            context = self._hadoop.fs.FileContext.getFileContext(system.getUri(), self._conf)
            context.rename(self._path(draft), location, overwrite)

    def delete(self, path: str) -> None:
        system, location = self._locate(path)
        system.delete(location, True)

    def try_children(self, folder: str) -> list[Entry] | None:
        """List a folder, or return None if an entry vanished meanwhile."""
        try:
            return self.children(folder)
        except Py4JJavaError:
            return None


def literal_path(path: str) -> str:
    """Escape a path for Spark's readers, which treat every path as a glob."""
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", path)


def display_name(uri: str) -> str:
    return re.sub(r"^file:/+", "/", uri)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _entry(status: Any) -> Entry:
    path = status.getPath().toString()
    return Entry(path, status.getLen(), status.getModificationTime() / 1000, status.isDirectory())
