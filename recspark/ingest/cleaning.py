"""The one place where rows are checked and coded, whatever they were read from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array
from recspark.ingest.batch import Batch, Listed, Reject
from recspark.ingest.coding import Coded, to_numpy
from recspark.ingest.lists import named_separator, split_lists
from recspark.ingest.options import ReadOptions
from recspark.ingest.source import ID_ROLES, RawBatch
from recspark.ingest.summary import EXAMPLES, Summary
from recspark.ingest.values import DAY, parse_numbers, parse_times
from recspark.ingest.words import normal_genre, normal_tag, words
from recspark.inputs import EVENT_INPUTS
from recspark.settings import flag

_NORMAL_FORMS = {"tag": normal_tag, "genre": normal_genre}
_LONGEST_ROW_SHOWN = 300
_ONLY_A_NUMBER = r"^[-+\d.,\s]+$"


@dataclass(frozen=True)
class Cleaner:
    kind: str
    options: ReadOptions
    patterns: Mapping[str, str]
    now: float
    as_of: float | None
    with_words: bool

    def clean(self, raw: RawBatch) -> tuple[Batch, Summary, list[Reject]]:
        columns = {role: raw.table.column(position) for role, position in raw.roles.items()}
        batch = Batch(self.kind)
        summary = Summary(rejected=len(raw.broken), fatal={raw.fatal} if raw.fatal else set())
        rejects = [Reject(raw.origin, _short(row), why) for row, why in raw.broken]
        faults = self._read_ids(columns, batch, raw.from_text) | self._read_numbers(columns, batch)
        faults |= self._read_lists(columns, batch, summary)
        self._read_text(columns, batch, raw.from_text)

        keep = np.ones(len(raw.table), bool)
        for reason, faulty in faults.items():
            rows = _not_blank(raw.table, np.flatnonzero(faulty & keep))
            summary.rejected += len(rows)
            # Where a bad row will stop the run, a few examples are enough.
            shown = _row_texts(raw, rows if self.options.max_bad_share else rows[:EXAMPLES])
            rejects += [Reject(raw.origin, _short(row), reason) for row in shown]
            keep &= ~faulty
        if self.as_of is not None and self.kind in EVENT_INPUTS and "time" in batch.numbers:
            later = keep & (batch.numbers["time"] > self.as_of)
            summary.after_as_of = int(later.sum())
            keep &= ~later
        batch = _only(batch, keep)
        summary.count(batch, rejects)
        return batch, summary, rejects

    def _read_ids(
        self, columns: Mapping[str, pa.ChunkedArray], batch: Batch, from_text: bool
    ) -> dict[str, Array]:
        for role in filter(columns.__contains__, ID_ROLES):
            coded = Coded.of(columns[role])
            if from_text:
                coded = Coded(coded.codes, pc.utf8_trim_whitespace(coded.names))
            batch.ids[role] = coded
        return {f"the {role} is empty": coded.blank() for role, coded in batch.ids.items()}

    def _read_numbers(
        self, columns: Mapping[str, pa.ChunkedArray], batch: Batch
    ) -> dict[str, Array]:
        faults = {}
        for role in filter(columns.__contains__, ("rating", "weight", "rank")):
            batch.numbers[role] = parse_numbers(columns[role])
            faults[f"the {role} is not a number"] = ~np.isfinite(batch.numbers[role])
        if "time" in columns:
            time_format = self.options.time_format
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
        self, columns: Mapping[str, pa.ChunkedArray], batch: Batch, summary: Summary
    ) -> dict[str, Array]:
        faults = {}
        for role in filter(columns.__contains__, ("event", "basket")):
            entries = Coded.of(columns[role])
            if role == "event":
                entries = entries.respelled(normal_tag)
                faults["the event is empty"] = entries.blank()
            batch.lists[role] = Listed(np.arange(len(entries.codes), dtype=np.int32), entries)
        for single, normal_form in _NORMAL_FORMS.items():
            plural = f"{single}s"
            if single in columns:
                entries = Coded.of(columns[single])
                rows = np.arange(len(entries.codes), dtype=np.int32)
            elif plural in columns:
                split = split_lists(plural, columns[plural], self._pattern(plural))
                rows, entries = split.rows, split.entries
                faults[f'the {plural} are in brackets, but not as in ["a", "b"]'] = split.unreadable
                if split.pattern:
                    summary.evidence[plural] = split.evidence
                    summary.patterns.add((plural, split.pattern))
            else:
                continue
            batch.lists[single] = Listed(rows, entries.respelled(normal_form))
        return faults

    def _pattern(self, role: str) -> str | None:
        named = self.options.list_separator
        return named_separator(named) if named else self.patterns.get(role)

    def _read_text(
        self, columns: Mapping[str, pa.ChunkedArray], batch: Batch, from_text: bool
    ) -> None:
        if "title" in columns:
            batch.titles = columns["title"].combine_chunks()
            if from_text:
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


def _row_texts(raw: RawBatch, rows: Array) -> list[str]:
    columns = [column.to_pylist() for column in raw.table.take(rows).columns] if len(rows) else []
    return [
        raw.separator.join("" if cell is None else str(cell) for cell in cells)
        for cells in zip(*columns, strict=True)
    ]


def _short(row: str) -> str:
    return row if len(row) <= _LONGEST_ROW_SHOWN else row[:_LONGEST_ROW_SHOWN] + "…"
