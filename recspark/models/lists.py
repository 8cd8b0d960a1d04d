"""The steps from a model's scores to finished lists: candidates, order and fill."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.distributed.shipping import Shipped
from recspark.features.likes import item_fans
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.ingest.vocabulary import Vocabulary
from recspark.inputs import EVENT_INPUTS
from recspark.models.index import ENTRIES_PER_BATCH
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top, best_first
from recspark.schema import OUTPUTS

_FILL_SOURCE = "popular"


@dataclass(frozen=True)
class Scorer:
    """A model's part in making lists.

    `best` orders the candidates of some users, on an executor, and keeps the first k. Its reasons
    are codes into the vocabularies of `kinds`, laid end to end. It gets the tables of `histories`
    that it `reads`, and one for each struct column of `profiles`, a frame with a row for each user.
    `cost` estimates a user's memory, in list entries, when that is more than their list.
    """

    best: Callable[[Histories, Candidates, int], Top]
    kinds: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    profiles: DataFrame | None = None
    cost: Callable[[Histories, int], Array] | None = None


@dataclass(frozen=True)
class _Lister:
    best: Callable[[Histories, Candidates, int], Top]
    cost: Callable[[Histories, int], Array] | None
    kinds: tuple[str, ...]
    source: str
    k: int
    vocabulary: Vocabulary
    items: Shipped

    def __call__(self, histories: Histories) -> Iterator[pa.RecordBatch]:
        costs = self.cost(histories, self.k) if self.cost else np.full(len(histories), self.k)
        for users in histories.batches(costs, ENTRIES_PER_BATCH):
            candidates = Candidates(self.items["eligible"], users.seen())
            top = self.best(users, candidates, self.k)
            top.fill(self.items["popular"], candidates)
            yield self._rows(users, top)

    def _rows(self, users: Histories, top: Top) -> pa.RecordBatch:
        columns = top.columns({"user": users.users}, "item", self.vocabulary["item"])
        is_scored = top.scores[top.entries >= 0] > 0
        columns["source"] = pa.array([_FILL_SOURCE, self.source]).take(is_scored.astype(np.int8))
        return pa.record_batch(columns | top.because(reason_labels(self.vocabulary, self.kinds)))


def reason_labels(vocabulary: Vocabulary, kinds: tuple[str, ...]) -> Mapping[str, pa.Array]:
    return {kind: vocabulary[kind] for kind in kinds}


def make_lists(
    data: Dataset, scorer: Scorer, source: str, k: int, min_rating: float
) -> dict[str, DataFrame]:
    """Return `recommendations`, and `fallback`: the list of a visitor with no history."""
    eligible = data.eligible()
    popular = best_first(item_fans(data, min_rating), eligible)
    items = data.workspace.ship(eligible=eligible, popular=popular)
    lister = _Lister(scorer.best, scorer.cost, scorer.kinds, source, k, data.vocabulary, items)
    visitor = data.workspace.spark.range(0, 1, 1, 1).select(F.lit("").alias("user"))
    lists, fallback = (
        data.map_histories(lister, OUTPUTS["recommendations"], users)
        for users in (_asking(data, scorer), visitor)
    )
    return {"recommendations": lists, "fallback": fallback.select("item", "score", "rank")}


def _asking(data: Dataset, scorer: Scorer) -> DataFrame:
    """Return the histories of those in the `users` input, or else of all known users."""
    seen = [kind for kind in EVENT_INPUTS if data.has(kind)]
    # Of the tables that the model does not read, only the items are needed.
    narrowed = [F.struct(f"{kind}.item").alias(kind) for kind in seen if kind not in scorer.reads]
    asking = data.histories.where(F.col("users") if data.has("users") else data.is_known())
    users = asking.select("user", *filter(data.has, scorer.reads), *narrowed)
    if scorer.profiles is None:
        return users
    return users.join(scorer.profiles.hint("shuffle_hash"), "user", "left")
