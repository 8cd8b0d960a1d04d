"""Decides how each file of delimited text reaches the parser on the executors."""

import codecs
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recspark.errors import DataError
from recspark.files import Entry, HadoopFiles, display_name, literal_path
from recspark.ingest.columns import ColumnMatcher
from recspark.ingest.delimited import Parser, undecodable
from recspark.ingest.layout import Layout, find_layout
from recspark.ingest.options import Input
from recspark.ingest.signatures import format_of
from recspark.ingest.source import Scan, Source
from recspark.ingest.splits import Split, cut, scan_of

_HEAD_BYTES = 256 << 10
# Up to this size a file is read whole, so that its cells may hold line breaks.
_SMALL_FILE_BYTES = 16 << 20
MAX_WHOLE_FILE_BYTES = 512 << 20
_COMPRESSION_RATIO = 6


@dataclass(frozen=True)
class TextFiles:
    spark: SparkSession
    files: HadoopFiles
    matcher: ColumnMatcher
    options: Input

    def open(self, files: list[Entry]) -> Source:
        options, cores = self.options, self.spark.sparkContext.defaultParallelism
        if options.option:
            raise DataError(f"{options.path[0]} is delimited text, which takes no Spark options.")
        splits: list[Split] = []
        whole: dict[Parser, list[Entry]] = defaultdict(list)
        scans = []
        for file in files:
            origin, head = display_name(file.path), self._head(file)
            layout = find_layout(origin, head, self.matcher, options)
            if layout is None:
                continue
            is_compressed = self.files.is_compressed(file.path)
            size = file.size * (_COMPRESSION_RATIO if is_compressed else 1)
            is_whole = self._is_read_whole(origin, size, head, layout)
            parser = self._parser(layout, is_whole)
            if file.path.startswith("file:") and not is_compressed:
                splits += (
                    [Split(parser, origin, 0, size)]
                    if is_whole
                    else cut(parser, origin, size, cores)
                )
            elif is_whole:
                whole[parser].append(file)
            else:
                scans.append(Scan(self._text([file], False), partial(parser.lines, origin)))
        for parser, group in whole.items():
            frame = self._text(group, True).withColumn("file", F.input_file_name())
            scans.append(Scan(frame, parser.files))
        if splits:
            scans.append(scan_of(self.spark, splits, cores))
        return Source(self.matcher.kind, ", ".join(options.path), scans, options)

    def _head(self, file: Entry) -> str:
        origin, content = display_name(file.path), self.files.head(file.path, _HEAD_BYTES)
        if format_of(origin, content) in ("parquet", "orc"):
            raise DataError(f"{origin} is not delimited text. Give one format in each input.")
        refusal = DataError(undecodable(origin, self.matcher.kind, self.options.encoding))
        try:
            text = codecs.getincrementaldecoder(self.options.encoding)().decode(content)
        except UnicodeError:
            raise refusal from None
        if "\0" in text[:4]:
            raise refusal
        return text

    def _is_read_whole(self, origin: str, size: int, head: str, layout: Layout) -> bool:
        if size <= _SMALL_FILE_BYTES:
            return True
        lines_are_bytes = "a\n".encode(self.options.encoding).endswith(b"a\n")
        opens_a_cell = re.compile(f'(^|{re.escape(layout.separator)})"')
        has_line_breaks = layout.quotes_are_strict and any(
            line.count('"') % 2 and opens_a_cell.search(line) for line in head.split("\n")[:-1]
        )
        if lines_are_bytes and not has_line_breaks and not self.options.multiline:
            return False
        if size > MAX_WHOLE_FILE_BYTES:
            raise DataError(
                f"{origin} must be read whole, for its encoding or line breaks "
                f"in its cells, and the limit for that is {MAX_WHOLE_FILE_BYTES >> 20} MB.\n"
                "Split it into several files, or convert it to Parquet."
            )
        return True

    def _parser(self, layout: Layout, is_whole: bool) -> Parser:
        kind = self.matcher.kind
        # Between tabs, a lone quote is more often a tag than the start of a long cell.
        has_long_cells = layout.quotes_are_strict or self.options.multiline or kind == "items"
        return Parser(kind, layout, self.options.encoding, is_whole and has_long_cells)

    def _text(self, files: list[Entry], whole: bool) -> DataFrame:
        lines = self.spark.read.text([literal_path(file.path) for file in files], wholetext=whole)
        return lines.select(F.col("value").cast("binary"))
