"""Cells that hold lists of tags or genres.

One cell cannot say how it is separated (`hip hop` may be one tag or two), so the separator is
decided from counts over the whole input.
"""

import ast
import csv
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array
from recspark.ingest.coding import Coded, text_bytes, to_numpy

# The keys under which an object in a list has its name.
NAME_KEYS = ("name", "tag", "genre", "label", "title")
# The evidence counts cells by the marks in them, or else as one of these: with spaces only; like
# `<a><b>`; like `{a,b}`; with spaces only, though a cell with marks has the same text as one entry.
SPACE, _ANGLES, _BRACKETS, _PHRASE = " ", "><", "[]", "phrase"
# Each family of marks separates alike.
_FAMILIES = {"|": "|｜", ",": ",，、", ";": ";；"}
_ANY_MARK = f"[{''.join(_FAMILIES.values())}]"
_IN_ANGLES = r"^\s*(<[^<>]+>\s*)+$"
# Spark and NumPy print the type of a list around it.
_TYPED_LIST = (
    r"(?s)^\s*(?:array|frozenset|WrappedArray|ArraySeq|List)\((.*?)(?:,\s*dtype=.*)?\)\s*$"
)
_WRITTEN_LIST = (
    r"""(?s)^\s*(c?[\[{(][\s\[{(]*(None, *|null, *|u)?["'].*[\]})]|[\[{].*,.*[\]}]"""
    r"|\[[-\d.,\s\[\]]*\]|\{\s*\}|set\(\)|character\(0\))\s*$"
)
# A quoted string, and the space that NumPy prints in place of a comma.
_STRING = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(\s+(?=['"]))?""")
# Below this share of the cells with several words, marks are strays in a space-separated list.
_STRAY_SHARE = 0.1
_PHRASE_SHARE = 0.01


@dataclass(frozen=True)
class Separator:
    """A regular expression, SPACE, `><` or `[]`; `doubt` says why the choice cannot be trusted."""

    pattern: str
    doubt: str | None = None


@dataclass(frozen=True)
class ParsedLists:
    """Entry n of all the lists came from row `rows[n]`."""

    rows: Array
    entries: Coded
    unreadable: Array
    evidence: Counter[str]
    pattern: str | None


def named_separator(name: str) -> str:
    spaces = rf"{_ANY_MARK}?\s+"
    return {"space": spaces, " ": spaces, "tab": "\t", _ANGLES: _ANGLES}.get(name, re.escape(name))


def choose_separator(role: str, evidence: Counter[str]) -> Separator:
    """Decide from the number of cells with each combination of marks, or with spaces only."""
    marked, spaced, angled = _marked(evidence), evidence[SPACE], evidence[_ANGLES]
    others = marked.total() + spaced
    if angled > _STRAY_SHARE * others:
        doubt = f"{angled} lists are like <a><b> and {others} are not"
        return Separator(_ANGLES, doubt if others else None)
    if evidence[_BRACKETS] and not others:
        return Separator(_BRACKETS)
    share = marked.total() / max(others, 1)
    if role == "tags" and share < _STRAY_SHARE:
        doubt = f"{evidence[_PHRASE]} lists with only spaces are one entry in lists with marks"
        return Separator(SPACE, doubt if evidence[_PHRASE] > _PHRASE_SHARE * spaced else None)
    # A mark that only ever appears beside another is part of a name, as in `Sex, Lies|Drama`.
    alone = [marks for marks in marked if len(marks) == 1]
    chosen = sorted(alone) or [next((m for m in "|;," if any(m in kind for kind in marked)), "|")]
    doubt = f"{marked.total()} lists have {' or '.join(chosen)} and {spaced} only spaces"
    pattern = "[" + "".join(_FAMILIES[mark] for mark in chosen) + "]"
    return Separator(pattern, doubt if role == "tags" and share < 0.5 else None)


def spaced_genre(genres: set[str], evidence: Counter[str]) -> str | None:
    """Where no list has a mark, a genre that is made of other genres may be a list."""
    if _marked(evidence) or evidence[_ANGLES] or evidence[_BRACKETS]:
        return None
    parts = {genre: re.split(r"[\s/+]+", genre) for genre in sorted(genres)}
    long = {genre: words for genre, words in parts.items() if len(words) > 1}
    # In a name such as `Science Fiction`, the genre that it is a kind of comes last.
    led = [genre for genre, words in long.items() if words[0] in genres]
    for genre in led:
        if genres.issuperset(long[genre]) or 2 * len(led) > len(long):
            return f"{genre!r} may be one genre or {len(long[genre])}"
    return None


def _marked(evidence: Counter[str]) -> Counter[str]:
    return +Counter({k: n for k, n in evidence.items() if k[0] in _FAMILIES})


def split_lists(role: str, column: pa.ChunkedArray, pattern: str | None) -> ParsedLists:
    """Split each cell by `pattern` or, without one, by what these cells suggest."""
    cells = column.combine_chunks()
    unreadable = np.zeros(len(cells), bool)
    evidence: Counter[str] = Counter()
    if pa.types.is_string(cells.type):
        cells = cells.fill_null("")
        content = bytes(text_bytes(cells))
        groups = []
        if b"[" in content or b"{" in content or b"(" in content:
            cells = pc.replace_substring_regex(cells, _TYPED_LIST, r"[\1]")
            written = to_numpy(pc.match_substring_regex(cells, _WRITTEN_LIST))
            parsed = [_literal_list(cell) for cell in cells.filter(written).to_pylist()]
            groups.append((np.flatnonzero(written), pa.array(parsed, pa.list_(pa.string()))))
            unreadable[written] = [entries is None for entries in parsed]
            evidence[_BRACKETS] = int(written.sum())
            cells = pc.if_else(written, "", cells)
        found, marked = _gather_evidence(cells, content)
        evidence += found
        pattern = pattern or choose_separator(role, evidence).pattern
        groups += _split(cells, pattern, marked)
    else:
        groups, pattern = [(np.arange(len(cells)), cells)], None
    rows = [at.astype(np.int32)[to_numpy(pc.list_parent_indices(lists))] for at, lists in groups]
    entries = pa.chunked_array([pc.list_flatten(lists) for _, lists in groups])
    return ParsedLists(np.concatenate(rows), Coded.of(entries), unreadable, evidence, pattern)


def _gather_evidence(cells: pa.Array, content: bytes) -> tuple[Counter[str], Array]:
    """Count the cells of each kind, and mark those that have marks."""
    evidence: Counter[str] = Counter()
    if b"<" in content:
        angled = pc.match_substring_regex(cells, _IN_ANGLES)
        evidence[_ANGLES] = int((to_numpy(pc.count_substring(cells.filter(angled), "<")) > 1).sum())
        cells = pc.if_else(angled, "", cells)
    kinds = np.zeros(len(cells), np.int64)
    for bit, family in enumerate(_FAMILIES.values()):
        # Searching for a single byte is many times faster than for several.
        if any(all(byte in content for byte in mark.encode()) for mark in family):
            kinds |= to_numpy(pc.match_substring_regex(cells, f"[{family}]")) << bit
    for kind, count in list(enumerate(np.bincount(kinds)))[1:]:
        evidence["".join(m for bit, m in enumerate(_FAMILIES) if kind >> bit & 1)] = int(count)
    trimmed, marked = pc.ascii_trim_whitespace(cells), kinds > 0
    spaced = to_numpy(pc.match_substring(trimmed, SPACE)) & ~marked
    if b"[" in content:
        # Spark prints a list of one name as `[Space Opera]`.
        spaced &= ~to_numpy(pc.match_substring_regex(trimmed, r"^\[[^\[\]]*\]$"))
    evidence[SPACE] = int(spaced.sum())
    if 0 < marked.sum() < evidence[SPACE]:
        entries = pc.split_pattern_regex(cells.filter(marked), _ANY_MARK).flatten()
        is_entry = pc.is_in(trimmed.filter(spaced), pc.ascii_trim_whitespace(entries))
        evidence[_PHRASE] = int(to_numpy(is_entry).sum())
    return +evidence, marked


def _split(cells: pa.Array, pattern: str, marked: Array) -> list[tuple[Array, pa.Array]]:
    """Return groups of lists, each with the rows that they came from."""
    rows = np.arange(len(cells))
    if pattern == _ANGLES:
        inner = pc.replace_substring_regex(cells, r"^\s*<(.*)>\s*$", r"\1")
        return [(rows, pc.split_pattern_regex(inner, r">\s*<"))]
    if pattern == _BRACKETS:
        # Only lists of one entry are left.
        inner = pc.replace_substring_regex(cells, r"^\s*[\[{](.*)[\]}]\s*$", r"\1")
        return [(rows, pc.split_pattern(inner, ","))]
    if pattern != SPACE:
        return [(rows, pc.split_pattern_regex(cells, pattern))]
    if not marked.any():
        return [(rows, pc.utf8_split_whitespace(cells))]
    return [
        (rows[marked], pc.split_pattern_regex(cells.filter(marked), _ANY_MARK)),
        (rows[~marked], pc.utf8_split_whitespace(cells.filter(~marked))),
    ]


def _literal_list(cell: str) -> list[str] | None:
    """Read a list as JSON writes it, or as Python, NumPy, R, Spark or PostgreSQL print it."""
    for parse in (json.loads, _printed, _unquoted):
        try:
            return list(_names(parse(cell.strip())))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, csv.Error):
            continue
    return None


def _printed(cell: str) -> object:
    if cell == "character(0)":
        return []
    code = _STRING.sub(lambda found: found[1] + ("," if found[2] else ""), cell.removeprefix("c"))
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(code)


def _unquoted(cell: str) -> list[str]:
    if re.search(r"""[\[\]{}=]|->|^['"][^,]*$|^'|["']:""", cell[1:-1]):
        raise ValueError("this is no flat list")
    [entries] = csv.reader([cell[1:-1]], skipinitialspace=True, escapechar="\\", strict=True)
    return [entry for entry in entries if entry != "NULL"]


def _names(value: object) -> Iterator[str]:
    if isinstance(value, list | tuple | set):
        for entry in sorted(value, key=str) if isinstance(value, set) else value:
            yield from _names(entry)
    elif isinstance(value, dict) and value:
        named = {str(key).lower(): entry for key, entry in value.items()}
        yield from _names(next((named[key] for key in NAME_KEYS if key in named), ...))
    elif isinstance(value, str | int | float):
        yield str(value).encode().decode()
    elif value:
        raise ValueError("an entry has no name")
