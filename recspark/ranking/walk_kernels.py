"""Compiled loops of the random walk. `ranking.walk` is their front and explains the method."""

from typing import Any

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel
from recspark.ranking.candidate_kernels import admits
from recspark.ranking.select_kernels import offer, threshold
from recspark.ranking.walk import HUB_WHOLE

# Mass is a whole number of these parts, so that sums do not depend on their order.
_WHOLE = 2.0**60
_SIDES = 3


@kernel
def walk_all(
    edges: Array,
    starts: Array,
    sizes: Array,
    degrees: Array,
    sides: Array,
    seed_starts: Array,
    seeds: Array,
    seed_masses: Array,
    hubs: Array,
    hub_shares: Array,
    candidates: tuple[Array, ...],
    target: int,
    damping: float,
    tolerance: float,
    baseline: float,
    entries: Array,
    scores: Array,
    reasons: Array,
) -> None:
    """Rank the nodes of side `target` for each row of seeds. Side s is sides[s]..sides[s + 1]."""
    nodes = len(degrees)
    waiting, visits = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    queues, visited = np.empty(nodes + _SIDES, np.int32), np.empty(nodes, np.int32)
    volumes = np.array([degrees[sides[s] : sides[s + 1]].sum() for s in range(_SIDES)])
    is_hub = np.zeros(nodes, np.bool_)
    is_hub[hubs] = True
    by_degree = baseline / volumes.sum()
    for row in range(len(entries)):
        # Each side queues in its own stretch of `queues`, which has one place to spare.
        ends = sides[:_SIDES] + np.arange(_SIDES)
        for at in range(seed_starts[row], seed_starts[row + 1]):
            _send(seeds[at], np.int64(seed_masses[at] * _WHOLE), waiting, queues, ends, sides)
        count, dropped = _spread(
            edges,
            starts,
            sizes,
            degrees,
            sides,
            damping,
            tolerance * _WHOLE,
            waiting,
            visits,
            queues,
            ends,
            visited,
        )
        # What was dropped goes on walking between the sides, and lands on each by degree.
        own = dropped.sum() / (3 * (1 - damping)) + (dropped.sum() - 3 * dropped) / (
            6 + 3 * damping
        )
        haze = own / volumes

        best, best_scores = entries[row], scores[row]
        for at, node in enumerate(hubs):
            score, entry = hub_shares[row, at] - by_degree * degrees[node], node - sides[target]
            if score >= threshold(best_scores) and admits(candidates, row, entry):
                offer(best, best_scores, entry, score)
        for node in visited[:count]:
            if sides[target] <= node < sides[target + 1] and not is_hub[node]:
                share = (1 - damping) * (visits[node] + haze[target] * degrees[node]) / _WHOLE
                score, entry = share - by_degree * degrees[node], node - sides[target]
                if score >= threshold(best_scores) and admits(candidates, row, entry):
                    offer(best, best_scores, entry, score)
        if reasons.shape[2]:
            for place in range(np.count_nonzero(best >= 0)):
                item = best[place]
                last = starts[item] + 2 * min(sizes[item], max(256, int(1e-3 / tolerance)))
                _explain(
                    edges[starts[item] : last], degrees, sides, visits, haze[1], reasons[row, place]
                )
        for node in visited[:count]:
            visits[node] = 0


@kernel
def _send(node: Any, mass: Any, waiting: Array, queues: Array, ends: Array, sides: Array) -> None:
    side = (node >= sides[1]) + (node >= sides[2])
    # Written always and kept only for a newcomer: a branch here would be mispredicted.
    queues[ends[side]] = node
    ends[side] += (waiting[node] == 0) & (mass > 0)
    waiting[node] += mass


@kernel
def _spread(
    edges: Array,
    starts: Array,
    sizes: Array,
    degrees: Array,
    sides: Array,
    damping: float,
    least: float,
    waiting: Array,
    visits: Array,
    queues: Array,
    ends: Array,
    visited: Array,
) -> tuple[int, Array]:
    """Move all waiting mass, a side at a time; return the nodes visited and the mass dropped."""
    dropped = np.zeros(_SIDES, np.int64)
    count, side, idle = 0, 0, 0
    while idle < _SIDES:
        first = sides[side] + side
        idle = idle + 1 if ends[side] == first else 0
        # No edge joins two nodes of one side, so this queue does not grow meanwhile.
        for node in queues[first : ends[side]]:
            if visits[node] == 0:
                visited[count] = node
                count += 1
            visits[node] += waiting[node]
            onward = np.int64(waiting[node] * damping)
            waiting[node] = 0
            if onward >= 2 * least:
                per_weight = onward // degrees[node]
                for edge in range(starts[node], starts[node] + 2 * sizes[node], 2):
                    mass = per_weight * edges[np.uint64(edge + 1)]
                    if mass < least:
                        break
                    _send(np.uint32(edges[np.uint64(edge)]), mass, waiting, queues, ends, sides)
                    onward -= mass
            dropped[side] += onward
        ends[side] = first
        side = (side + 1) % _SIDES
    return count, dropped.astype(np.float64)


@kernel
def _explain(
    edges: Array, degrees: Array, sides: Array, visits: Array, haze: float, reasons: Array
) -> None:
    """Find the tags through which the most walkers step onto an item."""
    flows = np.zeros(len(reasons))
    for edge in range(0, len(edges), 2):
        node = edges[edge]
        if sides[1] <= node < sides[2]:
            flow = (visits[node] / degrees[node] + haze) * edges[edge + 1]
            if flow >= threshold(flows):
                offer(reasons, flows, node - sides[1], flow)


@kernel
def sweep(
    edges: Array,
    starts: Array,
    sizes: Array,
    degrees: Array,
    hubs: Array,
    damping: float,
    chances: Array,
) -> float:
    """Set each node's chances from its neighbours' (Gauss-Seidel); return the share that moved.

    No edge joins two nodes of one side, so the order within a side changes nothing.
    """
    sums = np.zeros(len(hubs), np.int64)
    totals, reached = sums.copy(), sums.copy()
    restarts = np.full(len(degrees), -1, np.int8)
    restarts[hubs] = np.arange(len(hubs))
    moved = 0
    for node in np.flatnonzero(degrees):
        sums[:] = 0
        for edge in range(starts[node], starts[node] + 2 * sizes[node], 2):
            neighbour, weight = np.uint32(edges[np.uint64(edge)]), edges[np.uint64(edge + 1)]
            for n in range(np.uint64(len(sums))):
                sums[n] += np.int64(weight) * chances[neighbour, n]
        for n in range(len(hubs)):
            restart = (restarts[node] == n) * (1 - damping) * HUB_WHOLE
            chance = np.int32(damping * sums[n] / degrees[node] + restart + 0.5)
            moved += abs(chance - chances[node, n]) * degrees[node]
            totals[n] += chance * degrees[node]
            reached[n] += (chance > 0) * degrees[node]
            chances[node, n] = chance

    # Weighed by degree, a hub's chances add up to its own degree. What is missing belongs to long
    # walks, which forget where they began, so adding it evenly saves most of the sweeps.
    missing = (degrees[hubs] * HUB_WHOLE - totals) // np.maximum(reached, 1)
    for row in chances:
        for n in range(len(hubs)):
            if row[n]:
                row[n] = max(row[n] + missing[n], 1)
    return float(moved / max(degrees[hubs].sum() * HUB_WHOLE, 1))
