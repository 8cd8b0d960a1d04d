"""The baseline that every other model should beat."""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import Sparse
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.models.recommender import EventRecommender, Scorer
from recspark.ranking.top import Top, best_first


@dataclass(frozen=True, kw_only=True)
class Popular(EventRecommender):
    """Recommend the items that the most users liked or tagged."""

    command = "recommend popular"

    def scorer(self, data: Dataset, totals: Totals, k: int) -> Scorer:
        ranking = data.space.ship(
            (totals.item_fans, best_first(totals.item_fans, data.eligible(totals)))
        )

        def best(shard: Shard, seen: Sparse) -> Top:
            fans, order = ranking.get()
            top = Top.empty(len(shard), k)
            top.fill(order, seen)
            top.scores[:] = np.where(top.entries >= 0, fans[top.entries], 0)
            return top

        return Scorer(best, ("item",))
