"""Items that resemble the ones a user liked."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from pyspark.sql import DataFrame

from recspark.arrays import Sparse, scale_rows, unit_rows
from recspark.features.totals import Totals
from recspark.features.vectors import FEATURES, ItemVectors
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.models.base import Options
from recspark.models.batches import profile_cost
from recspark.models.index import Index
from recspark.models.likes import DecaySettings
from recspark.models.recommender import LIST_FILTERS, Recommender, Scorer
from recspark.ranking.top import Top
from recspark.settings import setting

_DISLIKE_SHARE_OF_MIN_RATING = 0.75


@dataclass(frozen=True, kw_only=True)
class Content(Recommender, DecaySettings):
    """Recommend by the cosine of an item's vector and the user's profile (Rocchio, 1971).

    profile(u) = Σ likes decay · v(i)  -  dislike_weight · Σ dislikes decay · v(i)  +  v(interests)
    score(u,i) = cos(profile(u), v(i)) · (1 + fans(i)) ^ popularity
    """

    command = "recommend content"
    needs = (("ratings",), ("items",))
    accepts = ("taggings", "interests", *LIST_FILTERS)
    uses_time = True
    uses_words = True

    dislike_below: float | None = setting(
        None, "a lower rating is a dislike; by default three quarters of min_rating"
    )
    dislike_weight: float = setting(0.25, "how much a dislike counts against a like", at_least=0)
    popularity: float = setting(
        1.0, "the power of the popularity prior; 0 turns it off", at_least=0, at_most=4
    )

    def recommend(
        self,
        ratings: DataFrame,
        items: DataFrame,
        taggings: DataFrame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        return self._compute(
            "recommendations", options, ratings=ratings, items=items, taggings=taggings
        )

    def scorer(self, data: Dataset, totals: Totals, k: int) -> Scorer:
        vectors = ItemVectors.of(data, totals)
        rows, weighting = vectors.rows(data), vectors.weighting
        prior = data.space.ship((1.0 + totals.item_fans) ** self.popularity)
        targets = vectors.matrix.only_rows(data.eligible(totals))
        index = Index.of(
            targets.map(lambda band: scale_rows(band.values, prior.get()[band.rows])),
            vectors.frequencies,
        )
        min_rating, as_of = self.like_threshold(data), data.as_of(totals)

        def best(shard: Shard, seen: Sparse) -> Top:
            profiles = rows.combine(self._opinions(shard, min_rating, as_of))
            profiles += weighting.of_users(shard.interests("tag"), shard.interests("genre"))
            return index.top(unit_rows(profiles), k, seen, explained=True)

        return Scorer(best, FEATURES, profile_cost)

    def _opinions(self, shard: Shard, min_rating: float, as_of: float) -> Sparse:
        """Weigh each item in a user's history. Saving an item is a like, unless it is rated."""
        ratings, saved = shard["ratings"], shard["taggings"]
        saved = (
            saved.take(~np.isin(saved.pair_keys(), ratings.pair_keys())) if len(saved) else saved
        )
        below = self.dislike_below
        if below is None:
            below = _DISLIKE_SHARE_OF_MIN_RATING * min_rating
        liked = ratings["rating"] >= min_rating
        signs = np.where(liked, 1.0, -self.dislike_weight * (ratings["rating"] < below))
        opinions = shard.matrix(ratings, "item", signs * self.decay(ratings, as_of))
        return opinions + shard.matrix(saved, "item", self.decay(saved, as_of))
