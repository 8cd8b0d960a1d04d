"""Turns the bytes of delimited files into raw batches, on the executors."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

import pyarrow as pa

from recspark.errors import DataError
from recspark.ingest.batch import RawBatch
from recspark.ingest.columns import ColumnMatcher, no_column
from recspark.ingest.delimited import Parser
from recspark.ingest.headers import named_position
from recspark.ingest.layout import Layout, begins_alike, find_layout
from recspark.ingest.listing import InputFile
from recspark.ingest.options import Input
from recspark.ingest.refusals import undecodable
from recspark.ingest.signatures import format_of
from recspark.ingest.source import BATCH_BYTES
from recspark.ingest.summary import Summary

HEAD_BYTES = 256 << 10
# Up to this size a file is read whole, so that its cells may hold line breaks.
SMALL_FILE_BYTES = 16 << 20
MAX_WHOLE_FILE_BYTES = 512 << 20


@dataclass
class TextReader:
    """`extra` names the columns that conditions need, by what they are called in a batch."""

    matcher: ColumnMatcher
    options: Input
    extra: Mapping[str, str] = field(default_factory=dict)
    # The last layout found for each set of folder keys. Parts mostly share theirs.
    _layouts: dict[tuple[str, ...], Layout] = field(default_factory=dict)

    def layout(self, file: InputFile, head: bytes) -> Layout | None:
        """Return the layout of a file, or None if it has no rows."""
        found = format_of(file.name, head)
        if found != "csv" and (found != "json" or not self.options.format):
            raise DataError(f"{file.name} is not delimited text. Give one format in each path.")
        text, keys = self._decoded(file, head, is_all=False), tuple(file.partition)
        if "\0" in text[:4]:
            raise DataError(undecodable(file.name, self.matcher.kind, self.options.encoding))
        if keys in self._layouts and begins_alike(text, self._layouts[keys]):
            return self._layouts[keys]
        if layout := find_layout(file.name, text, self.matcher, self.options, keys):
            self._layouts[keys] = layout
        return layout

    def must_be_whole(self, head: bytes, layout: Layout) -> bool:
        """Say whether a large file cannot be cut at its line breaks."""
        opens_a_cell = re.compile(f'(^|{re.escape(layout.separator)})"')
        lines = head.decode(self.options.encoding, "ignore").replace('\\"', "").split("\n")[:-1]
        has_line_breaks = layout.quotes_are_strict and any(
            line.count('"') % 2 and opens_a_cell.search(line) for line in lines
        )
        return has_line_breaks or self.options.multiline or not self.options.lines_are_bytes()

    def read(
        self, file: InputFile, blocks: Iterator[bytes], layout: Layout | None = None, start: int = 0
    ) -> Iterator[RawBatch]:
        """Parse a whole file or, given its layout, the lines of it from the byte `start` on."""
        try:
            yield from self._read(file, blocks, layout, start)
        except DataError as error:
            yield self.no_rows(Summary(fatal={error.args[0]}))

    def no_rows(self, summary: Summary) -> RawBatch:
        """Return a batch that only carries a summary, with the columns of the input's others."""
        nowhere = InputFile("", 0, 0, False, {})
        return replace(self._parsed(nowhere, next(iter(self._layouts.values()))), summary=summary)

    def _read(
        self, file: InputFile, blocks: Iterator[bytes], layout: Layout | None, start: int
    ) -> Iterator[RawBatch]:
        if layout is None:
            content = _at_least(blocks, SMALL_FILE_BYTES + 1)
            head = content[:HEAD_BYTES]
            if (layout := self.layout(file, head)) is None:
                if re.search(r"[^\s,;|\ufeff]", text := self._decoded(file, content)):
                    raise DataError(f"{file.name} starts with too many blank rows.")
                yield self.no_rows(Summary(skipped=+Counter(blank=len(text.splitlines()))))
                return
            if len(content) <= SMALL_FILE_BYTES or self.must_be_whole(head, layout):
                content += _at_least(blocks, MAX_WHOLE_FILE_BYTES)
                refuse_too_large(file, len(content))
                yield from _sliced(self._parsed(file, layout, content, is_whole=True))
                return
            blocks = chain([content], blocks)
        for number, lines in enumerate(_whole_lines(blocks)):
            yield self._parsed(file, layout, lines, is_first=number == start == 0)

    def _parsed(
        self,
        file: InputFile,
        layout: Layout,
        content: bytes = b"",
        is_first: bool = True,
        is_whole: bool = False,
    ) -> RawBatch:
        headers, extra = [*layout.headers, *layout.keys], {}
        for name, header in self.extra.items():
            if (position := named_position(header, headers)) is None:
                raise no_column(file.name, f"{header}, which a condition names", headers)
            extra[name] = position
        # Between tabs, a lone quote is more often a tag than the start of a long cell.
        has_long_cells = (
            layout.quotes_are_strict or self.options.multiline or self.matcher.kind == "items"
        )
        escapes = self.options.option.get("escape") == "\\"
        parser = Parser(file, layout, is_whole and has_long_cells, escapes, extra)
        return parser.parse(self._decoded(file, content), is_first)

    def _decoded(self, file: InputFile, content: bytes, is_all: bool = True) -> str:
        encoding = self.options.encoding
        try:
            return codecs.getincrementaldecoder(encoding)().decode(content, is_all)
        except UnicodeError:
            raise DataError(undecodable(file.name, self.matcher.kind, encoding)) from None


def refuse_too_large(file: InputFile, size: int) -> None:
    if size > MAX_WHOLE_FILE_BYTES:
        raise DataError(
            f"{file.name} must be read whole, for its encoding or line breaks "
            f"in its cells, and the limit for that is {MAX_WHOLE_FILE_BYTES >> 20} MB.\n"
            "Split it into several files, or convert it to Parquet."
        )


def gathered(batches: Iterable[RawBatch]) -> Iterator[RawBatch]:
    """Join the batches of small files, since each batch has its cost all the way on."""
    held: list[RawBatch] = []
    size = 0
    for batch in batches:
        size += batch.table.nbytes
        if held and (size > BATCH_BYTES or batch.table.schema != held[0].table.schema):
            yield _joined(held)
            held, size = [], batch.table.nbytes
        held.append(batch)
    if held:
        yield _joined(held)


def _joined(batches: list[RawBatch]) -> RawBatch:
    if len(batches) == 1:
        return batches[0]
    summary = Summary()
    for batch in batches:
        summary.add(batch.summary)
    table = pa.concat_tables(batch.table for batch in batches).combine_chunks()
    rejects = [reject for batch in batches for reject in batch.rejects]
    return replace(batches[0], table=table, summary=summary, rejects=rejects)


def _sliced(batch: RawBatch) -> Iterator[RawBatch]:
    table = batch.table
    rows = len(table) // max(table.nbytes // BATCH_BYTES, 1) + 1
    yield replace(batch, table=table.slice(0, rows))
    for start in range(rows, len(table), rows):
        yield replace(batch, table=table.slice(start, rows), summary=Summary(), rejects=[])


def _at_least(blocks: Iterator[bytes], size: int) -> bytes:
    taken = []
    while size > 0 and (block := next(blocks, None)) is not None:
        taken.append(block)
        size -= len(block)
    return b"".join(taken)


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Cut blocks at line breaks. The last block, which is often the only one, stays as it is."""
    held = next(blocks, b"")
    for block in blocks:
        end = held.rfind(b"\n") + 1 or held.rfind(b"\r", 0, -1) + 1
        if end:
            yield held[:end]
        held = held[end:] + block
    yield held
