"""Tag profiles for users who have no taggings, from the items that they liked."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from recspark.arrays import Sparse, entry_rows, scale_columns, scale_rows
from recspark.distributed.blocks import ShippedMatrix
from recspark.features.tags import item_tag_count, item_tags
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories, histories_schema

_USES_PER_BATCH = 2_000_000


def with_liked_tags(data: Dataset, min_rating: float) -> Dataset:
    """Count uses as if each user with no taggings had given their liked items all their tags.

    `liked_tags` has the uses of each tag, which is n(u,b), and `liked_items` those on each item.
    """
    if not (data.has("ratings") or data.has("events")):
        return data

    def add() -> Dataset:
        shape, carried = (data.size("item"), data.size("tag")), item_tags(data)
        ones, size = carried.withColumn("uses", F.lit(1)), item_tag_count(data)
        tags = ShippedMatrix.of(data.workspace, "shipping items' tags", ones, shape, size)
        counts = data.by_code("counting items' tags", carried.groupBy("item").count())
        sizes = data.workspace.ship(item=counts["count"])
        columns = data.columns() | {"liked_tags": ["tag", "uses"], "liked_items": ["item", "uses"]}

        def likes_of(users: Histories) -> Sparse:
            return scale_rows(users.liked(min_rating), users.events_by_user("taggings") == 0)

        def profiles(histories: Histories) -> Iterator[pa.RecordBatch]:
            for users in histories.batches(likes_of(histories) @ sizes["item"], _USES_PER_BATCH):
                likes = likes_of(users)
                yield users.having(
                    liked_tags=_uses(tags.combine(likes), "tag"),
                    liked_items=_uses(scale_columns(likes, sizes["item"]), "item"),
                ).rows(columns)

        histories = data.map_histories(profiles, histories_schema(columns))
        return replace(data, histories=data.workspace.cache(histories))

    return data.once(("liked_tags", min_rating), add)


def _uses(counts: Sparse, column: str) -> Events:
    uses = Events({"user": entry_rows(counts), column: counts.indices, "uses": counts.data})
    return uses.take(np.flatnonzero(counts.data))
