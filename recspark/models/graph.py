"""Items that a random walk from the user reaches most often."""

from dataclasses import dataclass, replace
from typing import Self, Unpack

from pyspark.sql import DataFrame

from recspark.arrays import Sparse
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.models.base import Options
from recspark.models.recommender import LIST_FILTERS, Recommender, Scorer
from recspark.models.tag_graph import TagGraph, WalkSettings, first_steps
from recspark.ranking.top import Top
from recspark.ranking.walk import ITEMS


@dataclass(frozen=True, kw_only=True)
class Graph(Recommender, WalkSettings):
    """Recommend by PersonalRank: the stationary chance of a walk that restarts at the user."""

    command = "recommend graph"
    needs = (("taggings",),)
    accepts = LIST_FILTERS

    def recommend(self, taggings: DataFrame, **options: Unpack[Options]) -> DataFrame:
        return self._compute("recommendations", options, taggings=taggings)

    def fitted(self, data: Dataset) -> Self:
        return replace(self, tolerance=self.tolerance_for(data.totals()))

    def scorer(self, data: Dataset, totals: Totals, k: int) -> Scorer:
        graph, tolerance = TagGraph.of(data, totals), self.tolerance_for(totals)
        eligible = data.space.ship(data.eligible(totals))

        def best(shard: Shard, seen: Sparse) -> Top:
            return graph.walker().top(
                self.damping * first_steps(shard),
                ITEMS,
                k,
                eligible=eligible.get(),
                excluded=seen,
                damping=self.damping,
                tolerance=tolerance,
            )

        return Scorer(best, ("tag",))
