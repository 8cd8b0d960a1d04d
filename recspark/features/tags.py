"""The counts of the tag models. A (user, item, tag) is one use, however often it was given."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse
from recspark.errors import DataError
from recspark.features.catalogue import catalogue_tags, has_catalogue_tags
from recspark.features.explode import array_of, exploded, regrouped
from recspark.frames import described, stacked
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.settings import flag


def check_tags(data: Dataset, command: str) -> None:
    if "taggings" not in data.sources and not has_catalogue_tags(data):
        cure = flag("items", "column", value={"tags": "NAME"}, in_python="a tags column")
        raise DataError(
            f"{command} needs tags, and {data.sources['items'].origin} has none.\n"
            f"Give {flag('taggings', 'path')}, or name the catalogue's with {cure}"
        )


def user_tags(data: Dataset) -> DataFrame:
    """n(u,b): the number of items that u gave tag b or, with no taggings, liked and that have b."""
    tags = exploded(data.by_user(), "tag_uses", "tag")
    uses = tags.groupBy("user", "tag").agg(F.count("*").alias("uses"))
    return (
        uses.union(exploded(data, "liked_tags", "tag", "uses")) if data.has("liked_tags") else uses
    )


def liked_uses(users: Histories, column: str) -> Sparse:
    """Return what `with_liked_tags` counted for each tag or item, on an executor."""
    uses = users[f"liked_{column}s"]
    return users.matrix(uses, column, uses["uses"] if len(uses) else 1.0)


def user_tag_counts(users: Histories) -> Sparse:
    """`user_tags`, on an executor."""
    own = users.user_tags()
    return own + liked_uses(users, "tag") if len(users["liked_tags"]) else own


def profile_tags(data: Dataset) -> Column:
    """Return, for a row of `histories`, each tag b with n(u,b) above 0."""
    own = F.array_distinct(array_of(data, "tag_uses", "tag"))
    return F.concat(own, F.col("liked_tags.tag")) if data.has("liked_tags") else own


def item_tags(data: Dataset) -> DataFrame:
    """n(i,b): the number of users who gave item i tag b, and one more if the catalogue does."""

    def count() -> DataFrame:
        lists = [regrouped(data, "tag_uses", "tag", "item")] if data.has("tag_uses") else []
        if has_catalogue_tags(data) or not lists:
            lists.append(catalogue_tags(data).select("tag", F.array("item").alias("item")))
        # With a tag's rows together, its counts stay in the processor's cache.
        by_tag = stacked(lists).repartition(data.workspace.partitions, "tag")
        uses = by_tag.sortWithinPartitions("tag").select("tag", F.explode("item").alias("item"))
        return uses.groupBy("item", "tag").agg(F.count("*").alias("uses"))

    return data.cached("item_tags", count)


def distinct_users(data: Dataset, key: str) -> DataFrame:
    """users(b) for the key `tag`, and users(i) for `item`: the users who tagged with or on it.

    A tag or an item that only the catalogue has tagged counts as having one user.
    """

    def count() -> DataFrame:
        items = F.array_distinct(array_of(data, "tag_uses", "item"))
        once_each = F.explode(profile_tags(data) if key == "tag" else items).alias(key)
        counts = data.histories.select(once_each).groupBy(key).agg(F.count("*").alias("users"))
        if not has_catalogue_tags(data):
            return counts
        floors = catalogue_tags(data).select(key, F.lit(1))
        return counts.union(floors).groupBy(key).agg(F.max("users").alias("users"))

    return data.cached(("users", key), count)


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


def tag_lengths(data: Dataset) -> DataFrame:
    """Return (tag, length, items): ‖n(·,b)‖, and the number of items that have b."""
    length = F.sqrt(F.sum(F.col("uses") * F.col("uses"))).alias("length")
    return data.cached(
        "tag_lengths",
        lambda: item_tags(data).groupBy("tag").agg(length, F.count("*").alias("items")),
    )


def tag_items(data: Dataset) -> Array:
    """Count the items that have each tag, on the driver."""
    counts = tag_lengths(data).drop("length")
    return data.once("tag_items", lambda: data.by_code("counting tags' items", counts)["items"])


def tag_vectors(data: Dataset, min_items: int) -> DataFrame:
    """n(i,b) / ‖n(·,b)‖, for each tag that is on enough items."""
    common = tag_lengths(data).where(F.col("items") >= min_items).drop("items")
    joined = item_tags(data).join(data.small(common, "tag"), "tag", "inner")
    return joined.select("tag", "item", (F.col("uses") / F.col("length")).alias("weight"))


def item_tag_count(data: Dataset) -> int:
    """Return the number of rows of `item_tags`, which this computes."""

    def count() -> int:
        with described(data.workspace.spark, "counting each item's tags"):
            return item_tags(data).count()

    return data.once("item_tag_count", count)
