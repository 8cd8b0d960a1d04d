"""Models that are only there to be compared with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import Array, Sparse, grouped, sparse
from recspark.distributed.matrix import Matrix
from recspark.distributed.parts import Batches, Parts
from recspark.distributed.table import Table
from recspark.features.totals import Totals
from recspark.ingest.coding import to_numpy
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.shard import Shard
from recspark.models.index import Index
from recspark.models.recommender import EventRecommender, Scorer
from recspark.models.suggest.base import Suggester, TagRanker
from recspark.ranking.top import Top
from recspark.settings import setting

_ROWS_PER_BLOCK = 1_000_000


@dataclass(frozen=True, kw_only=True)
class PopularTags(Suggester):
    """Suggest the most used tags to everyone."""

    command = "suggest-tags popular"

    def ranker(self, data: Dataset, totals: Totals, k: int) -> TagRanker:
        # Empty lists are filled with the most used tags.
        return lambda _, pairs: Top.empty(len(pairs), k)


@dataclass(frozen=True, kw_only=True)
class Als(EventRecommender):
    """MLlib's implicit ALS on likes, with the same list rules and fill as the other models."""

    command = "recommend als"

    rank: int = setting(64, "the number of factors", at_least=1, at_most=1024)
    regularisation: float = setting(0.5, "MLlib's regParam", at_least=0)
    alpha: float = setting(10.0, "the confidence of a like", at_least=0)

    def tables(self, data: Dataset, k: int) -> dict[str, Table]:
        count = data.shards.width

        def deal(batches: Batches) -> Iterator[tuple[int, Any]]:
            for ids, factors in _factors(batches):
                for number, rows in grouped(ids % count):
                    yield number, Events({"user": ids[rows] // count, "factors": factors[rows]})

        def attach(_: int, members: list[Any]) -> Shard:
            (shard,) = (member for member in members if isinstance(member, Shard))
            found = [member for member in members if member is not shard]
            return shard.having(factors=Events.concat(found).distinct()) if found else shard

        users = Parts(data.space, self._fit(data)[0], deal, count)
        shards = (
            data.shards.map(lambda shard: (shard.number, shard)).union(users).regroup(count, attach)
        )
        return super().tables(replace(data, shards=shards), k)

    def scorer(self, data: Dataset, totals: Totals, k: int) -> Scorer:
        shape = data.size("item"), self.rank

        def terms(batches: Batches) -> Iterator[Sparse]:
            return (_placed(ids, factors, shape) for ids, factors in _factors(batches))

        parts = Parts(data.space, self._fit(data)[1], terms, data.space.cores + 1)
        vectors = Matrix.sum(parts, shape, np.full(shape[0], self.rank))
        index = Index.of(vectors.only_rows(data.eligible(totals)), np.ones(self.rank))

        def best(shard: Shard, seen: Sparse) -> Top:
            users = shard["factors"]
            factors = users["factors"] if len(users) else np.zeros((0, self.rank))
            return index.top(_placed(users["user"], factors, (len(shard), self.rank)), k, seen)

        return Scorer(best, ("item",))

    def _fit(self, data: Dataset) -> tuple[DataFrame, DataFrame]:
        """Return the factors of the users and of the items."""
        from pyspark.ml.recommendation import ALS

        count, min_rating = data.shards.width, self.like_threshold(data)

        def likes(shard: Shard) -> Batches:
            liked = shard.liked(min_rating).tocoo()
            users, items = (
                (liked.row * count + shard.number).astype(np.int32),
                liked.col.astype(np.int32),
            )
            return [pa.record_batch({"user": users, "item": items, "rating": liked.data})]

        blocks = max(data.space.cores, data.reading.census.events // _ROWS_PER_BLOCK)
        als = ALS(
            rank=self.rank,
            regParam=self.regularisation,
            alpha=self.alpha,
            implicitPrefs=True,
            seed=0,
        )
        frame = data.shards.to_frame(likes, "user int, item int, rating double")

        def fit() -> tuple[DataFrame, DataFrame]:
            # ALS builds a lineage so long that any more, before or after it, overflows the stack.
            model = als.setNumBlocks(blocks).fit(frame.localCheckpoint())
            return model.userFactors.localCheckpoint(), model.itemFactors.localCheckpoint()

        return data.once(self, fit)


def _factors(batches: Batches) -> Iterator[tuple[Array, Array]]:
    for batch in filter(len, batches):
        yield to_numpy(batch["id"]), to_numpy(batch["features"].flatten()).reshape(len(batch), -1)


def _placed(rows: Array, factors: Array, shape: tuple[int, int]) -> Sparse:
    columns = np.tile(np.arange(shape[1]), len(rows))
    return sparse(np.repeat(rows, shape[1]), columns, shape, factors.ravel())
