"""Boosted trees, applied to many rows at a time with vector instructions."""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel

_ROWS_AT_ONCE = 512


@kernel
def add_trees(
    features: Array, leaves: Array, columns: Array, thresholds: Array, values: Array, scores: Array
) -> None:
    """Add each tree's value to the scores. `features` has a row for each feature.

    Split s of a tree moves to leaf s + 1 the rows of leaf `leaves[s]` that are above its threshold.
    """
    reached = np.empty(_ROWS_AT_ONCE, np.int32)
    for start in range(0, len(scores), _ROWS_AT_ONCE):
        own = scores[start : start + _ROWS_AT_ONCE]
        for tree in range(len(leaves)):
            reached[:] = 0
            for split in range(leaves.shape[1]):
                feature = features[columns[tree, split], start : start + _ROWS_AT_ONCE]
                leaf, threshold = leaves[tree, split], thresholds[tree, split]
                new = np.int32(split + 1)
                for row in range(len(own)):
                    moves = (reached[row] == leaf) & (feature[row] > threshold)
                    reached[row] = max(reached[row], np.int32(new * moves))
            for row in range(len(own)):
                own[row] += values[tree, np.uint32(reached[row])]
