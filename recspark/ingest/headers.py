"""The ways in which people spell the name of a column."""

import re
import unicodedata
from collections.abc import Sequence

from recspark.inputs import INPUTS

# Tiers of names for a role. A later tier counts only when no earlier one matches.
_ALIASES = {
    "item": (("item",), ("movie", "artist", "book", "anime", "product"), ("url",)),
    "time": (("time", "timestamp", "unixtimestamp"), ("date", "datetime")),
    "event": (("event", "eventtype"),),
    "title": (("title",), ("name",)),
}
# In a table that is all about items or users, a bare `id` is its key; `url` is then a mere link.
_KEY_ALIASES = {"item": (*_ALIASES["item"][:2], ("id",), ("url",)), "user": (("user",), ("id",))}
SQL_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


def plain(header: str) -> str:
    """Reduce a header to what identifies it: `User_ID`, `userId` and `user:token` are `user`."""
    name = re.sub(r":(token|float)(_seq)?$", "", unicodedata.normalize("NFKC", header).lower())
    return re.sub(r"(?<=.)ids?$", "", re.sub(r"[\W_]+", "", name))


def candidates(kind: str, role: str, headers: Sequence[str]) -> list[int]:
    """Return the positions of the headers that best match a role."""
    tiers = _ALIASES.get(role, ((role,),))
    if INPUTS[kind].required == ((role,),):
        tiers = _KEY_ALIASES[role]
    elif (kind, role) == ("items", "genres"):
        tiers = (("genres",), ("genre",))
    # `event_id` numbers the events, and is not their type.
    names = ["" if re.fullmatch(r"(?i)event[\W_]*id", name) else plain(name) for name in headers]
    for tier in tiers:
        if found := [position for position, name in enumerate(names) if name in tier]:
            return found
    return []


def meaning(header: str) -> str:
    """Return the role that a header usually has, or else its plain form."""
    name = plain(header)
    return next((role for role, tiers in _ALIASES.items() if any(name in t for t in tiers)), name)


def usual_headers(headers: Sequence[str]) -> list[str]:
    """Return these headers and the usual ones of ids, in lower case."""
    ids = ("user", *(name for tier in _ALIASES["item"] for name in tier))
    spelt = [name + ending for name in ids for ending in ("", "id", "_id", " id")]
    return [*spelt, *(header.lower() for header in headers if header)]


def named_position(name: str, headers: Sequence[str]) -> int | None:
    """Find the column that a user named, by its header or by its number from 1."""
    for same in (str, plain):
        for position, header in enumerate(headers):
            if same(header) == same(name):
                return position
    return int(name) - 1 if name.isdecimal() and 0 < int(name) <= len(headers) else None


def mentioned(condition: str | None, headers: Sequence[str]) -> list[int]:
    """Return the positions of the columns that a SQL condition names."""
    code = re.sub(SQL_TEXT, "''", condition or "")
    return [at for at, name in enumerate(headers) if name and re.search(sql_name(name), code)]


def sql_name(header: str) -> str:
    """Return a regular expression for a column's name in SQL, with or without backticks."""
    name = re.escape(header)
    bare = "" if header.isdecimal() else rf"|(?<![\w.`]){name}(?![\w`(])"
    return f"(?i:`{name}`{bare})"
