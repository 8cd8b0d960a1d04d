"""The one place where rows are checked and coded, whatever they were read from."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array
from recspark.ingest.coding import Coded, to_numpy
from recspark.ingest.lists import split_lists
from recspark.ingest.source import ID_ROLES, Raw, Spelling
from recspark.ingest.values import DAY, parse_numbers, parse_times
from recspark.ingest.words import normal_genre, normal_tag, words
from recspark.inputs import EVENTS
from recspark.settings import flag

_NORMAL_FORMS = {"tag": normal_tag, "genre": normal_genre}
_LONGEST_ROW_SHOWN = 300
_ONLY_A_NUMBER = r"^[-+\d.,\s]+$"
EXAMPLES = 3


class Reject(NamedTuple):
    file: str
    row: str
    reason: str


class Listed(NamedTuple):
    """Entry n belongs to row `rows[n]`."""

    rows: Array
    entries: Coded


@dataclass
class Batch:
    """Some rows of one input, checked, with their text coded."""

    kind: str
    ids: dict[str, Coded] = field(default_factory=dict)
    numbers: dict[str, Array] = field(default_factory=dict)
    lists: dict[str, Listed] = field(default_factory=dict)
    titles: pa.Array | None = None


@dataclass
class Findings:
    """What cleaning a batch found out, besides its rows."""

    rejects: list[Reject]
    rejected: int
    after_as_of: int = 0
    evidence: dict[str, Counter[str]] = field(default_factory=dict)
    patterns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Cleaner:
    kind: str
    spelling: Spelling
    patterns: Mapping[str, str]
    now: float
    as_of: float | None
    with_words: bool
    # Where a bad row will stop the run, a few examples are enough.
    keeps_rejects: bool = False

    def clean(self, raw: Raw) -> tuple[Batch, Findings]:
        columns = {role: raw.table.column(position) for role, position in raw.roles.items()}
        batch = Batch(self.kind)
        findings = Findings(
            [Reject(raw.origin, _short(row), why) for row, why in raw.broken], len(raw.broken)
        )
        faults = self._read_ids(columns, batch) | self._read_numbers(columns, batch)
        faults |= self._read_lists(columns, batch, findings)
        self._read_text(columns, batch)

        keep = np.ones(len(raw.table), bool)
        for reason, faulty in faults.items():
            rows = _not_blank(raw.table, np.flatnonzero(faulty & keep))
            findings.rejected += len(rows)
            shown = _row_texts(raw, rows if self.keeps_rejects else rows[:EXAMPLES])
            findings.rejects += [Reject(raw.origin, _short(row), reason) for row in shown]
            keep &= ~faulty
        if self.as_of is not None and self.kind in EVENTS and "time" in batch.numbers:
            later = keep & (batch.numbers["time"] > self.as_of)
            findings.after_as_of = int(later.sum())
            keep &= ~later
        return _only(batch, keep), findings

    def _read_ids(self, columns: Mapping[str, pa.ChunkedArray], batch: Batch) -> dict[str, Array]:
        for role in filter(columns.__contains__, ID_ROLES):
            coded = Coded.of(columns[role])
            if self.spelling.from_text:
                coded = Coded(coded.codes, pc.utf8_trim_whitespace(coded.names))
            batch.ids[role] = coded
        return {f"the {role} is empty": coded.blank() for role, coded in batch.ids.items()}

    def _read_numbers(
        self, columns: Mapping[str, pa.ChunkedArray], batch: Batch
    ) -> dict[str, Array]:
        faults = {}
        for role in filter(columns.__contains__, ("rating", "rank")):
            batch.numbers[role] = parse_numbers(columns[role])
            faults[f"the {role} is not a number"] = ~np.isfinite(batch.numbers[role])
        if "time" in columns:
            time_format = self.spelling.time_format
            times = batch.numbers["time"] = parse_times(columns["time"], time_format)
            unread = (
                f"the time does not fit the format {time_format}"
                if time_format
                else "the time is neither Unix time nor ISO 8601; "
                f"give its format, as in {flag(self.kind, 'time_format')} %d/%m/%Y"
            )
            faults[unread] = ~np.isfinite(times)
            faults["the time is more than a year in the future"] = times > self.now + 366 * DAY
        return faults

    def _read_lists(
        self, columns: Mapping[str, pa.ChunkedArray], batch: Batch, findings: Findings
    ) -> dict[str, Array]:
        faults = {}
        for single, normal_form in _NORMAL_FORMS.items():
            plural = f"{single}s"
            if single in columns:
                entries = Coded.of(columns[single])
                rows = np.arange(len(entries.codes), dtype=np.int32)
            elif plural in columns:
                split = split_lists(plural, columns[plural], self.patterns.get(plural))
                rows, entries = split.rows, split.entries
                faults[f'the {plural} are in brackets, but not as in ["a", "b"]'] = split.unreadable
                if split.pattern:
                    findings.evidence[plural] = split.evidence
                    findings.patterns[plural] = split.pattern
            else:
                continue
            batch.lists[single] = Listed(rows, entries.respelled(normal_form))
        return faults

    def _read_text(self, columns: Mapping[str, pa.ChunkedArray], batch: Batch) -> None:
        if "title" in columns:
            batch.titles = columns["title"].combine_chunks()
            if self.spelling.from_text:
                batch.titles = pc.utf8_trim_whitespace(batch.titles)
        if not self.with_words:
            return
        # A year, a price or a count is no word, though a title may be a number.
        texts = [
            pc.replace_substring_regex(cells, _ONLY_A_NUMBER, "") if role != "title" else cells
            for role, cells in columns.items()
            if role.startswith(("title", "text"))
        ]
        if texts:
            joined = pc.binary_join_element_wise(*texts, "\n", null_handling="replace")
            found = pa.array(map(words, joined.to_pylist()), pa.list_(pa.string()))
            rows = to_numpy(pc.list_parent_indices(found)).astype(np.int32)
            batch.lists["word"] = Listed(rows, Coded.of(found.flatten()))


def _only(batch: Batch, keep: Array) -> Batch:
    """Drop the other rows, and blank list entries."""
    places = np.cumsum(keep, dtype=np.int32) - 1
    lists = {}
    for name, (rows, entries) in batch.lists.items():
        kept = keep[rows] & ~entries.blank()
        lists[name] = Listed(places[rows[kept]], entries.take(kept))
    return Batch(
        batch.kind,
        {role: coded.take(keep) for role, coded in batch.ids.items()},
        {role: values[keep] for role, values in batch.numbers.items()},
        lists,
        None if batch.titles is None else batch.titles.filter(keep),
    )


def _not_blank(table: pa.Table, rows: Array) -> Array:
    """Leave out the rows with nothing in them, which are no fault."""
    filled = np.zeros(len(rows), bool)
    for cells in table.take(rows).columns if len(rows) else []:
        is_text = pa.types.is_string(cells.type)
        filled |= ~Coded.of(cells).blank() if is_text else to_numpy(cells.is_valid())
    return rows[filled]


def _row_texts(raw: Raw, rows: Array) -> list[str]:
    columns = [column.to_pylist() for column in raw.table.take(rows).columns] if len(rows) else []
    return [
        raw.separator.join("" if cell is None else str(cell) for cell in cells)
        for cells in zip(*columns, strict=True)
    ]


def _short(row: str) -> str:
    return row if len(row) <= _LONGEST_ROW_SHOWN else row[:_LONGEST_ROW_SHOWN] + "…"
