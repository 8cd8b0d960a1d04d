"""From counts to what the hybrid knows of items: their neighbours, vectors and statistics."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from recspark.arrays import (
    Array,
    Sparse,
    entry_rows,
    inverse,
    row_sizes,
    scale_columns,
    scale_rows,
    unit_rows,
    values_at,
    with_values,
)
from recspark.distributed.encoding import Arrays
from recspark.features.vectors import weighed
from recspark.models.hybrid.counting import HALF_LIVES, gram_of
from recspark.models.hybrid.pairs import TEMPER
from recspark.ranking.largest import compact, largest, largest_of_product
from recspark.ranking.top import best_first

TABLES = ("regression", "walk", "two_steps", "next", "previous", "near")
TRENDS = tuple(f"trend_{days}" for days in HALF_LIVES)
STATISTICS = ("users", "fans", "dislikes", "returns", "age", *TRENDS)
FEATURES_KEPT = 64
# The first of an item's `facts` is log(1 + fans), and this many need no times.
TIMELESS_FACTS = 3
_REGRESSION_WEIGHTS_KEPT = 300
# Two steps go through this many neighbours each.
_STEP_WIDTH = 24
# A feature proposes only this many of its items.
_POSTINGS_KEPT = 100
# The regression's penalty, and what content counts beside users, from this many (user, item) on.
_RIDGE, _CONTENT_SHARE, _AMPLE_PAIRS = 150.0, 0.3, 100_000
_LEAST_AMPLENESS = 0.25


def learn(counts: Arrays, catalogue: Arrays, head: Array, most: int) -> Arrays:
    """Return `TABLES`, `STATISTICS`, the items' factors and vectors, and the features' weights."""
    users, items = counts["users"], len(counts["users"])
    learnt: dict[str, Any] = {name: counts.get(name, np.zeros(items)) for name in STATISTICS}
    learnt |= {"factors": counts["factors"], **_content(counts, catalogue)}
    content_share = _CONTENT_SHARE / _ampleness(users.sum())
    content = scale_rows(learnt["vectors"][head], np.sqrt(content_share * users[head]))
    tables = dict.fromkeys(TABLES, Sparse((items, items)))
    tables["regression"] = _regression(counts["gram"], content, head, users)
    tables["walk"] = scale_rows(counts["walk"], inverse(users))
    together = counts["walk"]
    if "next" in counts:
        for name in ("next", "previous"):
            tables[name] = with_values(counts[name], np.log1p(counts[name].data))
        together = counts["next"] + counts["previous"]
    degrees = inverse(np.sqrt(together.sum(1)))
    near = scale_columns(scale_rows(together, degrees), degrees)
    tables["near"] = near
    step = largest(near, _STEP_WIDTH)
    tables["two_steps"], _ = largest_of_product(step, step, most)
    kept = dict.fromkeys(TABLES, most) | {"regression": _REGRESSION_WEIGHTS_KEPT}
    return learnt | {name: largest(tables[name], kept[name]) for name in TABLES}


def indexed(learnt: Arrays) -> Arrays:
    """Lay out what was learnt for ranking.

    `links` has a row for each item in each of `TABLES`, then one that leads from each item to
    itself, and then one for each feature.
    """
    fans, vectors = learnt["fans"], learnt["vectors"]
    priors = ((1.0 + fans) ** TEMPER).astype(np.float32)
    postings = largest(scale_rows(vectors, priors).T.tocsr(), _POSTINGS_KEPT)
    itself = sp.eye_array(len(fans), dtype=np.float32, format="csr")
    links = sp.vstack([*(learnt[name] for name in TABLES), itself, postings], format="csr")
    # Shares of the best, which mean the same in a fold as in the whole input.
    trends = {name: learnt[name] / (learnt[name].max(initial=0) or 1) for name in TRENDS}
    per_user = inverse(learnt["users"])
    facts = [
        np.log1p(fans),
        fans * per_user,
        learnt["returns"] / (learnt["users"] + 5),
        learnt["age"],
        *(trends[name] * per_user for name in TRENDS[1:3]),
        trends[TRENDS[0]] * inverse(trends[TRENDS[2]]),
        trends[TRENDS[1]] * inverse(trends[TRENDS[3]]),
    ]
    return {name: value for name, value in learnt.items() if name not in TABLES} | {
        "links": links,
        "priors": priors,
        # An item that some dislike and nobody likes is left to the fill.
        "is_welcome": (fans > 0) | (learnt["dislikes"] == 0),
        "trends": np.array(list(trends.values()), np.float32),
        "trending": best_first(trends[TRENDS[1]], fans > 0),
        "steady": best_first(trends[TRENDS[2]], fans > 0),
        "facts": np.array(facts, np.float32),
    }


def penalties(sizes: Array, pairs: float) -> Array:
    """Return each item's ridge. Its second term keeps the matrix invertible in 32 bits."""
    return _RIDGE * _ampleness(pairs) + 0.01 * sizes


def _ampleness(pairs: float) -> float:
    """With few pairs, a full penalty would drown the counts, and content knows more than they."""
    return float(np.clip(np.sqrt(pairs / _AMPLE_PAIRS), _LEAST_AMPLENESS, 1))


def _content(counts: Arrays, catalogue: Arrays) -> dict[str, Any]:
    """Join the tags that users gave each item to its vector from the catalogue."""
    tags, described = counts["tags"], catalogue["vectors"]
    both = tags + described
    holders = np.bincount(both.indices, minlength=both.shape[1])
    idf = np.log1p(np.count_nonzero(row_sizes(both)) * inverse(holders))
    vectors = largest(unit_rows(weighed(tags, idf) + described).sorted_indices(), FEATURES_KEPT)
    return {
        "vectors": vectors,
        "is_reason": values_at(catalogue["unspoken"], entry_rows(vectors), vectors.indices) == 0,
        "idf": idf,
        # A tag is as common as its uses, and a genre or word as the items that have it.
        "rarity": inverse(np.sqrt(np.maximum(counts["tag_uses"], holders))),
    }


def _regression(user_gram: Array, content: Sparse, head: Array, users: Array) -> Sparse:
    """EASE (Steck, 2019): each popular item as a ridge regression on the others.

    Tags, genres and words join in as further users.
    """
    # Imported here, because the driver does not need it and it is slow to load.
    from scipy.linalg import lapack

    items = len(users)
    if not (size := len(head)):
        return Sparse((items, items))
    gram = gram_of(content)
    gram += user_gram
    gram[np.diag_indices(size)] += penalties(gram.diagonal(), users.sum())
    upper = lapack.spotri(lapack.spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0]
    weights = np.add(upper, upper.T, order="C")
    weights /= -np.diag(upper)
    np.fill_diagonal(weights, 0)
    starts = size * np.searchsorted(head, np.arange(items + 1))
    return compact(starts, np.tile(head, size), weights.ravel(), items)
