"""Opens a user's input, wherever it is and whatever its format."""

import codecs
from dataclasses import dataclass

from pyspark.sql import SparkSession

from recspark.errors import DataError
from recspark.files import Entry, HadoopFiles, is_hidden, literal_path
from recspark.ingest.columns import ColumnMatcher
from recspark.ingest.delimited import undecodable
from recspark.ingest.options import Input
from recspark.ingest.signatures import format_of
from recspark.ingest.source import UNPARSED, Source, typed_source
from recspark.ingest.text_files import TextFiles

_FORMAT_NAMES = {"tsv": "csv", "text": "csv", "jsonl": "json", "ndjson": "json"}
_FILE_FORMATS = ("csv", "json", "parquet", "orc")


@dataclass(frozen=True)
class Reader:
    """`skipped` has the paths that recspark itself publishes, in case they lie inside an input."""

    spark: SparkSession
    files: HadoopFiles
    skipped: frozenset[str] = frozenset()

    def open(self, kind: str, options: Input, uses_time: bool) -> Source:
        matcher = ColumnMatcher(kind, options.column, uses_time)
        named_format = options.format and _FORMAT_NAMES.get(
            options.format.lower(), options.format.lower()
        )
        reader = self.spark.read.options(**options.spark_options())
        origin = ", ".join(options.path) or options.table or f"the {kind} source"
        if options.table:
            frame = reader.table(options.table)
        elif not options.path or named_format not in (None, *_FILE_FORMATS):
            frame = reader.load(list(options.path) or None, options.format)
        else:
            found = [self._find(path) for path in options.path]
            entries, files = ([e for pair in found for e in pair[n]] for n in (0, 1))
            head = self.files.head(files[0].path, 64) if files else b""
            file_format = named_format or format_of(origin, head)
            if file_format == "csv":
                return TextFiles(self.spark, self.files, matcher, options).open(files)
            # Spark finds partition columns only when it is given their folder.
            roots = files if file_format == "json" or self._holds_skipped(entries) else entries
            paths = [literal_path(entry.path) for entry in roots]
            if file_format == "json":
                return self._json(paths, head, matcher, options)
            frame = reader.load(paths, file_format)
        return typed_source(frame, matcher, origin, options)

    def _find(self, path: str) -> tuple[list[Entry], list[Entry]]:
        entries = self.files.matching(path)
        if not entries:
            raise DataError(f"{path} does not exist, and matches no file.")
        visible = [entry for entry in entries if not is_hidden(entry.name) or entry.is_folder]
        if not visible:
            raise DataError(
                f"{path}: Spark skips a file whose name starts with _ or a dot. Rename it."
            )
        return visible, [file for file in self.files.data_files(visible, self.skipped) if file.size]

    def _holds_skipped(self, entries: list[Entry]) -> bool:
        return any(f"{path}/".startswith(f"{e.path}/") for path in self.skipped for e in entries)

    def _json(
        self, paths: list[str], head: bytes, matcher: ColumnMatcher, options: Input
    ) -> Source:
        reader = self.spark.read.options(
            primitivesAsString=True,
            columnNameOfCorruptRecord=UNPARSED,
            multiLine=options.multiline or head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"["),
        )
        if codecs.lookup(options.encoding).name != "utf-8":
            reader = reader.option("encoding", options.encoding.replace("latin-1", "latin1"))
        frame = reader.options(**options.spark_options()).json(paths)
        if frame.columns == [UNPARSED]:
            raise DataError(
                undecodable(options.path[0], matcher.kind, f"JSON in {options.encoding}")
            )
        return typed_source(frame, matcher, ", ".join(options.path), options, True)
