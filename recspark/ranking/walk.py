"""Random walks with restart on the graph of items, tags and users, numbered in that order.

A walk is followed outward from its seeds, and only along edges that would carry at least
`tolerance` of the walkers; each node's edges are stored heaviest first, so the rest are never
read. The walkers that are dropped are spread by degree, which is where long walks end up. The
work for one walk is bounded by the tolerance, not by the size of the graph.
"""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array, Sparse, entry_rows, pair_keys, row_sizes
from recspark.ranking.top import Top, parts_of

ITEMS, TAGS = 0, 1


def encode_nodes(nodes: Array, adjacency: Sparse) -> bytes:
    """Write some nodes' edges. Such pieces, laid end to end in any order, make a graph."""
    weights = adjacency.data.astype(np.int64)
    order = np.argsort(pair_keys(entry_rows(adjacency), 2**31 - weights), kind="stable")
    edges = np.column_stack([adjacency.indices[order], weights[order]]).ravel()
    sections = [np.array([len(nodes)]), nodes, row_sizes(adjacency), adjacency.sum(1), edges]
    return np.concatenate(sections, dtype=np.int32, casting="unsafe").tobytes()


@dataclass(frozen=True)
class Walker:
    """`edges` holds (neighbour, weight) pairs; a node's `sizes` pairs begin at its `starts`."""

    edges: Array
    starts: Array
    sizes: Array
    degrees: Array
    sides: Array

    @classmethod
    def decode(cls, content: Array, sides: tuple[int, ...]) -> "Walker":
        starts, sizes, degrees = np.zeros((3, sides[-1]), np.int64)
        at = 0
        while at < len(content):
            count = int(content[at])
            nodes, counts, weights = content[at + 1 : at + 1 + 3 * count].reshape(3, count)
            ends = at + 1 + 3 * count + 2 * np.cumsum([0, *counts], dtype=np.int64)
            starts[nodes], sizes[nodes], degrees[nodes] = ends[:-1], counts, weights
            at = int(ends[-1])
        return cls(content, starts, sizes, degrees, np.array(sides, np.int64))

    def top(
        self,
        seeds: Sparse,
        target: int,
        k: int,
        *,
        eligible: Array,
        excluded: Sparse,
        damping: float,
        tolerance: float,
        less_baseline: bool = False,
    ) -> Top:
        """Rank items or tags by stationary probability, given the mass that each seed starts with.

        Items are explained by tags. The baseline is the walk that never restarts.
        """
        from recspark.ranking.walk_kernels import walk_all

        top = Top.empty(seeds.shape[0], k, explained=target == ITEMS)
        if seeds.nnz:
            walk_all(
                self.edges,
                self.starts,
                self.sizes,
                self.degrees,
                self.sides,
                *parts_of(seeds),
                *parts_of(excluded)[:2],
                target,
                eligible,
                float(damping),
                float(tolerance),
                float(less_baseline),
                top.entries,
                top.scores,
                top.reasons,
            )
        return top
