"""DataFrames of (row, column, value) as sparse matrices, a block of whole rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame

from recspark.arrays import Array, Sparse, slices_within, sparse
from recspark.distributed.shipping import Shipped
from recspark.distributed.workspace import Workspace
from recspark.frames import Batches

_BYTES_PER_ENTRY = 12


class Block(NamedTuple):
    """`values[n]` is row `rows[n]` of a matrix, and `rows` ascends."""

    rows: Array
    values: Sparse

    def placed(self, height: int) -> Sparse:
        """Return the whole matrix, with all other rows empty."""
        count = len(self.rows)
        return sparse(self.rows, np.arange(count), (height, count)) @ self.values

    def slices(self, cost: float, budget: float) -> Iterator["Block"]:
        """Cut into blocks that each cost about `budget`, at `cost` for each row."""
        for some in slices_within(np.full(len(self.rows), cost), budget):
            yield Block(self.rows[some], self.values[some])


def block_count(workspace: Workspace, size: float) -> int:
    return int(size * _BYTES_PER_ENTRY / (workspace.resources.block_mb * 2**20)) + 1


def in_blocks(workspace: Workspace, entries: DataFrame, size: float, least: int = 1) -> DataFrame:
    """Deal about `size` entries out by their first column, so that a partition is one block."""
    return entries.repartition(max(block_count(workspace, size), least), entries.columns[0])


def read_block(batches: Batches, width: int) -> Iterator[tuple[Block, list[Array]]]:
    """Yield a partition's block, if it has rows, and its columns as they came."""
    if found := [batch for batch in batches if len(batch)]:
        columns = [column.to_numpy() for column in pa.Table.from_batches(found).columns]
        is_used = np.bincount(columns[0]) > 0
        rows = np.flatnonzero(is_used).astype(np.int32)
        columns[0] = (np.cumsum(is_used, dtype=np.int32) - 1)[columns[0]]
        # Transposing sorts each row's columns, in linear time.
        by_column = sp.coo_array((columns[2], (columns[1], columns[0])), (width, len(rows)))
        yield Block(rows, by_column.astype(np.float64).tocsr().T.tocsr()), columns


def entry_batch(matrix: Sparse, *names: str, rows: Array | None = None) -> pa.RecordBatch:
    """Lay a matrix out as (row, column, value); `rows` renumbers its rows."""
    entries = matrix.tocoo()
    numbers = entries.row if rows is None else rows[entries.row]
    columns = [numbers.astype(np.int32), entries.col.astype(np.int32), entries.data.astype(float)]
    return pa.record_batch(columns, names=list(names))


@dataclass(frozen=True)
class ShippedMatrix:
    """A whole matrix on every executor, to look rows up in."""

    shipped: Shipped
    shape: tuple[int, int]

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        what: str,
        entries: DataFrame,
        shape: tuple[int, int],
        size: float,
    ) -> "ShippedMatrix":
        """Ship a frame of about `size` rows of (row, column, value)."""
        shipped = workspace.ship_from(
            what,
            in_blocks(workspace, entries, size),
            lambda batches: (block._asdict() for block, _ in read_block(batches, shape[1])),
        )
        return cls(shipped, shape)

    def blocks(self) -> list[Block]:
        return [Block(**arrays) for arrays in self.shipped.blocks()]

    def take(self, rows: Array) -> Sparse:
        """Return the given rows, in that order."""
        pieces = [Sparse((1, self.shape[1]))]
        source, taken = np.zeros(len(rows), np.int64), 1
        for block in self.blocks():
            at = np.minimum(np.searchsorted(block.rows, rows), len(block.rows) - 1)
            here = np.flatnonzero(block.rows[at] == rows)
            source[here] = taken + np.arange(len(here))
            taken += len(here)
            pieces.append(block.values[at[here]])
        return sp.vstack(pieces, format="csr")[source]

    def combine(self, weights: Sparse) -> Sparse:
        """Return `weights @ matrix`, reading only the rows that it needs."""
        needed, columns = np.unique(weights.indices, return_inverse=True)
        shape = (weights.shape[0], len(needed))
        return sp.csr_array((weights.data, columns, weights.indptr), shape) @ self.take(needed)
