"""The hybrid recommender."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import add
from typing import Self, Unpack, cast

import numpy as np
import scipy.sparse as sp
from pyspark.sql import DataFrame

from recspark.arrays import Sparse, scale_rows
from recspark.distributed.matrix import Band, Matrix
from recspark.distributed.parts import Parts
from recspark.features.totals import Totals
from recspark.features.vectors import FEATURES, ItemVectors
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.models.base import Options
from recspark.models.batches import profile_cost
from recspark.models.hybrid.evidence import Evidence, gather
from recspark.models.hybrid.fitting import CONTENT_SHARES, RIDGES, Validation, choose
from recspark.models.hybrid.signals import FEATURES_KEPT, WEIGHTS, Regression, Walk, in_tail
from recspark.models.index import Index
from recspark.models.recommender import LIST_FILTERS, EventRecommender, Scorer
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
        taggings: DataFrame | None = None,
        ratings: DataFrame | None = None,
        items: DataFrame | None = None,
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
        task = Parts.spread(data.space, [point])
        weights = (
            self.weights or task.map(lambda p: validation.blend(*p, self.head_items)).collect()[0]
        )
        return replace(self, ridge=point[0], content_share=point[1], weights=weights)

    def scorer(self, data: Dataset, totals: Totals, k: int) -> Scorer:
        model = self.fitted(data)
        weights = cast(dict[str, float], model.weights)
        evidence, vectors = gather(data, self.like_threshold(data), self.max_events)
        targets = model._targets(data, totals, evidence, vectors).only_rows(data.eligible(totals))
        commonness = np.concatenate([totals.item_users, ItemVectors.of(data, totals).frequencies])
        index = Index.of(targets, commonness)

        def best(shard: Shard, seen: Sparse) -> Top:
            asked = evidence.queries(shard)
            features = reduce(add, (weights[name] * q for name, q in asked.features.items()))
            queries = sp.hstack([asked.items, features], format="csr")
            return index.top(queries, k, seen, explained=True)

        return Scorer(best, ("item", *FEATURES), profile_cost)

    def _targets(
        self, data: Dataset, totals: Totals, evidence: Evidence, vectors: Matrix
    ) -> Matrix:
        """For each item: what every other item adds to its score, then its vector."""
        items, features = vectors.shape
        weights, point = cast(dict[str, float], self.weights), (self.ridge, self.content_share)
        walkers = max(min(data.space.cores - 1, items // _WALK_SOURCES_AT_ONCE), 1)

        def between_items(task: int) -> Iterator[Sparse]:
            history = evidence.history.get()
            if task == walkers:
                regression = Regression.of(history, evidence.vectors, self.head_items)
                yield weights["regression"] * regression.matrix(*cast(tuple[float, float], point))
                return
            walk, sources = Walk(history), np.unique(history.indices)[task::walkers]
            for start in range(0, len(sources), _WALK_SOURCES_AT_ONCE):
                yield weights["walk"] * walk.matrix(sources[start : start + _WALK_SOURCES_AT_ONCE])

        steps = Parts.spread(data.space, range(walkers + 1)).flat_map(between_items)
        content = vectors.map(lambda band: scale_rows(band.values, evidence.prior.get()[band.rows]))
        terms = steps.map(
            lambda m: sp.hstack([m.T, Sparse((items, features))], format="csr")
        ).union(content.terms().map(lambda m: sp.hstack([Sparse((items, items)), m], format="csr")))
        sizes = 2 * FEATURES_KEPT + np.minimum(totals.item_users, self.head_items)

        def with_tail(band: Band) -> Sparse:
            is_tail = in_tail(evidence.history.get(), self.head_items)[band.rows]
            return scale_rows(band.values, np.where(is_tail, weights["tail"], 1.0))

        return Matrix.sum(terms, (items, items + features), sizes).map(with_tail)
