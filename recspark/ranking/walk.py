"""Random walks with restart on the graph of items, tags and users, numbered in that order.

A walk is followed outward from its seeds, and only along edges that would carry at least
`tolerance` of the walkers; each node's edges are stored heaviest first, so the rest are never
read. The walkers that are dropped are spread by degree, which is where long walks end up. The
work for one walk is bounded by the tolerance, not by the size of the graph.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array, Sparse, entry_rows, pair_keys, parts_of, row_sizes
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top

ITEMS, TAGS = 0, 1


def edge_arrays(nodes: Array, adjacency: Sparse) -> dict[str, Array]:
    """Lay some nodes' edges out as (neighbour, weight) pairs, each node's heaviest first."""
    weights = adjacency.data.astype(np.int64)
    order = np.argsort(pair_keys(entry_rows(adjacency), 2**31 - weights), kind="stable")
    edges = np.column_stack([adjacency.indices[order], weights[order]]).astype(np.int32)
    return {
        "nodes": nodes,
        "sizes": row_sizes(adjacency),
        "degrees": adjacency.sum(1),
        "edges": edges,
    }


@dataclass(frozen=True)
class Walker:
    """`edges` holds (neighbour, weight) pairs; a node's `sizes` pairs begin at its `starts`."""

    edges: Array
    starts: Array
    sizes: Array
    degrees: Array
    sides: Array

    @classmethod
    def of(
        cls, memory: Array, blocks: Iterable[Mapping[str, Array]], sides: tuple[int, ...]
    ) -> "Walker":
        """Walk on blocks from `edge_arrays` where they lie, somewhere in `memory`."""
        starts, sizes, degrees = np.zeros((3, sides[-1]), np.int64)
        for block in blocks:
            nodes, counts = block["nodes"], block["sizes"].astype(np.int64)
            first = (block["edges"].ctypes.data - memory.ctypes.data) // memory.itemsize
            starts[nodes] = first + 2 * (np.cumsum(counts) - counts)
            sizes[nodes], degrees[nodes] = counts, block["degrees"]
        return cls(memory, starts, sizes, degrees, np.array(sides, np.int64))

    def top(
        self,
        seeds: Sparse,
        target: int,
        k: int,
        candidates: Candidates,
        *,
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
                candidates.arrays(),
                target,
                float(damping),
                float(tolerance),
                float(less_baseline),
                top.entries,
                top.scores,
                top.reasons,
            )
        return top
