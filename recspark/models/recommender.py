"""What the models that recommend items to users share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Unpack

from pyspark.sql import DataFrame

from recspark.arrays import Array
from recspark.features.worth import with_worth
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.inputs import EVENT_INPUTS, LIST_FILTERS
from recspark.models.base import Frame, Options
from recspark.models.likes import LikeSettings
from recspark.models.lists import Scorer, make_lists
from recspark.models.rules import ListRules


@dataclass(frozen=True, kw_only=True)
class Recommender(ListRules, LikeSettings):
    @abstractmethod
    def scorer(self, data: Dataset) -> Scorer: ...

    def prepared(self, data: Dataset) -> Dataset:
        return super().prepared(with_worth(data, self.event_weights))

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        source, scale = self.command.split()[-1], self.scale(data)
        return make_lists(data, self.scorer(data), source, k, self, scale)

    def findings(self, data: Dataset) -> dict[str, Any]:
        if not self.match:
            return {}
        count = self.unmatched_users(data)
        note = f"{count:,} users get no list, since no item has their {self.match}"
        return {"users_with_no_match": count, "notes": [note] if count else []}


@dataclass(frozen=True, kw_only=True)
class EventRecommender(Recommender):
    """Learns from any of taggings, ratings and events."""

    needs: ClassVar[tuple[tuple[str, ...], ...]] = (EVENT_INPUTS,)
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
