"""What the catalogue says of each item: its tags, genres, words and title."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from recspark.ingest.dataset import Dataset
from recspark.schema import CATALOGUE


def catalogue(data: Dataset) -> DataFrame:
    if data.catalogue is None:
        return data.workspace.spark.createDataFrame([], CATALOGUE).limit(0)
    return data.catalogue


def has_catalogue_tags(data: Dataset) -> bool:
    return "items" in data.sources and "tag" in data.reading.summaries["items"].lists


def catalogue_tags(data: Dataset) -> DataFrame:
    """Return each (item, tag) once, even for an item that the catalogue lists twice."""
    return catalogue(data).select("item", F.explode("tags").alias("tag")).distinct()


def item_genres(data: Dataset) -> DataFrame:
    """Return each (item, genre) once, even for an item that the catalogue lists twice."""
    return catalogue(data).select("item", F.explode("genres").alias("genre")).distinct()


def genre_shares(data: Dataset) -> DataFrame:
    """share(i,g) = 1 / (the number of genres of i)"""
    share = 1 / F.count("*").over(Window.partitionBy("item"))
    return data.cached("genre_shares", lambda: item_genres(data).withColumn("share", share))


def item_words(data: Dataset) -> DataFrame:
    """Count each item's words. `is_reason` marks those of its title and of named columns."""
    words = catalogue(data).select(
        "item",
        F.size("words").alias("named"),
        F.posexplode(F.concat("words", "unnamed_words")).alias("place", "word"),
    )
    is_reason = F.bool_or(F.col("place") < F.col("named")).alias("is_reason")
    return words.groupBy("item", "word").agg(F.count("*").alias("uses"), is_reason)


def titles(data: Dataset) -> DataFrame:
    """List each item once, with the first of its titles in the order of their text."""
    firsts = catalogue(data).groupBy("item").agg(F.min("title").alias("title"))
    return data.named(firsts, item="item")
