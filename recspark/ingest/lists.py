"""Cells that hold lists of tags or genres.

One cell cannot say how it is separated (`hip hop` may be one tag or two), so the separator is
decided from counts over the whole input.
"""

import ast
import json
import re
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array
from recspark.ingest.coding import Coded, text_bytes, to_numpy

SPACE = " "
# Each family of marks separates alike.
_FAMILIES = {"|": "|｜", ",": ",，、", ";": ";；"}
_QUOTED_LIST = r"""^\s*\[\s*(["'].*|[-\d.,\s]*)\]\s*$"""
_UNQUOTED_LIST = r"^\s*[\[{].*,.*[\]}]\s*$"
# Below this share of the cells with several words, marks are strays in a space-separated list.
_STRAY_SHARE = 0.1


@dataclass(frozen=True)
class Separator:
    """A regular expression, or SPACE; `doubt` says why the choice cannot be trusted."""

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
    return {"space": r"\s+", " ": r"\s+", "tab": "\t"}.get(name, re.escape(name))


def choose_separator(role: str, evidence: Counter[str]) -> Separator:
    """Decide from the number of cells with each combination of marks, or with spaces only."""
    marked = Counter({marks: n for marks, n in evidence.items() if marks != SPACE and n})
    share = marked.total() / max(marked.total() + evidence[SPACE], 1)
    if role == "tags" and share < _STRAY_SHARE:
        return Separator(SPACE)
    # A mark that only ever appears beside another is part of a name, as in `Sex, Lies|Drama`.
    alone = [marks for marks in marked if len(marks) == 1]
    chosen = sorted(alone) or [next((m for m in "|;," if any(m in kind for kind in marked)), "|")]
    doubt = None
    if role == "tags" and share < 0.5:
        doubt = f"{marked.total()} have {' or '.join(chosen)} and {evidence[SPACE]} only spaces"
    return Separator("[" + "".join(_FAMILIES[mark] for mark in chosen) + "]", doubt)


def split_lists(role: str, column: pa.ChunkedArray, pattern: str | None) -> ParsedLists:
    """ParsedLists each cell by `pattern` or, without one, by what these cells suggest."""
    cells = column.combine_chunks()
    unreadable = np.zeros(len(cells), bool)
    evidence: Counter[str] = Counter()
    if pa.types.is_string(cells.type):
        cells = cells.fill_null("")
        content = bytes(text_bytes(cells))
        groups = []
        if b"[" in content or b"{" in content:
            quoted = to_numpy(pc.match_substring_regex(cells, _QUOTED_LIST))
            parsed = [_literal_list(cell) for cell in cells.filter(quoted).to_pylist()]
            groups.append((np.flatnonzero(quoted), pa.array(parsed, pa.list_(pa.string()))))
            unreadable = to_numpy(pc.match_substring_regex(cells, _UNQUOTED_LIST)).copy()
            unreadable[quoted] = [entries is None for entries in parsed]
            cells = pc.if_else(quoted, "", cells)
        evidence = _gather_evidence(cells, content)
        pattern = pattern or choose_separator(role, evidence).pattern
        groups.append((np.arange(len(cells)), _split(cells, pattern, evidence)))
    else:
        groups, pattern = [(np.arange(len(cells)), cells)], None
    rows = [at.astype(np.int32)[to_numpy(pc.list_parent_indices(lists))] for at, lists in groups]
    entries = pa.chunked_array([pc.list_flatten(lists) for _, lists in groups])
    return ParsedLists(np.concatenate(rows), Coded.of(entries), unreadable, evidence, pattern)


def _gather_evidence(cells: pa.Array, content: bytes) -> Counter[str]:
    kinds = np.zeros(len(cells), np.int64)
    for bit, family in enumerate(_FAMILIES.values()):
        # Searching for a single byte is many times faster than for several.
        if any(all(byte in content for byte in mark.encode()) for mark in family):
            kinds |= to_numpy(pc.match_substring_regex(cells, f"[{family}]")) << bit
    evidence = Counter(
        {
            "".join(mark for bit, mark in enumerate(_FAMILIES) if kind >> bit & 1): int(count)
            for kind, count in enumerate(np.bincount(kinds))
            if kind and count
        }
    )
    spaced = to_numpy(pc.match_substring(pc.ascii_trim_whitespace(cells), SPACE))
    evidence[SPACE] = int((spaced & (kinds == 0)).sum())
    return evidence


def _split(cells: pa.Array, pattern: str, evidence: Counter[str]) -> pa.Array:
    if pattern != SPACE:
        return pc.split_pattern_regex(cells, pattern)
    if len(evidence) > 1:
        cells = pc.replace_substring_regex(cells, f"[{''.join(_FAMILIES.values())}]", SPACE)
    return pc.utf8_split_whitespace(cells)


def _literal_list(cell: str) -> list[str] | None:
    """Read a list as JSON writes it, or as Python prints it."""
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                entries = parse(cell.strip())
            if isinstance(entries, list):
                return [str(entry).encode().decode() for entry in entries if entry is not None]
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None
