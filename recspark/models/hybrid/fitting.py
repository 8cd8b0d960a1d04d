"""Chooses the hybrid's settings on events that it holds out from its own input."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pyarrow as pa

from recspark.arrays import Array, Sparse, inverse, row_sizes, scale_rows
from recspark.distributed.encoding import Arrays
from recspark.distributed.shipping import Shipped
from recspark.features.holding_out import by_hash, held_out, hold_out, with_held
from recspark.features.likes import user_count
from recspark.features.sampling import as_one, sample_users, user_draws
from recspark.frames import Batches, spread_over
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories, histories_schema
from recspark.models.hybrid.evidence import Evidence
from recspark.models.hybrid.signals import (
    FEATURE_SIGNALS,
    SIGNALS,
    WEIGHTS,
    Queries,
    Regression,
    Walk,
    in_tail,
    most_seen,
)
from recspark.ranking.ndcg import ndcg

# The first of each stands when the data cannot tell them apart.
RIDGES = (100.0, 30.0, 300.0, 1000.0)
CONTENT_SHARES = (0.3, 0.0, 1.0)
# No signal is ever off, so that it can still speak for users and items that the others miss.
_RELATIVE_WEIGHTS = (0.01, 0.25, 0.7, 2.0)
_TAIL_WEIGHTS = (1.0, 2.0)

_VALIDATION_USERS = 3_000
_HELD_SHARE = 0.15
_SEED = 2**32 + 2
# A deep cut gives a steadier measure than the top 10 alone.
_DEPTH = 30
_SEARCH_HEAD = 2_048
_CANDIDATE_ITEMS = 20_000
_CANDIDATES_PER_SIGNAL = 40
_USERS_AT_ONCE = 250


@dataclass(frozen=True)
class _Candidates:
    """A row of items for each validation user; `signals` has every signal's score for each."""

    signals: Array
    hits: tuple[Array, ...]
    in_tail: Array
    answers: Sparse

    def ndcg(self, weights: Array) -> Array:
        # As one matrix, since NumPy would multiply each user's rows apart.
        sums = self.signals.reshape(-1, len(SIGNALS)) @ weights[:-1]
        scores = sums.reshape(self.in_tail.shape) * np.where(self.in_tail, weights[-1], 1)
        return _ndcg(scores, self.hits, self.answers)


