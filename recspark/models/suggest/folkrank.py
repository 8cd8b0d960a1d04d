"""Tags that a random walk from the user and the item reaches unusually often."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from recspark.arrays import Sparse, inverse, row_shares, row_sizes, scale_rows, sparse
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.models.suggest.base import Suggester, TagRanker
from recspark.models.suggest.item_tags import BorrowedTags
from recspark.models.tag_graph import TagGraph, WalkSettings, first_steps
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top
from recspark.ranking.walk import TAGS


@dataclass(frozen=True, kw_only=True)
class GraphSuggester(Suggester, WalkSettings):
    """Suggest tags by FolkRank (Hotho et al., 2006).

    The walk that restarts at the user or the item, half each, less the walk with no preference.
    """

    command = "suggest-tags graph"

    def ranker(self, data: Dataset, k: int) -> TagRanker:
        graph, tolerance = TagGraph.of(data), self.tolerance_for(data)
        hubs = graph.hubs(data, TAGS, self.damping, tolerance)
        borrowed = BorrowedTags.of(data, k)

        def best(users: Histories, pairs: Events) -> Top:
            walker = graph.walker()
            from_user = first_steps(users)[pairs["user"]]
            knows_item = walker.degrees[pairs["item"]] > 0
            at_item = sparse(np.arange(len(pairs)), pairs["item"], from_user.shape, knows_item)
            if borrowed:
                # A new item has no edges, so its walkers step to the tags that it borrows.
                steps = self.damping * row_shares(borrowed.take(pairs["item"]))
                at_item += sp.hstack([Sparse((len(pairs), users.sizes["item"])), steps], "csr")
            restarts = (at_item.sum(1) > 0) + (row_sizes(from_user) > 0).astype(float)
            return walker.top(
                scale_rows(self.damping * from_user + at_item, inverse(restarts)),
                TAGS,
                k,
                Candidates.everything(len(pairs), users.sizes["tag"]),
                damping=self.damping,
                tolerance=tolerance,
                hubs=hubs.blocks(),
                less_baseline=True,
            )

        return best
