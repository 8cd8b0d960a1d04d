"""Items that a random walk from the user reaches most often."""

from dataclasses import dataclass, replace
from typing import Self, Unpack

from pyspark.sql import DataFrame

from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.inputs import LIST_FILTERS
from recspark.models.base import Frame, Options
from recspark.models.lists import Scorer
from recspark.models.recommender import Recommender
from recspark.models.tag_graph import TagGraph, WalkSettings, first_steps
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top
from recspark.ranking.walk import ITEMS


@dataclass(frozen=True, kw_only=True)
class Graph(Recommender, WalkSettings):
    """Recommend by PersonalRank: the stationary chance of a walk that restarts at the user."""

    command = "recommend graph"
    needs = (("taggings",),)
    accepts = LIST_FILTERS

    def recommend(self, taggings: Frame, **options: Unpack[Options]) -> DataFrame:
        return self._compute("recommendations", options, taggings=taggings)

    def fitted(self, data: Dataset) -> Self:
        return replace(self, tolerance=self.tolerance_for(data))

    def scorer(self, data: Dataset) -> Scorer:
        graph, tolerance = TagGraph.of(data), self.tolerance_for(data)

        def best(users: Histories, candidates: Candidates, k: int) -> Top:
            seeds = self.damping * first_steps(users)
            return graph.walker().top(
                seeds, ITEMS, k, candidates, damping=self.damping, tolerance=tolerance
            )

        return Scorer(best, ("tag",), reads=("tag_uses",))
