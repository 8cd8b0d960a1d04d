"""The leading singular vectors of who took what. They relate items that no user shares.

With R for the users' items, N = R / √(user's items · item's users) is about U·S·Vᵀ, and V has a row
of factors for each item. A history that is projected on them keeps only its broad tastes.
"""

import numpy as np

from recspark.arrays import (
    Array,
    Sparse,
    inverse,
    row_sizes,
    scale_columns,
    scale_rows,
    sparse,
)
from recspark.ingest.events import Events

_MOST_FACTORS, _FEWEST_FACTORS = 256, 64
# Bounds on factors times rows of input, which is the work, and on factors times items.
# The first leaves none to an input that is counted in groups, since factors do not add up.
_MOST_WORK, _MOST_ENTRIES = 200_000_000, 25_000_000
_SPARE_FACTORS, _ROUNDS = 32, 3


def factor_count(rows: int, items: int) -> int:
    """Return how many factors an input can afford, or 0 if so few would be of little use."""
    affordable = min(_MOST_FACTORS, _MOST_WORK // max(rows, 1), _MOST_ENTRIES // max(items, 1))
    return min(affordable, -(-items // 2)) if affordable >= _FEWEST_FACTORS else 0


def item_factors(pairs: Events, shape: tuple[int, int], count: int) -> Array:
    """Return V, strongest factor first, by iterating on a seeded random subspace."""
    items = shape[1]
    if not count:
        return np.zeros((items, 0), np.float32)
    taken = sparse(pairs["user"], pairs["item"], shape)
    by_user = scale_rows(taken, inverse(np.sqrt(row_sizes(taken))))
    normal = scale_columns(by_user, inverse(np.sqrt(taken.sum(0)))).astype(np.float32)
    turned = normal.T.tocsr()
    basis = np.random.default_rng(0).standard_normal((items, count + _SPARE_FACTORS), np.float32)
    for _ in range(_ROUNDS):
        basis = turned @ (normal @ basis)
        axes, lengths = _axes(basis)
        basis = basis @ (axes * inverse(lengths).astype(np.float32))
    factors: Array = basis @ _axes(normal @ basis)[0][:, :count]
    return factors


def _axes(vectors: Array) -> tuple[Array, Array]:
    """Return the principal axes, longest first. A length that is only rounding error is 0."""
    squares, axes = np.linalg.eigh((vectors.T @ vectors).astype(float))
    lengths = np.sqrt(np.where(squares > 1e-5 * squares[-1], squares, 0))
    return axes[:, ::-1].astype(np.float32), lengths[::-1]


def factor_scores(
    history: Sparse, factors: Array, users: Array, starts: Array, items: Array
) -> Array:
    """Score the items proposed to users: through all factors, the first quarter, and by direction.

    `users` counts each item's users. The scores come again, as for a history of length 1.
    """
    from recspark.ranking.signal_kernels import dense_dots

    own, columns = np.unique(history.indices, return_inverse=True)
    weights = Sparse((history.data, columns, history.indptr), (history.shape[0], len(own)))
    lengths = np.linalg.norm(factors[own], axis=1)
    filtered, mean = (
        scale_columns(weights, inverse(scales)).astype(np.float32) @ factors[own]
        for scales in (np.sqrt(users[own]), lengths)
    )
    coarse = filtered * (np.arange(factors.shape[1]) < factors.shape[1] // 4)
    queries = np.stack([filtered, coarse, mean], axis=1)
    dots = dense_dots(queries, factors, starts, items)
    scores = np.vstack([dots[:2] * np.sqrt(users[items]), dots[2] * inverse(np.sqrt(dots[3]))])
    scales = np.repeat(inverse(np.linalg.norm(queries, axis=2)).T, np.diff(starts), axis=1)
    return np.vstack([scores, scores * scales])
