"""Compiled loops that keep the largest values of each row. `ranking.largest` is their front."""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel, prefetch, small_kernel

# A matrix comes as its CSR arrays: (starts, columns, values).
Matrix = tuple[Array, Array, Array]

_UNSIGNED = 2**31 - 1
ENTRIES_PER_CACHE_LINE = 16


@small_kernel
def load_rows(starts: Array, entries: Array, rows: Array) -> None:
    """Ask for scattered rows of 32-bit entries all at once, so that the waits overlap."""
    for row in rows:
        for at in range(starts[row], starts[row + 1], ENTRIES_PER_CACHE_LINE):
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
def empty_matrix(rows: int, most: int) -> Matrix:
    """Make room for `most` entries in each row."""
    room = rows * most
    return np.zeros(rows + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)


@small_kernel
def append_row(matrix: Matrix, row: int, columns: Array, values: Array, places: Array) -> None:
    """Give a matrix its next row: the columns and values in some places."""
    starts, kept_columns, kept_values = matrix
    starts[row + 1] = starts[row] + len(places)
    for at, place in enumerate(places):
        kept_columns[starts[row] + at], kept_values[starts[row] + at] = (
            columns[place],
            values[place],
        )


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
def largest_products(left: Matrix, right: Matrix, width: int, most: int) -> tuple[Matrix, Array]:
    """Return as CSR the `most` largest of each row of a positive product, and the rows' lengths."""
    rows = len(left[0]) - 1
    sums, totals = np.zeros(width, np.float32), np.empty(width, np.float32)
    touched = np.empty(width + 1, np.int32)
    chosen, sizes = np.empty(3 * most, np.int32), np.empty(3 * most, np.int32)
    kept, lengths = empty_matrix(rows, most), np.zeros(rows, np.float32)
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
        append_row(kept, row, touched, totals, chosen[:count])
    return kept, np.sqrt(lengths)
