"""Boosted trees over the other methods' signals."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from recspark.arrays import Array, entry_rows, values_at, with_values
from recspark.distributed.encoding import Arrays
from recspark.distributed.shipping import Shipped
from recspark.features.likes import user_count
from recspark.features.sampling import as_one, latest_posts, sample_users
from recspark.features.tags import tag_users, uses_by_code
from recspark.frames import Batches
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.models.suggest.base import Suggester, TagRanker, pair_batches
from recspark.models.suggest.item_tags import ItemTags
from recspark.models.suggest.pair_uses import PairUses
from recspark.models.suggest.signals import tag_signals
from recspark.ranking.top import Top
from recspark.settings import setting

_BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.08,
    "min_data_in_leaf": 40,
    "lambda_l2": 1.0,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
# Trees fitted on a handful of posts cannot tell candidates apart; this share then orders them.
_PRIOR_SHARE = 0.05


@dataclass(frozen=True, kw_only=True)
class LearnedSuggester(Suggester):
    """Suggest tags with boosted trees, fitted on each user's latest posts."""

    command = "suggest-tags learned"
    uses_time = True

    latest_posts: int = setting(8, "posts of each user to learn from", at_least=1, at_most=100)
    max_posts: int = setting(
        15_000, "about the most posts to learn from, over all users", at_least=1, at_most=500_000
    )

    def ranker(self, data: Dataset, k: int) -> TagRanker:
        item_tags, sizes = ItemTags.of(data, k), data.vocabulary.sizes
        counts = data.workspace.ship(
            item_uses=uses_by_code(data, "item"), tag_users=tag_users(data)
        )

        def lessons(sample: Histories) -> Iterator[tuple[Array, Array]]:
            """Yield the signals of the latest posts' candidates, and which of them were used."""
            latest = sample["taggings"].take(latest_posts(sample["taggings"], self.latest_posts))
            asked = sample.having(latest=latest)
            for users, posts in pair_batches(asked, "latest", counts["item_uses"], 1):
                of_item = item_tags.own.take(posts["item"])
                found = tag_signals(users, posts, of_item, counts["tag_users"], 1, past_only=True)
                uses = PairUses.of(users, posts)
                used = uses.only(uses.uses["item"] == posts["item"][uses.pair]).by_tag(1.0)
                yield (
                    found.signals,
                    values_at(used, entry_rows(found.prior), found.prior.indices) > 0,
                )

        def fit(batches: Batches) -> Iterator[Arrays]:
            # Imported here, because the driver does not need it and it is slow to load.
            import lightgbm

            if found := [part for sample in as_one(batches, sizes) for part in lessons(sample)]:
                signals, used = map(np.concatenate, zip(*found, strict=True))
                if used.any() and not used.all():
                    booster = lightgbm.train(_BOOSTING, lightgbm.Dataset(signals, used))
                    yield {"text": pa.array([booster.model_to_string()])}

        share = self.max_posts / self.latest_posts / max(user_count(data), 1)
        sample = sample_users(data.having("taggings", "tag_uses"), share)
        trees = data.workspace.ship_from("fitting the trees", sample, fit)

        def best(users: Histories, pairs: Events) -> Top:
            of_item = item_tags.take(pairs["item"])
            found = tag_signals(users, pairs, of_item, counts["tag_users"], k, past_only=False)
            scores = _PRIOR_SHARE * found.prior.data
            if len(scores) and trees.blocks():
                scores += (1 - _PRIOR_SHARE) * _booster(trees).predict(found.signals, num_threads=1)
            return Top.of_rows(with_values(found.prior, scores), k)

        return best


@lru_cache(maxsize=2)
def _booster(trees: Shipped) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=trees["text"][0].as_py())
