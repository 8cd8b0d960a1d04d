"""The pruned, tiled product against the whole product, on seeded random matrices."""

import numpy as np
import pytest
import scipy.sparse as sp

from recspark.ranking.candidates import Candidates
from recspark.ranking.product import tiles_of, top_products


def random_matrix(rng, rows, columns, per_row, skew, signed):
    count = rows * per_row
    where = (
        (rng.random(count) ** skew * rows).astype(int),
        (rng.random(count) ** skew * columns).astype(int),
    )
    # Small whole numbers give exact sums, and so many exact ties.
    values = rng.integers(-2 if signed else 1, 4, count).astype(float)
    return sp.csr_array((values, where), (rows, columns))


@pytest.mark.parametrize("seed", range(24))
def test_the_best_products_and_their_reasons_are_exact(seed):
    rng = np.random.default_rng(seed)
    targets, features = int(rng.choice([3, 700, 40_000])), int(rng.choice([5, 300, 20_000]))
    skew, signed, k = rng.choice([1, 4]), seed % 3 == 0, int(rng.choice([1, 10, 50]))
    vectors = random_matrix(rng, targets, features, 3, skew, signed)
    # The reasons for a long query are searched for, and not scanned.
    queries = random_matrix(rng, 30, features, 600 if seed % 2 else 6, skew, signed)
    excluded = random_matrix(rng, 30, targets, 20, 4, False)
    blocks = np.array_split(rng.permutation(targets), rng.choice([1, 3]))
    tiles = [tile for block in blocks for tile in tiles_of(block, vectors[block])]

    top = top_products(
        queries, tiles, k, Candidates.excluding(np.ones(targets, bool), excluded), queries
    )

    whole = (queries @ vectors.T).toarray() * (excluded.toarray() == 0)
    for query, scores in enumerate(whole):
        best = [t for t in np.argsort(-scores, kind="stable")[:k] if scores[t] > 0]
        assert top.entries[query].tolist() == best + [-1] * (k - len(best))
        assert top.scores[query, : len(best)].tolist() == scores[best].tolist()
        for place, target in enumerate(best[:3]):
            terms = (queries[[query]] * vectors[[target]]).toarray()[0]
            reasons = [f for f in np.argsort(-terms, kind="stable")[:3] if terms[f] > 0]
            assert top.reasons[query, place].tolist() == reasons + [-1] * (3 - len(reasons))


def test_sums_that_differ_only_by_rounding_tie():
    vectors = sp.csr_array([[0.3, 0.0], [0.1, 0.2]])
    top = top_products(
        sp.csr_array([[1.0, 1.0]]), tiles_of(np.arange(2), vectors), 1, Candidates.everything(1, 2)
    )
    assert top.entries.tolist() == [[0]]
