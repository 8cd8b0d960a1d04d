"""The compiled loop that counts what items are taken together, and keeps the best neighbours."""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel, prefetch
from recspark.ranking.largest_kernels import (
    ENTRIES_PER_CACHE_LINE,
    Matrix,
    append_row,
    empty_matrix,
    find_largest,
)

_AHEAD = 4


@kernel
def count_neighbours(
    item_starts: Array,
    item_pairs: Array,
    firsts: Array,
    lasts: Array,
    items: Array,
    weights: Array,
    places: Array,
    by_distance: Array,
    merits: Array,
    most: int,
) -> Matrix:
    """For each item, sum over its pairs p, and the pairs q from firsts[p] up to lasts[p]:

    weights[p] · weights[q] · by_distance[|places[p] - places[q]|], by the item of q.

    Return as CSR the `most` sums of each item that are largest when multiplied by `merits`.
    """
    count = len(merits)
    sums, keys = np.zeros(count, np.float32), np.empty(count, np.float32)
    totals = np.empty(count, np.float32)
    touched = np.empty(count + 1, np.int32)
    chosen, sizes = np.empty(3 * most, np.int32), np.empty(3 * most, np.int32)
    kept = empty_matrix(count, most)
    for item in range(count):
        found = np.uint64(0)
        for at in range(item_starts[item], item_starts[item + 1]):
            # An item's pairs are scattered, so later ones are asked for meanwhile.
            far = np.int64(item_pairs[min(at + 2 * _AHEAD, len(item_pairs) - 1)])
            near = firsts[item_pairs[min(at + _AHEAD, len(item_pairs) - 1)]]
            prefetch(firsts, far)
            prefetch(lasts, far)
            for line in (far, near, near + ENTRIES_PER_CACHE_LINE):
                prefetch(items, line)
                prefetch(weights, line)
                prefetch(places, line)
            pair = item_pairs[at]
            weight, place = weights[pair], places[pair]
            # Unsigned, so that Numba leaves out its test for negative indices.
            for other in range(np.uint64(firsts[pair]), np.uint64(lasts[pair])):
                target = np.uint32(items[other])
                touched[found] = target
                found += np.uint64(sums[target] == 0)
                distance = np.uint32(abs(place - places[other]))
                sums[target] += weight * weights[other] * by_distance[distance]
        sums[item] = 0
        for at in range(found):
            target = np.uint32(touched[at])
            totals[at], keys[at] = sums[target], sums[target] * merits[target]
            sums[target] = 0
        taken = find_largest(keys[:found].view(np.int32), most, chosen, sizes)
        append_row(kept, item, touched, totals, chosen[:taken])
    return kept
