"""Finds a delimited file's separator, header and columns from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recspark.errors import DataError
from recspark.ingest.columns import ID_ROLES, NO_COLUMN, ColumnMatcher
from recspark.ingest.headers import candidates, named_position, plain
from recspark.ingest.options import Input
from recspark.inputs import INPUTS
from recspark.settings import flag

# Stands in for a separator of several characters, and for none at all.
UNIT_SEPARATOR = "\x1f"
_LINES_SEARCHED = 50
_ID_LIKE = re.compile(r"[\w.@-]*\d[\w.@-]*|\w+://\S+")
_DATE_LIKE = re.compile(r"\d+[-./]\d+[-./]\d+(\S*| \d\d?:.*)")
_TIME_LIKE = re.compile(rf"{_DATE_LIKE.pattern}|\d{{9}}")
_NUMBERS = ("rating", "weight", "time", "rank")

# The usual MovieLens and Delicious layouts, by input and number of columns.
_HEADERLESS = {
    ("taggings", 3): ("user", "item", "tags"),
    ("taggings", 4): ("user", "item", "tag", "time"),
    ("ratings", 2): ("user", "item"),
    ("ratings", 3): ("user", "item", "rating"),
    ("ratings", 4): ("user", "item", "rating", "time"),
    ("events", 2): ("user", "item"),
    ("items", 3): ("item", "title", "genres"),
    ("pairs", 2): ("user", "item"),
    ("pairs", 3): ("user", "item", "time"),
    ("users", 1): ("user",),
    ("allow_items", 1): ("item",),
    ("deny_items", 1): ("item",),
}


@dataclass(frozen=True)
class Layout:
    """`roles` has positions in the `headers`, or past them, in the `keys` of the file's folders.

    The `header` and the `titles` above it are lines that are no rows, wherever they stand.
    """

    separator: str
    headers: tuple[str, ...]
    keys: tuple[str, ...]
    roles: Mapping[str, int]
    header: str | None
    titles: tuple[str, ...]

    @property
    def delimiter(self) -> str:
        return self.separator if len(self.separator.encode()) == 1 else UNIT_SEPARATOR

    @property
    def quotes_are_strict(self) -> bool:
        """In comma and semicolon files a quote is syntax; in others it is often plain text."""
        return self.separator in (",", ";")


def find_layout(
    origin: str, head: str, matcher: ColumnMatcher, options: Input, keys: Sequence[str] = ()
) -> Layout | None:
    """Return the layout of a file that begins with `head`, or None if it has no rows."""
    lines = [line for line in re.split(r"\r\n?|\n", head) if line.strip(" \t,;|:\ufeff")]
    lines = [line.removeprefix("\ufeff") for line in lines[:_LINES_SEARCHED]]
    if not lines:
        return None
    given = options.column_separator()
    separators = [given or _sniff(line) for line in lines]
    rows = [_cells(line, separator) for line, separator in zip(lines, separators, strict=True)]

    def layout(separator: str, headers: Sequence[str], at: int, has_header: bool) -> Layout:
        if matcher.kind == "deny_items" and separator == UNIT_SEPARATOR:
            # Taken whole, a row such as `42,recalled` would deny nothing.
            separator = next((s for s in separators[at:] if s != UNIT_SEPARATOR), ",")
        cells = [_cells(line, separator) for line in lines]
        below = cells[at + has_header :]
        own = {plain(header) for header in headers if has_header}
        added = tuple(key for key in keys if plain(key) not in own)
        times = [n for row in below[:1] for n, cell in enumerate(row) if _TIME_LIKE.match(cell)]
        roles = matcher.match(origin, [*headers, *added], times)
        titles = [lines[n] for n in range(at) if _is_title(cells[n], headers, roles, below)]
        header = lines[at] if has_header else None
        return Layout(separator, tuple(headers), added, roles, header, tuple(titles))

    known = [0 if _is_data(row) else _roles_named(matcher, row) for row in rows]
    if max(known) and options.header is not False:
        at = known.index(max(known))
        return layout(separators[at], rows[at], at, True)

    separator = Counter(reversed(separators)).most_common(1)[0][0]
    rows = [_cells(line, separator) for line in lines]
    width = Counter(len(_without_blank_end(row)) for row in reversed(rows)).most_common(1)[0][0]
    at = next(
        n for n, row in enumerate(rows) if len(_without_blank_end(row)) >= width or _is_data(row)
    )
    first = rows[at]
    recurs = any(row[0] == first[0] for row in rows[at + 1 :] if row != first)
    if options.header or (options.header is None and not _is_data(first) and not recurs):
        yes, no = (flag(matcher.kind, "header", value=value) for value in (True, False))
        try:
            found = layout(separator, first, at, True)
        except DataError as error:
            raise DataError(
                f"{error.args[0]}\nIf that row is data and no header, add {no}."
            ) from None
        if options.header is None and _named(matcher) and all(_numbered(matcher)):
            raise DataError(
                f"{origin}: it is not clear whether {', '.join(first)} is a header.\n"
                f"Say so with {yes} or {no}."
            )
        return found
    width = max(width, len(_without_blank_end(first)), 3 if matcher.kind == "taggings" else 1)
    return layout(separator, _usual_names(origin, matcher, width, separator), at, False)


def begins_alike(head: str, layout: Layout) -> bool:
    """Say whether a file plainly has another's layout, which is quicker than finding its own."""
    line = re.split(r"[\r\n]", head, maxsplit=1)[0].removeprefix("\ufeff")
    if layout.header is not None:
        return line == layout.header
    cells = _cells(line, layout.separator) if line else []
    return len(cells) == len(layout.headers) and all(cells) and _is_data(cells)


