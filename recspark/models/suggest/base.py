"""What the ways of suggesting tags share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, slices_within
from recspark.features.tags import uses_by_code
from recspark.frames import Batches
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.models.base import Frame, Options
from recspark.models.suggest.item_tags import BORROWING_COST, new_items
from recspark.models.tag_inputs import TAG_INPUTS, TagModel
from recspark.ranking.top import Top, best_first
from recspark.schema import OUTPUTS

# Ranks the tags for some pairs of some users, on an executor. The pairs have times.
TagRanker = Callable[[Histories, Events], Top]
_USES_PER_BATCH = 4_000_000


@dataclass(frozen=True, kw_only=True)
class Suggester(TagModel):
    needs = (TAG_INPUTS, ("pairs",))
    uses_words = True

    @abstractmethod
    def ranker(self, data: Dataset, k: int) -> TagRanker: ...

    def suggest(
        self,
        taggings: Frame | None = None,
        pairs: Frame | None = None,
        items: Frame | None = None,
        ratings: Frame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        return self._compute(
            "suggestions", options, taggings=taggings, pairs=pairs, items=items, ratings=ratings
        )

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        ranker, as_of, vocabulary = self.ranker(data, k), data.as_of(), data.vocabulary
        tag_uses = uses_by_code(data, "tag")
        most_used = best_first(tag_uses, tag_uses > 0)[:k]
        uses = data.workspace.ship(item=item_costs(data))

        def suggestions(histories: Histories) -> Batches:
            for users, pairs in pair_batches(histories, "pairs", uses["item"], k):
                if "time" not in pairs.columns:
                    pairs = pairs.replacing(time=np.full(len(pairs), as_of))
                top = ranker(users, pairs)
                top.entries[top.entries[:, 0] < 0, : len(most_used)] = most_used
                keys = {
                    "user": users.users.take(pairs["user"]),
                    "item": vocabulary["item"].take(pairs["item"]),
                }
                yield pa.record_batch(top.columns(keys, "tag", vocabulary["tag"]))

        asking = data.histories.where(F.size("pairs.item") > 0)
        return {"suggestions": data.map_histories(suggestions, OUTPUTS["suggestions"], asking)}


def pair_batches(
    whole: Histories, table: str, item_uses: Array, k: int
) -> Iterator[tuple[Histories, Events]]:
    """Cut a table of pairs into batches whose users' and items' uses fit a task."""

    def costs(users: Histories) -> Array:
        pairs = users[table]
        uses: Array = (
            users.events_by_user("tag_uses", "liked_tags")[pairs["user"]] + item_uses[pairs["item"]]
        )
        return uses + k

    asking = whole.only_users(whole.events_by_user(table) > 0)
    by_user = np.bincount(asking[table]["user"], costs(asking), len(asking))
    for users in asking.batches(by_user, _USES_PER_BATCH):
        for rows in slices_within(costs(users), 2 * _USES_PER_BATCH):
            yield users, users[table].take(rows)


def item_costs(data: Dataset) -> Array:
    """Return about how many entries each item's tags take."""
    return uses_by_code(data, "item") + BORROWING_COST * new_items(data)
