"""Caps on the items of one brand, or of any other value, in a list."""

from collections.abc import Callable

import numpy as np

from recspark.arrays import Array, Sparse, parts_of, with_values
from recspark.ranking.candidates import Candidates, Must
from recspark.ranking.top import Top

# Orders the candidates of some of the lists, and keeps as many as it is asked for.
Order = Callable[[Array, Candidates, int], Top]
# Looking this many times deeper than k, most lists are full after one round.
_DEPTH = 2


def extend_within_caps(top: Top, order: Order, candidates: Candidates, caps: Array) -> None:
    """Go down each ranking until its list is full, skipping items that would break a cap.

    `caps` has the most items that a list may have with each value, or 0 for any number. A list that
    is still short asks again, for items without its full values, so no ranking is ever gone deep.
    """
    from recspark.ranking.cap_kernels import take_within_caps

    rows, k = np.flatnonzero(top.entries[:, -1] < 0), top.entries.shape[1]
    items, is_capped = len(candidates.eligible), caps.any()
    values = candidates.values if is_capped else Sparse((items, len(caps)))
    while len(rows):
        listed = top.take(rows).members(items)
        counts = listed @ values
        full = with_values(
            counts, (counts.data >= caps[counts.indices]) * caps[counts.indices]
        ).copy()
        full.eliminate_zeros()
        open_to = candidates.take(rows).narrowed(Must.AVOID_ITEMS, listed, passing=True)
        open_to = open_to.narrowed(Must.AVOID_VALUES, full, passing=True)
        found = order(rows, open_to, _DEPTH * k if is_capped else k)
        lists = [(side.entries, side.scores, side.reasons) for side in (found, top)]
        take_within_caps(rows, *lists[0], *parts_of(values)[:2], caps, *lists[1])
        rows = rows[(found.entries[:, -1] >= 0) & (top.entries[rows, -1] < 0)]
