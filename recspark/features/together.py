"""What people take together: items that are near in their histories, or share a basket."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import row_sizes, scale_columns, scale_rows, values_at
from recspark.features.explode import exploded
from recspark.features.likes import item_fans
from recspark.features.sampling import pair_draws
from recspark.features.sequences import follow_counts
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.inputs import EVENT_INPUTS

# Added to each item's fans, so that a few users who happen to share two items prove little.
SHRINKAGE = 20
_EVENTS_PER_BATCH = 250_000


def taken_together(data: Dataset, min_rating: float) -> DataFrame:
    """(C[a,b] + C[b,a]) / √((fans(a) + 20) · (fans(b) + 20)), where C is from `follow_counts`.

    There are up to 40 terms for each like, which is too many for a row each. So a row of (item,
    others, weights) has the terms from one batch of users, and an item's rows are to be added up.
    """
    scales = data.workspace.ship(item=(item_fans(data, min_rating) + SHRINKAGE) ** -0.5)
    vocabulary = data.vocabulary

    def terms(histories: Histories) -> Iterator[pa.RecordBatch]:
        for users in histories.batches(histories.events_by_user(*EVENT_INPUTS), _EVENTS_PER_BATCH):
            events = users.latest_events()
            likes = events.take(
                values_at(users.liked(min_rating), events["user"], events["item"]) > 0
            )
            draws = pair_draws(users, likes, vocabulary["item"], seed=0)
            counts = follow_counts(likes, draws, users.sizes["item"])
            near = scale_rows(scale_columns(counts + counts.T, scales["item"]), scales["item"])
            items = np.flatnonzero(row_sizes(near)).astype(np.int32)
            ends = np.append(near.indptr[items], near.nnz).astype(np.int32)
            yield pa.record_batch(
                {
                    "item": items,
                    "others": pa.ListArray.from_arrays(ends, near.indices.astype(np.int32)),
                    "weights": pa.ListArray.from_arrays(ends, near.data),
                }
            )

    schema = "item int, others array<int>, weights array<double>"
    return data.having(*EVENT_INPUTS).map_histories(terms, schema)


def baskets(data: Dataset) -> DataFrame:
    """Return a row for each basket, with the `items` whose events in it add up to more than 0.

    A basket belongs to one user, so that numbers which start again for each user work too.
    """

    def contents() -> DataFrame:
        events = exploded(data.by_user(), "events", "item", "basket", "worth")
        # What is left of 0.1 + 0.2 - 0.3 is no purchase.
        is_kept = F.sum("worth") > 1e-12 * F.sum(F.abs("worth"))
        lines = events.where(F.col("basket") != 0).groupBy("user", "basket", "item")
        kept = lines.agg(is_kept.alias("is_kept")).where("is_kept")
        return kept.groupBy("user", "basket").agg(F.collect_list("item").alias("items"))

    return data.cached("baskets", lambda: contents().select("items"))
