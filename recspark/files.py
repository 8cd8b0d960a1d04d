"""Files on any file system, through Hadoop's client in Spark's JVM, or else through PyArrow."""

import os
import re
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from pyarrow import fs
from pyspark.sql import SparkSession

from recspark.errors import SetupError
from recspark.frames import is_connect

# On these, a finished upload appears at once and a rename is a copy.
_OBJECT_STORES = ("s3", "s3a", "s3n", "gs", "oss", "cos", "cosn", "obs", "wasb", "wasbs")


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
    def __init__(self, gateway: Any, hadoop_conf: Any) -> None:
        self._gateway, self._conf = gateway, hadoop_conf
        self._hadoop = gateway.jvm.org.apache.hadoop
        self._path = self._hadoop.fs.Path

    def _locate(self, path: str) -> tuple[Any, Any]:
        location = self._path(path)
        system = location.getFileSystem(self._conf)
        # The checksum layer keeps a second file beside each, so its renames are not atomic.
        is_local = system.getUri().getScheme() == "file"
        return system.getRawFileSystem() if is_local else system, location

    def qualified(self, path: str) -> str:
        system, location = self._locate(path)
        return str(system.makeQualified(location).toString())

    def children(self, folder: str) -> list[Entry]:
        system, location = self._locate(folder)
        statuses = system.listStatus(location) if system.exists(location) else []
        return sorted(map(_entry, statuses), key=lambda entry: entry.path)

    def is_file(self, path: str) -> bool:
        system, location = self._locate(path)
        return bool(system.isFile(location))

    def read(self, path: str) -> str | None:
        system, location = self._locate(path)
        if not system.exists(location):
            return None
        with closing(system.open(location)) as stream:
            return bytes(stream.readAllBytes()).decode()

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


class ArrowFiles:
    """For the commands that start no JVM, and for Spark Connect, whose JVM is out of reach."""

    def locate(self, path: str) -> tuple[fs.FileSystem, str]:
        path = display_name(path)
        if not has_scheme(path):
            return fs.LocalFileSystem(), os.path.abspath(path)
        scheme, _, rest = path.partition(":")
        try:
            system, inner = fs.FileSystem.from_uri(
                f"{re.sub('^s3[an]$', 's3', scheme)}:{quote(rest, safe='/:@?&=')}"
            )
        except (ValueError, NotImplementedError, OSError) as error:
            why = "it has no such file system" if isinstance(error, ValueError) else error
            raise SetupError(
                f"PyArrow cannot open this {scheme}: path: {why}.\nWork on a local copy, or read "
                "a published table in Spark with recspark.read_table."
            ) from None
        return system, inner

    def qualified(self, path: str) -> str:
        return path.rstrip("/") if has_scheme(path) else f"file:{os.path.abspath(path)}"

    def children(self, folder: str) -> list[Entry]:
        system, inner = self.locate(folder)
        entries = (
            Entry(
                f"{folder}/{found.base_name}",
                found.size or 0,
                (found.mtime_ns or 0) / 1e9,
                found.type == fs.FileType.Directory,
            )
            for found in system.get_file_info(fs.FileSelector(inner, allow_not_found=True))
        )
        return sorted(entries, key=lambda entry: entry.path)

    def is_file(self, path: str) -> bool:
        system, inner = self.locate(path)
        return bool(system.get_file_info(inner).is_file)

    def read(self, path: str) -> str | None:
        if not self.is_file(path):
            return None
        system, inner = self.locate(path)
        with system.open_input_stream(inner) as stream:
            return str(stream.read(), "utf-8")

    def write(self, path: str, text: str) -> None:
        system, inner = self.locate(path)
        if not _is_object_store(path):
            system.create_dir(inner.rpartition("/")[0])
        with system.open_output_stream(inner) as stream:
            stream.write(text.encode())

    def replace(self, path: str, text: str, draft: str) -> None:
        """Put a file in place so that a reader sees the old one or the new one, whole."""
        if _is_object_store(path):
            self.write(path, text)
            return
        self.write(draft, text)
        system, inner = self.locate(path)
        system.move(self.locate(draft)[1], inner)

    def delete(self, path: str) -> None:
        system, inner = self.locate(path)
        with suppress(FileNotFoundError):
            is_folder = system.get_file_info(inner).type == fs.FileType.Directory
            (system.delete_dir if is_folder else system.delete_file)(inner)


Files = HadoopFiles | ArrowFiles


def files_of(spark: SparkSession) -> Files:
    if is_connect(spark):
        return ArrowFiles()
    hadoop_conf = spark._jsparkSession.sessionState().newHadoopConf()
    return HadoopFiles(spark.sparkContext._gateway, hadoop_conf)


def has_scheme(path: str) -> bool:
    return bool(re.match(r"\w[\w+.-]+:/", path))


def _is_object_store(path: str) -> bool:
    return path.partition(":")[0] in _OBJECT_STORES


def literal_path(path: str) -> str:
    """Escape a path for Spark's readers, which treat every path as a glob."""
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", path)


def display_name(uri: str) -> str:
    return re.sub(r"^file:/+", "/", uri)


def _entry(status: Any) -> Entry:
    path = status.getPath().toString()
    return Entry(path, status.getLen(), status.getModificationTime() / 1000, status.isDirectory())
