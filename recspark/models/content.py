"""Items that resemble the ones a user liked."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse, unit_rows
from recspark.features.likes import item_stats
from recspark.features.vectors import UserWeighting, feature_arrays, item_vectors, shipped_vectors
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.ingest.vocabulary import FEATURES
from recspark.inputs import EVENT_INPUTS, LIST_FILTERS
from recspark.models.base import Frame, Options
from recspark.models.index import Index
from recspark.models.likes import DecaySettings, Scale
from recspark.models.lists import Scorer
from recspark.models.recommender import Recommender, profile_cost
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top
from recspark.settings import setting


@dataclass(frozen=True, kw_only=True)
class Content(Recommender, DecaySettings):
    """Recommend by the cosine of an item's vector and the user's profile (Rocchio, 1971).

    profile(u) = Σ likes decay · v(i)  -  dislike_weight · Σ dislikes decay · v(i)  +  v(interests)
    score(u,i) = cos(profile(u), v(i)) · (1 + fans(i)) ^ popularity
    """

    command = "recommend content"
    needs = (("ratings", "events"), ("items",))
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
        ratings: Frame | None = None,
        items: Frame | None = None,
        taggings: Frame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        return self._compute(
            "recommendations", options, ratings=ratings, items=items, taggings=taggings
        )

    def scale(self, data: Dataset) -> Scale:
        usual = super().scale(data)
        return (
            usual
            if self.dislike_below is None
            else usual._replace(dislike_below=self.dislike_below)
        )

    def _item_weights(self, data: Dataset) -> DataFrame:
        """v(i) · (1 + fans(i)) ^ popularity"""
        fans = data.small(item_stats(data, self.like_threshold(data)), "item")
        vectors = item_vectors(data, full_text=1).join(fans, "item", "left").fillna({"fans": 0})
        weight = F.col("weight") * F.pow(1.0 + F.col("fans"), F.lit(self.popularity))
        return vectors.select("item", "feature", weight.alias("weight"), "is_reason")

    def scorer(self, data: Dataset) -> Scorer:
        counts, weights = feature_arrays(data)["items"], self._item_weights(data)
        index = Index.of(data.workspace, weights, counts.sum(), counts, data.eligible())
        vectors, weighting = shipped_vectors(data), UserWeighting.of(data)
        scale, as_of = self.scale(data), data.as_of()

        def best(users: Histories, candidates: Candidates, k: int) -> Top:
            profiles = vectors.combine(self._opinions(users, scale, as_of))
            queries = unit_rows(profiles + weighting(*map(users.interests, ("tag", "genre"))))
            return index.top(queries, k, candidates, reasons=queries)

        reads = (*EVENT_INPUTS, "interest_tags", "interest_genres")
        return Scorer(best, FEATURES, reads, cost=profile_cost)

    def _opinions(self, users: Histories, scale: Scale, as_of: float) -> Sparse:
        """Weigh each item in a user's history. Saving an item is a like, unless it is rated."""

        def decay(events: Events) -> Array | float:
            return self.decay(events["time"], as_of) if "time" in events.columns else 1.0

        def weighed(events: Events, liked: Array, disliked: Array) -> Sparse:
            signs = np.where(liked, 1.0, -self.dislike_weight * disliked)
            return users.matrix(events, "item", signs * decay(events))

        ratings, totals, saved = users["ratings"], users.event_totals(), users["taggings"]
        stars, worth = ratings["rating"], totals["worth"]
        judged = np.concatenate([ratings.pair_keys(), totals.pair_keys()[worth != 0]])
        saved = saved.take(~np.isin(saved.pair_keys(), judged)) if len(saved) else saved
        return (
            weighed(ratings, stars >= scale.min_rating, stars < scale.dislike_below)
            + weighed(totals, worth > 0, worth < 0)
            + users.matrix(saved, "item", decay(saved))
        )
