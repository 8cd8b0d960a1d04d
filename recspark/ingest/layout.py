"""Finds a delimited file's separator, header and columns from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recspark.errors import DataError
from recspark.ingest.columns import NO_COLUMN, ColumnMatcher, candidates, named_position
from recspark.ingest.options import Input
from recspark.inputs import INPUTS
from recspark.settings import flag

# Stands in for a separator of several characters, and for none at all.
UNIT_SEPARATOR = "\x1f"
_LINES_SEARCHED = 50
_ID_LIKE = re.compile(r"[\w.@-]*\d[\w.@-]*|\w+://\S+")
_DATE_LIKE = re.compile(r"\d+[-.]\d+[-.]\d+\S*")

# The usual MovieLens and Delicious layouts, by input and number of columns.
_HEADERLESS = {
    ("taggings", 3): ("user", "item", "tags"),
    ("taggings", 4): ("user", "item", "tag", "time"),
    ("ratings", 2): ("user", "item"),
    ("ratings", 3): ("user", "item", "rating"),
    ("ratings", 4): ("user", "item", "rating", "time"),
    ("items", 3): ("item", "title", "genres"),
    ("pairs", 2): ("user", "item"),
    ("pairs", 3): ("user", "item", "time"),
    ("users", 1): ("user",),
    ("allow_items", 1): ("item",),
    ("deny_items", 1): ("item",),
}


@dataclass(frozen=True)
class Layout:
    """`not_data` has the header and the lines above it, which are dropped wherever they stand."""

    separator: str
    headers: tuple[str, ...]
    roles: tuple[tuple[str, int], ...]
    not_data: tuple[str, ...]

    @property
    def delimiter(self) -> str:
        return self.separator if len(self.separator.encode()) == 1 else UNIT_SEPARATOR

    @property
    def quotes_are_strict(self) -> bool:
        """In comma and semicolon files a quote is syntax; in others it is often plain text."""
        return self.separator in (",", ";")


def find_layout(origin: str, head: str, matcher: ColumnMatcher, options: Input) -> Layout | None:
    """Return the layout of a file that begins with `head`, or None if it has no rows."""
    lines = [line for line in re.split(r"\r\n?|\n", head) if line.strip(" \t,;|\ufeff")]
    lines = [line.removeprefix("\ufeff") for line in lines[:_LINES_SEARCHED]]
    if not lines:
        return None
    given = options.column_separator()
    separators = [given or _sniff(line) for line in lines]
    rows = [_cells(line, separator) for line, separator in zip(lines, separators, strict=True)]

    known = [0 if _is_data(row) else _roles_named(matcher, row) for row in rows]
    if max(known) and options.header is not False:
        at = known.index(max(known))
        return _layout(origin, matcher, separators[at], rows[at], lines[: at + 1])

    separator = Counter(reversed(separators)).most_common(1)[0][0]
    rows = [_cells(line, separator) for line in lines]
    width = Counter(len(_without_blank_end(row)) for row in reversed(rows)).most_common(1)[0][0]
    at = next(
        n for n, row in enumerate(rows) if len(_without_blank_end(row)) >= width or _is_data(row)
    )
    first = rows[at]
    recurs = any(row[0] == first[0] for row in rows[at + 1 :] if row != first)
    if options.header or (options.header is None and not _is_data(first) and not recurs):
        return _unknown_header(origin, matcher, options, separator, first, lines[: at + 1])
    if matcher.kind == "taggings":
        width = max(width, 3)
    width = max(width, *(len(_without_blank_end(row)) for row in rows[at : at + 1]))
    return _layout(
        origin, matcher, separator, _usual_names(origin, matcher, width, separator), lines[:at]
    )


def _layout(
    origin: str, matcher: ColumnMatcher, separator: str, headers: Sequence[str], above: list[str]
) -> Layout:
    roles = matcher.match(origin, headers)
    return Layout(separator, tuple(headers), tuple(roles.items()), tuple(above))


def _unknown_header(
    origin: str,
    matcher: ColumnMatcher,
    options: Input,
    separator: str,
    first: list[str],
    above: list[str],
) -> Layout:
    option = flag(matcher.kind, "header")
    try:
        layout = _layout(origin, matcher, separator, first, above)
    except DataError as error:
        raise DataError(f"{error}\nIf that row is data and no header, add {option} no.") from None
    if options.header is None and all(name.isdecimal() for name in _named(matcher).values()):
        raise DataError(
            f"{origin}: it is not clear whether {', '.join(first)} is a header.\n"
            f"Say so with {option} yes or {option} no."
        )
    return layout


def _usual_names(origin: str, matcher: ColumnMatcher, width: int, separator: str) -> Sequence[str]:
    if any(name.isdecimal() for name in _named(matcher).values()):
        return [str(number + 1) for number in range(width)]
    names = _HEADERLESS.get((matcher.kind, width))
    # Between tabs, the third of four columns is as likely to be a list of tags as one tag.
    if names is None or ("tag" in names and separator == "\t"):
        roles = [choice[0] for choice in INPUTS[matcher.kind].required]
        example = " ".join(
            f"{flag(matcher.kind, 'column')} {r}={n + 1}" for n, r in enumerate(roles)
        )
        raise DataError(
            f"{origin} has no header, and {width} column{'s' * (width > 1)} in no usual layout.\n"
            f"Number them, as in {example}, or give {flag(matcher.kind, 'separator')}."
        )
    return names


def _named(matcher: ColumnMatcher) -> Mapping[str, str]:
    return {role: name for role, name in (matcher.named or {}).items() if name != NO_COLUMN}


def _roles_named(matcher: ColumnMatcher, cells: list[str]) -> int:
    """Count the roles that a row names, or 0 if it does not name the ids."""
    contract, named = INPUTS[matcher.kind], _named(matcher)
    found = {
        role
        for role in contract.roles
        if candidates(matcher.kind, role, cells)
        or (
            role in named
            and not named[role].isdecimal()
            and named_position(named[role], cells) is not None
        )
    }
    ids = {"user", "item"} & set(contract.roles)
    return len(found) if ids <= found or len(found) > 1 else 0


def _is_data(cells: list[str]) -> bool:
    ids = cells[:2]
    return all(ids) and any(_ID_LIKE.fullmatch(c) and not _DATE_LIKE.fullmatch(c) for c in ids)


def _sniff(line: str) -> str:
    if re.match(r"[^\t,;]*::", line):
        return "::"
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", ",", "|"]
    # Only the ids are shown to it: the marks and quotes inside lists and titles would mislead it.
    ids = re.match(r"[^\t]*\t|[^;,|]*.?", line.replace('"', "").replace("'", ""))
    try:
        return sniffer.sniff(ids[0][-500:] if ids else "", "\t;,|").delimiter
    except csv.Error:
        return UNIT_SEPARATOR


def _cells(line: str, separator: str) -> list[str]:
    delimiter = separator if len(separator) == 1 else UNIT_SEPARATOR
    # The csv module refuses very long cells, and only the start of one matters here.
    line = delimiter.join(cell[:10_000] for cell in line.split(separator))[:100_000]
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    ]


def _without_blank_end(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]
