"""Parses delimited text on the executors.

Arrow is several times faster than Spark's CSV reader, and reports the bad bytes and rows that
Spark's lets through.
"""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from recspark.ingest.batch import FILE, RawBatch
from recspark.ingest.coding import joined_lines, to_numpy
from recspark.ingest.columns import ID_ROLES, LIST_ROLES, UNNAMED_TEXT
from recspark.ingest.headers import meaning, usual_headers
from recspark.ingest.layout import Layout
from recspark.ingest.listing import InputFile
from recspark.ingest.refusals import CUT_SHORT, ESCAPED_QUOTE, OPEN_QUOTE
from recspark.ingest.roles import blank_rows, by_role
from recspark.ingest.summary import Part, Reject, Summary
from recspark.ingest.values import NULL_MARK

_LINES_IN_A_CELL = 1_000


@dataclass
class Parser:
    """Parses one piece of a file, which is whole lines.

    `joins_lines` lets a quoted cell run over line breaks, which needs the file whole. `extra` has
    the position of each column that is wanted besides the roles.
    """

    file: InputFile
    layout: Layout
    joins_lines: bool = False
    backslash_escapes: bool = False
    extra: Mapping[str, int] = field(default_factory=dict)
    _rejects: list[Reject] = field(default_factory=list)
    _skipped: Counter[str] = field(default_factory=Counter)

    def parse(self, text: str, is_first: bool) -> RawBatch:
        layout, file = self.layout, self.file
        data = self._data_lines(self._uncut(text), is_first).encode()
        if b'"' in data:
            data = self._with_regular_quotes(data)
        table = self._only_rows(self._table(data), b"\\" in data)
        for key in layout.keys:
            value = pa.scalar(file.partition.get(key), pa.string())
            table = table.append_column(key, pa.repeat(value, len(table)))
        uris = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [file.uri])
        table = by_role(table, {**layout.roles, **self.extra}).append_column(FILE, uris)
        headers = [*layout.headers, *layout.keys]
        part = Part.of(file.name, headers, layout.roles, layout.header is not None)
        summary = Summary(
            skipped=+self._skipped, parts=[part.with_ids_of(table)] if len(table) else []
        )
        return RawBatch(file.name, table, summary, self._rejects, layout.separator, from_text=True)

    def _uncut(self, text: str) -> str:
        """Set aside a last row that stops inside its Unix time, which would read as one of 1970."""
        separator, last = self.layout.separator, len(self.layout.headers) - 1
        cut = rf"(?<=\d{{10}})\r?\n(.*{re.escape(separator)}\d{{1,8}})\Z"
        if self.layout.roles.get("time") != last or not (found := re.search(cut, text[-1000:])):
            return text
        self._reject(found[1].split(separator), CUT_SHORT)
        return text.removesuffix(found[1])

    def _data_lines(self, text: str, is_first: bool) -> str:
        """Return the lines that may be rows, each with its line break."""
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        end = "" if text[-1:] in ("", "\n") else "\n"
        text = f"\n{text}{end}".replace("\n\ufeff", "\n")
        no_rows = dict.fromkeys(self.layout.titles, "title")
        if self.layout.header is not None:
            no_rows[self.layout.header] = "repeated_header"
            self._skipped["repeated_header"] -= is_first
        for line, what in no_rows.items():
            while count := text.count(f"\n{line}\n"):
                text = text.replace(f"\n{line}\n", "\n")
                self._skipped[what] += count
        if self.backslash_escapes:
            text = re.sub(r'\\([\\"])', lambda found: '""' if found[1] == '"' else "\\", text)
        return text[1:].replace(self.layout.separator, self.layout.delimiter)

    def _with_regular_quotes(self, data: bytes) -> bytes:
        """Rewrite the few lines that are not plain RFC 4180, so that no quote can swallow rows."""
        delimiter = f"\\x{ord(self.layout.delimiter):02x}"
        cell = f'("([^"]|"")*"|[^"{delimiter}]*)'
        lines = pc.split_pattern(pa.array([data[:-1]]).cast(pa.string()), "\n").flatten()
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
                cells = line.split(self.layout.delimiter)
                if self.layout.quotes_are_strict:
                    self._reject(cells, ESCAPED_QUOTE if '\\"' in line else OPEN_QUOTE)
                else:
                    rows.append(cells)
        return joined_lines(lines.filter(regular)) + self._written(rows)

    def _table(self, data: bytes) -> pa.Table:
        misfits: list[str] = []

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            misfits.append(row.text)
            return "skip"

        schema = pa.schema({str(at): pa.string() for at in range(len(self.layout.headers))})
        if not data:
            return schema.empty_table()
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(data) + 2, column_names=schema.names
            ),
            arrow_csv.ParseOptions(
                delimiter=self.layout.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=schema, check_utf8=False),
        )
        if mended := [row for text in misfits if (row := self._fitted(text))]:
            columns = [list(cells) for cells in zip(*mended, strict=True)]
            return pa.concat_tables([table, pa.table(columns, schema=schema)])
        return table

    def _fitted(self, text: str) -> list[str] | None:
        """Give a row the right number of cells, if it only has or lacks blank ones at its end."""
        cells: list[str] = next(self._reader([text]), [])
        width = len(self.layout.headers)
        needed = max(at + 1 for at, header in enumerate(self.layout.headers) if header)
        if needed - 1 in map(self.layout.roles.get, LIST_ROLES):
            needed -= 1
        if "".join(cells).strip() and (len(cells) < needed or "".join(cells[width:]).strip()):
            self._reject(cells, f"the row has {len(cells)} columns, not {width}")
            return None
        return [*cells, *[""] * width][:width]

    def _only_rows(self, table: pa.Table, has_backslash: bool) -> pa.Table:
        """Drop blank rows and respelt headers, and refuse a header with another column order."""
        headers, width = self.layout.headers, len(self.layout.headers)
        ids = [at for role, at in self.layout.roles.items() if role in ID_ROLES and at < width]
        # With one id, a row cannot be told from a header.
        names = ["", *(usual_headers(headers) if len(ids) > 1 else ())]
        first_ids = pc.ascii_lower(table.column(ids[0] if ids else 0))
        suspects = np.flatnonzero(to_numpy(pc.is_in(first_ids, pa.array(names))))
        if len(suspects):
            keep = np.ones(len(table), bool)
            keep[suspects] = ~blank_rows(table.take(suspects))
            self._skipped["blank"] += int((~keep).sum())
            is_named = to_numpy(pc.not_equal(first_ids.take(suspects), ""))
            for at in suspects[is_named].tolist():
                keep[at] = not self._is_header([cells[at].as_py() for cells in table.columns])
            table = table if keep.all() else table.filter(keep)
        if has_backslash:
            nulled = [pc.if_else(pc.equal(cells, NULL_MARK), "", cells) for cells in table.columns]
            return pa.table(nulled, schema=table.schema)
        return table

    def _is_header(self, cells: list[str]) -> bool:
        found, expected = (list(map(meaning, names)) for names in (cells, self.layout.headers))
        if found == expected:
            self._skipped["repeated_header"] += 1
        elif sorted(found) == sorted(expected):
            self._reject(cells, "a header has another column order")
        return sorted(found) == sorted(expected)

    def _reject(self, cells: list[str], reason: str) -> None:
        """Show no cell that could belong to a column that is not used, since it may be private."""
        used = {at for role, at in self.layout.roles.items() if not role.startswith(UNNAMED_TEXT)}
        private = {at for at, name in enumerate(self.layout.headers) if name and at not in used}
        lacking = len(self.layout.headers) - len(cells)
        shown = (
            cell
            if private.isdisjoint(range(at + min(lacking, 0), at + max(lacking, 0) + 1))
            else "…"
            for at, cell in enumerate(cells)
        )
        self._rejects.append(Reject(self.file.name, self.layout.separator.join(shown), reason))

    def _reader(self, lines: Iterable[str]) -> Any:
        csv.field_size_limit(sys.maxsize)
        return csv.reader(
            lines, delimiter=self.layout.delimiter, skipinitialspace=True, strict=True
        )

    def _written(self, rows: list[list[str]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.layout.delimiter, lineterminator="\n").writerows(rows)
        return text.getvalue().encode()
