"""Divides a dataset into events to learn from and events to predict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.errors import DataError
from recspark.features.holding_out import (
    Chooser,
    by_hash,
    forgetting_held_items,
    hold_out,
    with_held,
)
from recspark.features.sampling import latest_posts
from recspark.frames import described
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.grouping import group_by_user
from recspark.ingest.histories import Histories
from recspark.inputs import EVENT_INPUTS
from recspark.settings import Settings, flag, setting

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
        timed = is_timed(data)
        if self.split in ("time", "latest") and not timed:
            raise DataError(
                f"the {self.split} split needs a time for every event. "
                f"Use {flag('split', value='hash')}."
            )
        return self.split or ("hash" if not timed else "latest" if task == "tags" else "time")

    def divide(self, data: Dataset, task: str, rounds: Sequence[int] = (0,)) -> Dataset:
        """Hold events out once for each round, and keep those of the last.

        The input is grouped anew, because `histories` has only the last of a user's two ratings of
        an item, and a cut in time may lie between them.
        """
        method, as_of = self.method(data, task), data.explicit_as_of
        choosers: list[Chooser] = []
        for round_ in rounds:
            if method == "time":
                as_of = _time_quantile(data, 1 - self.test_share, as_of)
                choosers.append(_after(as_of))
            elif method == "latest":
                choosers.append(self._latest)
            else:
                choosers.append(
                    by_hash(data.vocabulary, self.test_share, 2 * self.seed + round_ + 1)
                )
        histories = group_by_user(
            data.workspace,
            data.reading,
            data.vocabulary,
            with_held(data.columns()),
            lambda users: reduce(hold_out, choosers, users),
        )
        divided = replace(data, histories=histories)
        as_of = _newest(divided) if as_of is None else as_of
        return forgetting_held_items(replace(divided, explicit_as_of=as_of))

    def _latest(self, users: Histories, events: Events) -> Array:
        pairs = users.latest_events()
        has_more = (np.bincount(pairs["user"]) > self.test_events)[pairs["user"]]
        held = pairs.take(latest_posts(pairs, self.test_events) & has_more)
        return np.isin(events.pair_keys(), held.pair_keys())


def is_timed(data: Dataset) -> bool:
    return all(data.has(kind, "time") for kind in EVENT_INPUTS if kind in data.sources)


def _after(moment: float) -> Chooser:
    return lambda _, events: events["time"] > moment


def _newest(data: Dataset) -> float | None:
    times = [F.max(F.array_max(f"{kind}.time")) for kind in EVENT_INPUTS if data.has(kind, "time")]
    found = data.histories.agg(*times).collect()[0] if times else []
    return max((time for time in found if time is not None), default=None)


def _time_quantile(data: Dataset, share: float, until: float | None) -> float:
    """Find it from a histogram, which unlike Spark's sketch does not depend on the partitions."""
    kinds = [kind for kind in EVENT_INPUTS if kind in data.sources]
    ranges = [data.reading.summaries[kind].ranges["time"] for kind in kinds]
    first, last = np.min(ranges), np.max(ranges) if until is None else until
    batches = data.reading.batches.where(F.col("input").isin(kinds))
    times = batches.select(F.explode(F.col("numbers")["time"]).alias("time"))
    place = F.floor((F.col("time") - float(first)) * float(_TIME_BINS / max(last - first, 1e-6)))
    bins = times.where(F.col("time") <= float(last)).groupBy(place)
    with described(data.workspace.spark, "choosing the moment of the split"):
        rows = bins.agg(F.max("time").alias("end"), F.count("*").alias("events")).collect()
    ends, counts = np.array(sorted((row.end, row.events) for row in rows)).T
    # At least the last bin is held out, however many events share it.
    at = min(np.searchsorted(np.cumsum(counts), share * counts.sum()), max(len(ends) - 2, 0))
    return float(ends[at])
