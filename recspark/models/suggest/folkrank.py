"""Tags that a random walk from the user and the item reaches unusually often."""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import Sparse, inverse, row_sizes, scale_rows, sparse
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.shard import Shard
from recspark.models.suggest.base import Suggester, TagRanker
from recspark.models.tag_graph import TagGraph, WalkSettings, first_steps
from recspark.ranking.top import Top
from recspark.ranking.walk import TAGS


@dataclass(frozen=True, kw_only=True)
class GraphSuggester(Suggester, WalkSettings):
    """Suggest tags by FolkRank (Hotho et al., 2006).

    The walk that restarts at the user or the item, half each, less the walk with no preference.
    """

    command = "suggest-tags graph"

    def ranker(self, data: Dataset, totals: Totals, k: int) -> TagRanker:
        graph, tolerance = TagGraph.of(data, totals), self.tolerance_for(totals)

        def best(shard: Shard, pairs: Events) -> Top:
            walker = graph.walker()
            from_user = first_steps(shard)[pairs["user"]]
            knows_item = walker.degrees[pairs["item"]] > 0
            at_item = sparse(np.arange(len(pairs)), pairs["item"], from_user.shape, knows_item)
            restarts = knows_item + (row_sizes(from_user) > 0).astype(float)
            return walker.top(
                scale_rows(self.damping * from_user + at_item, inverse(restarts)),
                TAGS,
                k,
                eligible=np.ones(shard.sizes["tag"], bool),
                excluded=Sparse((len(pairs), 1)),
                damping=self.damping,
                tolerance=tolerance,
                less_baseline=True,
            )

        return best
