"""The signals: each proposes a few items for a user, and scores those that the others propose."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

import numpy as np
import scipy.sparse as sp

from recspark.arrays import (
    Array,
    Sparse,
    inverse,
    scale_columns,
    scale_rows,
)
from recspark.distributed.encoding import Arrays
from recspark.features.vectors import weighed
from recspark.ingest.events import Events
from recspark.ingest.values import DAY
from recspark.models.hybrid.factors import factor_scores
from recspark.models.hybrid.item_side import FEATURES_KEPT, TABLES, TIMELESS_FACTS, TRENDS
from recspark.models.hybrid.pairs import user_starts
from recspark.models.hybrid.ranker import Ranker
from recspark.ranking.candidates import Candidates
from recspark.ranking.largest import compact, compact_parts, largest, largest_of_product
from recspark.ranking.top import REASONS, Top

# Each signal is a table and a weighting of the history, with the number of items that it proposes.
_ALWAYS = {
    ("regression", "even"): 40,
    ("walk", "even"): 30,
    ("near", "even"): 20,
    ("two_steps", "even"): 10,
}
_WITH_TIMES = {
    ("regression", "fading"): 20,
    ("regression", "recent"): 0,
    ("walk", "recent"): 10,
    ("next", "fading"): 20,
    ("next", "recent"): 30,
    ("next", "last"): 20,
    ("previous", "recent"): 0,
    ("previous", "last"): 0,
    ("near", "fading"): 20,
    ("near", "recent"): 20,
    ("near", "last"): 0,
    ("two_steps", "recent"): 20,
}
_WITH_REPEATS = {("again", "visits"): 40, ("again", "fading"): 40}
_CONTENT = {("content", "even"): 10, ("content", "rare"): 20, ("content", "own_tags"): 20}
_CONTENT_WITH_TIMES = {("content", "recent"): 20, ("content", "last"): 10}
# For a longer list, each signal proposes that many more.
_USUAL_K = 10
_TRENDING_DEPTH = 25
_FEATURES_PROPOSING = 16
_LEAST_WEIGHT = 0.01
_WEIGHTINGS = ("last", "visits", "recent", "own_tags", "rare", "fading", "even")
_SOURCES = (*TABLES, "again", "content")


@dataclass(frozen=True)
class Task:
    """What is predicted: with times or without, and under which setting of `repeats`."""

    is_timed: bool
    repeats: str

    def depths(self) -> dict[tuple[str, str], int]:
        found = _ALWAYS | _CONTENT | (_WITH_REPEATS if self.repeats != "never" else {})
        found |= _WITH_TIMES | _CONTENT_WITH_TIMES if self.is_timed else {}
        # The kernel is quickest when the signals that reach the fewest items come first.
        return dict(sorted(found.items(), key=lambda entry: _WEIGHTINGS.index(entry[0][1])))

    def signals(self) -> list[str]:
        return [*map("_".join, self.depths()), *(TRENDS if self.is_timed else ())]


@dataclass(frozen=True)
class Proposals:
    """User u's items are from `starts[u]`. `features` has a row for each, `shares` coming first.

    A share is a signal's score over its best for the user; `scales` has 1 / that best.
    """

    starts: Array
    items: Array
    features: Array
    scales: Array


@dataclass(frozen=True)
class Signals:
    """The signals of some users. `declared` counts their own tags and interests, by feature."""

    task: Task
    index: Arrays
    pairs: Events
    declared: Sparse
    now: float

    def ranked(self, ranker: Ranker, candidates: Candidates, k: int) -> Top:
        found = self.propose(candidates, k)
        logs = ranker.log_scores(found.features, self.index["facts"][0][found.items])
        scores = np.exp(logs.clip(-100, 100)), found.items, found.starts
        shape = len(candidates), len(candidates.eligible)
        top = Top.of_rows(Sparse(scores, shape), k, explained=True)
        self._explain(top, found.scales, np.array(ranker.weights))
        return top

    def propose(self, candidates: Candidates, k: int) -> Proposals:
        from recspark.ranking.signal_kernels import dots, propose

        index, signals = self.index, self.task.depths()
        candidates = replace(candidates, eligible=candidates.eligible & index["is_welcome"])
        queries = sp.vstack([self._query(*signal) for signal in signals], format="csr")
        depths = np.array([depth and depth + max(k - _USUAL_K, 0) for depth in signals.values()])
        had = self._by_item(np.full(len(self.pairs), self.task.repeats == "never"))
        given = self._trending(candidates, max(_TRENDING_DEPTH, k))
        room = int(depths.sum()) + given.shape[1]
        sides = compact_parts(queries), compact_parts(index["links"]), depths, compact_parts(had)
        starts, items, scores, bests = propose(*sides, candidates.arrays(), given, room)
        scores = np.ascontiguousarray(scores.T)
        vectors, sizes, scales = index["vectors"], np.diff(starts), inverse(bests)
        shares = np.repeat(scales.astype(np.float32), sizes, axis=1)
        # A feature proposes only some of its items, so the sums of content so far are partial.
        content = {row: name for row, (source, name) in enumerate(signals) if source == "content"}
        profiles = compact_parts(
            sp.vstack([self._profiles[n] for n in content.values()], format="csr")
        )
        scores[list(content)] = dots(
            profiles, compact_parts(vectors), starts, items, vectors.shape[1]
        )
        shares[list(content)] *= index["priors"][items]
        shares *= scores
        facts = index["facts"][: None if self.task.is_timed else TIMELESS_FACTS].take(items, axis=1)
        trends = index["trends"][: None if self.task.is_timed else 0].take(items, axis=1)
        of_users = np.repeat(self._user_facts(), sizes, axis=1)
        rows = [shares, trends, scores, facts, of_users, facts[:1] - of_users[:1]]
        if index["factors"].shape[1]:
            history = self._by_item(self._weightings["even"])
            rows.append(factor_scores(history, index["factors"], index["users"], starts, items))
        if self.task.repeats != "never":
            rows.append(self._repeat_facts(starts, items))
        return Proposals(starts, items, np.concatenate(rows, dtype=np.float32), scales)

    def _explain(self, top: Top, scales: Array, weights: Array) -> None:
        """Give each entry the largest terms of its blend, which has these `weights`.

        Reasons are numbered through the items, the features, `trending`, and the items again.
        """
        from recspark.ranking.signal_kernels import cite_features, cite_items

        index, pairs, signals = self.index, self.pairs, self.task.depths()
        items, width = index["vectors"].shape
        by_table, profiles = np.zeros((len(_SOURCES) - 1, len(pairs)), np.float32), []
        for (source, weighting), scale, weight in zip(signals, scales, weights, strict=False):
            if source == "content":
                profiles.append(scale_rows(self._profiles[weighting], weight * scale))
            else:
                terms = self._weightings[weighting] * (weight * scale)[pairs["user"]]
                by_table[_SOURCES.index(source)] += terms * ~pairs["disliked"]
        terms = np.zeros(top.reasons.shape, np.float32)
        cited = top.entries, top.reasons, terms
        history = self._starts, pairs["item"], np.ascontiguousarray(by_table[:-1].T)
        cite_items(*history, compact_parts(index["links"]), items, *cited)
        sides = compact_parts(reduce(add, profiles)), compact_parts(index["vectors"])
        cite_features(*sides, index["is_reason"], index["priors"], width, *cited)

        listed = np.maximum(top.entries, 0)
        trends = weights[len(signals) :]
        trending = sum(w * trend[listed] for w, trend in zip(trends, index["trends"], strict=False))
        again = self._of_pairs(np.arange(len(listed))[:, None], listed, by_table[-1])
        terms = np.dstack([terms, trending + np.zeros(listed.shape), again])
        reasons = np.dstack([top.reasons, listed * 0 + items + width, listed + items + width + 1])
        reasons[(terms <= 0) | (top.entries < 0)[:, :, None]] = -1
        order = np.argsort(-terms, axis=2, kind="stable")[:, :, :REASONS]
        top.reasons[:] = np.take_along_axis(reasons, order, axis=2)

    @cached_property
    def _starts(self) -> Array:
        return user_starts(self.pairs, self.declared.shape[0])

    @cached_property
    def _weightings(self) -> dict[str, Array]:
        pairs = self.pairs
        back, strength = pairs["back"], pairs["strength"]
        found = {"even": np.ones(len(pairs)), "fading": 1 / (1.0 + back)}
        found |= {"recent": 0.6**back, "last": 0.1**back}
        for name, weights in found.items():
            weights[weights < _LEAST_WEIGHT] = 0
            totals = np.bincount(pairs["user"], weights)
            found[name] = strength * weights / np.sqrt(totals)[pairs["user"]]
        return found | {"visits": strength * (pairs["visits"] + found["fading"])}

    @cached_property
    def _profiles(self) -> dict[str, Sparse]:
        vectors, rarity = self.index["vectors"], self.index["rarity"]

        def profile(weighting: str) -> Sparse:
            liked = self._by_item(self._weightings[weighting] * self.pairs["liked"])
            kept, lengths = largest_of_product(liked, vectors, FEATURES_KEPT)
            return scale_rows(kept, inverse(lengths))

        found = {
            name: profile(name)
            for name in ("even", "recent", "last")[: 3 if self.task.is_timed else 1]
        }
        own = largest(weighed(self.declared, self.index["idf"]), FEATURES_KEPT)
        rare = {"rare": found["even"], "own_tags": own}
        return found | {name: scale_columns(plain, rarity) for name, plain in rare.items()}

    def _by_item(self, weights: Array) -> Sparse:
        kept = np.flatnonzero(weights)
        starts, items = np.searchsorted(kept, self._starts), self.pairs["item"][kept]
        return compact(starts, items, weights[kept], len(self.index["fans"]))

    def _query(self, source: str, weighting: str) -> Sparse:
        """Return each user's weights for the rows of `links`."""
        if source == "content":
            own = largest(self._profiles[weighting], _FEATURES_PROPOSING)
        else:
            own = self._by_item(self._weightings[weighting])
        first = _SOURCES.index(source) * len(self.index["fans"])
        return compact(own.indptr, own.indices + first, own.data, self.index["links"].shape[0])

    def _trending(self, candidates: Candidates, depth: int) -> Array:
        """Propose what is popular lately, to the users who have a history."""
        if not self.task.is_timed:
            return np.zeros((len(candidates), 0), np.int32)
        lists = [Top.of_list(self.index[n], candidates, depth) for n in ("trending", "steady")]
        entries = np.hstack([top.entries for top in lists])
        entries[np.diff(self._starts) == 0] = -1
        return entries

    def _user_facts(self) -> Array:
        """A history's mean popularity and size; the days since its ends; what came later, last."""
        pairs, starts = self.pairs, self._starts
        sizes, log_fans = np.diff(starts), self.index["facts"][0][pairs["item"]]
        facts = [np.bincount(pairs["user"], log_fans, len(sizes)) * inverse(sizes), sizes]
        if self.task.is_timed:
            days = np.append((self.now - pairs["time"]) / DAY, 0)
            newest, oldest = starts[:-1], starts[1:] - 1
            facts += [days[newest], days[oldest], np.append(pairs["back"], 0)[oldest]]
            facts.append(np.bincount(pairs["user"], pairs["back"] == 0, len(newest)))
        return np.array(facts, np.float32) * (sizes > 0)

    def _repeat_facts(self, starts: Array, items: Array) -> Array:
        """How often the user has had each item, how long ago, and whether it is due."""
        pairs, users = self.pairs, np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        moments = np.append(pairs["back"], 0)[self._starts[1:] - 1][pairs["user"]] + 1
        visits, idle = pairs["visits"], 1 + (self.now - pairs["time"]) / DAY
        since_first = 1 + (self.now - pairs["first"]) / DAY
        usual_gap = (since_first - idle) * inverse(visits - 1.0)
        facts = [visits, visits / moments, pairs["strength"]]
        if self.task.is_timed:
            facts += [1 / idle, visits / (since_first + 30), idle * inverse(usual_gap)]
        return self._of_pairs(users, items, np.array(facts, np.float32))

    def _of_pairs(self, users: Array, items: Array, values: Array) -> Array:
        """Look up, on the last axis, the values of some (user, item); a missing pair has 0."""
        keys = np.append(self.pairs.pair_keys(), 2**62)
        order, wanted = np.argsort(keys), users.astype(np.int64) << 32 | items
        at = order[np.searchsorted(keys, wanted, sorter=order)]
        padded = np.concatenate([values, np.zeros((*values.shape[:-1], 1), values.dtype)], -1)
        return padded[..., np.where(keys[at] == wanted, at, -1)]
