"""Gives a table one column for each role, and drops the columns that nothing uses."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array
from recspark.ingest.coding import to_numpy
from recspark.ingest.columns import LIST_ROLES, TEXT, UNNAMED_TEXT

# A cell that is only a number, a time, or true or false.
_NO_WORDS = r"(?i)^\s*([-+\d.,/:\s]+(T[-+\d.:]+)?(Z|UTC)?|true|false|yes|no)\s*$"
_YES = pa.array(["1", "1.0", "true", "t", "yes", "y", "x"])
_NO = pa.array(["0", "0.0", "false", "f", "no", "n", ""])


def by_role(table: pa.Table, roles: Mapping[str, int]) -> pa.Table:
    """Keep the columns' order, so that a row can be shown as it was written."""
    groups: dict[str, dict[str, pa.ChunkedArray]] = defaultdict(dict)
    for key, at in sorted(roles.items(), key=lambda entry: entry[1]):
        role, _, detail = key.partition(":")
        if role not in (TEXT, UNNAMED_TEXT, *LIST_ROLES):
            role, detail = key, ""
        groups[role][detail] = table.column(at)
    return pa.table({role: _merged(role, columns) for role, columns in groups.items()})


def _merged(role: str, columns: Mapping[str, pa.ChunkedArray]) -> pa.ChunkedArray | pa.Array:
    if "" in columns:
        return columns[""]
    if role in LIST_ROLES:
        return _as_list(columns)
    texts = [pc.replace_substring_regex(cells, _NO_WORDS, "") for cells in columns.values()]
    return pc.binary_join_element_wise(*texts, "\n", null_handling="replace")


def _as_list(columns: Mapping[str, pa.ChunkedArray]) -> pa.Array:
    """A column of flags gives its header where it is set, and any other column its cell."""
    entries = []
    for header, column in columns.items():
        cells = column.fill_null("").combine_chunks()
        mark = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
        entries.append(
            pc.if_else(pc.is_in(mark, _YES), header, pc.if_else(pc.is_in(mark, _NO), "", cells))
        )
    row_by_row = np.arange(len(entries) * len(entries[0])).reshape(len(entries), -1).T.ravel()
    offsets = np.arange(len(entries[0]) + 1, dtype=np.int32) * len(entries)
    return pa.ListArray.from_arrays(offsets, pa.concat_arrays(entries).take(row_by_row))


def blank_rows(table: pa.Table) -> Array:
    """Mark the rows with nothing in them."""
    filled = np.zeros(len(table), bool)
    for cells in table.columns if len(table) else []:
        if pa.types.is_string(cells.type):
            filled |= to_numpy(pc.not_equal(pc.utf8_trim_whitespace(cells), "").fill_null(False))
        else:
            filled |= to_numpy(cells.is_valid())
    return ~filled
