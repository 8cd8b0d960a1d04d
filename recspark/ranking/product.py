"""Multiply queries by targets and keep each query's best k, exactly, without forming the product.

Targets are cut into tiles of similar strength. A tile keeps its common features as dense rows and
the others as postings, and is small enough to stay in the processor's cache while every query
visits it. A query skips a tile when ‖query‖ · ‖strongest target‖ is below its k-th score.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array, Sparse, parts_of, row_norms, row_sizes, sparse, without
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top

_NARROWEST_TILE = 256
# Columns are stored in 16 bits.
_WIDEST_TILE = 32_768
# A dense row is added with vector instructions, which pays from about this share of a tile.
_DENSE_SHARE = 1 / 6


@dataclass(frozen=True)
class Tile:
    """`unspoken` marks the features of each target that must not be given as reasons."""

    targets: Array
    norms: Array
    features: Array
    where: Array
    columns: Array
    values: Array
    dense: Array
    unspoken: Sparse

    @classmethod
    def of(cls, targets: Array, vectors: Sparse, unspoken: Sparse) -> "Tile":
        by_feature = vectors.T.tocsr()
        sizes = row_sizes(by_feature)
        is_dense = sizes >= max(len(targets) * _DENSE_SHARE, 1)
        common, rare = np.flatnonzero(is_dense), np.flatnonzero(~is_dense & (sizes > 0))
        postings = by_feature[rare]
        where = np.concatenate(
            [
                np.column_stack([np.arange(len(common)), np.full(len(common), -1)]),
                np.column_stack([postings.indptr[:-1], postings.indptr[1:]]),
            ]
        )
        return cls(
            targets.astype(np.int32),
            row_norms(vectors),
            np.concatenate([common, rare]).astype(np.int32),
            where.astype(np.int32),
            postings.indices.astype(np.uint16),
            postings.data.astype(np.float64),
            by_feature[common].toarray().astype(np.float64),
            unspoken,
        )

    def reasons(self, columns: Array) -> Sparse:
        """Return what may explain the targets in some columns: their vectors, less the unspoken."""
        rows = np.full(len(self.targets), -1, np.int32)
        rows[columns] = np.arange(len(columns))
        common = len(self.dense)
        postings = np.flatnonzero(rows[self.columns] >= 0)
        owners = common + np.searchsorted(self.where[common:, 1], postings, side="right")
        block = self.dense[:, columns]
        dense_rows, places = np.nonzero(block)
        vectors = sparse(
            np.concatenate([places, rows[self.columns[postings]]]),
            self.features[np.concatenate([dense_rows, owners])],
            (len(columns), self.unspoken.shape[1]),
            np.concatenate([block[dense_rows, places], self.values[postings]]),
        )
        return without(vectors, self.unspoken[columns])

    @contextmanager
    def opened(self, lookup: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Enter this tile's features in a table of all features, for as long as it is used."""
        cells = lookup.view(np.int64)[:, 0]
        cells[self.features] = self.where.view(np.int64)[:, 0]
        yield lookup, self.columns, self.values, self.dense
        cells[self.features] = 0


def tiles_of(targets: Array, vectors: Sparse, unspoken: Sparse | None = None) -> list[Tile]:
    """Index the vectors of some targets, strongest first."""
    unspoken = Sparse(vectors.shape) if unspoken is None else unspoken
    # Among vectors of equal norm, the long ones share the most features.
    strengths = row_norms(vectors) * np.sqrt(row_sizes(vectors))
    order = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
    falling = -strengths[order]
    tiles, start = [], 0
    while start < len(order):
        halved = int(np.searchsorted(falling, falling[start] / 2))
        end = start + int(np.clip(halved - start, _NARROWEST_TILE, _WIDEST_TILE))
        members = order[start:end]
        tiles.append(Tile.of(targets[members], vectors[members], unspoken[members]))
        start = end
    return tiles


def top_products(
    queries: Sparse,
    tiles: Sequence[Tile],
    k: int,
    candidates: Candidates,
    reasons: Sparse | None = None,
) -> Top:
    """Return each query's best candidates. The largest terms from `reasons` explain each."""
    from recspark.ranking.product_kernels import rank_tile
    from recspark.ranking.select_kernels import NEARLY

    top = Top.empty(queries.shape[0], k, reasons is not None)
    query_parts, admitted = parts_of(queries), candidates.arrays()
    norms = row_norms(queries)
    lookup = np.zeros((queries.shape[1], 2), np.int32)
    for tile in sorted(tiles, key=lambda tile: -tile.norms.max()):
        active = np.flatnonzero(norms * tile.norms.max() > top.scores[:, -1] * NEARLY)
        if len(active):
            with tile.opened(lookup) as index:
                rank_tile(
                    active, *query_parts, admitted, *index, tile.targets, top.entries, top.scores
                )
    if reasons is not None and tiles:
        _explain(top, parts_of(reasons), tiles, queries.shape[1])
    return top


def _explain(
    top: Top, query_parts: tuple[Array, Array, Array], tiles: Sequence[Tile], features: int
) -> None:
    """Go target by target, since many lists hold the same few."""
    from recspark.ranking.product_kernels import explain

    cells = np.flatnonzero(top.entries >= 0)
    targets = max(int(tile.targets.max()) for tile in tiles) + 1
    holders = sparse(top.entries.ravel()[cells], cells, (targets, top.entries.size))
    is_listed, scratch = row_sizes(holders) > 0, np.zeros(features)
    for tile in tiles:
        if len(columns := np.flatnonzero(is_listed[tile.targets])):
            explain(
                *parts_of(holders[tile.targets[columns]])[:2],
                *parts_of(tile.reasons(columns), in_order=False),
                *query_parts,
                scratch,
                top.reasons,
            )