@dataclass(frozen=True)
class Validation:
    evidence: Evidence
    users: Shipped
    sizes: Mapping[str, int]

    @classmethod
    def of(cls, data: Dataset, min_rating: float, max_events: int) -> "Validation":
        share, sizes = _VALIDATION_USERS / max(user_count(data), 1), data.vocabulary.sizes
        columns, by_chance = with_held(data.columns()), by_hash(data.vocabulary, _HELD_SHARE, _SEED)

        def split(users: Histories) -> Batches:
            is_asked = user_draws(users) < share
            divided = hold_out(
                users, lambda u, events: by_chance(u, events) & is_asked[events["user"]]
            )
            return [divided.rows(columns)]

        def with_answers(users: Histories) -> Histories:
            return users.only_users(row_sizes(held_out(users).liked(min_rating)) > 0)

        def together(batches: Batches) -> Iterator[Arrays]:
            return ({"rows": u.rows(columns).to_struct_array()} for u in as_one(batches, sizes))

        histories = data.workspace.cache(data.map_histories(split, histories_schema(columns)))
        training = replace(data, histories=histories)
        sample = sample_users(training, share, with_answers)
        users = data.workspace.ship_from("holding events out", sample, together)
        return cls(Evidence.of(training, min_rating, max_events), users, sizes)

    def _questions(self) -> tuple[Queries, Sparse, Sparse]:
        users = Histories(pa.array([], pa.string()), {}, self.sizes)
        if self.users.blocks():
            users = Histories.of(pa.RecordBatch.from_struct_array(self.users["rows"]), self.sizes)
        answers = held_out(users).liked(self.evidence.min_rating)
        return self.evidence.queries(users), users.seen(), answers

    def rate_regressions(self, grid: Sequence[tuple[float, float]], head_items: int) -> list[float]:
        """Measure each (ridge, content share), on a smaller head to save time."""
        queries, seen, answers = self._questions()
        regression = Regression.of(
            self.evidence.history(), self.evidence.vectors, min(head_items, _SEARCH_HEAD)
        )
        head = regression.head
        inputs = queries.items[:, head].astype(np.float32)
        barred, hits = seen[:, head].toarray() > 0, answers[:, head].toarray().nonzero()
        return [
            _ndcg(
                np.where(barred, -np.inf, inputs @ regression.weights(*point)), hits, answers
            ).sum()
            for point in grid
        ]

    def blend(self, ridge: float, content_share: float, head_items: int) -> dict[str, float]:
        """Try a grid of weights, and average the ones that the data cannot tell from the best.

        With few users, the single best point of the grid would mostly be luck.
        """
        found = self._candidates(ridge, content_share, head_items)
        spreads = np.sqrt((found.signals**2).sum((0, 1)) / max(found.signals.any(-1).sum(), 1))
        # A signal that never speaks here may yet speak for a new user's interests.
        scales = np.where(spreads > 0, inverse(spreads), 1.0)
        levels = [_RELATIVE_WEIGHTS if spread else _RELATIVE_WEIGHTS[1:2] for spread in spreads[1:]]
        mixes = [np.array(mix) / sum(mix) * scales for mix in product([1.0], *levels)]
        tails = _TAIL_WEIGHTS if found.in_tail.any() else _TAIL_WEIGHTS[:1]
        grid = np.array([[*mix, tail] for mix in mixes for tail in tails])
        results = np.array([found.ndcg(point) for point in grid])

        shortfalls = results[results.sum(1).argmax()] - results
        noise = np.median(np.sqrt((shortfalls**2).sum(1)))
        chances = np.exp(-2 * shortfalls.sum(1) / max(noise, 1e-9))
        weights = chances @ grid / chances.sum()
        return {name: float(f"{w:.3g}") for name, w in zip(WEIGHTS, weights, strict=True)}

    def _candidates(self, ridge: float, content_share: float, head_items: int) -> _Candidates:
        """Score, by every signal, the items that any one signal puts near the top."""
        queries, seen, answers = self._questions()
        history, vectors, prior = (
            self.evidence.history(),
            self.evidence.vectors,
            self.evidence.arrays["prior"],
        )
        items = most_seen(history, _CANDIDATE_ITEMS)
        content = scale_rows(vectors.take(items), prior[items]).T.tocsr()
        regression = Regression.of(history, vectors, head_items).matrix(ridge, content_share)
        products = [
            (queries.items, regression[:, items]),
            (queries.items, Walk(history).matrix(np.unique(queries.items.indices))[:, items]),
            *((queries.features[name], content) for name in FEATURE_SIGNALS),
        ]
        depth = min(_CANDIDATES_PER_SIGNAL, len(items))
        shape = seen.shape[0], depth * len(SIGNALS)
        signals = np.zeros((*shape, len(SIGNALS)))
        is_tail = in_tail(history, head_items)[items]
        hits, tails = np.zeros(shape, bool), np.zeros(shape, bool)
        for start in range(0, shape[0] if depth else 0, _USERS_AT_ONCE):
            rows = slice(start, start + _USERS_AT_ONCE)
            unseen = seen[rows][:, items].toarray() == 0
            scores = [(left[rows] @ right).toarray() * unseen for left, right in products]
            chosen = np.sort(np.hstack([_largest(score, depth) for score in scores]))
            signals[rows] = np.stack([np.take_along_axis(s, chosen, 1) for s in scores], axis=-1)
            hits[rows] = np.take_along_axis(answers[rows][:, items].toarray(), chosen, 1) > 0
            tails[rows] = is_tail[chosen]
            # An item that several signals chose stands once.
            signals[rows][np.diff(chosen, prepend=-1) == 0] = 0
        return _Candidates(signals, hits.nonzero(), tails, answers)


def choose(
    data: Dataset, validation: Validation, grid: Sequence[tuple[float, float]], head_items: int
) -> tuple[float, float]:
    """Try the grid across the cluster, and return its best point."""
    tasks = min(data.workspace.cores, len(grid))
    frame, own = spread_over(data.workspace.spark, range(len(grid)), tasks)

    def rate(batches: Batches) -> Iterator[Arrays]:
        points = list(own(batches))
        found = validation.rate_regressions([grid[point] for point in points], head_items)
        yield {"quality": np.array(found)}

    rated = data.workspace.collect_from("choosing the ridge", frame, rate)
    return grid[int(np.concatenate([block["quality"] for block in rated]).argmax())]


def _largest(scores: Array, count: int) -> Array:
    return np.argpartition(-scores, count - 1, axis=1)[:, :count]


def _ndcg(scores: Array, hits: tuple[Array, ...], answers: Sparse) -> Array:
    """Measure each row of scores, given the (rows, columns) of its hits."""
    from recspark.ranking.select_kernels import places_of

    rows, columns = hits
    places = places_of(np.ascontiguousarray(scores), rows, columns, _DEPTH)
    return ndcg(rows, places, row_sizes(answers), _DEPTH)
