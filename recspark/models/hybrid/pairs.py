"""A history as the hybrid sees it: each (user, item) once, newest first."""

import numpy as np

from recspark.arrays import Array, run_starts
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.inputs import EVENT_INPUTS
from recspark.models.likes import Scale

# Choosing to rate an item says something, even when the rating is no like.
_MERELY_SEEN = 0.25
# The fourth root is the one tempering used throughout.
TEMPER = 0.25


def pairs_of(users: Histories, scale: Scale, is_timed: bool) -> Events:
    """Return each pair's `strength`, whether it is `liked` or `disliked`, and its times.

    `time` is the latest and `first` the earliest of its `visits`, which are its distinct times.
    `back` counts the user's later pairs.
    """
    columns = ("user", "item", "time")
    events = Events.concat([Events({c: users[kind][c] for c in columns}) for kind in EVENT_INPUTS])
    events = events.take(np.argsort(events.pair_keys(), kind="stable"))
    is_first, times = run_starts(events.pair_keys()), events["time"]
    firsts = np.flatnonzero(is_first)
    pairs = events.take(firsts)
    liked, disliked = users.liked(scale.min_rating), users.disliked(scale.dislike_below)
    opinions = (users.seen() + 2 * liked + 4 * disliked).sorted_indices().data.astype(np.int8)
    pairs = pairs.replacing(
        time=np.maximum.reduceat(times, firsts),
        first=np.minimum.reduceat(times, firsts),
        visits=np.add.reduceat(is_first | run_starts(times), firsts, dtype=np.int32),
        liked=opinions & 2 > 0,
        disliked=opinions & 4 > 0,
        strength=np.where(opinions & 2, _relative_worth(users, pairs), _MERELY_SEEN),
    )
    if not is_timed:
        return pairs.replacing(back=np.zeros(len(pairs), np.int32))
    pairs = pairs.take(np.lexsort((-pairs["time"], pairs["user"])))
    return pairs.replacing(back=places_in_time(pairs))


def places_in_time(pairs: Events) -> Array:
    """Number each user's pairs from 0, as they come. Pairs at one time share the first place."""
    rows, is_first = np.arange(len(pairs), dtype=np.int32), run_starts(pairs["user"])
    moments = np.maximum.accumulate(rows * (is_first | run_starts(pairs["time"])))
    return moments - np.maximum.accumulate(rows * is_first)


def user_starts(pairs: Events, users: int) -> Array:
    return np.append(0, np.cumsum(np.bincount(pairs["user"], minlength=users)))


def _relative_worth(users: Histories, pairs: Events) -> Array:
    """Compare what a pair's events are worth with what is usual for its user, in any unit."""
    totals, relative = users.event_totals(), np.ones(len(pairs))
    likes = totals.take(totals["worth"] > 0)
    owners, logs = likes["user"], np.log(likes["worth"])
    usual = np.bincount(owners, logs)[owners] / np.bincount(owners)[owners]
    tempered = np.exp(TEMPER * (logs - usual)).clip(0.5, 2)
    relative[np.searchsorted(pairs.pair_keys(), likes.pair_keys())] = tempered
    return relative
