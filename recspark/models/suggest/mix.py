"""The user's and the item's most used tags."""

from dataclasses import dataclass

from recspark.arrays import Sparse, inverse, row_maxima, scale_rows
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.models.suggest.base import Suggester, TagRanker, shipped_item_tags
from recspark.ranking.top import Top
from recspark.settings import setting


@dataclass(frozen=True, kw_only=True)
class MixSuggester(Suggester):
    """Suggest the tags that the user and the item have most often.

    score(b) = (1 - alpha) · n(u,b) / max n(u,·)  +  alpha · n(i,b) / max n(i,·)
    """

    command = "suggest-tags mix"

    alpha: float = setting(0.8, "the item's share of the score", at_least=0, at_most=1)

    def ranker(self, data: Dataset, k: int) -> TagRanker:
        item_tags = shipped_item_tags(data)

        def best(users: Histories, pairs: Events) -> Top:
            of_user = _over_maximum(users.user_tags())[pairs["user"]]
            of_item = _over_maximum(item_tags.take(pairs["item"]))
            return Top.of_rows((1 - self.alpha) * of_user + self.alpha * of_item, k)

        return best


def _over_maximum(counts: Sparse) -> Sparse:
    return scale_rows(counts, inverse(row_maxima(counts)))
