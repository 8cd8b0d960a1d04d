"""Repeatable choices of users and events. They depend on ids and times, never on row order."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import Array, run_starts
from recspark.frames import Batches
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.hashing import stable_hash, uniform
from recspark.ingest.histories import Histories, histories_schema


def user_draws(histories: Histories, seed: int = 0) -> Array:
    return uniform(stable_hash(histories.users), seed)


def pair_draws(histories: Histories, events: Events, items: pa.Array, seed: int) -> Array:
    """Draw a number from [0, 1) for each event; all events of a (user, item) draw the same."""
    users = stable_hash(histories.users)[events["user"]]
    return uniform(users * np.uint64(0x100000001B3) + stable_hash(items)[events["item"]], seed)


def latest_posts(events: Events, count: int) -> Array:
    """Mark each user's latest events, in a table that is sorted by user."""
    order = np.lexsort((-events["time"], events["user"]))
    places = np.arange(len(events))
    firsts = np.maximum.accumulate(np.where(run_starts(events["user"]), places, 0))
    marks = np.zeros(len(events), bool)
    marks[order[places - firsts < count]] = True
    return marks


def sample_users(
    data: Dataset, share: float, trim: Callable[[Histories], Histories] = lambda users: users
) -> DataFrame:
    """Return a share of `histories` in one partition. A smaller share is part of a larger one."""
    columns = data.columns()

    def sample(histories: Histories) -> list[pa.RecordBatch]:
        return [trim(histories.only_users(user_draws(histories) < share)).rows(columns)]

    return data.map_histories(sample, histories_schema(columns)).repartition(1)


def as_one(batches: Batches, sizes: Mapping[str, int]) -> Iterator[Histories]:
    """Yield a partition's users together, in the order of their text, if it has any."""
    if parts := [Histories.of(rows, sizes) for rows in batches if len(rows)]:
        yield Histories.joined(parts).changed(Events.by_user)
