"""Items that people take together, and items with the same tags, genres and words."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse, in_column_order, row_sizes, slices_within, sparse
from recspark.distributed.blocks import Block, in_blocks
from recspark.features.likes import item_fans, item_stats
from recspark.features.sequences import WINDOW
from recspark.features.together import SHRINKAGE, taken_together
from recspark.features.vectors import feature_arrays, item_vectors, named_vectors
from recspark.features.worth import with_worth
from recspark.frames import Batches
from recspark.ingest.dataset import Dataset
from recspark.ingest.vocabulary import FEATURES
from recspark.inputs import EVENT_INPUTS, ITEM_FILTERS
from recspark.models.base import Frame, Options
from recspark.models.chance_words import ChanceWords
from recspark.models.index import ENTRIES_PER_BATCH, Index
from recspark.models.likes import LikeSettings
from recspark.models.neighbours import ruled_neighbours
from recspark.models.rules import ItemRules
from recspark.ranking.candidates import Candidates
from recspark.ranking.caps import Order
from recspark.ranking.top import Top
from recspark.schema import OUTPUTS

# Further candidates that are ranked, to stand in for those that a chance word brought.
_SPARE = 30
_QUERIES_PER_TASK = 2_000


@dataclass(frozen=True, kw_only=True)
class SimilarItems(ItemRules, LikeSettings):
    """List each item's nearest items. Without ratings or events, the score is cos(v(a), v(b)).

    score(a,b) = together(a,b)  +  cos(v(a), v(b)) / (fans(a) + 20) · (fans(b) + 1) / (fans(b) + 2)
    """

    command = "similar-items"
    needs = ((*EVENT_INPUTS, "items"),)
    accepts = ITEM_FILTERS
    uses_words = True

    def similar(
        self,
        taggings: Frame | None = None,
        items: Frame | None = None,
        ratings: Frame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        return self._compute(
            "similar_items", options, taggings=taggings, items=items, ratings=ratings
        )

    def item_vectors(
        self, taggings: Frame | None = None, items: Frame | None = None, **options: Unpack[Options]
    ) -> DataFrame:
        """Return (item, kind, feature, weight): the unit vectors whose cosines it takes."""
        return self._compute(named_vectors, options, taggings=taggings, items=items)

    def needs_times(self, given: Collection[str]) -> bool:
        return "ratings" in given or "events" in given

    def prepared(self, data: Dataset) -> Dataset:
        return super().prepared(with_worth(data, self.event_weights))

    def _with_behaviour(self, data: Dataset) -> tuple[DataFrame, DataFrame]:
        """Return the two sides of the score, as queries and targets.

        After the tags, genres and words comes a feature for each item. Only that item has it as a
        target, so a query's weight for it is added to their score: that weight is together(a,b).
        """
        min_rating, first = self.like_threshold(data), data.size("feature")
        stats, fans, weight = item_stats(data, min_rating), F.col("fans"), F.col("weight")
        vectors = item_vectors(data).join(data.small(stats, "item"), "item", "left")
        vectors = vectors.fillna({"fans": 0})

        content = _in_arrays(vectors.withColumn("weight", weight / (fans + SHRINKAGE)))
        features = F.transform("others", lambda other: other + first)
        together = taken_together(data, min_rating).select("item", features, "weights")

        trusted = vectors.select("item", "feature", weight * (fans + 1) / (fans + 2), "is_reason")
        itself = stats.select("item", F.col("item") + first, F.lit(1.0), F.lit(True))
        return content.union(together), trusted.union(itself).toDF(*item_vectors(data).columns)

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        has_behaviour = data.has("ratings") or data.has("events")
        counts = feature_arrays(data)["items"]
        size = counts.sum()
        if has_behaviour:
            queries, targets = self._with_behaviour(data)
            fans = item_fans(data, self.like_threshold(data))
            counts, size = np.append(counts, fans > 0), size + 2 * WINDOW * fans.sum()
        else:
            queries, targets = _in_arrays(item_vectors(data)), item_vectors(data)
        ranker = _Ranker(
            Index.of(data.workspace, targets, counts.sum(), counts, data.eligible()),
            ChanceWords.of(data, targets, counts) if data.size("word") else None,
            has_behaviour,
            data.size("feature"),
        )
        rules, vocabulary, width = self.item_values(data), data.vocabulary, len(counts)
        # The check for chance words holds the features of every candidate.
        features_each = 1 + counts.sum() / data.size("item")
        list_cost = (k + _SPARE) * features_each / 4 if ranker.chance_words else k

        def lists(batches: Batches) -> Iterator[pa.RecordBatch]:
            names, labels = vocabulary["item"], vocabulary.reasons((*FEATURES, "item"))
            for items, rows in _added_up(batches, width):
                for some in slices_within(list_cost + row_sizes(rows) / 4, ENTRIES_PER_BATCH):
                    top = ruled_neighbours(
                        rules, items[some], ranker.order(items[some], rows[some]), k
                    )
                    columns = top.columns({"item": names.take(items[some])}, "similar", names)
                    yield pa.record_batch(columns | top.because(labels))

        # All cores get a share, since ranking for a query costs more than moving it.
        tasks = min(data.workspace.cores, data.size("item") // _QUERIES_PER_TASK)
        asked = in_blocks(data.workspace, queries, size, tasks)
        return {"similar_items": asked.mapInArrow(lists, OUTPUTS["similar_items"])}


@dataclass(frozen=True)
class _Ranker:
    index: Index
    chance_words: ChanceWords | None
    has_behaviour: bool
    first_item_feature: int

    def order(self, items: Array, queries: Sparse) -> Order:
        return lambda rows, candidates, k: self._best(items[rows], queries[rows], candidates, k)

    def _best(self, items: Array, queries: Sparse, candidates: Candidates, k: int) -> Top:
        depth = k + _SPARE if self.chance_words and self.has_behaviour else k
        top = self.index.top(queries, depth, candidates, reasons=queries)
        if self.chance_words:
            checked = self.chance_words.left_out(top, items, queries)
            top = checked.in_order(k) if self.has_behaviour else replace(checked, scores=top.scores)
        # The reason for what people take together is the item that the list is for.
        first = self.first_item_feature
        top.reasons[:] = np.where(top.reasons < first, top.reasons, first + items[:, None, None])
        return top


def _in_arrays(vectors: DataFrame) -> DataFrame:
    entries = F.collect_list(F.struct("feature", "weight")).alias("entries")
    return vectors.groupBy("item").agg(entries).select("item", "entries.feature", "entries.weight")


def _added_up(batches: Batches, width: int) -> Iterator[Block]:
    """Yield a partition's rows of (item, features, weights) as one vector for each item."""
    if found := [batch for batch in batches if len(batch)]:
        owners, features, weights = pa.Table.from_batches(found).columns
        items, rows = np.unique(owners.to_numpy(), return_inverse=True)
        ends = np.append(0, np.cumsum(pc.list_value_length(features).to_numpy()))
        columns, values = (pc.list_flatten(lists).to_numpy() for lists in (features, weights))
        parts = Sparse((values, columns, ends.astype(np.int32)), (len(rows), width))
        numbers = np.arange(len(rows), dtype=np.int32)
        owned = sparse(rows.astype(np.int32), numbers, (len(items), len(rows)))
        yield Block(items, in_column_order(owned @ parts))
