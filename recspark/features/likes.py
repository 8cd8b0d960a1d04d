"""Who likes what, and how many fans each item has."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.features.explode import array_of, exploded
from recspark.ingest.dataset import Dataset
from recspark.inputs import EVENT_INPUTS


def ratings(data: Dataset) -> DataFrame:
    """Return (user, item, rating, time). Without a rating column, every rating is 1."""
    rows = exploded(data, "ratings", "item", "rating", "time").fillna({"rating": 1.0})
    # NaN marks an item that was seen but not rated, and Spark sorts it above every number.
    return rows.where(~F.isnan("rating"))


def likes(data: Dataset, min_rating: float) -> DataFrame:
    return ratings(data).where(F.col("rating") >= min_rating)


def fans(data: Dataset, min_rating: float) -> DataFrame:
    """Return (user, item, time) once for each item that a user liked or saved."""
    saved = exploded(data, "taggings", "item", "time")
    liked = likes(data, min_rating).drop("rating")
    if not (data.has("taggings") and data.has("ratings")):
        return saved if data.has("taggings") else liked
    return saved.union(liked).groupBy("user", "item").agg(F.max("time").alias("time"))


def item_stats(data: Dataset, min_rating: float) -> DataFrame:
    """fans(i): the number of users who liked or saved item i."""
    counts = fans(data, min_rating).groupBy("item").agg(F.count("*").alias("fans"))
    return data.cached(("item_stats", min_rating), lambda: counts)


def item_fans(data: Dataset, min_rating: float) -> Array:
    """fans(i), on the driver."""
    return data.once(
        ("item_fans", min_rating),
        lambda: data.by_code("counting items' fans", item_stats(data, min_rating))["fans"],
    )


def user_count(data: Dataset) -> int:
    """Count the users who have events or interests."""
    return data.once("user_count", data.histories.where(data.is_known()).count)


def seen_items(data: Dataset) -> Column:
    """Return, for a row of `histories`, each item that the user has an event with."""
    arrays = [array_of(data, kind, "item") for kind in EVENT_INPUTS if data.has(kind)]
    return F.array_distinct(F.concat(*arrays))


def item_users(data: Dataset) -> Array:
    """Count the users who have an event with each item, on the driver."""
    counts = (
        data.histories.select(F.explode(seen_items(data)).alias("item")).groupBy("item").count()
    )
    return data.once("item_users", lambda: data.by_code("counting items' users", counts)["count"])
