"""Models that are only there to be compared with."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import inverse, sparse
from recspark.features.likes import fans, item_fans
from recspark.frames import described, numbered
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.inputs import EVENT_INPUTS
from recspark.models.index import Index
from recspark.models.lists import Scorer
from recspark.models.recommender import EventRecommender
from recspark.models.suggest.base import Suggester, TagRanker
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Lists, Top
from recspark.settings import setting


@dataclass(frozen=True, kw_only=True)
class PopularTags(Suggester):
    """Suggest the most used tags to everyone."""

    command = "suggest-tags popular"

    def ranker(self, data: Dataset, k: int) -> TagRanker:
        # Empty lists are filled with the most used tags.
        return lambda _, pairs: Top.empty(len(pairs), k)


@dataclass(frozen=True, kw_only=True)
class MostBought(EventRecommender):
    """List the liked items that a user has the most events with; the more popular breaks a tie."""

    command = "recommend most-bought"

    def scorer(self, data: Dataset) -> Scorer:
        min_rating = self.like_threshold(data)
        items = data.workspace.ship(fans=item_fans(data, min_rating))

        def best(users: Histories, candidates: Candidates, k: int) -> Top:
            liked = users.liked(min_rating)
            counts = (liked + liked * users.matrix(users["events"], "item")).tocoo()
            order = np.lexsort((counts.col, -items["fans"][counts.col], -counts.data, counts.row))
            own = Lists(liked.indptr.astype(np.int64), counts.col[order].astype(np.int32))
            top = Top.empty(len(users), k, explained=True)
            depths = top.extend(own, np.arange(len(users)), candidates)
            top.scores[:] = inverse(depths)
            return top

        return Scorer(best, reads=EVENT_INPUTS)


@dataclass(frozen=True, kw_only=True)
class Als(EventRecommender):
    """MLlib's implicit ALS on likes, with the same list rules and fill as the other models."""

    command = "recommend als"

    rank: int = setting(64, "the number of factors", at_least=1, at_most=1024)
    regularisation: float = setting(0.5, "MLlib's regParam", at_least=0)
    alpha: float = setting(10.0, "the confidence of a like", at_least=0)

    def scorer(self, data: Dataset) -> Scorer:
        numbers, _ = numbered(data.histories.select("user"))
        of_users, of_items = self._factors(data, numbers)
        weights = of_items.select(F.col("id").alias("item"), F.posexplode("features"))
        size = data.size("item") * self.rank
        index = Index.of(data.workspace, weights, size, np.ones(self.rank), data.eligible())
        factors = F.struct(
            F.sequence(F.lit(0), F.lit(self.rank - 1)).alias("feature"),
            F.col("features").cast("array<double>").alias("weight"),
        )
        joined = numbers.join(of_users, numbers["number"] == of_users["id"], "inner")

        def best(users: Histories, candidates: Candidates, k: int) -> Top:
            own = users["factors"]
            if not len(own):
                return Top.empty(len(users), k)
            queries = sparse(own["user"], own["feature"], (len(users), self.rank), own["weight"])
            return index.top(queries, k, candidates)

        return Scorer(best, profiles=joined.select("user", factors.alias("factors")))

    def _factors(self, data: Dataset, numbers: DataFrame) -> tuple[DataFrame, DataFrame]:
        """Return the factors of the users and of the items."""
        from pyspark.ml.recommendation import ALS

        likes = fans(data, self.like_threshold(data)).join(numbers, "user", "inner")
        frame = likes.select(F.col("number").alias("user"), "item", F.lit(1.0).alias("rating"))
        als = ALS(
            rank=self.rank,
            regParam=self.regularisation,
            alpha=self.alpha,
            implicitPrefs=True,
            seed=0,
        ).setNumBlocks(max(data.workspace.cores, data.workspace.partitions))
        with described(data.workspace.spark, "fitting ALS"):
            # ALS builds a lineage so long that any more, before or after it, overflows the stack.
            model = als.fit(frame.localCheckpoint())
            return model.userFactors.localCheckpoint(), model.itemFactors.localCheckpoint()
