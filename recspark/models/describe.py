"""The tags that describe each user and each item."""

from dataclasses import dataclass
from typing import Unpack

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.features import tags
from recspark.frames import best_of_each
from recspark.ingest.dataset import Dataset
from recspark.models.base import Frame, Options
from recspark.models.tag_inputs import TAG_INPUTS, TagModel


@dataclass(frozen=True, kw_only=True)
class Describe(TagModel):
    """List the most used tags of each user and of each item."""

    command = "describe"
    needs = (TAG_INPUTS,)

    def user_tags(
        self,
        taggings: Frame | None = None,
        items: Frame | None = None,
        ratings: Frame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        return self._compute("user_tags", options, taggings=taggings, items=items, ratings=ratings)

    def item_tags(
        self, taggings: Frame | None = None, items: Frame | None = None, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("item_tags", options, taggings=taggings, items=items)

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        def most_used(counts: DataFrame, key: str) -> DataFrame:
            best = best_of_each(counts, key, "tag", F.col("uses"), k)
            return best.select(key, "tag", F.col("uses").cast("double").alias("score"), "rank")

        # Shuffled first, or Spark would sort the counts both before and after its own shuffle.
        by_item = tags.item_tags(data).repartition("item")
        return {
            "user_tags": data.named(most_used(tags.user_tags(data), "user"), tag="tag"),
            "item_tags": data.named(most_used(by_item, "item"), item="item", tag="tag"),
        }
