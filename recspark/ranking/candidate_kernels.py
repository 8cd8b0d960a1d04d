"""The compiled test of a candidate. `ranking.candidates` is its front."""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel


@kernel
def holds(ordered: Array, value: int) -> bool:
    at = np.searchsorted(ordered, value)
    return bool(at < len(ordered) and ordered[at] == value)


@kernel
def admits(candidates: tuple[Array, ...], row: int, item: int) -> bool:
    eligible, excluded_starts, excluded = candidates
    return eligible[item] and not holds(
        excluded[excluded_starts[row] : excluded_starts[row + 1]], item
    )
