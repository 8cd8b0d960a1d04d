"""The ranking step on a cluster: the target side is indexed in blocks and shipped once."""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array, Sparse, sparse
from recspark.distributed.matrix import Band, Matrix
from recspark.distributed.workspace import Shipped
from recspark.ranking.product import Tile, tiles_of, top_products
from recspark.ranking.top import Top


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
