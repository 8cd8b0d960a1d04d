"""The hybrid's signals, as array code. Each is linear, so their blend is one sparse product."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from recspark.arrays import (
    Array,
    Sparse,
    inverse,
    parts_of,
    row_shares,
    row_sizes,
    scale_columns,
    scale_rows,
    sparse,
    unit_rows,
)
from recspark.distributed.blocks import ShippedMatrix
from recspark.features.vectors import UserWeighting
from recspark.ingest.histories import Histories
from recspark.ranking.candidates import Candidates
from recspark.ranking.product import Tile, tiles_of, top_products
from recspark.ranking.top import best_first, strongest

FEATURE_SIGNALS = ("content", "rare_content", "own_tags")
SIGNALS = ("regression", "walk", *FEATURE_SIGNALS)
# Items beyond the regression's head lack its share of the score; `tail` scales the rest for them.
WEIGHTS = (*SIGNALS, "tail")
# These bound the cost of a user, whatever the size of the catalogue.
FEATURES_KEPT = 64
_REGRESSION_WEIGHTS_KEPT = 512
_WALK_NEIGHBOURS_KEPT = 100

# Choosing to rate an item says something, even when the rating is no like.
_MERELY_SEEN = 0.25
# The fourth root of a count is the one tempering used throughout.
_TEMPER = 0.25


def strengths(users: Histories, min_rating: float) -> Sparse:
    return _MERELY_SEEN * users.seen() + (1 - _MERELY_SEEN) * users.liked(min_rating)


def most_seen(history: Sparse, count: int) -> Array:
    """Return, in the order of their codes, the items with the most users."""
    users = np.bincount(history.indices, minlength=history.shape[1])
    return np.sort(best_first(users, users > 0)[:count])


def in_tail(history: Sparse, head_items: int) -> Array:
    """Mark the items that have users, but too few to be in the regression."""
    marks = np.zeros(history.shape[1], bool)
    marks[history.indices] = True
    marks[most_seen(history, head_items)] = False
    return marks


def popularity_prior(fans: Array) -> Array:
    return (1.0 + fans) ** _TEMPER


@dataclass(frozen=True)
class Queries:
    """The user's side of the signals: over items, and over tags, genres and words."""

    items: Sparse
    features: dict[str, Sparse]

    @classmethod
    def of(
        cls,
        users: Histories,
        min_rating: float,
        vectors: ShippedMatrix,
        weighting: UserWeighting,
        rarity: Array,
    ) -> "Queries":
        history = strengths(users, min_rating)
        liked = unit_rows(vectors.combine(users.liked(min_rating)))
        own = weighting(users.tag_profiles(), users.interests("genre"))
        liked, own = strongest(liked, FEATURES_KEPT), strongest(own, FEATURES_KEPT)
        features = {
            "content": liked,
            "rare_content": scale_columns(liked, rarity),
            "own_tags": scale_columns(own, rarity),
        }
        return cls(scale_rows(history, inverse(np.sqrt(row_sizes(history)))), features)


@dataclass(frozen=True)
class Regression:
    """EASE (Steck, 2019): each popular item as a ridge regression on the others.

    Tags, genres and words join in as further users, with a weight of `content_share`.
    """

    head: Array
    items: int
    user_gram: Array
    content_gram: Array

    @classmethod
    def of(cls, history: Sparse, vectors: ShippedMatrix, head_items: int) -> "Regression":
        head = most_seen(history, head_items)
        sizes = row_sizes(history)
        mean_size = history.nnz / max(np.count_nonzero(sizes), 1)
        tempered = scale_rows(history, (mean_size * inverse(sizes)) ** _TEMPER)
        by_item = tempered.T.tocsr()[head]
        content = scale_rows(vectors.take(head), np.sqrt(row_sizes(by_item)))
        return cls(head, history.shape[1], _gram(by_item), _gram(content))

    def weights(self, ridge: float, content_share: float) -> Array:
        """Return B, where B[i, j] is what having head item i adds to the score of head item j."""
        # Imported here, because the driver does not need it and it is slow to load.
        from scipy.linalg import lapack

        gram = self.user_gram + np.float32(content_share) * self.content_gram
        if not len(gram):
            return gram
        gram[np.diag_indices_from(gram)] += ridge
        factor, failed = lapack.spotrf(gram.T, overwrite_a=True)
        if failed:
            raise FloatingPointError(f"ridge {ridge:g} is too small for this data; raise it")
        upper = lapack.spotri(factor, overwrite_c=True)[0]
        weights: Array = upper + upper.T
        weights /= -np.diag(upper)
        np.fill_diagonal(weights, 0)
        return weights

    def matrix(self, ridge: float, content_share: float) -> Sparse:
        """Return each item's largest weights, over all items."""
        weights = self.weights(ridge, content_share)
        sizes = np.abs(weights)
        cut = max(len(weights) - _REGRESSION_WEIGHTS_KEPT, 0)
        floors = np.partition(sizes, cut, axis=1)[:, cut : cut + 1] if cut else 0
        rows, columns = np.nonzero((sizes >= floors) & (sizes > 0))
        return sparse(
            self.head[rows], self.head[columns], (self.items,) * 2, weights[rows, columns]
        )


def _gram(rows: Sparse) -> Array:
    from recspark.ranking.gram_kernels import add_lower_gram

    gram = np.zeros((rows.shape[0],) * 2, np.float32)
    add_lower_gram(*parts_of(rows), *parts_of(rows.T.tocsr()), gram)
    return gram


@dataclass(frozen=True)
class Walk:
    """The chance of stepping item → user → item, for all items."""

    history: Sparse

    @cached_property
    def _by_item(self) -> Sparse:
        return self.history.T.tocsr()

    @cached_property
    def _tiles(self) -> list[Tile]:
        arrivals = scale_columns(self._by_item, inverse(row_sizes(self.history)))
        return tiles_of(np.arange(arrivals.shape[0]), arrivals)

    def matrix(self, sources: Array) -> Sparse:
        """Return the best steps from some items, in a matrix over all items."""
        items = self.history.shape[1]
        departures = row_shares(self._by_item[sources])
        chosen = sparse(np.arange(len(sources)), sources, (len(sources), items))
        others = Candidates.all_but(sources, items)
        top = top_products(departures, self._tiles, _WALK_NEIGHBOURS_KEPT, others)
        return sp.csr_array(chosen.T @ top.matrix(items))
