"""Items that carry the tags a user uses."""

from dataclasses import dataclass
from typing import Unpack

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Sparse, row_sizes, scale_columns, scale_rows
from recspark.distributed.blocks import ShippedMatrix
from recspark.features import tags
from recspark.features.explode import array_of
from recspark.frames import described
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.inputs import LIST_FILTERS
from recspark.models.base import Frame, Options
from recspark.models.index import Index
from recspark.models.lists import Scorer
from recspark.models.nearest_tags import nearest_tags
from recspark.models.tag_inputs import TagRecommender
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top
from recspark.settings import MAX_K, setting


@dataclass(frozen=True, kw_only=True)
class TagScore(TagRecommender):
    """Recommend items that carry the tags a user uses.

    score(u,i) = Σ_b  n(u,b) / log(1 + users(b))  ·  n(i,b) / log(1 + users(i))
    """

    command = "recommend tag-score"
    accepts = ("interests", *LIST_FILTERS)

    tag_popularity: str = setting(
        "users", "what damps a tag: its distinct users or its uses", choices=("users", "uses")
    )
    damp_tags: bool = setting(True, "divide by the logarithm of a tag's popularity")
    damp_items: bool = setting(True, "divide by the logarithm of an item's users")
    expand_below: int = setting(
        3, "add the nearest tags for users with fewer distinct tags; 0 for never", at_least=0
    )
    expand_neighbours: int = setting(
        10, "nearest tags added for each tag", at_least=1, at_most=MAX_K
    )
    expand_weight: float = setting(0.5, "what an added tag's weight is multiplied by", above=0)
    expand_min_items: int = setting(5, "expand only between tags on this many items", at_least=1)

    def item_weights(self, taggings: Frame, **options: Unpack[Options]) -> DataFrame:
        """Return (item, tag, weight): the item's side of the score."""
        return self._compute(
            lambda data: data.named(self._item_weights(data), item="item", tag="tag"),
            options,
            taggings=taggings,
        )

    def tag_stats(self, taggings: Frame, **options: Unpack[Options]) -> DataFrame:
        """Return (tag, users, uses)."""
        return self._compute(
            lambda data: data.named(tags.tag_stats(data), tag="tag"), options, taggings=taggings
        )

    def _item_weights(self, data: Dataset) -> DataFrame:
        """n(i,b) / log(1 + users(i))"""
        users = data.small(tags.distinct_users(data, "item"), "item")
        weight = F.col("uses") / (F.log1p("users") if self.damp_items else F.lit(1.0))
        counts = tags.item_tags(data).join(users, "item", "inner")
        return counts.select("item", "tag", weight.alias("weight"))

    def _tag_weights(self, data: Dataset) -> DataFrame:
        """1 / log(1 + users(b))"""
        counts = tags.distinct_users if self.tag_popularity == "users" else tags.total_uses
        weight = 1 / F.log1p(self.tag_popularity) if self.damp_tags else F.lit(1.0)
        return counts(data, "tag").select("tag", weight.alias("weight"), self.tag_popularity)

    def scorer(self, data: Dataset) -> Scorer:
        stats = data.by_code("weighing the tags", self._tag_weights(data))
        commonness, size = stats[self.tag_popularity], tags.item_tag_count(data)
        index = Index.of(
            data.workspace, self._item_weights(data), size, commonness, data.eligible()
        )
        weights, neighbours = data.workspace.ship(tag=stats["weight"]), self._neighbours(data)

        def best(users: Histories, candidates: Candidates, k: int) -> Top:
            profiles = tags.user_tag_counts(users) + users.interests("tag")
            if neighbours:
                profiles += self.expand_weight * neighbours.combine(self._thin(profiles))
            queries = scale_columns(profiles, weights["tag"])
            return index.top(queries, k, candidates, reasons=queries)

        return Scorer(best, ("tag",), reads=("tag_uses.tag", "liked_tags", "interest_tags"))

    def _thin(self, profiles: Sparse) -> Sparse:
        """Empty all profiles but those that are expanded."""
        thin = scale_rows(profiles, row_sizes(profiles) < self.expand_below).copy()
        thin.eliminate_zeros()
        return thin

    def _tags_of_thin_users(self, data: Dataset) -> DataFrame:
        own = F.array_union(tags.profile_tags(data), array_of(data, "interest_tags", "tag"))
        # A user's first few uses rule out nearly everyone, and are quick to look at.
        firsts = F.array_distinct(
            F.slice(array_of(data, "tag_uses", "tag"), 1, 2 * self.expand_below)
        )
        maybe = data.histories.where(F.size(firsts) < self.expand_below)
        thin = maybe.select(own.alias("tags")).where(F.size("tags") < self.expand_below)
        return data.workspace.cache(thin.select(F.explode("tags").alias("tag")).distinct())

    def _neighbours(self, data: Dataset) -> ShippedMatrix | None:
        """Find the cosines of the nearest tags, only for the tags that thin users have."""
        wanted = self._tags_of_thin_users(data)
        with described(data.workspace.spark, "finding the users with few tags"):
            if self.expand_below < 2 or not (count := wanted.count()):
                return None
        k, shape = self.expand_neighbours, (data.size("tag"), data.size("tag"))
        cosines = nearest_tags(data, wanted, self.expand_min_items, k)
        what = "finding thin users' nearest tags"
        return ShippedMatrix.of(data.workspace, what, cosines, shape, count * k)
