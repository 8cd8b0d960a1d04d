"""Numbers and times as people write them. What cannot be read comes back as NaN."""

from collections import Counter
from contextlib import suppress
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
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH_NAME = rf"(?i)({_MONTHS}).*\b\d{{4}}\b"
# Capitals in a date, as in `10:00 PST`. Parsers take the zones that they do not know for UTC.
_NAMED_ZONE = r"(^|[^A-Za-z])([A-Z]{2,5}|[A-Y])\b"
_NO_ZONE = rf"(?i)[ap]\.?m\b|\d(st|nd|rd|th)|\bat\b|({_MONTHS}|mon|tue|wed|thu|fri|sat|sun)[a-z]*"
# The ways to write a date as a number.
_DIGIT_FORMATS = (
    *("%Y", "%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"),
    *("%d%m%Y", "%m%d%Y"),
)
_YEARS, _SPREADSHEET_DAYS = range(1950, 2100), range(25_569, 73_050)
# Taken for Unix time, no such number falls between these moments, in 1976 and 2031.
_USUAL_TIMES = (2.1e8, 1.95e9)
_SAMPLE = 100
NO_DATE = "none"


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


def may_be_thousands(column: pa.ChunkedArray) -> Array:
    """Mark numbers like `1.200`, if the others have no point, as where a comma marks decimals."""
    cells = Coded.of(column).trimmed()
    grouped = to_numpy(pc.match_substring_regex(cells.names, r"^[-+]?[1-9]\d{0,2}\.\d{3}$"))
    with_points = to_numpy(pc.match_substring(cells.names, "."))
    is_in_doubt = not with_points.all() and not (with_points & ~grouped).any()
    return (grouped & is_in_doubt)[cells.codes]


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
        if time_format in _DIGIT_FORMATS:
            # As a number, a date has lost its leading zero.
            text = pc.utf8_lpad(text, len(date(2000, 1, 1).strftime(time_format)), "0")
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
    named = to_numpy(pc.match_substring_regex(text, _NAMED_ZONE))
    named = named & to_numpy(pc.match_substring_regex(text, r"\d{4}|\d:\d\d"))
    rest = pc.replace_substring_regex(_with_offsets(text.filter(named)), _NO_ZONE, "")
    named[named] = to_numpy(pc.match_substring_regex(rest, _NAMED_ZONE))
    return named


def parse_moment(name: str, moment: str | float | date | datetime | None) -> float | None:
    """Read one time that was given as a setting."""
    if moment is None:
        return None
    seconds = float(parse_times(pa.chunked_array([[str(moment)]]))[0])
    if not np.isfinite(seconds) or _digit_format(str(moment)).startswith("%Y%m%d"):
        raise ConfigError(f"{name} must be like 2024-03-31 or 2024-03-31T02:00Z, not {moment!r}.")
    return seconds


def count_date_formats(column: pa.ChunkedArray, seconds: Array) -> Counter[str]:
    """Sample the numbers that give unusual times, and count the formats that they are dates in."""
    is_unusual = (seconds > 0) & (seconds < _USUAL_TIMES[0]) | (seconds > _USUAL_TIMES[1])
    if not is_unusual.any():
        return Counter()
    numbers = parse_numbers(column.filter(is_unusual))
    numbers = np.sort(numbers[np.isfinite(numbers)])
    return Counter(_digit_format(f"{n:.0f}") for n in numbers[:: len(numbers) // _SAMPLE + 1])


def _digit_format(digits: str) -> str:
    for name in _DIGIT_FORMATS:
        padded = digits.zfill(8) if name.startswith(("%d", "%m")) else digits
        with suppress(ValueError):
            moment = datetime.strptime(padded, name)
            if moment.year in _YEARS and moment.strftime(name) == padded:
                return name
    return "spreadsheet" if digits.isdecimal() and int(digits) in _SPREADSHEET_DAYS else NO_DATE


def likely_date_format(counts: Counter[str]) -> str | None:
    """Return the commonest format, if nearly all the numbers are dates. A counter's are not."""
    if counts[NO_DATE] >= counts.total() / 4:
        return None
    return max(sorted(counts.keys() - {NO_DATE}), key=counts.__getitem__)


def iso_time(seconds: float) -> str:
    # Clamped, since a file may hold times before the year 1.
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=min(max(seconds, -6e10), 2e11))
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
