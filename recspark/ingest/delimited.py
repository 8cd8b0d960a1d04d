"""Parses delimited text on the executors.

Arrow is several times faster than Spark's CSV reader, and reports the bad bytes and rows that
Spark's lets through.
"""

import csv
import io
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from recspark.files import display_name
from recspark.ingest.coding import text_bytes, to_numpy
from recspark.ingest.layout import Layout
from recspark.ingest.source import ID_ROLES, RawBatch, rebatched
from recspark.settings import flag

_LINES_IN_A_CELL = 1_000


def undecodable(origin: str, kind: str, encoding: str) -> str:
    return (
        f"{origin} is not {encoding} text.\nName its encoding with --encoding or "
        f"{flag(kind, 'encoding')}, such as latin-1, cp1252, gbk or utf-16."
    )


@dataclass(frozen=True)
class Parser:
    """`joins_lines` lets a quoted cell run over line breaks, which needs files read whole."""

    kind: str
    layout: Layout
    encoding: str
    joins_lines: bool

    def files(self, batches: Iterable[pa.RecordBatch]) -> Iterator[RawBatch]:
        """Parse rows of (whole file, its name)."""
        for batch in batches:
            for content, uri in zip(*batch.columns, strict=True):
                yield self.parse(
                    display_name(unquote(uri.as_py())), memoryview(content.as_buffer())
                )

    def lines(self, origin: str, batches: Iterable[pa.RecordBatch]) -> Iterator[RawBatch]:
        """Parse rows that each hold one line of a file."""
        for table in rebatched(batches):
            yield self.parse(origin, _joined(table.column(0).combine_chunks()))

    def parse(self, origin: str, content: bytes | memoryview) -> RawBatch:
        fatal = None
        try:
            text = f"\n{str(content, self.encoding)}\n"
        except UnicodeError:
            text, fatal = "\n", undecodable(origin, self.kind, self.encoding)
        broken: list[tuple[str, str]] = []
        data = self._data_lines(text).encode()
        if b'"' in data:
            data = self._with_regular_quotes(data, broken)
        table = self._without_other_headers(self._table(data, broken), broken)
        return RawBatch(
            origin, table, dict(self.layout.roles), self.layout.separator, broken, fatal, True
        )

    def _data_lines(self, text: str) -> str:
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = text.replace("\n\ufeff", "\n")
        for line in self.layout.not_data:
            while f"\n{line}\n" in text:
                text = text.replace(f"\n{line}\n", "\n")
        return text.replace(self.layout.separator, self.layout.delimiter)

    def _with_regular_quotes(self, data: bytes, broken: list[tuple[str, str]]) -> bytes:
        """Rewrite the few lines that are not plain RFC 4180, so that no quote can swallow rows."""
        delimiter = f"\\x{ord(self.layout.delimiter):02x}"
        cell = f'("([^"]|"")*"|[^"{delimiter}]*)'
        lines = pc.split_pattern(pa.array([data]).cast(pa.string()), "\n").flatten()
        regular = to_numpy(pc.match_substring_regex(lines, f"^{cell}({delimiter}{cell})*$")).copy()
        rows, resume = [], 0
        for start in np.flatnonzero(~regular).tolist():
            if start < resume:
                continue
            following = lines[start : start + (_LINES_IN_A_CELL if self.joins_lines else 1)]
            reader = self._reader(f"{line.as_py()}\n" for line in following)
            try:
                rows.append(next(reader))
                resume = start + reader.line_num
                regular[start:resume] = False
            except csv.Error:
                line = lines[start].as_py()
                if self.layout.quotes_are_strict:
                    broken.append((line, self._bad_quote()))
                else:
                    rows.append(line.split(self.layout.delimiter))
        return bytes(_joined(lines.filter(regular))) + b"\n" + self._written(rows)

    def _bad_quote(self) -> str:
        hint = f" (for line breaks inside cells, add {flag(self.kind, 'multiline')})"
        return "a quote is not closed where its cell ends" + ("" if self.joins_lines else hint)

    def _table(self, data: bytes, broken: list[tuple[str, str]]) -> pa.Table:
        misfits: list[str] = []

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            misfits.append(row.text)
            return "skip"

        names = [str(position) for position in range(len(self.layout.headers))]
        table = arrow_csv.read_csv(
            pa.BufferReader(data + b"\n"),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 2, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=self.layout.delimiter,
                newlines_in_values=True,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        if mended := [row for text in misfits if (row := self._fitted(text, broken))]:
            columns = [pa.array(cells, pa.string()) for cells in zip(*mended, strict=True)]
            return pa.concat_tables([table, pa.table(columns, names=names)])
        return table

    def _fitted(self, text: str, broken: list[tuple[str, str]]) -> list[str] | None:
        """Give a row the right number of cells, if it only has or lacks blank ones at its end."""
        cells, width = next(self._reader([text])), len(self.layout.headers)
        if not "".join(cells).strip():
            return None
        needed = max(at + 1 for at, header in enumerate(self.layout.headers) if header)
        if {("tags", needed - 1), ("genres", needed - 1)} & set(self.layout.roles):
            needed -= 1
        if len(cells) < needed or "".join(cells[width:]).strip():
            shown = text.replace(self.layout.delimiter, self.layout.separator)
            broken.append((shown, f"the row has {len(cells)} columns, not {width}"))
            return None
        return [*cells, *[""] * width][:width]

    def _without_other_headers(self, table: pa.Table, broken: list[tuple[str, str]]) -> pa.Table:
        """Drop a respelt header in mid-file, and refuse one whose columns are in another order."""
        ids = [at for role, at in self.layout.roles if role in ID_ROLES]
        if len(ids) < 2 or not self.layout.not_data:
            return table
        headers = pa.array([header.lower() for header in self.layout.headers if header])
        suspects = to_numpy(pc.is_in(pc.ascii_lower(table.column(ids[0])), headers)).copy()
        for at in np.flatnonzero(suspects).tolist():
            cells = [column[at].as_py().strip() for column in table.columns]
            names = [cell.lower() for cell in cells]
            expected = [header.lower() for header in self.layout.headers]
            suspects[at] = sorted(names) == sorted(expected)
            if suspects[at] and names != expected:
                broken.append(
                    (self.layout.separator.join(cells), "a header has another column order")
                )
        return table.filter(~suspects) if suspects.any() else table

    def _reader(self, lines: Iterable[str]) -> Any:
        csv.field_size_limit(sys.maxsize)
        return csv.reader(
            lines, delimiter=self.layout.delimiter, skipinitialspace=True, strict=True
        )

    def _written(self, rows: list[list[str]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.layout.delimiter, lineterminator="\n").writerows(rows)
        return text.getvalue().encode()


def _joined(lines: pa.Array) -> memoryview:
    whole = pa.ListArray.from_arrays([0, len(lines)], lines)
    return text_bytes(pc.binary_join(whole, pa.scalar("\n", lines.type)))
