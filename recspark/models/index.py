"""The ranking step on a cluster: the target side is indexed in blocks and shipped once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import Array, Sparse, sparse
from recspark.distributed.matrix import Band, Matrix
from recspark.distributed.parts import Batches
from recspark.distributed.workspace import Shipped
from recspark.features.dataset import Dataset
from recspark.ranking.product import Tile, tiles_of, top_products
from recspark.ranking.top import Top

# Bounds the lists that a task holds at a time.
ENTRIES_PER_BATCH = 1_000_000
_ROWS_PER_TASK = 2_000


@dataclass(frozen=True)
class Index:
    """Features are renumbered, commonest first, which makes the kernel a third faster: their
    entries share cache lines, and its branches become predictable.
    """

    blocks: list[Shipped[list[Tile]]]
    # The features in their new order, and the new number of each.
    numbering: Shipped[tuple[Array, Array]]

    @classmethod
    def of(cls, vectors: Matrix, commonness: Array) -> "Index":
        order = np.argsort(-commonness.astype(np.int64), kind="stable").astype(np.int32)
        numbering = vectors.bands.space.ship((order, np.argsort(order).astype(np.int32)))
        blocks = vectors.bands.map(
            lambda band: tiles_of(band.rows, _renumbered(band.values, numbering.get()[1]))
        )
        return cls(blocks.ship(), numbering)

    def top(self, queries: Sparse, k: int, excluded: Sparse, explained: bool = False) -> Top:
        order, numbers = self.numbering.get()
        tiles = [tile for block in self.blocks for tile in block.get()]
        # Transposing twice sorts the columns in linear time.
        top = top_products(
            _renumbered(queries, numbers).tocsc().tocsr(), tiles, k, excluded, explained
        )
        top.reasons[:] = np.append(order, -1)[top.reasons]
        return top

    def nearest(self, band: Band, k: int, targets: int) -> Top:
        """Rank the targets for rows that are targets themselves: none is its own neighbour."""
        count = len(band.rows)
        return self.top(band.values, k, sparse(np.arange(count), band.rows, (count, targets)))


def _renumbered(matrix: Sparse, numbers: Array) -> Sparse:
    return Sparse((matrix.data, numbers[matrix.indices], matrix.indptr), matrix.shape)


def as_queries(vectors: Matrix, k: int) -> Matrix:
    """Spread rows evenly over the cluster, since ranking for a row costs more than moving it."""
    rows = vectors.shape[0]
    tasks = max(min(vectors.bands.space.cores, rows // _ROWS_PER_TASK), rows // 200_000, 1)
    return Matrix(vectors.batches(max(ENTRIES_PER_BATCH // k, 1), tasks), vectors.shape)


def row_lists(
    data: Dataset,
    table: str,
    vectors: Matrix,
    key: str,
    entry: tuple[str, str],
    best: Callable[[Band], Top],
) -> DataFrame:
    """Publish a list for each row of a matrix. `entry` is a column and the names it holds."""
    names = data.names

    def batches(band: Band) -> Batches:
        known = names.get().names
        keys = {key: known[key].take(band.rows)}
        return [pa.record_batch(best(band).columns(keys, entry[0], known[entry[1]]))]

    return data.table(table, vectors.bands, batches)
