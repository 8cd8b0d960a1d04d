"""Opens a user's input, wherever it is and whatever its format."""

import codecs
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recspark.errors import DataError
from recspark.features.source import UNPARSED, Feed, Source, frame_source
from recspark.io.delimited import Parser, display_name, undecodable
from recspark.io.hadoop import Entry, HadoopFiles, is_hidden, literal_path
from recspark.io.layout import Layout, find_layout
from recspark.io.options import Input
from recspark.schema import ColumnMatcher

_HEAD_BYTES = 256 << 10
# A smaller file is one task anyway, and is faster read whole than by lines.
_SMALL_FILE_BYTES = 16 << 20
MAX_WHOLE_FILE_BYTES = 512 << 20
_COMPRESSION_RATIO = 6
_FORMAT_NAMES = {"tsv": "csv", "text": "csv", "jsonl": "json", "ndjson": "json"}
_FILE_FORMATS = ("csv", "json", "parquet", "orc")
_UNREADABLE = {
    b"PK\x03\x04": "is a zip archive or an Excel workbook. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "is an Excel workbook. Save it as CSV",
    b"\x1f\x8b": "is compressed with gzip. End its name in .gz",
}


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
        origin = options.path or options.table or f"the {kind} source"
        if options.table:
            frame = reader.table(options.table)
        elif not options.path or named_format not in (None, *_FILE_FORMATS):
            frame = reader.load(options.path, options.format)
        else:
            entries, files = self._find(options.path)
            head = self.files.head(files[0].path, 64) if files else b""
            file_format = named_format or _format_of(origin, head)
            if file_format == "csv":
                return self._delimited(files, matcher, options)
            # Spark finds partition columns only when it is given their folder.
            roots = files if file_format == "json" or self._holds_skipped(entries) else entries
            paths = [literal_path(entry.path) for entry in roots]
            if file_format == "json":
                return self._json(paths, head, matcher, options)
            frame = reader.load(paths, file_format)
        return frame_source(frame, matcher, origin, options.spelling(False), options.max_bad_share)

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
                undecodable(str(options.path), matcher.kind, f"JSON in {options.encoding}")
            )
        spelling = options.spelling(True)
        return frame_source(frame, matcher, str(options.path), spelling, options.max_bad_share)

    def _delimited(self, files: list[Entry], matcher: ColumnMatcher, options: Input) -> Source:
        kind = matcher.kind
        if options.option:
            raise DataError(f"{options.path} is delimited text, which takes no Spark options.")
        whole: dict[Layout, list[Entry]] = defaultdict(list)
        feeds = []
        for file in files:
            origin = display_name(file.path)
            head = self._head_text(file, kind, options.encoding)
            layout = find_layout(origin, head, matcher, options)
            if layout is None:
                continue
            if self._is_read_whole(file, head, layout, options):
                whole[layout].append(file)
            else:
                parser = Parser(kind, layout, options.encoding, joins_lines=False)
                feeds.append(Feed(self._text([file], False), partial(parser.lines, origin)))
        for layout, group in whole.items():
            # Between tabs, a lone quote is more often a tag than the start of a long cell.
            joins_lines = layout.quotes_are_strict or options.multiline or kind == "items"
            parser = Parser(kind, layout, options.encoding, joins_lines)
            frame = self._text(group, True).withColumn("file", F.input_file_name())
            feeds.append(Feed(frame, parser.files))
        return Source(
            kind, str(options.path), feeds, options.spelling(True), {}, options.max_bad_share
        )

    def _head_text(self, file: Entry, kind: str, encoding: str) -> str:
        origin, content = display_name(file.path), self.files.head(file.path, _HEAD_BYTES)
        if _format_of(origin, content) in ("parquet", "orc"):
            raise DataError(f"{origin} is not delimited text. Give one format in each input.")
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(content)
        except UnicodeError:
            raise DataError(undecodable(origin, kind, encoding)) from None
        if "\0" in text[:4]:
            raise DataError(undecodable(origin, kind, encoding))
        return text

    def _is_read_whole(self, file: Entry, head: str, layout: Layout, options: Input) -> bool:
        size = file.size * (_COMPRESSION_RATIO if self.files.is_compressed(file.path) else 1)
        if size <= _SMALL_FILE_BYTES:
            return True
        lines_are_bytes = "a\n".encode(options.encoding).endswith(b"a\n")
        opens_a_cell = re.compile(f'(^|{re.escape(layout.separator)})"')
        has_line_breaks = layout.quotes_are_strict and any(
            line.count('"') % 2 and opens_a_cell.search(line) for line in head.split("\n")[:-1]
        )
        if lines_are_bytes and not has_line_breaks and not options.multiline:
            return False
        if size > MAX_WHOLE_FILE_BYTES:
            raise DataError(
                f"{display_name(file.path)} must be read whole, for its encoding or line breaks "
                f"in its cells, and the limit for that is {MAX_WHOLE_FILE_BYTES >> 20} MB.\n"
                "Split it into several files, or convert it to Parquet."
            )
        return True

    def _text(self, files: list[Entry], whole: bool) -> DataFrame:
        lines = self.spark.read.text([literal_path(file.path) for file in files], wholetext=whole)
        return lines.select(F.col("value").cast("binary"))


def _format_of(origin: str, head: bytes) -> str:
    for magic, problem in _UNREADABLE.items():
        if head.startswith(magic):
            raise DataError(f"{origin} {problem}.")
    if head.startswith(b"PAR1"):
        return "parquet"
    if re.match(rb"ORC[^\w ,;\t]|ORC$", head) or origin.lower().endswith(".orc"):
        return "orc"
    return "json" if re.match(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"', head) else "csv"
