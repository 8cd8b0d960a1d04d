"""The tags of a pair's item. A new item borrows them from the tagged items most like it."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import Window
from pyspark.sql import functions as F

from recspark.arrays import (
    Array,
    Sparse,
    inverse,
    row_maxima,
    row_sizes,
    scale_rows,
    sparse,
)
from recspark.distributed.blocks import Block, ShippedMatrix
from recspark.distributed.shipping import Shipped
from recspark.features.tags import item_tag_count, item_tags, uses_by_code
from recspark.features.vectors import feature_arrays, untagged_vectors
from recspark.frames import best_of_each
from recspark.ingest.dataset import Dataset
from recspark.models.index import Index
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import best_first, strongest

_LENDERS = 100
_TAGS_LENT = 20
# The most entries that a new item's tags are added up from.
BORROWING_COST = _LENDERS * _TAGS_LENT


def new_items(data: Dataset) -> Array:
    """Mark the items of the catalogue that have no tags."""
    marks: Array = data.listed_in("items") & (uses_by_code(data, "item") == 0)
    return marks


@dataclass(frozen=True)
class BorrowedTags:
    """borrowed(i,b) = Σ_j cos(i,j)² · share(j,b)  +  b's share of all uses

    The sum is over the 100 tagged items whose genres and words are nearest to i's, and share(j,b)
    is n(j,b) / Σ n(j,·). The last term keeps a faint likeness from leading. The result is scaled so
    that the best tag counts as one use.
    """

    vectors: ShippedMatrix
    lenders: Index
    shares: ShippedMatrix
    arrays: Shipped
    k: int

    @classmethod
    def of(cls, data: Dataset, k: int) -> "BorrowedTags | None":
        if not (data.size("genre") + data.size("word") and new_items(data).any()):
            return None
        workspace, items, counts = data.workspace, data.size("item"), feature_arrays(data)["items"]
        size, is_tagged = counts[data.size("tag") :].sum(), uses_by_code(data, "item") > 0
        vectors = untagged_vectors(data)

        share = F.col("uses") / F.sum("uses").over(Window.partitionBy("item"))
        shares = item_tags(data).withColumn("share", share)
        lent = best_of_each(shares, "item", "tag", F.col("uses"), _TAGS_LENT)
        lent = lent.select("item", "tag", "share")

        uses = uses_by_code(data, "tag")
        most_used = best_first(uses, uses > 0)[: max(k, _TAGS_LENT)]
        shape, prior = (items, len(uses)), uses[most_used] / max(uses.sum(), 1)
        return cls(
            ShippedMatrix.of(workspace, "shipping vectors", vectors, (items, len(counts)), size),
            Index.of(workspace, vectors, size, counts, is_tagged),
            ShippedMatrix.of(workspace, "shipping tags to lend", lent, shape, items * _TAGS_LENT),
            workspace.ship(
                is_tagged=is_tagged,
                prior=sparse(np.zeros_like(most_used), most_used, (1, len(uses)), prior),
            ),
            k,
        )

    def take(self, items: Array) -> Sparse:
        """Return a row for each item. It is empty if the item has tags, or is like no other."""
        distinct, rows = np.unique(items, return_inverse=True)
        new = np.flatnonzero(~self.arrays["is_tagged"][distinct])
        count = self.vectors.shape[0]
        nearest = self.lenders.top(
            self.vectors.take(distinct[new]), _LENDERS, Candidates.everything(len(new), count)
        ).matrix(count)
        is_like_any = Sparse((row_sizes(nearest) > 0)[:, None].astype(float))
        scores = self.shares.combine(nearest.power(2)) + is_like_any @ self.arrays["prior"]
        best = strongest(scores, max(self.k, _TAGS_LENT))
        return Block(new, scale_rows(best, inverse(row_maxima(best)))).placed(len(distinct))[rows]


@dataclass(frozen=True)
class ItemTags:
    """n(i,b) on every executor, with borrowed tags in the place of a new item's."""

    own: ShippedMatrix
    borrowed: BorrowedTags | None

    @classmethod
    def of(cls, data: Dataset, k: int) -> "ItemTags":
        def ship() -> "ItemTags":
            shape, size = (data.size("item"), data.size("tag")), item_tag_count(data)
            what = "shipping items' tags"
            own = ShippedMatrix.of(data.workspace, what, item_tags(data), shape, size)
            return cls(own, BorrowedTags.of(data, k))

        return data.once(("shipped_item_tags", k), ship)

    def take(self, items: Array) -> Sparse:
        own = self.own.take(items)
        return own + self.borrowed.take(items) if self.borrowed else own
