"""Compiled loops that count what items are taken together, and keep each item's best neighbours."""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel, prefetch, small_kernel

# A matrix comes as its CSR arrays: (starts, columns, values).
Matrix = tuple[Array, Array, Array]

_UNSIGNED = 2**31 - 1
_ENTRIES_PER_CACHE_LINE = 16
_AHEAD = 4


@small_kernel
def load_rows(starts: Array, entries: Array, rows: Array) -> None:
    """Ask for scattered rows of 32-bit entries all at once, so that the waits overlap."""
    for row in rows:
        for at in range(starts[row], starts[row + 1], _ENTRIES_PER_CACHE_LINE):
            prefetch(entries, at)


@small_kernel
def _keep_largest(places: Array, sizes: Array, count: int, most: int) -> int:
    """Move the `most` largest of `count` sizes to the front, in order, and return the least."""
    # Found a bit at a time, which takes no branches and compiles far sooner than `np.partition`.
    floor, above = np.int32(0), np.int32(0)
    for bit in range(30, -1, -1):
        trial, reach = np.int32(floor | 1 << bit), np.int32(0)
        for at in range(count):
            reach = np.int32(reach + (sizes[at] >= trial))
        floor, above = (trial, above) if reach >= most else (floor, reach)
    ties, kept = most - above, 0
    for at in range(count):
        if sizes[at] > floor or (sizes[at] == floor and ties > 0):
            ties -= sizes[at] == floor
            places[kept], sizes[kept] = places[at], sizes[at]
            kept += 1
    return int(floor)


@small_kernel
def find_largest(bits: Array, most: int, places: Array, sizes: Array) -> int:
    """Find the `places` of the values furthest from 0, and count them. Ties go to the earlier.

    `bits` is 32-bit floats seen as integers: without its sign, one sorts as the other does.
    """
    count, floor = 0, 0
    for at in range(len(bits)):
        if bits[at] & _UNSIGNED > floor:
            places[count], sizes[count] = at, bits[at] & _UNSIGNED
            count += 1
            if count == len(places):
                count, floor = most, _keep_largest(places, sizes, count, most)
    if count > most:
        _keep_largest(places, sizes, count, most)
    return min(count, most)


@kernel
def largest_of_rows(starts: Array, bits: Array, most: int, ends: Array, kept: Array) -> None:
    """Find the places of each row's `most` values furthest from 0, and where the rows end."""
    places, sizes = np.empty(3 * most, np.int32), np.empty(3 * most, np.int32)
    for row in range(len(starts) - 1):
        count = find_largest(bits[starts[row] : starts[row + 1]], most, places, sizes)
        ends[row + 1] = ends[row] + count
        for at in range(count):
            kept[ends[row] + at] = starts[row] + places[at]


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
) -> tuple[Array, Array, Array]:
    """For each item, sum over its pairs p, and the pairs q from firsts[p] up to lasts[p]:

    weights[p] · weights[q] · by_distance[|places[p] - places[q]|], by the item of q.

    Return as CSR the `most` sums of each item that are largest when multiplied by `merits`.
    """
    count = len(merits)
    sums, keys = np.zeros(count, np.float32), np.empty(count, np.float32)
    totals = np.empty(count, np.float32)
    touched = np.empty(count + 1, np.int32)
    chosen, sizes = np.empty(3 * most, np.int32), np.empty(3 * most, np.int32)
    room = count * most
    ends = np.zeros(count + 1, np.int64)
    neighbours, values = np.empty(room, np.int32), np.empty(room, np.float32)
    for item in range(count):
        found = np.uint64(0)
        for at in range(item_starts[item], item_starts[item + 1]):
            # An item's pairs are scattered, so later ones are asked for meanwhile.
            far = item_pairs[min(at + 2 * _AHEAD, len(item_pairs) - 1)]
            near = firsts[item_pairs[min(at + _AHEAD, len(item_pairs) - 1)]]
            (
                prefetch(firsts, far),
                prefetch(lasts, far),
                prefetch(weights, far),
                prefetch(places, far),
            )
            for line in (near, near + _ENTRIES_PER_CACHE_LINE):
                prefetch(items, line), prefetch(weights, line), prefetch(places, line)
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
        end = ends[item]
        for at in range(find_largest(keys[:found].view(np.int32), most, chosen, sizes)):
            neighbours[end], values[end] = touched[chosen[at]], totals[chosen[at]]
            end += 1
        ends[item + 1] = end
    return ends, neighbours[: ends[-1]], values[: ends[-1]]


@kernel
def largest_products(
    left: Matrix, right: Matrix, width: int, most: int
) -> tuple[Array, Array, Array, Array]:
    """Return as CSR the `most` largest of each row of a positive product, and the rows' lengths."""
    rows = len(left[0]) - 1
    sums, totals = np.zeros(width, np.float32), np.empty(width, np.float32)
    touched = np.empty(width + 1, np.int32)
    chosen, sizes = np.empty(3 * most, np.int32), np.empty(3 * most, np.int32)
    ends, lengths = np.zeros(rows + 1, np.int64), np.zeros(rows, np.float32)
    columns, values = np.empty(rows * most, np.int32), np.empty(rows * most, np.float32)
    for row in range(rows):
        found, own = np.uint64(0), left[1][left[0][row] : left[0][row + 1]]
        load_rows(right[0], right[1], own)
        load_rows(right[0], right[2], own)
        for place, through in enumerate(own):
            weight = left[2][left[0][row] + place]
            for at in range(np.uint64(right[0][through]), np.uint64(right[0][through + 1])):
                target = np.uint32(right[1][at])
                touched[found] = target
                found += np.uint64(sums[target] == 0)
                sums[target] += weight * right[2][at]
        for at in range(found):
            totals[at], sums[np.uint32(touched[at])] = sums[np.uint32(touched[at])], 0
            lengths[row] += totals[at] ** 2
        count = find_largest(totals[:found].view(np.int32), most, chosen, sizes)
        ends[row + 1] = ends[row] + count
        for at in range(count):
            columns[ends[row] + at], values[ends[row] + at] = (
                touched[chosen[at]],
                totals[chosen[at]],
            )
    return ends, columns[: ends[-1]], values[: ends[-1]], np.sqrt(lengths)
