"""The measures of one list, as array code. Each row is a list, best first."""

from collections.abc import Callable

import numpy as np

from recspark.arrays import Array, Sparse, inverse, row_norms, sparse
from recspark.ranking.ndcg import ndcg

ACCURACY = ("precision", "recall", "f1", "ndcg", "map", "mrr", "hit_rate")
OF_EACH_LIST = (*ACCURACY, "novelty", "diversity")


def accuracy(hits: Array, answers: Array) -> dict[str, Array]:
    """Measure lists of length k, given where their hits are and how many answers each has.

    >>> found = accuracy(np.array([[False, True]]), np.array([1]))
    >>> [float(found[name][0]) for name in ("precision", "recall", "mrr")]
    [0.5, 1.0, 0.5]
    """
    k = hits.shape[1]
    ranks, count, reachable = np.arange(1, k + 1), hits.sum(1), np.minimum(answers, k)
    lists, places = hits.nonzero()
    return {
        "precision": count / k,
        "recall": count / answers,
        "f1": 2 * count / (k + answers),
        "ndcg": ndcg(lists, places, answers, k),
        "map": (hits * hits.cumsum(1) / ranks).sum(1) / reachable,
        "mrr": (hits / ranks).max(1),
        "hit_rate": (count > 0).astype(float),
    }


def novelty(entries: Array, surprise: Array) -> Array:
    """Return the mean surprise of each list's entries; NaN for an empty list."""
    listed = entries >= 0
    means: Array = (np.append(surprise, 0.0)[entries] * listed).sum(1) * inverse(listed.sum(1))
    return np.where(listed.any(1), means, np.nan)


def diversity(entries: Array, vectors_of: Callable[[Array], Sparse]) -> Array:
    """Return 1 less the mean cosine of each list's pairs, given a way to get unit vectors."""
    rows, _ = np.nonzero(entries >= 0)
    listed, columns = np.unique(entries[entries >= 0], return_inverse=True)
    members, vectors = sparse(rows, columns, (len(entries), len(listed))), vectors_of(listed)
    sizes = members.sum(1)
    cosines = row_norms(members @ vectors) ** 2 - members @ row_norms(vectors) ** 2
    return np.where(sizes > 1, 1 - cosines * inverse(sizes * (sizes - 1.0)), np.nan)
