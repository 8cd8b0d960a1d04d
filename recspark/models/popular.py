"""The baseline that every other model should beat."""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array
from recspark.features.likes import item_fans
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.models.lists import Scorer
from recspark.models.recommender import EventRecommender
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top, best_first


@dataclass(frozen=True, kw_only=True)
class Popular(EventRecommender):
    """Recommend the items that the most users liked or tagged."""

    command = "recommend popular"

    def scorer(self, data: Dataset) -> Scorer:
        return same_for_all(data, item_fans(data, self.like_threshold(data)))


def same_for_all(data: Dataset, scores: Array, *reason: str) -> Scorer:
    """Give every user the items with the best scores, and any `reason` for all of them."""
    order = best_first(scores, data.eligible() & (scores > 0))
    items = data.workspace.ship(scores=np.append(scores, 0.0), order=order)

    def best(users: Histories, candidates: Candidates, k: int) -> Top:
        top = Top.empty(len(users), k, explained=True)
        top.fill(items["order"], candidates)
        top.scores[:] = items["scores"][top.entries]
        top.reasons[:, :, : len(reason)] = 0
        return top

    return Scorer(best, reason)
