"""Items as unit vectors over their tags, genres and words.

A feature weighs (1 + log count) · log(1 + items / items with the feature). An item's tags, genres
and words are each brought to unit length, so that they count alike, and then the whole is.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import scipy.sparse as sp
from pyspark.sql import Column, DataFrame, Window, WindowSpec
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse, scale_columns, unit_rows, with_values
from recspark.distributed.blocks import ShippedMatrix
from recspark.distributed.shipping import Shipped
from recspark.features.catalogue import item_genres, item_words
from recspark.features.tags import item_tags
from recspark.frames import stacked
from recspark.ingest.dataset import Dataset
from recspark.ingest.vocabulary import FEATURES
from recspark.inputs import EVENT_INPUTS

_FULL_TEXT = 10


def feature_ranges(data: Dataset) -> dict[str, range]:
    ends = np.cumsum([0, *map(data.size, FEATURES)]).tolist()
    return {role: range(*ends[n : n + 2]) for n, role in enumerate(FEATURES)}


def is_of_kind(data: Dataset, role: str) -> Column:
    features = feature_ranges(data)[role]
    return F.col("feature").between(features.start, features.stop - 1)


def _feature_counts(data: Dataset) -> DataFrame:
    def numbered(counts: DataFrame, role: str) -> DataFrame:
        feature = F.col(role) + feature_ranges(data)[role].start
        is_reason = F.col("is_reason") if role == "word" else F.lit(True)
        return counts.select("item", feature.alias("feature"), "uses", is_reason.alias("is_reason"))

    # Even a count of no tags takes time to plan.
    parts = [numbered(item_tags(data), "tag")] if data.size("tag") or data.catalogue is None else []
    if data.catalogue is not None:
        genres = item_genres(data).withColumn("uses", F.lit(1))
        parts += [numbered(genres, "genre"), numbered(item_words(data), "word")]
    return data.cached("feature_counts", lambda: stacked(parts))


def feature_stats(data: Dataset) -> DataFrame:
    """Count the items that have each feature, and give it its inverse document frequency."""
    known = int(data.listed_in(*EVENT_INPUTS, "items").sum())
    counts = _feature_counts(data).groupBy("feature").agg(F.count("*").alias("items"))
    idf = F.log1p(known / F.col("items"))
    return data.cached("feature_stats", lambda: counts.withColumn("idf", idf))


def _whole_item() -> WindowSpec:
    """Ordered, so that sums do not depend on the partitions."""
    in_order = Window.partitionBy("item").orderBy("feature")
    return in_order.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)


def item_vectors(data: Dataset, full_text: int = _FULL_TEXT) -> DataFrame:
    """v(i), with a row for each item and feature.

    A text of fewer than `full_text` words counts for less, or between two items one word of a title
    would outweigh the genres. A profile adds up many items, and does better with 1.
    """
    stats = data.small(feature_stats(data), "feature")
    weights = _feature_counts(data).join(stats, "feature", "inner")
    weight = (1 + F.log("uses")) * F.col("idf")
    whole_item = _whole_item()
    kinds = [is_of_kind(data, role) for role in FEATURES]
    squares = [F.sum(F.when(kind, weight * weight)).over(whole_item) for kind in kinds]
    sizes = [F.count_if(kind).over(whole_item) for kind in kinds]
    shares = [
        F.least(size / (full_text if role == "word" else 1), F.lit(1.0))
        for role, size in zip(FEATURES, sizes, strict=True)
    ]
    own_square, own_share = (F.coalesce(*map(F.when, kinds, each)) for each in (squares, shares))
    unit = (weight * F.sqrt(own_share / reduce(add, shares) / own_square)).alias("weight")
    return data.cached(
        ("item_vectors", full_text), lambda: weights.select("item", "feature", unit, "is_reason")
    )


def untagged_vectors(data: Dataset) -> DataFrame:
    """v(i) as it would be if no item had tags."""
    rest, weight = item_vectors(data).where(~is_of_kind(data, "tag")), F.col("weight")
    length = F.sqrt(F.sum(weight * weight).over(_whole_item()))
    return rest.select("item", "feature", (weight / length).alias("weight"))


def named_vectors(data: Dataset) -> DataFrame:
    def of_kind(role: str, features: range) -> DataFrame:
        rows = item_vectors(data).where(is_of_kind(data, role))
        code = (F.col("feature") - features.start).alias("feature")
        coded = rows.select("item", F.lit(role).alias("kind"), code, "weight")
        return data.named(coded, item="item", feature=role)

    return stacked([of_kind(*pair) for pair in feature_ranges(data).items()])


def feature_arrays(data: Dataset) -> dict[str, Array]:
    """`feature_stats`, on the driver."""
    stats = feature_stats(data)
    return data.once("feature_arrays", lambda: data.by_code("counting items' features", stats))


def shipped_vectors(data: Dataset) -> ShippedMatrix:
    def ship() -> ShippedMatrix:
        shape, size = (data.size("item"), data.size("feature")), feature_arrays(data)["items"].sum()
        entries = item_vectors(data, full_text=1).drop("is_reason")
        return ShippedMatrix.of(data.workspace, "shipping the item vectors", entries, shape, size)

    return data.once("shipped_vectors", ship)


def weighed(counts: Sparse, idf: Array) -> Sparse:
    """Weigh one kind of feature as `item_vectors` does, on an executor."""
    return unit_rows(scale_columns(with_values(counts, 1 + np.log(counts.data)), idf))


@dataclass(frozen=True)
class UserWeighting:
    """Weighs users' own counts of tags and genres as if each user were an item, on an executor."""

    shipped: Shipped

    @classmethod
    def of(cls, data: Dataset) -> "UserWeighting":
        idf = feature_arrays(data)["idf"]
        return cls(data.workspace.ship(**{r: idf[at] for r, at in feature_ranges(data).items()}))

    def __call__(self, tags: Sparse, genres: Sparse) -> Sparse:
        kinds = [weighed(tags, self.shipped["tag"]), weighed(genres, self.shipped["genre"])]
        words = Sparse((tags.shape[0], len(self.shipped["word"])))
        return unit_rows(sp.hstack([*kinds, words], format="csr"))
