"""The ranking step on a cluster: the target side is indexed in blocks and shipped once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import Sparse, sparse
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
    blocks: list[Shipped[list[Tile]]]

    @classmethod
    def of(cls, vectors: Matrix) -> "Index":
        return cls(vectors.bands.map(lambda band: tiles_of(band.rows, band.values)).ship())

    def top(self, queries: Sparse, k: int, excluded: Sparse, explained: bool = False) -> Top:
        tiles = [tile for block in self.blocks for tile in block.get()]
        return top_products(queries, tiles, k, excluded, explained)

    def nearest(self, band: Band, k: int, targets: int) -> Top:
        """Rank the targets for rows that are targets themselves: none is its own neighbour."""
        count = len(band.rows)
        return self.top(band.values, k, sparse(np.arange(count), band.rows, (count, targets)))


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
