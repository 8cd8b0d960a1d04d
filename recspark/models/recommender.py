"""What turns a model's scores into finished recommendation lists."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Unpack

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import Array, Sparse
from recspark.distributed.parts import Batches
from recspark.distributed.table import Table
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.inputs import EVENTS
from recspark.models.base import Model, Options
from recspark.models.batches import user_batches
from recspark.models.likes import LikeSettings
from recspark.ranking.top import Top, best_first

LIST_FILTERS = ("users", "allow_items", "deny_items")
_FILL_SOURCE = "popular"


@dataclass(frozen=True)
class Scorer:
    """`best` ranks a batch of users, given what each has seen, on an executor.

    The reasons that it gives are codes into the `labels` vocabularies, laid end to end. `cost`
    estimates each user's memory, in list entries, when that is more than their list.
    """

    best: Callable[[Shard, Sparse], Top]
    labels: tuple[str, ...]
    cost: Callable[[Shard], Array] | None = None


@dataclass(frozen=True, kw_only=True)
class Recommender(Model):
    @abstractmethod
    def scorer(self, data: Dataset, totals: Totals, k: int) -> Scorer: ...

    def like_threshold(self, data: Dataset) -> float:
        return data.min_rating(getattr(self, "min_rating", None))

    def tables(self, data: Dataset, k: int) -> dict[str, Table]:
        totals = data.totals(self.like_threshold(data))
        scorer = self.scorer(data, totals, k)
        popular = data.space.ship(best_first(totals.item_fans, data.eligible(totals)))
        names, sources = data.names, [_FILL_SOURCE, self.command.split()[-1]]

        def lists(shard: Shard) -> Batches:
            seen = shard.seen()
            top = scorer.best(shard, seen)
            top.fill(popular.get(), seen)
            columns = top.columns({"user": shard.users}, "item", names.get().names["item"])
            scored = top.scores[top.entries >= 0] > 0
            columns["source"] = pa.array(sources).take(scored.astype(np.int8))
            columns["because"] = top.because(names.get().joined(*scorer.labels))
            return [pa.record_batch(columns)]

        batches = user_batches(data, k, scorer.cost)
        return {"recommendations": data.table("recommendations", batches, lists)}


@dataclass(frozen=True, kw_only=True)
class EventRecommender(Recommender, LikeSettings):
    """Learns from taggings, ratings or both."""

    needs = (EVENTS,)
    accepts: ClassVar[tuple[str, ...]] = LIST_FILTERS

    def recommend(
        self,
        taggings: DataFrame | None = None,
        ratings: DataFrame | None = None,
        items: DataFrame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        return self._compute(
            "recommendations", options, taggings=taggings, ratings=ratings, items=items
        )
