"""Decides how each file of delimited text reaches the parser on the executors.

The driver looks into the first file, and into those that are large enough to be cut. However many
files there are, they make at most three DataFrames.
"""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.errors import DataError
from recspark.frames import Batches, spread_over
from recspark.ingest import text_reader
from recspark.ingest.batch import RawBatch
from recspark.ingest.coding import joined_lines, to_numpy
from recspark.ingest.columns import ColumnMatcher
from recspark.ingest.layout import Layout
from recspark.ingest.listing import (
    LISTING_OPTIONS,
    InputFile,
    Listing,
    changed,
    file_name,
    file_uri,
)
from recspark.ingest.options import Input
from recspark.ingest.source import Scan, Source, rebatched
from recspark.ingest.splits import Split, cut
from recspark.ingest.summary import Summary
from recspark.ingest.text_conditions import condition_columns, with_conditions
from recspark.ingest.text_reader import HEAD_BYTES, TextReader, gathered, refuse_too_large

# Spark's own default for a split.
_TASK_BYTES = 128 << 20
_COMPRESSION_RATIO = 6
_THREADS = 8


@dataclass(frozen=True)
class TextFiles:
    listing: Listing
    matcher: ColumnMatcher
    options: Input
    cores: int

    def open(self, origin: str, files: Sequence[InputFile], head: bytes) -> Source:
        """`head` is that of the first file that is not empty."""
        self._refuse_spark_options(origin)
        reader = TextReader(self.matcher, self.options)
        files = [file for file in files if file.size]
        layouts = (
            reader.layout(file, self.listing.head(file, HEAD_BYTES) if number else head)
            for number, file in enumerate(files)
        )
        if (first := next(filter(None, layouts), None)) is None:
            return Source(self.matcher.kind, origin, [], self.options)
        reader.extra = condition_columns(self.matcher, first)

        large = [file for file in files if _can_be_cut(file) and _is_large(file)]
        with ThreadPoolExecutor(_THREADS) as pool:
            found = zip(large, pool.map(partial(self._cut_layout, reader), large), strict=True)
        cut_by = {file.uri: layout for file, layout in found if layout}
        mounted = [file for file in files if file.opens_in_python]
        others = [file for file in files if not file.opens_in_python]
        in_lines = [file for file in others if file.uri in cut_by or self._streams(file)]
        whole = [file for file in others if not (file.uri in cut_by or self._streams(file))]

        scans = [self._splits(reader, mounted, cut_by)] if mounted else []
        for group, is_whole in ((in_lines, False), (whole, True)):
            if group:
                decode = partial(_from_spark, reader, {f.uri: f for f in group}, cut_by, is_whole)
                scans.append(Scan(self._text(group, is_whole), decode))
        if self.matcher.conditions:
            scans = [with_conditions(scans, reader, first, origin)]
        return Source(self.matcher.kind, origin, scans, self.options)

    def _refuse_spark_options(self, origin: str) -> None:
        for name, value in self.options.option.items():
            if name not in LISTING_OPTIONS and (name, value) not in (
                ("escape", "\\"),
                ("escape", '"'),
            ):
                raise DataError(
                    f"{origin} is delimited text, which takes no option {name}. "
                    f"It takes escape (a backslash), {', '.join(LISTING_OPTIONS)}."
                )

    def _streams(self, file: InputFile) -> bool:
        """A large file that cannot be cut reaches one task, line by line and from its start."""
        return _is_large(file) and not _can_be_cut(file) and self.options.lines_are_bytes()

    def _cut_layout(self, reader: TextReader, file: InputFile) -> Layout | None:
        """Return the layout of a large file, or None if it has to be read whole."""
        head = self.listing.head(file, HEAD_BYTES)
        if (layout := reader.layout(file, head)) and not reader.must_be_whole(head, layout):
            return layout
        refuse_too_large(file, _text_size(file))
        return None

    def _splits(
        self, reader: TextReader, files: list[InputFile], cut_by: Mapping[str, Layout]
    ) -> Scan:
        splits: list[Split] = []
        for file in files:
            layout = cut_by.get(file.uri)
            splits += cut(file, layout, self.cores) if layout else [Split(file)]
        tasks = min(len(splits), self._tasks(files))
        frame, own = spread_over(self.listing.spark, splits, tasks)

        def decode(batches: Batches) -> Iterator[RawBatch]:
            reads = (reader.read(s.file, s.blocks(), s.layout, s.start) for s in own(batches))
            return gathered(batch for read in reads for batch in read)

        return Scan(frame, decode)

    def _text(self, files: list[InputFile], is_whole: bool) -> DataFrame:
        spark_reader = self.listing.spark.read.format("text").option("wholetext", is_whole)
        rows = self.listing.load(spark_reader, files).select(
            F.col("value").cast("binary"), file_uri(), "_metadata.file_block_start"
        )
        # Spark would start a task for every 32 files.
        return rows.coalesce(self._tasks(files)) if is_whole else rows

    def _tasks(self, files: list[InputFile]) -> int:
        return self.cores * -(-sum(map(_text_size, files)) // (_TASK_BYTES * self.cores))


def _text_size(file: InputFile) -> int:
    return file.size * (_COMPRESSION_RATIO if file.is_compressed else 1)


def _is_large(file: InputFile) -> bool:
    return _text_size(file) > text_reader.SMALL_FILE_BYTES


def _can_be_cut(file: InputFile) -> bool:
    """Spark also cuts bzip2 files."""
    return not file.is_compressed or (file.uri.endswith(".bz2") and not file.opens_in_python)


def _from_spark(
    reader: TextReader,
    files: Mapping[str, InputFile],
    cut_by: Mapping[str, Layout],
    is_whole: bool,
    rows: Batches,
) -> Iterator[RawBatch]:
    """Parse rows of a line or a whole file, the file's URI, and where the row's split starts."""

    def blocks() -> Iterator[tuple[tuple[str, int], bytes]]:
        for table in rebatched(rows):
            texts, uris, starts = (column.combine_chunks() for column in table.columns)
            same = pc.and_(pc.equal(uris[1:], uris[:-1]), pc.equal(starts[1:], starts[:-1]))
            ends = [*(np.flatnonzero(~to_numpy(same)) + 1).tolist(), len(table)]
            for start, end in pairwise([0, *ends] if len(table) else []):
                block = texts[start].as_py() if is_whole else joined_lines(texts[start:end])
                yield (uris[start].as_py(), starts[start].as_py()), block

    def batches() -> Iterator[RawBatch]:
        for (uri, start), group in groupby(blocks(), itemgetter(0)):
            if uri in files:
                yield from reader.read(
                    files[uri], map(itemgetter(1), group), cut_by.get(uri), start
                )
            else:
                yield reader.no_rows(Summary(fatal={changed(file_name(uri))}))

    return gathered(batches())
