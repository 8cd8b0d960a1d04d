"""What the models that recommend items to users share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Unpack

from pyspark.sql import DataFrame

from recspark.arrays import Array
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.inputs import EVENT_INPUTS, EVENTS
from recspark.models.base import Frame, Model, Options
from recspark.models.likes import LikeSettings
from recspark.models.lists import Scorer, make_lists

LIST_FILTERS = ("users", "allow_items", "deny_items")


@dataclass(frozen=True, kw_only=True)
class Recommender(Model):
    @abstractmethod
    def scorer(self, data: Dataset) -> Scorer: ...

    def like_threshold(self, data: Dataset) -> float:
        return data.min_rating(getattr(self, "min_rating", None))

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        min_rating = self.like_threshold(data)
        return make_lists(data, self.scorer(data), self.command.split()[-1], k, min_rating)


@dataclass(frozen=True, kw_only=True)
class EventRecommender(Recommender, LikeSettings):
    """Learns from taggings, ratings or both."""

    needs = (EVENTS,)
    accepts: ClassVar[tuple[str, ...]] = LIST_FILTERS

    def recommend(
        self,
        taggings: Frame | None = None,
        ratings: Frame | None = None,
        items: Frame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        return self._compute(
            "recommendations", options, taggings=taggings, ratings=ratings, items=items
        )


def profile_cost(histories: Histories, k: int) -> Array:
    """Charge for the features that each item of a history brings into a profile."""
    return k + 4 * histories.events_by_user(*EVENT_INPUTS)
