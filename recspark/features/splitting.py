"""Repeatable choices of users and events. They depend on ids and times, never on row order."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from recspark.arrays import Array, run_starts
from recspark.distributed.parts import Parts
from recspark.ingest.events import Events
from recspark.ingest.hashing import stable_hash, uniform
from recspark.ingest.shard import Shard
from recspark.ingest.sharding import merge_shards
from recspark.inputs import EVENTS

HELD_OUT = "held"


def user_draws(shard: Shard) -> Array:
    return uniform(stable_hash(shard.users))


def pair_draws(shard: Shard, events: Events, items: pa.Array, seed: int) -> Array:
    """Draw a number from [0, 1) for each event; all events of a (user, item) draw the same."""
    users = stable_hash(shard.users)[events["user"]]
    return uniform(users * np.uint64(0x100000001B3) + stable_hash(items)[events["item"]], seed)


def sample_users(
    shards: Parts[Shard], share: float, trim: Callable[[Shard], Shard] = lambda shard: shard
) -> Parts[Shard]:
    """Gather a share of the users in one shard. A smaller share is part of a larger one."""
    return shards.map(lambda s: trim(s.only_users(user_draws(s) < share))).fold(merge_shards)


def latest_posts(events: Events, count: int) -> Array:
    """Mark each user's latest events, in a table that is sorted by user."""
    order = np.lexsort((-events["time"], events["user"]))
    places = np.arange(len(events))
    firsts = np.maximum.accumulate(np.where(run_starts(events["user"]), places, 0))
    marks = np.zeros(len(events), bool)
    marks[order[places - firsts < count]] = True
    return marks


def saved_or_rated(shard: Shard) -> Events:
    """Return each (user, item) once, at the time of its latest event."""
    columns = ("user", "item", "time")
    return Events.concat(
        [Events({c: shard[kind][c] for c in columns}) for kind in EVENTS]
    ).distinct()


def hold_out(shard: Shard, pairs: Events) -> Shard:
    """Move every event of these (user, item) pairs to tables named `held.TABLE`."""
    keys, tables = pairs.pair_keys(), dict(shard.tables)
    for name, events in shard.tables.items():
        if name.partition(".")[0] in EVENTS:
            held = np.isin(events.pair_keys(), keys)
            tables[name], tables[f"{HELD_OUT}.{name}"] = events.take(~held), events.take(held)
    return shard.having(**tables)


def held_out(shard: Shard) -> Shard:
    """Return the events that `hold_out` moved, under their own names."""
    prefix = f"{HELD_OUT}."
    tables = {n.removeprefix(prefix): t for n, t in shard.tables.items() if n.startswith(prefix)}
    return Shard(shard.users, tables, shard.sizes)
