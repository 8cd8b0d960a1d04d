"""The compiled test of a candidate. `ranking.candidates` is its front."""

from recspark.arrays import Array
from recspark.compiled import small_kernel


@small_kernel
def holds(ordered: Array, start: int, end: int, value: int) -> bool:
    """Tell whether a sorted part of an array has a value."""
    low, high = start, end
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low < end and ordered[low] == value


@small_kernel
def admits(candidates: tuple[Array, ...], row: int, item: int) -> bool:
    eligible, musts, set_starts, sets, value_starts, values = candidates
    if not eligible[item]:
        return False
    rows = (len(set_starts) - 1) // len(musts)
    # The last conditions are the narrowest.
    for condition in range(len(musts) - 1, -1, -1):
        start, end = set_starts[condition * rows + row], set_starts[condition * rows + row + 1]
        # The bits of a `Must`: 2 for a set of values, and 1 if the item has to be found in it.
        if musts[condition] & 2:
            found, at = False, start
            while at < end and not found:
                found = holds(values, value_starts[item], value_starts[item + 1], sets[at])
                at += 1
        else:
            found = holds(sets, start, end, item)
        if found != (musts[condition] & 1):
            return False
    return True
