"""Rows of an input after they have been checked."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from recspark.arrays import Array
from recspark.ingest.coding import Coded


class Reject(NamedTuple):
    file: str
    row: str
    reason: str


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
