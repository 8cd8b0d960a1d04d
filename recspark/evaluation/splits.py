"""Divides a dataset into events to learn from and events to predict."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import Array, Sparse, row_sizes, run_starts
from recspark.distributed.parts import Batches
from recspark.errors import DataError
from recspark.features.splitting import (
    HELD_OUT,
    held_out,
    hold_out,
    latest_posts,
    pair_draws,
    saved_or_rated,
)
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.shard import Shard
from recspark.inputs import EVENTS
from recspark.settings import Settings, setting

_TIME_BINS = 1 << 16


@dataclass(frozen=True, kw_only=True)
class SplitSettings(Settings):
    split: str | None = setting(
        None,
        "what is held out: everything after one time, each user's latest events, or pairs by hash; "
        "by default time for items, latest for tags, and hash when there are no times",
        choices=("time", "latest", "hash"),
    )
    test_share: float = setting(0.2, "the share that time and hash hold out", above=0, at_most=0.9)
    test_events: int = setting(1, "the events of each user that latest holds out", at_least=1)
    seed: int = setting(0, "the seed of the hash split", at_least=0, at_most=2**31)

    def method(self, data: Dataset, task: str) -> str:
        timed = all(data.has_times(kind) for kind in EVENTS if kind in data.sources)
        if self.split in ("time", "latest") and not timed:
            raise DataError(
                f"the {self.split} split needs a time for every event. Use --split hash."
            )
        return self.split or ("hash" if not timed else "latest" if task == "tags" else "time")

    def divide(self, data: Dataset, task: str, round_: int = 0) -> Dataset:
        """Hold events out. Dividing what is left once more takes a new `round_`."""
        choose = self._chooser(data, self.method(data, task), round_)

        def divided(shard: Shard) -> Shard:
            pairs = saved_or_rated(shard)
            return hold_out(shard, pairs.take(choose(shard, pairs)))

        return data.changed(divided, cache=True)

    def _chooser(self, data: Dataset, method: str, round_: int) -> Callable[[Shard, Events], Array]:
        if method == "time":
            cutoff = _time_quantile(data, 1 - self.test_share)
            return lambda _, pairs: pairs["time"] > cutoff
        if method == "latest":
            count = self.test_events
            return lambda _, pairs: (
                latest_posts(pairs, count) & (np.bincount(pairs["user"]) > count)[pairs["user"]]
            )
        names, seed = data.names, 2 * self.seed + round_ + 1
        return lambda s, pairs: (
            pair_draws(s, pairs, names.get().names["item"], seed) < self.test_share
        )


def _time_quantile(data: Dataset, share: float) -> float:
    """Find it from a histogram, which unlike Spark's sketch does not depend on the partitions."""
    ranges = [data.reading.census.tallies[k].ranges["time"] for k in EVENTS if k in data.sources]
    edges = np.linspace(np.min(ranges), np.max(ranges), _TIME_BINS)
    counts = data.shards.map(
        lambda s: np.bincount(
            np.searchsorted(edges, saved_or_rated(s)["time"]), minlength=_TIME_BINS
        )
    )
    (histogram,) = counts.sum().collect()
    # At least the last bin is held out, however many events share it.
    last = np.flatnonzero(histogram).max(initial=1) - 1
    return float(edges[min(np.searchsorted(np.cumsum(histogram), share * histogram.sum()), last)])


def given_test(data: Dataset) -> Dataset:
    """Treat the `test` input as the held-out events."""
    is_rated = "rating" in data.reading.census.tallies["test"].ranges
    kind = "ratings" if is_rated else "taggings"
    return data.changed(
        lambda shard: shard.having(
            **{f"{HELD_OUT}.{kind}": shard["test"], f"{HELD_OUT}.taggings.tag": shard["test.tag"]}
        )
    )


@dataclass(frozen=True)
class Trial:
    """A divided dataset, and what must be predicted: users' liked items, or posts' tags."""

    divided: Dataset
    task: str
    min_rating: float

    @property
    def keys(self) -> list[str]:
        return ["user", "item"] if self.task == "tags" else ["user"]

    @property
    def entry(self) -> str:
        return "tag" if self.task == "tags" else "item"

    def training(self) -> Dataset:
        """Return the events to learn from, with the questions as the `users` or `pairs` input."""
        task, min_rating = self.task, self.min_rating
        asked = "pairs" if task == "tags" else "users"

        def blinded(shard: Shard) -> Shard:
            tables = {
                n: t
                for n, t in shard.tables.items()
                if not n.startswith((HELD_OUT, "test", "lists"))
            }
            return replace(shard, tables={**tables, asked: _answers(shard, task, min_rating)[0]})

        sources = {k: s for k, s in self.divided.sources.items() if k not in ("test", "lists")}
        stand_in = next(sources[kind] for kind in EVENTS if kind in sources)
        return replace(self.divided.changed(blinded), sources=sources | {asked: stand_in})

    def truth(self) -> DataFrame:
        """Return each question's keys, its `answers`, and the length of its user's `history`."""
        names, task, min_rating, entry = self.divided.names, self.task, self.min_rating, self.entry

        def batches(shard: Shard) -> Batches:
            known = names.get().names
            questions, answers = _answers(shard, task, min_rating)
            columns = {"user": shard.users.take(questions["user"])}
            if task == "tags":
                columns["item"] = known["item"].take(questions["item"])
            offsets = answers.indptr.astype(np.int32)
            columns["answers"] = pa.ListArray.from_arrays(
                offsets, known[entry].take(answers.indices)
            )
            columns["history"] = pa.array(
                row_sizes(shard.seen())[questions["user"]].astype(np.int64)
            )
            return [pa.record_batch(columns)]

        keys = "".join(f"{key} string, " for key in self.keys)
        return self.divided.shards.to_frame(batches, f"{keys}answers array<string>, history long")


def _answers(shard: Shard, task: str, min_rating: float) -> tuple[Events, Sparse]:
    held = held_out(shard)
    if task == "items":
        liked = held.liked(min_rating)
        users = np.flatnonzero(row_sizes(liked)).astype(np.int32)
        return Events({"user": users}), liked[users]
    uses = held["taggings.tag"]
    firsts = run_starts(uses.pair_keys())
    posts = Events(
        {name: uses[name][firsts] for name in ("user", "item", "time") if name in uses.columns}
    )
    offsets = np.append(np.flatnonzero(firsts), len(uses))
    return posts, Sparse(
        (np.ones(len(uses)), uses["tag"], offsets), (len(posts), shard.sizes["tag"])
    )
