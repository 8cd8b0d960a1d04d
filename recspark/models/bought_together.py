"""Items that share baskets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse, entry_rows, slices_within, sparse, values_at
from recspark.distributed.blocks import read_block
from recspark.errors import DataError
from recspark.features.together import SHRINKAGE, baskets
from recspark.features.worth import with_worth
from recspark.frames import Batches, described, rounded
from recspark.ingest.dataset import Dataset
from recspark.inputs import ITEM_FILTERS
from recspark.models.base import Frame, Options
from recspark.models.index import ENTRIES_PER_BATCH
from recspark.models.likes import EventSettings
from recspark.models.neighbours import ruled_neighbours
from recspark.models.rules import ItemRules
from recspark.ranking.candidates import Candidates
from recspark.ranking.caps import Order
from recspark.ranking.top import Lists, Top
from recspark.schema import OUTPUTS
from recspark.settings import flag, setting


@dataclass(frozen=True, kw_only=True)
class BoughtTogether(ItemRules, EventSettings):
    """List the items that share baskets with an item more often than their popularity explains.

    score(a,b) = (n(a,b) - n(a) · n(b) / baskets) / √((n(a) + 20) · (n(b) + 20))
    """

    command = "bought-together"
    needs = (("events",),)
    accepts = ITEM_FILTERS

    min_baskets: int = setting(3, "the fewest baskets that two items must share", at_least=1)
    max_basket_size: int = setting(
        100,
        "leave out baskets with more items, since a basket costs the square of its size",
        at_least=2,
        at_most=2_000,
    )

    def together(
        self, events: Frame | None = None, /, items: Frame | None = None, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("bought_together", options, events=events, items=items)

    def prepared(self, data: Dataset) -> Dataset:
        if not data.has("events", "basket"):
            cure = flag("events", "column", value={"basket": "NAME"}, in_python="a basket column")
            raise DataError(
                f"bought-together needs baskets, and {data.sources['events'].origin} has none.\n"
                f"Name the order or invoice of each event with {cure}"
            )
        return super().prepared(with_worth(data, self.event_weights))

    def findings(self, data: Dataset) -> dict[str, Any]:
        used, large = self._basket_counts(data)
        note = (
            f"{large:,} baskets have more than {self.max_basket_size:,} items, and are left out; "
            f"{flag('max_basket_size')} sets that limit"
        )
        return {"baskets": used, "baskets_too_large": large, "notes": [note] if large else []}

    def _basket_counts(self, data: Dataset) -> tuple[int, int]:
        """Count the baskets that are used, and those that are too large."""

        def count() -> tuple[int, int]:
            fits = F.size("items") <= self.max_basket_size
            with described(data.workspace.spark, "counting the baskets"):
                (row,) = baskets(data).agg(F.count_if(fits), F.count_if(~fits)).collect()
            return row[0], row[1]

        return data.once(("basket_counts", self.max_basket_size), count)

    def _scores(self, data: Dataset) -> DataFrame:
        """Return (item, similar, score, baskets) for each pair that may be listed."""
        used = baskets(data).where(F.size("items") <= self.max_basket_size)
        lines = used.select(F.explode("items").alias("item"), "items")
        of_item = data.small(lines.groupBy("item").agg(F.count("*").alias("of_item")), "item")
        of_similar = of_item.toDF("similar", "of_similar")

        # Each pair is counted once, and then listed both ways.
        pairs = lines.select("item", F.explode("items").alias("similar")).where("item < similar")
        shared = pairs.groupBy("item", "similar").agg(F.count("*").alias("baskets"))
        common = shared.where(F.col("baskets") >= self.min_baskets)
        counts = common.join(of_item, "item", "inner").join(of_similar, "similar", "inner")

        first, second = F.col("of_item"), F.col("of_similar")
        expected = first * second / max(self._basket_counts(data)[0], 1)
        score = (F.col("baskets") - expected) / F.sqrt((first + SHRINKAGE) * (second + SHRINKAGE))
        both_ways = F.array(
            F.struct("item", "similar"),
            F.struct(F.col("similar").alias("item"), F.col("item").alias("similar")),
        )
        above_chance = counts.where(F.col("baskets") > expected)
        return above_chance.select(F.inline(both_ways), rounded(score).alias("score"), "baskets")

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        rules, vocabulary = self.item_values(data), data.vocabulary

        def lists(batches: Batches) -> Iterator[pa.RecordBatch]:
            names = vocabulary["item"]
            for (items, scores), (rows, similar, _, shared) in read_block(batches, len(names)):
                counts = sparse(rows, similar, scores.shape, shared)
                for some in slices_within(np.full(len(items), k), ENTRIES_PER_BATCH):
                    top = ruled_neighbours(rules, items[some], _by_score(scores[some]), k)
                    listed = top.entries >= 0
                    found = values_at(counts[some], np.nonzero(listed)[0], top.entries[listed])
                    columns = top.columns({"item": names.take(items[some])}, "similar", names)
                    yield pa.record_batch(columns | {"baskets": found.astype(np.int64)})

        by_item = self._scores(data).repartition("item")
        return {"bought_together": by_item.mapInArrow(lists, OUTPUTS["bought_together"])}


def _by_score(scores: Sparse) -> Order:
    best_first = np.lexsort((scores.indices, -scores.data, entry_rows(scores)))
    rankings = Lists(scores.indptr.astype(np.int64), scores.indices[best_first].astype(np.int32))

    def order(rows: Array, candidates: Candidates, depth: int) -> Top:
        top = Top.empty(len(rows), depth, explained=True)
        top.extend(rankings, rows, candidates)
        listed = top.entries >= 0
        top.scores[listed] = values_at(scores, rows[np.nonzero(listed)[0]], top.entries[listed])
        return top

    return order
