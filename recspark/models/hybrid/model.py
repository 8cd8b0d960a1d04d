"""The hybrid recommender."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import add
from typing import Self, Unpack, cast

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Sparse
from recspark.distributed.blocks import entry_batch
from recspark.features.likes import item_users
from recspark.features.vectors import feature_arrays
from recspark.frames import Batches, spread_over
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.ingest.vocabulary import FEATURES
from recspark.inputs import LIST_FILTERS
from recspark.models.base import Frame, Options
from recspark.models.hybrid.evidence import Evidence, short_vectors
from recspark.models.hybrid.fitting import CONTENT_SHARES, RIDGES, Validation, choose
from recspark.models.hybrid.signals import WEIGHTS, Regression, Walk, in_tail
from recspark.models.index import Index
from recspark.models.likes import DISLIKE_SHARE
from recspark.models.lists import Scorer
from recspark.models.recommender import EventRecommender, profile_cost
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top
from recspark.settings import setting

_WALK_SOURCES_AT_ONCE = 20_000


@dataclass(frozen=True, kw_only=True)
class Hybrid(EventRecommender):
    """Recommend from co-occurrence, tags, genres and text together; it needs no settings.

    The score is a weighted sum of five signals. `ridge`, `content_share` and `weights` are fitted
    on events held out from the input, unless they are given.
    """

    command = "recommend hybrid"
    accepts = ("interests", *LIST_FILTERS)
    uses_words = True

    ridge: float | None = setting(None, "the regression's penalty; fitted by default", at_least=1)
    content_share: float | None = setting(
        None,
        "how much content counts in the regression; fitted by default",
        at_least=0,
        at_most=100,
    )
    weights: dict[str, float] | None = setting(
        None, f"a weight for each of {', '.join(WEIGHTS)}; fitted by default", at_least=0
    )
    head_items: int = setting(6144, "popular items in the regression", at_least=1, at_most=16_384)
    max_events: int = setting(
        5_000_000,
        "about the most events that co-occurrence is learnt from",
        at_least=1,
        at_most=40_000_000,
    )

    def conflicts(self) -> Iterator[str]:
        if self.weights is not None and set(self.weights) != set(WEIGHTS):
            yield f"weights must name exactly {', '.join(WEIGHTS)}."

    def fit(
        self,
        taggings: Frame | None = None,
        ratings: Frame | None = None,
        items: Frame | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Return this model with its fitted settings pinned."""
        with self._reading(options, taggings=taggings, ratings=ratings, items=items) as (data, _):
            return self.fitted(data)

    def fitted(self, data: Dataset) -> Self:
        if None not in (self.ridge, self.content_share, self.weights):
            return self
        validation = Validation.of(data, self.like_threshold(data), self.max_events)
        shares = CONTENT_SHARES if {"taggings", "items"} & set(data.sources) else (0.0,)
        grid = list(
            product(
                RIDGES if self.ridge is None else [self.ridge],
                shares if self.content_share is None else [self.content_share],
            )
        )
        point = choose(data, validation, grid, self.head_items) if len(grid) > 1 else grid[0]
        weights = self.weights
        if weights is None:
            (found,) = data.workspace.collect_from(
                "weighing the signals",
                data.workspace.spark.range(0, 1, 1, 1),
                lambda _: [
                    {n: np.array([w]) for n, w in validation.blend(*point, self.head_items).items()}
                ],
            )
            weights = {name: float(found[name][0]) for name in WEIGHTS}
        return replace(self, ridge=point[0], content_share=point[1], weights=weights)

    def scorer(self, data: Dataset) -> Scorer:
        model, min_rating = self.fitted(data), self.like_threshold(data)
        weights = cast(dict[str, float], model.weights)
        evidence = Evidence.of(data, min_rating, self.max_events)
        counts = feature_arrays(data)["items"]
        size = counts.sum() + np.minimum(item_users(data), self.head_items).sum()
        commonness = np.concatenate([item_users(data), counts])
        targets = model._item_weights(data, evidence)
        index = Index.of(data.workspace, targets, size, commonness, data.eligible())

        def best(users: Histories, candidates: Candidates, k: int) -> Top:
            asked = evidence.queries(users)
            features = reduce(add, (weights[name] * q for name, q in asked.features.items()))
            cited = asked.items - asked.items * users.disliked(DISLIKE_SHARE * min_rating)
            queries, reasons = (
                sp.hstack([i, features], format="csr") for i in (asked.items, cited)
            )
            return index.top(queries, k, candidates, reasons)

        reads = ("ratings", "events", "tag_uses", "interest_tags", "interest_genres")
        return Scorer(best, ("item", *FEATURES), reads, cost=profile_cost)

    def _item_weights(self, data: Dataset, evidence: Evidence) -> DataFrame:
        """For each item: what every other item adds to its score, then its vector."""
        items, spark = data.size("item"), data.workspace.spark
        weights, point = cast(dict[str, float], self.weights), (self.ridge, self.content_share)
        walkers = max(min(data.workspace.cores - 1, items // _WALK_SOURCES_AT_ONCE), 1)
        tasks, own = spread_over(spark, range(walkers + 1), walkers + 1)

        def between_items(task: int) -> Iterator[Sparse]:
            history = evidence.history()
            if task == walkers:
                regression = Regression.of(history, evidence.vectors, self.head_items)
                yield weights["regression"] * regression.matrix(*cast(tuple[float, float], point))
                return
            walk, sources = Walk(history), np.unique(history.indices)[task::walkers]
            for start in range(0, len(sources), _WALK_SOURCES_AT_ONCE):
                yield weights["walk"] * walk.matrix(sources[start : start + _WALK_SOURCES_AT_ONCE])

        def entries(batches: Batches) -> Iterator[pa.RecordBatch]:
            for task in own(batches):
                for steps in between_items(task):
                    yield entry_batch(steps.T, "item", "feature", "weight")

        def scaled(batches: Batches) -> Iterator[pa.RecordBatch]:
            tails = np.where(in_tail(evidence.history(), self.head_items), weights["tail"], 1.0)
            for batch in batches:
                item, feature, weight = (column.to_numpy() for column in batch.columns[:3])
                priors = np.where(feature >= items, evidence.arrays["prior"][item], 1.0)
                yield batch.set_column(2, "weight", pa.array(weight * priors * tails[item]))

        steps = tasks.mapInArrow(entries, "item int, feature int, weight double")
        content = short_vectors(data).withColumn("feature", F.col("feature") + items)
        both = steps.withColumn("is_reason", F.lit(True)).union(content)
        return both.mapInArrow(scaled, both.schema)
