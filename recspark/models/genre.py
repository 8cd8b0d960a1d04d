"""The best items of the genres that a user likes."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import (
    Array,
    Sparse,
    inverse,
    pair_keys,
    row_shares,
    run_starts,
    sparse,
    values_at,
    with_values,
)
from recspark.distributed.parts import Batches, Parts
from recspark.distributed.table import Table
from recspark.distributed.workspace import Shipped
from recspark.errors import DataError
from recspark.features.catalogue import catalogue_counts
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.models.base import Options
from recspark.models.batches import user_batches
from recspark.models.likes import DecaySettings
from recspark.models.recommender import LIST_FILTERS, Recommender, Scorer
from recspark.ranking.top import Lists, Top, best_first, round_scores
from recspark.settings import setting

_PUBLISHED_DEPTH = 100


@dataclass(frozen=True)
class Shelves:
    """share(i,g), each item's score, and each genre's eligible items, best first."""

    shares: Sparse
    scores: Array
    lists: Lists


@dataclass(frozen=True, kw_only=True)
class Genre(Recommender, DecaySettings):
    """Divide each list among the genres that a user likes.

    raw(u,g)    = Σ over u's likes of  rating · decay / (the item's number of genres)
    weight(u,g) = raw(u,g) / the sum over u's `top_genres` largest
    A user's j-th eligible item in genre g scores weight(u,g) / (2j - 1).
    """

    command = "recommend genre"
    needs = (("ratings",), ("items",))
    accepts = ("interests", *LIST_FILTERS)
    uses_time = True

    top_genres: int = setting(2, "genres in each user's profile", at_least=1, at_most=100)
    rank_by: str = setting("likes", "what orders a genre's items", choices=("likes", "mean"))
    prior_votes: float = setting(10.0, "ratings at the global mean added to each mean", at_least=0)

    def recommend(
        self, ratings: DataFrame, items: DataFrame, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("recommendations", options, ratings=ratings, items=items)

    def profiles(
        self, ratings: DataFrame, items: DataFrame, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("profiles", options, ratings=ratings, items=items)

    def genre_lists(
        self, ratings: DataFrame, items: DataFrame, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("genre_lists", options, ratings=ratings, items=items)

    def tables(self, data: Dataset, k: int) -> dict[str, Table]:
        tables = super().tables(data, k)
        min_rating = self.like_threshold(data)
        totals = data.totals(min_rating)
        shelves, as_of, names = self._shelves(data, totals), data.as_of(totals), data.names

        def profiles(shard: Shard) -> Batches:
            weights = self._weights(shard, shelves.get(), min_rating, as_of)
            round_scores(weights.scores)
            genres = names.get().names["genre"]
            return [
                pa.record_batch(weights.columns({"user": shard.users}, "genre", genres, "weight"))
            ]

        def genre_lists(shelf: Shelves) -> Batches:
            genres, items = (names.get().names[name] for name in ("genre", "item"))
            top = Top.empty(len(genres), _PUBLISHED_DEPTH)
            top.extend(shelf.lists, np.arange(len(genres)))
            top.scores[:] = shelf.scores[top.entries]
            return [pa.record_batch(top.columns({"genre": genres}, "item", items))]

        shelf = Parts.spread(data.space, [shelves]).map(Shipped.get)
        return tables | {
            "profiles": data.table("profiles", user_batches(data, self.top_genres), profiles),
            "genre_lists": data.table("genre_lists", shelf, genre_lists),
        }

    def scorer(self, data: Dataset, totals: Totals, k: int) -> Scorer:
        shelves, as_of = self._shelves(data, totals), data.as_of(totals)
        min_rating = self.like_threshold(data)

        def best(shard: Shard, seen: Sparse) -> Top:
            weights = self._weights(shard, shelves.get(), min_rating, as_of)
            return _interleave(weights, shelves.get().lists, seen, k)

        return Scorer(best, ("genre",), lambda shard: np.full(len(shard), k * self.top_genres))

    def _weights(self, shard: Shard, shelves: Shelves, min_rating: float, as_of: float) -> Top:
        likes = shard.likes(min_rating)
        raw = (
            shard.matrix(likes, "item", likes["rating"] * self.decay(likes, as_of)) @ shelves.shares
        )
        # A declared interest counts as one like, made now, of an item in that genre alone.
        raw += shard.interests("genre") * max(min_rating, 1)
        top = Top.of_rows(raw, self.top_genres)
        users, places = np.nonzero(top.entries >= 0)
        # Unrounded, or a weight of 3/4 over 3 might not tie with one of 1/4.
        top.scores[users, places] = values_at(raw, users, top.entries[users, places])
        top.scores[:] *= inverse(top.scores.sum(1, keepdims=True))
        return top

    def _item_scores(self, totals: Totals) -> Array:
        if self.rank_by == "likes":
            return totals.item_likes.astype(np.float64)
        prior = self.prior_votes * totals.item_rating_sums.sum() / max(totals.item_raters.sum(), 1)
        means = (totals.item_rating_sums + prior) * inverse(totals.item_raters + self.prior_votes)
        return np.where(totals.item_raters > 0, means, 0.0)

    def _shelves(self, data: Dataset, totals: Totals) -> Shipped[Shelves]:
        def build() -> Shipped[Shelves]:
            if not data.size("genre"):
                raise DataError(
                    f"{data.sources['items'].origin} has no genres.\n"
                    "Name their column with --items-column genres=NAME"
                )
            ranking = data.space.ship((self._item_scores(totals), data.eligible(totals)))

            def shelve(counts: Sparse) -> Shelves:
                scores, eligible = ranking.get()
                scores = round_scores(scores.copy())
                members = with_values(counts, np.ones(counts.nnz))
                order = best_first(scores, eligible)
                by_genre = members[order].T.tocsr()
                lists = Lists(by_genre.indptr.astype(np.int64), order[by_genre.indices])
                return Shelves(row_shares(members), scores, lists)

            return catalogue_counts(data, "genre").sum().map(shelve).ship()[0]

        return data.once(self, build)


def _interleave(weights: Top, lists: Lists, seen: Sparse, k: int) -> Top:
    """Merge each user's genre lists; an item in several takes its best score."""
    owners, slots = np.nonzero(weights.entries >= 0)
    genres = weights.entries[owners, slots]
    fronts = Top.empty(len(owners), k)
    fronts.extend(lists, genres, seen[owners])
    front, place = np.nonzero(fronts.entries >= 0)
    users, items = owners[front], fronts.entries[front, place]
    scores = round_scores(weights.scores[owners, slots][front] / (2 * place + 1))

    keys = pair_keys(users, items)
    order = np.lexsort((genres[front], -scores, keys))
    kept = order[run_starts(keys[order])]
    top = Top.of_rows(sparse(users[kept], items[kept], seen.shape, scores[kept]), k, explained=True)
    rows, places = np.nonzero(top.entries >= 0)
    found = np.searchsorted(keys[kept], pair_keys(rows, top.entries[rows, places]))
    top.reasons[rows, places, 0] = genres[front[kept[found]]]
    return top
