"""The user's and the item's most used tags."""

from dataclasses import dataclass

from recspark.arrays import Sparse, inverse, row_maxima, scale_rows
from recspark.features.tags import user_tag_counts
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.models.suggest.base import Suggester, TagRanker
from recspark.models.suggest.item_tags import ItemTags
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
        item_tags = ItemTags.of(data, k)

        def best(users: Histories, pairs: Events) -> Top:
            of_user = _over_maximum(user_tag_counts(users))[pairs["user"]]
            of_item = _over_maximum(item_tags.take(pairs["item"]))
            return Top.of_rows((1 - self.alpha) * of_user + self.alpha * of_item, k)

        return best


def _over_maximum(counts: Sparse) -> Sparse:
    return scale_rows(counts, inverse(row_maxima(counts)))
