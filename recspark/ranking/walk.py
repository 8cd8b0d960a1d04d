"""Random walks with restart on the graph of items, tags and users, numbered in that order.

A walk is followed outward from its seeds, and only along edges that would carry at least
`tolerance` of the walkers; each node's edges are stored heaviest first, so the rest are never
read. The walkers that are dropped are spread by degree, which is where long walks end up. The
work for one walk is bounded by the tolerance, not by the size of the graph.

The hubs, the nodes with the most edges, get most of their walkers along such light edges. Their
chances are therefore worked out once for every starting point, over the whole graph.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array, Sparse, entry_rows, pair_keys, parts_of, row_sizes
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top, best_first

ITEMS, TAGS = 0, 1
# Hubs that are solved together share one pass over the edges.
HUBS_PER_BLOCK = 32
# A hub's chance is a whole number of these parts, so that sums do not depend on their order.
HUB_WHOLE = 2**30
# The sweeps end when they move less than this share of a hub's chances.
_SETTLED, _MOST_SWEEPS = 0.02, 30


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

    def hub_chances(self, side: int, first: int, damping: float) -> dict[str, Array]:
        """Solve for a block of a side's hubs, from its `first` heaviest node on.

        `chances[v, n]` is the stationary chance at `hubs[n]` of a walk that restarts at node v.
        """
        from recspark.ranking.walk_kernels import sweep

        degrees = self.degrees[self.sides[side] : self.sides[side + 1]]
        hubs = self.sides[side] + best_first(degrees, degrees > 0)[first : first + HUBS_PER_BLOCK]
        chances = np.zeros((len(self.degrees), len(hubs)), np.int32)
        graph = self.edges, self.starts, self.sizes, self.degrees
        for _ in range(_MOST_SWEEPS):
            if sweep(*graph, hubs, float(damping), chances) < _SETTLED:
                break
        # No walk starts at a user: its seeds are where the first step leads.
        return {"hubs": hubs, "chances": chances[: self.sides[2]]}

    def top(
        self,
        seeds: Sparse,
        target: int,
        k: int,
        candidates: Candidates,
        *,
        damping: float,
        tolerance: float,
        hubs: Sequence[Mapping[str, Array]],
        less_baseline: bool = False,
    ) -> Top:
        """Rank items or tags by stationary probability, given the mass that each seed starts with.

        `hubs` has blocks from `hub_chances`. Items are explained by tags. The baseline is the walk
        that never restarts.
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
                *_at_hubs(seeds, hubs),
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


def _at_hubs(seeds: Sparse, blocks: Sequence[Mapping[str, Array]]) -> tuple[Array, Array]:
    """Return the hubs, and the chance at each of them for each row of seeds."""
    hubs, chances = [np.zeros(0, np.int64)], [np.zeros((seeds.shape[0], 0))]
    if blocks:
        used = np.flatnonzero(np.bincount(seeds.indices))
        masses = seeds[:, used].sorted_indices() / HUB_WHOLE
        hubs += [block["hubs"] for block in blocks]
        chances += [masses @ block["chances"][used] for block in blocks]
    return np.concatenate(hubs), np.hstack(chances)
