"""Boosted trees over the other methods' signals."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recspark.arrays import Array, entry_rows, values_at, with_values
from recspark.features.splitting import latest_posts, sample_users
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.shard import Shard
from recspark.models.suggest.base import Suggester, TagRanker, item_tag_rows, pair_batches
from recspark.models.suggest.history import History
from recspark.models.suggest.signals import candidates
from recspark.ranking.top import Top
from recspark.settings import setting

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

    def ranker(self, data: Dataset, totals: Totals, k: int) -> TagRanker:
        item_tags = item_tag_rows(data, totals)
        counts = data.space.ship((totals.item_uses, totals.tag_users))

        def fit(sample: Shard) -> Any:
            item_uses, tag_users = counts.get()
            lessons = sample["taggings"].take(latest_posts(sample["taggings"], self.latest_posts))
            signals, labels = [], []
            for shard, posts in pair_batches(
                sample.having(lessons=lessons), "lessons", item_uses, 1
            ):
                found = candidates(
                    shard, posts, item_tags.take(posts["item"]), tag_users, 1, past_only=True
                )
                history = History.of(shard, posts)
                used = history.only(history.uses["item"] == posts["item"][history.pair]).by_tag(1.0)
                signals.append(found.signals)
                labels.append(values_at(used, entry_rows(found.prior), found.prior.indices) > 0)
            return _fit_trees(np.concatenate(signals), np.concatenate(labels)) if signals else None

        share = self.max_posts / self.latest_posts / max(totals.users, 1)
        trees = sample_users(data.view(["taggings"]).shards, share).map(fit).ship()

        def best(shard: Shard, pairs: Events) -> Top:
            found = candidates(
                shard, pairs, item_tags.take(pairs["item"]), counts.get()[1], k, past_only=False
            )
            scores = _PRIOR_SHARE * found.prior.data
            if len(scores) and trees and (learner := trees[0].get()):
                scores += (1 - _PRIOR_SHARE) * learner.predict_proba(found.signals)[:, 1]
            return Top.of_rows(with_values(found.prior, scores), k)

        return best


def _fit_trees(signals: Array, used: Array) -> Any:
    # Imported here, because only one executor needs it and it is slow to load.
    from sklearn.ensemble import HistGradientBoostingClassifier

    if used.all() or not used.any():
        return None
    learner = HistGradientBoostingClassifier(
        max_iter=100,
        learning_rate=0.08,
        min_samples_leaf=40,
        l2_regularization=1.0,
        early_stopping=False,
        random_state=0,
    )
    return learner.fit(signals, used)
