"""The data files under an input's path, on any file system that Spark is set up for.

Spark lists them, so this also works over Spark Connect. A file that Python can open is "mounted",
and is looked at directly, which spares a Spark job.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from posixpath import commonpath, dirname
from urllib.parse import unquote

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F

from recspark.errors import DataError
from recspark.files import display_name, literal_path

# The options of Spark's file sources that choose among the files.
LISTING_OPTIONS = ("pathGlobFilter", "modifiedBefore", "modifiedAfter")
_ARROW_CODECS = (".gz", ".bz2", ".zst")
_HADOOP_CODECS = (".deflate", ".lz4", ".snappy")
_WILDCARD = re.compile(r"[*?\[{]")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# Given more paths than this, Spark starts a job to look each one up.
_FEW_FILES = 32
_HEAD_LINES = 200


@dataclass(frozen=True)
class InputFile:
    """`partition` has the columns that its folders give it, as in `date=2024-03-31/`."""

    uri: str
    size: int
    modified: int
    is_mounted: bool
    partition: Mapping[str, str | None]

    @property
    def name(self) -> str:
        return file_name(self.uri)

    @property
    def is_compressed(self) -> bool:
        return self.uri.endswith((*_ARROW_CODECS, *_HADOOP_CODECS))

    @property
    def opens_in_python(self) -> bool:
        return self.is_mounted and not self.uri.endswith(_HADOOP_CODECS)

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        """Read a mounted file, decompressed."""
        try:
            with pa.input_stream(self.name) as stream:
                yield stream
        except FileNotFoundError:
            problem = "is gone, or is not on a file system that the executors share"
            raise DataError(f"{self.name} {problem}.") from None
        except OSError as error:
            raise DataError(f"cannot read {self.name}: {error}") from None


@dataclass(frozen=True)
class Listing:
    """`glob` is the path as Spark takes it, and `folder` the last one before any wildcard."""

    spark: SparkSession
    glob: str
    folder: str
    files: list[InputFile]
    # How many files Spark finds there, those that are no input included.
    found: int

    def load(self, reader: DataFrameReader, files: Sequence[InputFile]) -> DataFrame:
        """Read some of the files. Spark would pass over subfolders, and guess partitions' types."""
        is_all = len(files) == self.found > _FEW_FILES
        paths = [self.glob] if is_all else [_as_glob(file.uri) for file in files]
        return reader.option("recursiveFileLookup", True).load(paths)

    def head(self, file: InputFile, size: int) -> bytes:
        """Return about `size` of a file's first bytes, decompressed."""
        if file.opens_in_python:
            with file.open() as stream:
                return bytes(stream.read(size))
        lines = self.spark.read.text(_as_glob(file.uri))
        rows = lines.select(F.substring(F.col("value").cast("binary"), 1, size)).take(_HEAD_LINES)
        return b"\n".join(row[0] for row in rows)[:size]

    def refuse_changes(self) -> None:
        """A file that was replaced while it was read has given a mix of old and new rows."""
        if all(file.is_mounted for file in self.files):
            now = {file.uri: _local_version(file.uri) for file in self.files}
        else:
            now = {**_versions(_all_files(self.spark, self.glob, {}))}
        for file in self.files:
            if file.size and now.get(file.uri) != (file.size, file.modified):
                raise DataError(changed(file.name))


def list_files(
    spark: SparkSession, path: str, options: Mapping[str, str], skipped: Collection[str]
) -> Listing:
    """List a file, folder or glob. `skipped` has files and folders that are no input."""
    for glob in dict.fromkeys((literal_path(path), path)):
        if (frame := _found(spark, glob, options)) is not None:
            break
    else:
        raise DataError(f"{path} does not exist, and matches no file.")
    uris = sorted({_normal(uri) for uri in frame.inputFiles()})
    local = {uri: version for uri in uris if (version := _local_version(uri))}
    is_mounted = len(local) == len(uris)
    versions = local if is_mounted else _versions(frame)
    named = _WILDCARD.split(path)[0].rpartition("/")[0] if glob != literal_path(path) else path
    folder = _qualified(named, [unquote(uri) for uri in uris]) if uris else path

    files, unwanted = [], tuple(f"{display_name(_normal(path))}/" for path in skipped)
    for uri in sorted({*uris, *versions}):
        below = unquote(uri).removeprefix(folder).split("/")
        if not (any(map(_is_hidden, below)) or f"{file_name(uri)}/".startswith(unwanted)):
            partition = _partition([*partition_folders(folder), *below[:-1]])
            files.append(InputFile(uri, *versions.get(uri, (0, 0)), is_mounted, partition))
    if not files:
        raise DataError(
            f"{path} has no data files.\nA file or folder whose name starts with _ or a dot "
            "is hidden, and never read. Rename it."
        )
    return Listing(spark, glob, folder, files, len(uris))


def files_at(spark: SparkSession, glob: str) -> list[str]:
    """Return the names of the files that a glob matches, in hidden folders too."""
    frame = _found(spark, glob, {})
    return [] if frame is None else [unquote(_normal(uri)) for uri in frame.inputFiles()]


def file_uri() -> Column:
    """The `InputFile.uri` of each row of a file source."""
    return F.col("_metadata.file_path")


def file_name(uri: str) -> str:
    return display_name(unquote(uri))


def changed(name: str) -> str:
    return f"{name} changed while it was being read.\nRun again once the input is complete."


def partition_folders(folder: str) -> list[str]:
    """Return the last folders of a path, as far as they are like `key=value`."""
    return re.findall("[^/]+", re.split(r"(?:^|/)[^/=]*(?=/|$)", folder)[-1])


def _found(spark: SparkSession, glob: str, options: Mapping[str, str]) -> DataFrame | None:
    try:
        frame = _all_files(spark, glob, options)
        # Spark Connect looks only now.
        frame.schema  # noqa: B018
    except AnalysisException as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise
        return None
    return frame


def _all_files(spark: SparkSession, glob: str, options: Mapping[str, str]) -> DataFrame:
    chosen = {name: options[name] for name in LISTING_OPTIONS if name in options}
    return spark.read.load(glob, "binaryFile", recursiveFileLookup=True, **chosen)


def _versions(files: DataFrame) -> dict[str, tuple[int, int]]:
    """Return the size and time of each file. Spark leaves the empty ones out."""
    rows = files.select(file_uri(), "length", F.unix_millis("modificationTime")).collect()
    return {uri: (size, modified) for uri, size, modified in rows}


def _local_version(uri: str) -> tuple[int, int] | None:
    if not (uri.startswith("file:") and os.path.isfile(file_name(uri))):
        return None
    status = os.stat(file_name(uri))
    return status.st_size, status.st_mtime_ns


def _qualified(named: str, paths: list[str]) -> str:
    """Find the folder that the user named, or that of their file, in the files' full paths."""
    root = re.split(r"(?<![:/])/|(?<=:)/(?!/)", paths[0])[0]
    folder = root + os.path.abspath(re.sub(r"^\w+:(//[^/]*)?", "", named)).rstrip("/")
    if all(path.startswith(f"{folder}/") for path in paths):
        return folder
    return root + commonpath(dirname(path.removeprefix(root)) for path in paths).rstrip("/")


def _partition(folders: list[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder[1:])
    return {unquote(k): None if v == _NULL_PARTITION else unquote(v) for k, v in pairs}


def _is_hidden(name: str) -> bool:
    is_marker = name.endswith("_$folder$")
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or is_marker


def _normal(uri: str) -> str:
    return uri.replace(":///", ":/", 1)


def _as_glob(uri: str) -> str:
    return literal_path(unquote(uri))
