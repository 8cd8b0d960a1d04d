"""What the ways of suggesting tags share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import Array, slices_within
from recspark.distributed.matrix import Rows
from recspark.distributed.parts import Batches
from recspark.distributed.table import Table
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.shard import Shard
from recspark.models.base import Model, Options
from recspark.ranking.top import Top, best_first

# Ranks the tags for some pairs of a shard's users, on an executor. The pairs have times.
TagRanker = Callable[[Shard, Events], Top]
_USES_PER_BATCH = 4_000_000


@dataclass(frozen=True, kw_only=True)
class Suggester(Model):
    needs = (("taggings",), ("pairs",))

    @abstractmethod
    def ranker(self, data: Dataset, totals: Totals, k: int) -> TagRanker: ...

    def suggest(
        self, taggings: DataFrame, pairs: DataFrame, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("suggestions", options, taggings=taggings, pairs=pairs)

    def tables(self, data: Dataset, k: int) -> dict[str, Table]:
        totals = data.totals()
        ranker, as_of, names = self.ranker(data, totals, k), data.as_of(totals), data.names
        most_used = best_first(totals.tag_uses, totals.tag_uses > 0)[:k]
        item_uses = data.space.ship(totals.item_uses)

        def suggestions(whole: Shard) -> Batches:
            known = names.get().names
            for shard, pairs in pair_batches(whole, "pairs", item_uses.get(), k):
                if "time" not in pairs.columns:
                    pairs = pairs.replacing(time=np.full(len(pairs), as_of))
                top = ranker(shard, pairs)
                top.entries[top.entries[:, 0] < 0, : len(most_used)] = most_used
                keys = {
                    "user": shard.users.take(pairs["user"]),
                    "item": known["item"].take(pairs["item"]),
                }
                yield pa.record_batch(top.columns(keys, "tag", known["tag"]))

        return {"suggestions": data.table("suggestions", data.shards, suggestions)}


def pair_batches(
    whole: Shard, table: str, item_uses: Array, k: int
) -> Iterator[tuple[Shard, Events]]:
    """Cut a table of pairs into batches whose users' and items' uses fit a task."""

    def costs(shard: Shard) -> Array:
        pairs = shard[table]
        uses: Array = shard.events_by_user("taggings.tag")[pairs["user"]] + item_uses[pairs["item"]]
        return uses + k

    asking = whole.only_users(whole.events_by_user(table) > 0)
    by_user = np.bincount(asking[table]["user"], costs(asking), len(asking))
    for shard in asking.batches(by_user, _USES_PER_BATCH):
        for rows in slices_within(costs(shard), 2 * _USES_PER_BATCH):
            yield shard, shard[table].take(rows)


def item_tag_rows(data: Dataset, totals: Totals) -> Rows:
    return data.once("item_tag_rows", lambda: data.item_tags(totals).ship())
