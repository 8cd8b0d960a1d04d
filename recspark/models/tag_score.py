"""Items that carry the tags a user uses."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from pyspark.sql import DataFrame

from recspark.arrays import Sparse, inverse, row_sizes, scale_columns, scale_rows
from recspark.distributed.matrix import Rows
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.models.base import Options
from recspark.models.batches import as_queries
from recspark.models.index import Index
from recspark.models.recommender import LIST_FILTERS, Recommender, Scorer
from recspark.models.similar_tags import SimilarTags
from recspark.ranking.top import Top
from recspark.settings import MAX_K, setting


@dataclass(frozen=True, kw_only=True)
class TagScore(Recommender):
    """Recommend items that carry the tags a user uses.

    score(u,i) = Σ_b  n(u,b) / log(1 + users(b))  ·  n(i,b) / log(1 + users(i))
    """

    command = "recommend tag-score"
    needs = (("taggings",),)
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

    def recommend(self, taggings: DataFrame, **options: Unpack[Options]) -> DataFrame:
        return self._compute("recommendations", options, taggings=taggings)

    def scorer(self, data: Dataset, totals: Totals, k: int) -> Scorer:
        popularity = totals.tag_users if self.tag_popularity == "users" else totals.tag_uses
        # To the power 0, a damping term is off.
        tag_weights = data.space.ship(inverse(np.log1p(popularity)) ** self.damp_tags)
        item_weights = data.space.ship(inverse(np.log1p(totals.item_taggers)) ** self.damp_items)
        counts = data.item_tags(totals).only_rows(data.eligible(totals))
        targets = counts.map(lambda band: scale_rows(band.values, item_weights.get()[band.rows]))
        index, neighbours = Index.of(targets, totals.tag_users), self._neighbours(data, totals)

        def best(shard: Shard, seen: Sparse) -> Top:
            profiles = shard.tag_profiles()
            if neighbours:
                profiles += self.expand_weight * neighbours.combine(self._thin(profiles))
            return index.top(scale_columns(profiles, tag_weights.get()), k, seen, explained=True)

        return Scorer(best, ("tag",))

    def _thin(self, profiles: Sparse) -> Sparse:
        """Empty all profiles but those that are expanded."""
        thin = scale_rows(profiles, row_sizes(profiles) < self.expand_below).copy()
        thin.eliminate_zeros()
        return thin

    def _neighbours(self, data: Dataset, totals: Totals) -> Rows | None:
        """Find the cosines of the nearest tags, only for the tags that thin users have."""
        tags, wanted = data.size("tag"), totals.tag_thinnest < self.expand_below
        if not wanted.any():
            return None
        vectors = SimilarTags(min_items=self.expand_min_items).vectors(data)
        index, count = Index.of(vectors, totals.item_uses), self.expand_neighbours
        queries = as_queries(vectors.only_rows(wanted), count)
        return queries.map(lambda band: index.nearest(band, count, tags).matrix(tags), tags).ship()
