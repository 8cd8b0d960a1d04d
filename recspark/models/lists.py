"""The steps from a model's scores to finished lists: candidates, order, rules and fill."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse, scale_columns, without
from recspark.distributed.shipping import Shipped
from recspark.features.likes import item_fans
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.ingest.rule_values import ATTRIBUTE_PREFIX, value_texts
from recspark.ingest.vocabulary import Vocabulary
from recspark.inputs import EVENT_INPUTS
from recspark.models.index import ENTRIES_PER_BATCH
from recspark.models.likes import Scale
from recspark.models.rules import ItemValues, ListRules
from recspark.ranking.candidates import Candidates, Condition, Must
from recspark.ranking.shelves import fill_shelves
from recspark.ranking.top import Top, best_first
from recspark.schema import OUTPUTS, SHELF_COLUMNS

_FILL_SOURCE = "popular"


@dataclass(frozen=True)
class Scorer:
    """A model's part in making lists.

    `best` orders the candidates of some users, on an executor, and keeps the first k. Its reasons
    are codes into the vocabularies of `kinds`, laid end to end. It gets the tables of `histories`
    that it `reads`, whole or as TABLE.ARRAY, and one for each struct column of `profiles`, a frame
    with a row for each user. `cost` estimates a user's memory, in list entries, when that is more
    than their list. A model that can be saved brings its own `labels` for the reasons, and its own
    `fans` for the fill.
    """

    best: Callable[[Histories, Candidates, int], Top]
    kinds: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    profiles: DataFrame | None = None
    cost: Callable[[Histories, int], Array] | None = None
    labels: Callable[[], Mapping[str, pa.Array]] | None = None
    fans: Array | None = None


def by_history(users: Histories, repeats: str, scale: Scale) -> Condition:
    """Say what `repeats` asks of an item. A disliked item never comes back."""
    if repeats == "never":
        return Condition(Must.AVOID_ITEMS, users.seen())
    disliked = users.disliked(scale.dislike_below)
    if repeats == "allowed":
        return Condition(Must.AVOID_ITEMS, disliked)
    return Condition(Must.BE_AMONG_ITEMS, without(users.seen(), disliked))


@dataclass(frozen=True)
class _Lister:
    """Makes the lists of some users, on an executor."""

    scorer: Scorer
    source: str
    k: int
    rules: ListRules
    scale: Scale
    vocabulary: Vocabulary
    items: ItemValues
    # The items by popularity and, under `match`, the values that some item has.
    arrays: Shipped

    def __call__(self, histories: Histories) -> Iterator[pa.RecordBatch]:
        if self.rules.match:
            histories = histories.only_users(np.diff(self._matches(histories).indptr) > 0)
        cost = self.scorer.cost
        costs = cost(histories, self.k) if cost else np.full(len(histories), self.k)
        for users in histories.batches(costs, ENTRIES_PER_BATCH):
            candidates = self._candidates(users)
            if self.rules.shelves:
                yield from self._shelves(users, candidates)
            else:
                yield pa.record_batch(self._columns(users, self._ranked(users, candidates)))

    def _matches(self, users: Histories) -> Sparse:
        matches = scale_columns(users.matrix(users["user_values"], "value"), self.arrays["offered"])
        matches.eliminate_zeros()
        return matches

    def _candidates(self, users: Histories) -> Candidates:
        conditions = [by_history(users, self.rules.repeats, self.scale)]
        if len(denied := users["deny_items"]):
            conditions.append(Condition(Must.AVOID_ITEMS, users.matrix(denied, "item")))
        if self.rules.match:
            conditions.append(Condition(Must.HAVE_A_VALUE, self._matches(users)))
        return self.items.candidates(*conditions)

    def _ranked(self, users: Histories, candidates: Candidates) -> Top:
        def by_model(rows: Array, open_to: Candidates, depth: int) -> Top:
            return self.scorer.best(users.take(rows), open_to, depth)

        def by_popularity(rows: Array, open_to: Candidates, depth: int) -> Top:
            return Top.of_list(self.arrays["popular"], open_to, depth)

        top = Top.empty(len(users), self.k, explained=True)
        self.items.extend(top, by_model, candidates)
        if self.rules.max_per:
            # Asked again, a model that proposes its candidates may find a better one than before.
            top = top.in_order(self.k)
        self.items.extend(top, by_popularity, candidates)
        return top

    def _shelves(self, users: Histories, candidates: Candidates) -> Iterator[pa.RecordBatch]:
        codes = self.vocabulary.values_of(f"{ATTRIBUTE_PREFIX}{self.rules.shelves}")
        for rows, values, ranks, top in fill_shelves(
            lambda rows, open_to: self._ranked(users.take(rows), open_to),
            candidates,
            users.liked(self.scale.min_rating),
            codes,
            self.arrays["popular"],
            self.rules.shelf_count,
        ):
            listed = np.nonzero(top.entries >= 0)[0]
            shelves = value_texts(self.vocabulary["value"].take(values[listed]))
            columns = self._columns(users.take(rows), top)
            yield pa.record_batch(columns | {"shelf": shelves, "shelf_rank": ranks[listed]})

    def _columns(self, users: Histories, top: Top) -> dict[str, pa.Array]:
        columns = top.columns({"user": users.users}, "item", self.vocabulary["item"])
        is_scored = top.scores[top.entries >= 0] > 0
        columns["source"] = pa.array([_FILL_SOURCE, self.source]).take(is_scored.astype(np.int8))
        own, kinds = self.scorer.labels, self.scorer.kinds
        return columns | top.because(own() if own else self.vocabulary.reasons(kinds))


def make_lists(
    data: Dataset, scorer: Scorer, source: str, k: int, rules: ListRules, scale: Scale
) -> dict[str, DataFrame]:
    """Return `recommendations`, and `fallback`: the list of a visitor with no history."""
    fans = item_fans(data, scale.min_rating) if scorer.fans is None else scorer.fans
    arrays = {"popular": best_first(fans, data.eligible())}
    if rules.match:
        arrays["offered"] = rules.offered(data)
    lister = _Lister(
        replace(scorer, profiles=None, fans=None),
        source,
        k,
        rules,
        scale,
        data.vocabulary,
        rules.item_values(data),
        data.workspace.ship(**arrays),
    )
    schema = OUTPUTS["recommendations"] + (f", {SHELF_COLUMNS}" if rules.shelves else "")
    visitor = data.workspace.spark.range(0, 1, 1, 1).select(F.lit("").alias("user"))
    fallback = data.map_histories(lister, schema, visitor)
    return {
        "recommendations": data.map_histories(lister, schema, _asking(data, scorer, rules)),
        "fallback": fallback.drop("user", "source", "because", "because_kinds"),
    }


def _asking(data: Dataset, scorer: Scorer, rules: ListRules) -> DataFrame:
    """Return the histories of those in the `users` input, or else of all known users."""
    reads = [*scorer.reads, "deny_items", "user_values"]
    # To know what a user has seen, the items are enough.
    is_enough = rules.repeats == "never" and not rules.shelves
    reads += [f"{kind}.item" if is_enough else kind for kind in EVENT_INPUTS]
    tables: dict[str, Column] = {}
    for table, _, array in (name.partition(".") for name in reads):
        if data.has(table) and not (array and table in reads):
            tables[table] = F.struct(F.col(table)[array].alias(array)) if array else F.col(table)
    asking = data.histories.where(F.col("users") if data.has("users") else data.is_known())
    users = asking.select("user", *(column.alias(table) for table, column in tables.items()))
    if scorer.profiles is None:
        return users
    return users.join(scorer.profiles.hint("shuffle_hash"), "user", "left")
