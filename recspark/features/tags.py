"""The counts of the tag models. A (user, item, tag) is one use, however often it was given."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.features.explode import array_of, exploded
from recspark.frames import described
from recspark.ingest.dataset import Dataset


def user_tags(data: Dataset) -> DataFrame:
    """n(u,b): the number of items that user u gave tag b."""
    return exploded(data, "tag_uses", "tag").groupBy("user", "tag").agg(F.count("*").alias("uses"))


def item_tags(data: Dataset) -> DataFrame:
    """n(i,b): the number of users who gave item i tag b."""
    uses = exploded(data, "tag_uses", "item", "tag")
    return data.cached(
        "item_tags", lambda: uses.groupBy("item", "tag").agg(F.count("*").alias("uses"))
    )


def distinct_users(data: Dataset, key: str) -> DataFrame:
    """users(b) for the key `tag`, and users(i) for `item`: the users who tagged with or on it."""
    once_each = F.explode(F.array_distinct(array_of(data, "tag_uses", key))).alias(key)
    counts = data.histories.select(once_each).groupBy(key).agg(F.count("*").alias("users"))
    return data.cached(("users", key), lambda: counts)


def total_uses(data: Dataset, key: str) -> DataFrame:
    """Count the uses of each tag, or on each item."""
    return item_tags(data).groupBy(key).agg(F.sum("uses").alias("uses"))


def tag_stats(data: Dataset) -> DataFrame:
    return distinct_users(data, "tag").join(total_uses(data, "tag"), "tag", "inner")


def tag_users(data: Dataset) -> Array:
    """users(b), on the driver."""
    counts = distinct_users(data, "tag")
    return data.once("tag_users", lambda: data.by_code("counting tags' users", counts)["users"])


def uses_by_code(data: Dataset, key: str) -> Array:
    """`total_uses`, on the driver."""
    what = f"counting the uses for each {key}"
    return data.once(("uses", key), lambda: data.by_code(what, total_uses(data, key))["uses"])


def tag_vectors(data: Dataset, min_items: int) -> DataFrame:
    """n(i,b) / ‖n(·,b)‖, for each tag that is on enough items."""
    counts = item_tags(data)
    lengths = counts.groupBy("tag").agg(
        F.sqrt(F.sum(F.col("uses") * F.col("uses"))).alias("length"), F.count("*").alias("items")
    )
    common = data.cached(
        ("tag_lengths", min_items), lambda: lengths.where(F.col("items") >= min_items)
    )
    weight = F.col("uses") / F.col("length")
    joined = counts.join(data.small(common, "tag"), "tag", "inner")
    return joined.select("tag", "item", weight.alias("weight"))


def item_tag_count(data: Dataset) -> int:
    """Return the number of rows of `item_tags`, which this computes."""

    def count() -> int:
        with described(data.workspace.spark, "counting each item's tags"):
            return item_tags(data).count()

    return data.once("item_tag_count", count)
