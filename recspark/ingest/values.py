"""Numbers and times as people write them. What cannot be read comes back as NaN."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array
from recspark.errors import ConfigError
from recspark.ingest.coding import Coded, to_numpy

DAY = 86_400
# How databases write a null into text.
NULL_MARK = "\\N"
# For each unit: how many make a second, and the Unix time of its zero.
TIME_UNITS = {
    "seconds": (1, 0),
    "milliseconds": (1e3, 0),
    "microseconds": (1e6, 0),
    "nanoseconds": (1e9, 0),
    "spreadsheet": (1 / DAY, -25_569 * DAY),
}
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# Three digits after a comma could be thousands, so that spelling is left unread.
_DECIMAL_COMMA = r"^([-+]?\d+),(\d{1,2}|\d{4,})$"
_GROUPED_THOUSANDS = r"^[-+]?\d{1,3}([,. \x{a0}\x{202f}']\d{3}){2,}$"
_MONTH_NAME = r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\b\d{4}\b"
# Capitals after a time of day, as in `10:00 PST`. Parsers take those they do not know for UTC.
_NAMED_ZONE = r"\d:\d\d.*\b[A-Z]{1,5}\b"
_NO_ZONE = r"(?i)\b([ap]\.?m\b\.?|z\b|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
# Numbers that are more likely dates than seconds of 1970: their format, range, and an example.
_DATES_AS_NUMBERS = {
    "%Y%m%d": (19_000_101, 21_001_231, 20240331),
    "spreadsheet": (25_569, 73_050, 45382),
}
# In 1973. No log is older, so smaller times are dates, counters or placeholders.
_EARLY = 1e8


def parse_numbers(column: pa.ChunkedArray) -> Array:
    try:
        return to_numpy(column.cast(pa.float64(), safe=False))
    except pa.ArrowInvalid:
        coded = Coded.of(column)
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(coded.names, "NFKC"))
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = pc.replace_substring_regex(text, _DECIMAL_COMMA, r"\1.\2")
    ungrouped = pc.replace_substring_regex(text, r"[^-\d]", "")
    text = pc.if_else(pc.match_substring_regex(text, _GROUPED_THOUSANDS), ungrouped, text)
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
    return to_numpy(numbers.cast(pa.float64()))[coded.codes]


def parse_times(column: pa.ChunkedArray, time_format: str | None = None) -> Array:
    """Return Unix seconds. A time without a zone is UTC."""
    if pa.types.is_temporal(column.type):
        micros = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False)
        return to_numpy(micros.cast(pa.int64())) / 1e6
    if time_format in TIME_UNITS:
        per_second, zero = TIME_UNITS[time_format]
        return parse_numbers(column) / per_second + zero
    if time_format:
        return _parse_dates(Coded.of(column), time_format)
    seconds = parse_numbers(column).copy()
    # As seconds, 1e11 is the year 5138; as milliseconds it is 1973.
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        seconds[np.abs(seconds) >= 1e11] /= 1000
    unread = np.isnan(seconds)
    if unread.any() and pa.types.is_string(column.type):
        seconds[unread] = _parse_dates(Coded.of(column.filter(unread)), None)
    return seconds


def _parse_dates(coded: Coded, time_format: str | None) -> Array:
    text = pc.utf8_trim_whitespace(coded.names)
    if time_format:
        formats = {time_format: pc.match_substring_regex(text, r"\d")}
    else:
        # Only spellings with one meaning: the year first, or the month by name.
        text = _with_offsets(text)
        text = pc.if_else(has_named_zone(text), "", text)
        formats = {
            "ISO8601": pc.match_substring_regex(text, r"^\d{4}"),
            "mixed": pc.match_substring_regex(text, _MONTH_NAME),
        }
    seconds = np.full(len(text), np.nan)
    for name, fits in formats.items():
        rows = to_numpy(fits) & np.isnan(seconds)
        times = pd.to_datetime(to_numpy(text.filter(rows)), format=name, utc=True, errors="coerce")
        seconds[rows] = (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1)
    return seconds[coded.codes]


def _with_offsets(text: pa.Array) -> pa.Array:
    """Write `GMT+2` as `+02:00`, which parsers otherwise apply backwards, as POSIX does."""
    if not pc.any(pc.match_substring_regex(text, r"(?i)UT|GMT|\(")).as_py():
        return text
    for written, meant in (
        (r"([-+]\d\d:?\d\d) \(.*\)$", r"\1"),
        (r"(?i)(UTC?|GMT) ?([-+])(\d)(\b|\d\d\b)", r"\1\20\3\4"),
        (r"(?i) ?(UTC?|GMT) ?([-+]\d\d)(:?(\d\d))", r"\2:\4"),
        (r"(?i) ?(UTC?|GMT) ?([-+]\d\d)\b", r"\2:00"),
        (r"(?i) ?(UTC?|GMT)\b", "Z"),
    ):
        text = pc.replace_substring_regex(text, written, meant)
    return text


def has_named_zone(text: pa.Array) -> Array:
    named = to_numpy(pc.match_substring_regex(text, _NAMED_ZONE)).copy()
    rest = pc.replace_substring_regex(_with_offsets(text.filter(named)), _NO_ZONE, "")
    named[named] = to_numpy(pc.match_substring_regex(rest, _NAMED_ZONE))
    return named


def parse_moment(name: str, moment: str | float | date | datetime | None) -> float | None:
    """Read one time that was given as a setting."""
    if moment is None:
        return None
    seconds = float(parse_times(pa.chunked_array([[str(moment)]]))[0])
    if not np.isfinite(seconds) or count_early_times(np.array([seconds]))["%Y%m%d"]:
        raise ConfigError(f"{name} must be like 2024-03-31 or 2024-03-31T02:00Z, not {moment!r}.")
    return seconds


def count_early_times(seconds: Array) -> Counter[str]:
    """Count the times before 1973, and those of them that could be dates in each format."""
    early = seconds[seconds < _EARLY]
    counts = Counter({"all": int((early > 0).sum())})
    for name, (first, last, _) in _DATES_AS_NUMBERS.items():
        counts[name] = int(((early >= first) & (early <= last)).sum())
    return +counts


def likely_date_format(early: Counter[str]) -> tuple[str, int] | None:
    """Return the format that nearly all early times fit, and an example. A counter fits none."""
    for name, (_, _, example) in _DATES_AS_NUMBERS.items():
        if early[name] > 0.75 * early["all"]:
            return name, example
    return None


def iso_time(seconds: float) -> str:
    # Clamped, since a file may hold times before the year 1.
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=min(max(seconds, -6e10), 2e11))
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
