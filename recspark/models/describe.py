"""The tags that describe each user and each item."""

from dataclasses import dataclass
from typing import Unpack

import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.distributed.parts import Batches
from recspark.distributed.table import Table
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.models.base import Model, Options
from recspark.models.batches import as_queries, row_lists, user_batches
from recspark.ranking.top import Top


@dataclass(frozen=True, kw_only=True)
class Describe(Model):
    """List the most used tags of each user and of each item."""

    command = "describe"
    needs = (("taggings",),)

    def user_tags(self, taggings: DataFrame, **options: Unpack[Options]) -> DataFrame:
        return self._compute("user_tags", options, taggings=taggings)

    def item_tags(self, taggings: DataFrame, **options: Unpack[Options]) -> DataFrame:
        return self._compute("item_tags", options, taggings=taggings)

    def tables(self, data: Dataset, k: int) -> dict[str, Table]:
        names = data.names

        def of_users(shard: Shard) -> Batches:
            top = Top.of_rows(shard.user_tags(), k)
            return [
                pa.record_batch(top.columns({"user": shard.users}, "tag", names.get().names["tag"]))
            ]

        counts = as_queries(data.item_tags(data.totals()), k)
        return {
            "user_tags": data.table("user_tags", user_batches(data, k), of_users),
            "item_tags": row_lists(
                data,
                "item_tags",
                counts,
                "item",
                ("tag", "tag"),
                lambda b: Top.of_rows(b.values, k),
            ),
        }
