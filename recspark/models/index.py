"""The item side of a product: weights are indexed in blocks, and shipped to the executors once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import Array, Sparse, in_column_order, sparse
from recspark.distributed.blocks import in_blocks, read_block
from recspark.distributed.encoding import Arrays
from recspark.distributed.shipping import Shipped
from recspark.distributed.workspace import Workspace
from recspark.frames import Batches
from recspark.ingest.dataset import Dataset
from recspark.ranking.candidates import Candidates
from recspark.ranking.product import Tile, tiles_of, top_products
from recspark.ranking.top import Top

# Bounds the lists that a task holds at a time.
ENTRIES_PER_BATCH = 1_000_000


@dataclass(frozen=True)
class Index:
    """Features are renumbered, commonest first, which makes the kernel a third faster: their
    entries share cache lines, and its branches become predictable.
    """

    tiles: Shipped
    numbering: Shipped

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        weights: DataFrame,
        size: float,
        commonness: Array,
        eligible: Array | None = None,
    ) -> "Index":
        """Index about `size` rows of (target, feature, weight), and optionally `is_reason`."""
        order = np.argsort(-commonness, kind="stable").astype(np.int32)
        numbering = workspace.ship(order=order, numbers=np.argsort(order).astype(np.int32))
        marks = None if eligible is None else workspace.ship(eligible=eligible)

        def index(batches: Batches) -> Iterator[Arrays]:
            numbers = numbering["numbers"]
            for (targets, vectors), columns in read_block(batches, len(numbers)):
                hidden = ~columns[3] if len(columns) > 3 else slice(0)
                unspoken = sparse(columns[0][hidden], columns[1][hidden], vectors.shape)
                kept = np.flatnonzero(marks["eligible"][targets]) if marks else slice(None)
                sides = (_renumbered(side[kept], numbers) for side in (vectors, unspoken))
                yield from map(vars, tiles_of(targets[kept], *sides))

        blocks = in_blocks(workspace, weights, size)
        return cls(
            workspace.ship_from(f"indexing the {weights.columns[0]}s", blocks, index), numbering
        )

    def top(
        self, queries: Sparse, k: int, candidates: Candidates, reasons: Sparse | None = None
    ) -> Top:
        """Rank for each query. `reasons` is the part of the queries that may explain a score."""

        def prepared(matrix: Sparse) -> Sparse:
            return in_column_order(_renumbered(matrix, self.numbering["numbers"]))

        asked = prepared(queries)
        told = asked if reasons is queries else None if reasons is None else prepared(reasons)
        tiles = [Tile(**arrays) for arrays in self.tiles.blocks()]
        top = top_products(asked, tiles, k, candidates, told)
        top.reasons[:] = np.append(self.numbering["order"], -1)[top.reasons]
        return top

    def neighbours(self, data: Dataset, vectors: DataFrame, k: int) -> DataFrame:
        """Rank the targets for vectors that are targets too: (key, similar, score, rank), named."""
        key, vocabulary = vectors.columns[0], data.vocabulary

        def lists(batches: Batches) -> Iterator[pa.RecordBatch]:
            names = vocabulary[key]
            for block, _ in read_block(batches, len(self.numbering["order"])):
                for rows, queries in block.slices(k, ENTRIES_PER_BATCH):
                    top = self.top(queries, k, Candidates.all_but(rows, len(names)))
                    yield pa.record_batch(top.columns({key: names.take(rows)}, "similar", names))

        schema = f"{key} string, similar string, score double, rank int"
        return vectors.repartition(data.workspace.partitions, key).mapInArrow(lists, schema)


def _renumbered(matrix: Sparse, numbers: Array) -> Sparse:
    return Sparse((matrix.data, numbers[matrix.indices], matrix.indptr), matrix.shape)
