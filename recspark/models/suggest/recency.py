"""The user's recent tags and the item's usual ones."""

from dataclasses import dataclass

from recspark.arrays import row_shares
from recspark.features.tags import liked_uses
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.models.suggest.base import Suggester, TagRanker
from recspark.models.suggest.item_tags import ItemTags
from recspark.models.suggest.pair_uses import PairUses
from recspark.ranking.top import Top
from recspark.settings import setting


@dataclass(frozen=True, kw_only=True)
class RecencySuggester(Suggester):
    """Suggest tags that the user used often and lately (after BLL+C; Kowald et al., WWW 2014).

    r(b)     = Σ over u's uses of b of  (age in seconds + 1) ^ -0.5
    score(b) = (1 - alpha) · r(b) / Σ r  +  alpha · n(i,b) / Σ n(i,·)
    """

    command = "suggest-tags recency"
    uses_time = True

    alpha: float = setting(0.5, "the item's share of the score", at_least=0, at_most=1)

    def ranker(self, data: Dataset, k: int) -> TagRanker:
        item_tags = ItemTags.of(data, k)

        def best(users: Histories, pairs: Events) -> Top:
            uses = PairUses.of(users, pairs)
            liked = liked_uses(users, "tag")[pairs["user"]]
            of_user = row_shares(uses.by_tag(uses.activations()) + liked)
            of_item = row_shares(item_tags.take(pairs["item"]))
            return Top.of_rows((1 - self.alpha) * of_user + self.alpha * of_item, k)

        return best
