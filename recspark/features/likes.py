"""Who likes what, and how many fans each item has."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.features.explode import array_of, exploded
from recspark.frames import described, stacked
from recspark.ingest.dataset import Dataset
from recspark.inputs import EVENT_INPUTS


def ratings(data: Dataset) -> DataFrame:
    """Return (user, item, rating, time). Without a rating column, every rating is 1."""
    rows = exploded(data, "ratings", "item", "rating", "time").fillna({"rating": 1.0})
    # NaN marks an item that was seen but not rated, and Spark sorts it above every number.
    return rows.where(~F.isnan("rating"))


def opinions(data: Dataset, min_rating: float) -> DataFrame:
    """Return (user, item, rating, time, liked). Events that add up to a like have rating 1."""
    rated = ratings(data).withColumn("liked", F.col("rating") >= min_rating)
    if not data.has("event_totals"):
        return rated
    totals, liked = exploded(data, "event_totals", "item", "worth", "time"), F.col("worth") > 0
    summed = totals.select(
        "user", "item", F.signum("worth").alias("rating"), "time", liked.alias("liked")
    )
    return summed.union(rated) if data.has("ratings") else summed


def likes(data: Dataset, min_rating: float) -> DataFrame:
    return opinions(data, min_rating).where("liked").drop("liked")


def fans(data: Dataset, min_rating: float) -> DataFrame:
    """Return (user, item) once for each item liked or saved, with the `time` of its last event."""
    parts = [exploded(data, "taggings", "item", "time").withColumn("liked", F.lit(True))]
    parts = parts if data.has("taggings") else []
    if data.has("ratings") or data.has("events"):
        parts.append(opinions(data, min_rating).drop("rating"))
    pairs = stacked(parts)
    if sum(map(data.has, EVENT_INPUTS)) > 1:
        latest, liked = F.max("time").alias("time"), F.bool_or("liked").alias("liked")
        pairs = pairs.groupBy("user", "item").agg(latest, liked)
    return pairs.where("liked").drop("liked")


def item_stats(data: Dataset, min_rating: float) -> DataFrame:
    """fans(i): the number of users who liked or saved item i."""
    return data.cached(
        ("item_stats", min_rating),
        lambda: fans(data, min_rating).groupBy("item").agg(F.count("*").alias("fans")),
    )


def item_fans(data: Dataset, min_rating: float) -> Array:
    """fans(i), on the driver."""
    return data.once(
        ("item_fans", min_rating),
        lambda: data.by_code("counting items' fans", item_stats(data, min_rating))["fans"],
    )


def user_count(data: Dataset) -> int:
    """Count the users who have events or interests."""
    with described(data.workspace.spark, "counting the users"):
        return data.once("user_count", data.histories.where(data.is_known()).count)


def seen_items(data: Dataset) -> Column:
    """Return, for a row of `histories`, each item that the user has an event with."""
    arrays = [array_of(data, kind, "item") for kind in EVENT_INPUTS if data.has(kind)]
    return F.array_distinct(F.concat(*arrays))


def item_users(data: Dataset) -> Array:
    """Count the users who have an event with each item, on the driver."""

    def count() -> Array:
        items = data.histories.select(F.explode(seen_items(data)).alias("item"))
        return data.by_code("counting items' users", items.groupBy("item").count())["count"]

    return data.once("item_users", count)
