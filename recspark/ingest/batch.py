"""Rows of an input, before and after they are checked."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from recspark.arrays import Array
from recspark.ingest.coding import Coded
from recspark.ingest.summary import Reject, Summary

# The columns of a raw batch that are no role: the URI of each row's file, whether `where` keeps
# the row, and why a condition cannot be tried on it.
FILE, KEPT, FAULT = "_file", "_kept", "_fault"


@dataclass(frozen=True)
class RawBatch:
    """Unchecked rows, with a column for each role. `summary` and `rejects` are the parser's."""

    origin: str
    table: pa.Table
    summary: Summary = field(default_factory=Summary)
    rejects: list[Reject] = field(default_factory=list)
    separator: str = ","
    # Text from a file is trimmed; a typed id never is.
    from_text: bool = False


class Listed(NamedTuple):
    """Entry n belongs to row `rows[n]`."""

    rows: Array
    entries: Coded


@dataclass
class Batch:
    """Some rows of one input, checked, with their text coded."""

    kind: str
    ids: dict[str, Coded] = field(default_factory=dict)
    numbers: dict[str, Array] = field(default_factory=dict)
    lists: dict[str, Listed] = field(default_factory=dict)
    titles: pa.Array | None = None
