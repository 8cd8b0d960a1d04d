"""Items that a random walk from the user reaches most often."""

from dataclasses import dataclass, replace
from typing import Self

from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.models.lists import Scorer
from recspark.models.tag_graph import EDGE_TABLES, TagGraph, WalkSettings, first_steps
from recspark.models.tag_inputs import TagRecommender
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top
from recspark.ranking.walk import ITEMS


@dataclass(frozen=True, kw_only=True)
class Graph(TagRecommender, WalkSettings):
    """Recommend by PersonalRank: the stationary chance of a walk that restarts at the user."""

    command = "recommend graph"

    def fitted(self, data: Dataset) -> Self:
        return replace(self, tolerance=self.tolerance_for(data))

    def scorer(self, data: Dataset) -> Scorer:
        graph, tolerance = TagGraph.of(data), self.tolerance_for(data)
        hubs = graph.hubs(data, ITEMS, self.damping, tolerance)

        def best(users: Histories, candidates: Candidates, k: int) -> Top:
            seeds = self.damping * first_steps(users)
            return graph.walker().top(
                seeds,
                ITEMS,
                k,
                candidates,
                damping=self.damping,
                tolerance=tolerance,
                hubs=hubs.blocks(),
            )

        return Scorer(best, ("tag",), reads=EDGE_TABLES)
