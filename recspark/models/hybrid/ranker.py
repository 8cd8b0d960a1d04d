"""Orders the proposed items: a blend of the signals, and boosted trees that correct it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recspark.arrays import Array

# Keeps the logarithm finite for an item that no signal speaks for.
_FLOOR = 1e-3


@dataclass(frozen=True)
class Ranker:
    """log score = sharpness · log(Σ weight · share) + popularity · log(1 + fans) + Σ trees

    `trees` is LightGBM's text, or empty.
    """

    weights: tuple[float, ...]
    sharpness: float
    popularity: float
    trees: str = ""

    def blend(self, features: Array) -> Array:
        # Signal by signal, since BLAS would round a row by its place in the batch.
        total = np.full(features.shape[1], _FLOOR, np.float32)
        for weight, shares in zip(self.weights, features, strict=False):
            total += np.float32(weight) * np.maximum(shares, 0)
        return total

    def log_scores(self, features: Array, log_fans: Array) -> Array:
        from recspark.ranking.tree_kernels import add_trees

        scores = self.sharpness * np.log(self.blend(features), dtype=float)
        scores += self.popularity * log_fans
        if self.trees:
            add_trees(features, *self._splits, scores)
        return scores

    @cached_property
    def _splits(self) -> tuple[Array, Array, Array, Array]:
        """Read the trees for `add_trees`, which is over ten times as fast as LightGBM's own."""
        blocks = self.trees.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [
            dict(line.split("=") for line in block.splitlines() if "=" in line) for block in blocks
        ]
        shape = len(trees), max(int(tree["num_leaves"]) for tree in trees) - 1
        leaves, columns = np.full(shape, -1, np.int32), np.zeros(shape, np.int32)
        limits, values = np.zeros(shape), np.zeros((shape[0], shape[1] + 1))
        for row, tree in enumerate(trees):
            lefts = list(map(int, tree["left_child"].split()))
            for split in reversed(range(len(lefts))):
                # A leaf that is split keeps its number on the left. A child ~n is leaf n.
                left = lefts[split]
                leaves[row, split] = ~left if left < 0 else leaves[row, left]
            columns[row, : len(lefts)] = tree["split_feature"].split()
            limits[row, : len(lefts)] = tree["threshold"].split()
            values[row, : len(lefts) + 1] = tree["leaf_value"].split()
        # Rounded down, so that a 32-bit feature is above one exactly if it is above the original.
        near = limits.astype(np.float32)
        return leaves, columns, np.where(near > limits, np.nextafter(near, -np.inf), near), values
