"""The one place where rows are checked and coded, whatever they were read from."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array
from recspark.ingest.batch import FAULT, KEPT, Batch, Listed, RawBatch
from recspark.ingest.coding import Coded, to_numpy
from recspark.ingest.columns import ATTRIBUTE, CONDITION, ID_ROLES, TEXT, UNNAMED_TEXT
from recspark.ingest.lists import named_separator, split_lists
from recspark.ingest.options import ReadOptions
from recspark.ingest.refusals import (
    EMPTY,
    FUTURE,
    NAMED_ZONE,
    NO_NUMBER,
    POINT_IN_DOUBT,
    UNREAD_TIME,
)
from recspark.ingest.rejects import Faults, set_aside
from recspark.ingest.scale import count_ratings
from recspark.ingest.summary import Reject, Summary
from recspark.ingest.values import (
    DAY,
    count_date_formats,
    has_named_zone,
    may_be_thousands,
    parse_numbers,
    parse_times,
)
from recspark.ingest.words import normal_genre, normal_tag, without_years, words
from recspark.inputs import EVENT_INPUTS

_NORMAL_FORMS = {"tag": normal_tag, "genre": normal_genre}
_WHOLE_NUMBER = r"^(0|-?[1-9]\d{0,17})$"


@dataclass(frozen=True)
class Cleaner:
    """`patterns` has the separator of each list column, once the whole input has shown it."""

    kind: str
    options: ReadOptions
    patterns: Mapping[str, str]
    now: float
    as_of: float | None
    with_words: bool

    def clean(self, raw: RawBatch) -> tuple[Batch, Summary, list[Reject]]:
        batch, summary, table = Batch(self.kind), deepcopy(raw.summary), raw.table
        if KEPT in table.column_names:
            table = table.filter(table[KEPT])
            summary.skipped.update({"where": len(raw.table) - len(table)})
        columns = dict(zip(table.column_names, table.columns, strict=True))
        faults = _read_ids(columns, batch, raw.from_text) | self._read_numbers(columns, batch)
        if raw.separator == ";" and "weight" in columns:
            faults[POINT_IN_DOUBT] = may_be_thousands(columns["weight"])
        faults |= self._read_times(columns, batch, summary)
        faults |= self._read_lists(columns, batch, summary) | _read_labels(columns, batch)
        self._read_text(columns, batch, raw.from_text)

        keep, rejects = set_aside(
            replace(raw, table=table), faults, summary, self.options.max_bad_share > 0
        )
        if "time" in batch.numbers:
            later = keep & self._is_after_as_of(batch.numbers["time"])
            summary.after_as_of = int(later.sum())
            keep &= ~later
        batch = _only(batch, keep)
        _count(batch, summary)
        summary.unrated_is_named = self.options.unrated is not None
        return batch, summary, rejects

    def _read_numbers(self, columns: Mapping[str, pa.ChunkedArray], batch: Batch) -> Faults:
        faults = {}
        for role in filter(columns.__contains__, ("rating", "weight", "rank")):
            numbers = parse_numbers(columns[role])
            unread = ~np.isfinite(numbers)
            if role == "rating" and self.options.unrated not in (None, "none"):
                unrated = _is_marked(columns[role], numbers, str(self.options.unrated))
                numbers, unread = np.where(unrated, np.nan, numbers), unread & ~unrated
            batch.numbers[role] = numbers
            if unread.any():
                faults[EMPTY.format(role)] = unread & Coded.of(columns[role]).blank()
                faults[NO_NUMBER.format(role)] = unread
        return faults

    def _read_times(
        self, columns: Mapping[str, pa.ChunkedArray], batch: Batch, summary: Summary
    ) -> Faults:
        if "time" not in columns:
            return {}
        column, time_format, faults = columns["time"], self.options.time_format, {}
        times = batch.numbers["time"] = parse_times(column, time_format)
        if not (time_format or pa.types.is_temporal(column.type)):
            summary.date_formats = count_date_formats(column, times)
        if (unread := ~np.isfinite(times)).any():
            cells = Coded.of(column)
            faults[EMPTY.format("time")] = cells.blank()
            faults[NAMED_ZONE] = unread & has_named_zone(cells.names)[cells.codes]
            misfit = f"the time does not fit the format {time_format}"
            faults[misfit if time_format else UNREAD_TIME] = unread
        # Pairs are questions, which may well be about the future.
        if self.kind != "pairs":
            faults[FUTURE] = (times > self.now + 2 * DAY) & ~self._is_after_as_of(times)
        return faults

    def _is_after_as_of(self, times: Array) -> Array:
        is_cut = self.as_of is not None and self.kind in EVENT_INPUTS
        return times > self.as_of if is_cut else np.zeros(len(times), bool)

    def _read_lists(
        self, columns: Mapping[str, pa.ChunkedArray], batch: Batch, summary: Summary
    ) -> Faults:
        faults, named = {}, self.options.list_separator
        for single, normal_form in _NORMAL_FORMS.items():
            plural = f"{single}s"
            if single in columns:
                rows, entries = _listed(columns[single])
            elif plural in columns:
                pattern = named_separator(named) if named else self.patterns.get(plural)
                split = split_lists(plural, columns[plural], pattern)
                rows, entries = split.rows, split.entries
                faults[f'the {plural} are in brackets, but are no list such as ["a", "b"]'] = (
                    split.unreadable
                )
                if split.pattern:
                    summary.evidence[plural] = split.evidence
                    summary.patterns.add((plural, split.pattern))
            else:
                continue
            batch.lists[single] = Listed(rows, entries.respelled(normal_form))
        if "genres" in summary.evidence:
            summary.genres = set(batch.lists["genre"].entries.names.to_pylist())
        return faults

    def _read_text(
        self, columns: Mapping[str, pa.ChunkedArray], batch: Batch, from_text: bool
    ) -> None:
        named = [columns[TEXT]] if TEXT in columns else []
        if "title" in columns:
            titles = columns["title"].combine_chunks()
            batch.titles = pc.utf8_trim_whitespace(titles) if from_text else titles
            named.insert(0, without_years(titles))
        if self.with_words and named:
            joined = pc.binary_join_element_wise(*named, "\n", null_handling="replace")
            batch.lists["word"] = _words(joined)
        if self.with_words and UNNAMED_TEXT in columns:
            batch.lists["unnamed_word"] = _words(columns[UNNAMED_TEXT])


def _read_ids(columns: Mapping[str, pa.ChunkedArray], batch: Batch, from_text: bool) -> Faults:
    for role in filter(columns.__contains__, ID_ROLES):
        coded = Coded.of(columns[role])
        batch.ids[role] = coded.trimmed() if from_text else coded
    return {EMPTY.format(role): coded.blank() for role, coded in batch.ids.items()}


def _read_labels(columns: Mapping[str, pa.ChunkedArray], batch: Batch) -> Faults:
    """Read the types of events, baskets, and what the rules need."""
    faults = {}
    for key, column in columns.items():
        role, _, detail = key.partition(":")
        if role in ("event", "rival"):
            rows, entries = _listed(column)
            batch.lists[key] = Listed(rows, entries.respelled(normal_tag))
            faults[EMPTY.format(role)] = entries.blank()
        elif role == "basket":
            rows, entries = _listed(column)
            batch.lists[key] = Listed(rows, entries.trimmed())
        elif role == CONDITION:
            batch.lists[key] = _listed(pc.if_else(column, "true", ""))
        elif role == ATTRIBUTE:
            list_role, _, name = detail.partition(":")
            rows, entries = batch.lists[list_role[:-1]] if list_role else _listed(column)
            batch.lists[f"{ATTRIBUTE}:{name}"] = Listed(rows, entries.trimmed())
        elif role == FAULT:
            for reason in pc.unique(column).drop_null().to_pylist():
                faults[reason] = to_numpy(pc.equal(column, reason).fill_null(False))
    return faults


def _listed(column: pa.ChunkedArray) -> Listed:
    """An array gives its entries, and any other cell is one entry."""
    if not pa.types.is_list(column.type):
        return Listed(np.arange(len(column), dtype=np.int32), Coded.of(column))
    lists = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    rows = to_numpy(pc.list_parent_indices(lists)).astype(np.int32)
    return Listed(rows, Coded.of(lists.flatten()))


def _words(texts: pa.ChunkedArray) -> Listed:
    return _listed(pa.array(map(words, texts.fill_null("").to_pylist()), pa.list_(pa.string())))


def _is_marked(column: pa.ChunkedArray, numbers: Array, marker: str) -> Array:
    if np.isfinite(value := parse_numbers(pa.chunked_array([[marker]]))[0]):
        return np.equal(numbers, value)
    cells = Coded.of(column).trimmed()
    return to_numpy(pc.equal(pc.utf8_lower(cells.names), marker.lower()))[cells.codes]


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


def _count(batch: Batch, summary: Summary) -> None:
    summary.rows = len(next(iter(batch.ids.values())).codes)
    summary.list_entries = sum(len(listed.rows) for listed in batch.lists.values())
    summary.lists = set(batch.lists)
    numbers = dict(batch.numbers)
    if "rating" in numbers:
        numbers["rating"] = numbers["rating"][~np.isnan(numbers["rating"])]
        summary.unrated = summary.rows - len(numbers["rating"])
        summary.rating_counts = count_ratings(numbers["rating"])
    summary.ranges = {r: (float(v.min()), float(v.max())) for r, v in numbers.items() if len(v)}
    summary.digits = {role: _digits(coded.names) for role, coded in batch.ids.items()}


def _digits(ids: pa.Array) -> int | None:
    if not pc.all(pc.match_substring_regex(ids, _WHOLE_NUMBER), min_count=0).as_py():
        return None
    return int(pc.max(pc.binary_length(ids)).as_py() or 0)
