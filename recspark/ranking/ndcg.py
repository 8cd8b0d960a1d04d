"""The measure that evaluation reports and that the hybrid fits itself by."""

import numpy as np

from recspark.arrays import Array


def ndcg(lists: Array, places: Array, answers: Array, k: int) -> Array:
    """Measure each list, given its number of answers, and the list and place from 0 of each hit."""
    discounts = np.append(1 / np.log2(np.arange(k) + 2), 0.0)
    gains = np.bincount(lists, discounts[np.minimum(places, k)], len(answers))
    return gains / np.cumsum(discounts)[np.minimum(answers, k) - 1]
