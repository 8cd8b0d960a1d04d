"""The user's recent tags and the item's usual ones."""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array, Sparse, row_shares, spans, sparse
from recspark.features.dataset import Dataset
from recspark.features.events import Events
from recspark.features.shard import Shard
from recspark.features.totals import Totals
from recspark.models.suggest.base import Suggester, TagRanker, item_tag_rows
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

    def ranker(self, data: Dataset, totals: Totals, k: int) -> TagRanker:
        item_tags = item_tag_rows(data, totals)

        def best(shard: Shard, pairs: Events) -> Top:
            history = History.of(shard, pairs)
            of_user = row_shares(history.by_tag(history.activations()))
            of_item = row_shares(item_tags.take(pairs["item"]))
            return Top.of_rows((1 - self.alpha) * of_user + self.alpha * of_item, k)

        return best


@dataclass(frozen=True)
class History:
    """For each pair, its user's uses of tags: use n is shown to pair `pair[n]`."""

    pair: Array
    uses: Events
    ages: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, shard: Shard, pairs: Events) -> "History":
        counts = shard.events_by_user("taggings.tag")
        sizes = counts[pairs["user"]]
        pair = np.repeat(np.arange(len(pairs), dtype=np.int32), sizes)
        uses = shard["taggings.tag"].take(spans((np.cumsum(counts) - counts)[pairs["user"]], sizes))
        ages = pairs["time"][pair] - uses["time"] if "time" in uses.columns else np.zeros(len(uses))
        return cls(pair, uses, ages, (len(pairs), shard.sizes["tag"]))

    def only(self, kept: Array) -> "History":
        return History(self.pair[kept], self.uses.take(kept), self.ages[kept], self.shape)

    def activations(self) -> Array:
        return 1 / np.sqrt(np.maximum(self.ages, 0) + 1)

    def by_tag(self, values: Array | float) -> Sparse:
        return sparse(self.pair, self.uses["tag"], self.shape, values)