def _is_title(
    cells: list[str], headers: Sequence[str], roles: Mapping[str, int], below: list[list[str]]
) -> bool:
    """Say whether a line above the header, or above the first full row, cannot be a row."""
    width, filled = len(_without_blank_end(list(headers))), len(_without_blank_end(cells))
    places = [at for role, at in roles.items() if role in ID_ROLES and at < width]
    ids = [cells[at] if at < len(cells) else "" for at in places]
    if width == 1:
        return filled > 1 and not _is_data(cells[:1])
    if filled < 2 or any(map(_DATE_LIKE.fullmatch, ids)):
        return not (filled == 1 and _is_data(cells[:1]))
    if filled >= width or _is_data(ids):
        return False
    lacks_a_number = any(
        at >= filled for role, at in roles.items() if role in _NUMBERS and at < width
    )
    others_look_like_ids = all(_is_data([r[at] for at in places if at < len(r)]) for r in below)
    return lacks_a_number or not all(ids) or (bool(below) and others_look_like_ids)


def _numbered(matcher: ColumnMatcher) -> list[bool]:
    return [bool(re.fullmatch(r"\d[\d+.]*", name)) for name in _named(matcher).values()]


def _usual_names(origin: str, matcher: ColumnMatcher, width: int, separator: str) -> Sequence[str]:
    if any(_numbered(matcher)):
        return [str(number + 1) for number in range(width)]
    names = _HEADERLESS.get((matcher.kind, width))
    # Between tabs, the third of four columns is as likely to be a list of tags as one tag.
    if names is None or ("tag" in names and separator == "\t"):
        roles = {choice[0]: n + 1 for n, choice in enumerate(INPUTS[matcher.kind].required)}
        flags = flag("items", "column", value={"genres": "FIRST..LAST"})
        raise DataError(
            f"{origin} has no header, and {width} column{'s' * (width > 1)} in no usual layout.\n"
            f"Number them, as in {flag(matcher.kind, 'column', value=roles)}, "
            f"or give {flag(matcher.kind, 'separator')}."
            + f"\nA column of 0 and 1 for each genre is read as in {flags}"
            * (matcher.kind == "items" and width > 4)
        )
    return names


def _named(matcher: ColumnMatcher) -> Mapping[str, str]:
    return {role: name for role, name in matcher.named.items() if name != NO_COLUMN}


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
    ids = {choice[0] for choice in contract.required} & set(ID_ROLES)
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
