"""The hybrid fits itself on folds: it learns from a part of the input, and predicts the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from recspark.arrays import Array, Sparse, row_sizes, values_at
from recspark.distributed.encoding import Arrays
from recspark.features.holding_out import by_hash, held_out, hold_out
from recspark.features.sampling import user_draws
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.ingest.vocabulary import Vocabulary
from recspark.models.hybrid.fitting import DEPTH, FEWEST_USERS, Lessons
from recspark.models.hybrid.pairs import pairs_of, places_in_time
from recspark.models.hybrid.signals import Signals, Task
from recspark.models.likes import Scale
from recspark.models.lists import by_history
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import best_first

# A period holds this share of the pairs, and a fold by hash this share of a user's.
_PERIOD_SHARE, _HASHED_SHARE = 0.05, 0.15
_SEED = 2**32 + 2
# Folds are added, two at a time, until they have this many users to ask.
_ENOUGH_USERS = 12_000
_MOST_FOLDS = 4
_MOST_USERS = 24_000
_MOST_LESSONS = 12_000
# With more users than this, only a share of the items that they did not take are learnt from.
_USERS_KEPT_WHOLE, _LEAST_KEPT = 1_000, 0.25
# What a user takes counts this much less for each item that they took before it in the period.
_LATER = 0.5
_USERS_AT_ONCE = 1_000


@dataclass(frozen=True)
class Fold:
    """Learns from the events up to `now`, and predicts the rest up to `end`.

    With no `now`, it predicts the pairs that a hash with `seed` picks. `share` of the users are
    asked, which gives about `users` with answers. `head` has the regression's items.
    """

    now: float | None
    end: float = np.inf
    seed: int = 0
    share: float = 0.0
    users: float = 0.0
    head: tuple[int, ...] = ()

    def split(self, users: Histories, vocabulary: Vocabulary) -> Histories:
        """Hold out what this fold must not see."""
        if (now := self.now) is not None:
            return hold_out(users, lambda _, events: events["time"] > now)
        is_asked, by_chance = self.is_asked(users), by_hash(vocabulary, _HASHED_SHARE, self.seed)
        return hold_out(users, lambda u, events: by_chance(u, events) & is_asked[events["user"]])

    def is_asked(self, users: Histories) -> Array:
        return user_draws(users) < self.share

    def answers(self, users: Histories, scale: Scale, repeats: str) -> Sparse:
        """Weigh the held likes of each user who has a history, the soonest most."""
        held = held_out(users).changed(lambda events: events.take(events["time"] <= self.end))
        pairs, seen = pairs_of(held, scale, False), users.seen()
        is_repeat = values_at(seen, pairs["user"], pairs["item"]) > 0
        # An item that is tagged again is no news, though only its latest tagging is kept.
        is_repeat |= np.isin(pairs.pair_keys(), users["tag_uses"].pair_keys())
        is_wanted = (repeats == "allowed") | (is_repeat == (repeats == "only"))
        likes = pairs.take(pairs["liked"] & is_wanted & (row_sizes(seen) > 0)[pairs["user"]])
        if self.now is None:
            return users.matrix(likes, "item")
        likes = likes.take(np.lexsort((likes["first"], likes["user"])))
        places = places_in_time(likes.replacing(time=likes["first"]))
        return users.matrix(likes, "item", _LATER ** np.minimum(places, 20))


def plan(
    sample: Histories,
    sampled_share: float,
    vocabulary: Vocabulary,
    scale: Scale,
    task: Task,
    now: float,
    head_items: int,
) -> list[Fold]:
    """Choose the folds from a share of the users. The last is the whole input.

    They are by time if the latest periods have enough returning users, and otherwise by hash.
    """

    def enough_of(folds: list[Fold]) -> tuple[list[Fold], float]:
        counts: list[float] = []
        for fold in folds:
            if len(counts) % 2 or sum(counts) < _ENOUGH_USERS:
                answers = fold.answers(fold.split(sample, vocabulary), scale, task.repeats)
                counts.append(np.count_nonzero(row_sizes(answers)) / sampled_share)
        share = min(_MOST_USERS / max(sum(counts), 1), 1)
        return [
            replace(f, share=share, users=share * n)
            for f, n in zip(folds, counts, strict=False)
            if n
        ], sum(counts)

    def with_head(fold: Fold) -> Fold:
        seen = fold.split(sample, vocabulary).seen()
        users = np.bincount(seen.indices, minlength=seen.shape[1])
        return replace(
            fold, head=tuple(np.sort(best_first(users, users > 0)[:head_items]).tolist())
        )

    folds, users = enough_of(_periods(pairs_of(sample, scale, False)) if task.is_timed else [])
    whole = Fold(now)
    # A hash holds out whole pairs, so only time can teach what is taken again.
    if users < (FEWEST_USERS if task.repeats == "never" else 1):
        folds, _ = enough_of([Fold(None, seed=_SEED + n, share=1) for n in range(_MOST_FOLDS)])
        whole = Fold(None)
    return list(map(with_head, [*folds, whole]))


def _periods(pairs: Events) -> list[Fold]:
    """Cut periods off the end. Events at one time stay together, and half of all stay behind."""
    folds: list[Fold] = []
    times, end = np.sort(pairs["time"]), np.inf
    left = len(times)
    while len(folds) < _MOST_FOLDS and left:
        first = times[max(left - int(np.ceil(_PERIOD_SHARE * len(times))), 0)]
        if (left := int(np.searchsorted(times, first))) < len(times) / 2:
            break
        folds.append(Fold(float(times[left - 1]), end))
        end = float(times[left - 1])
    return folds


def declared(users: Histories) -> Sparse:
    """Count each user's own tags and declared interests, by feature."""
    words = Sparse((len(users), users.sizes["word"]))
    return sp.hstack([users.tag_profiles(), users.interests("genre"), words], format="csr")


def lessons(
    fold: Fold, folds: int, task: Task, index: Arrays, asked: Histories, scale: Scale
) -> Iterator[dict[str, Any]]:
    """Propose items to a fold's users from what came before, and mark what they took."""
    # Today's catalogue tells which items were about to appear, so those are left out.
    is_known, room = index["users"] > 0, _MOST_LESSONS / folds
    kept = max(min(_USERS_KEPT_WHOLE / fold.users / folds, 1), _LEAST_KEPT)
    # No pair that a hash holds out is a repeat, which must not teach that repeats never come.
    repeats = "never" if fold.now is None else task.repeats
    for users in asked.batches(np.ones(len(asked)), _USERS_AT_ONCE):
        answers = fold.answers(users, scale, task.repeats)
        answers.data *= is_known[answers.indices]
        answers.eliminate_zeros()
        users, answers = users.only_users(row_sizes(answers) > 0), answers[row_sizes(answers) > 0]
        if room <= 0 or not len(users):
            continue
        pairs = pairs_of(users, scale, task.is_timed)
        signals = Signals(task, index, pairs, declared(users), fold.now or 0.0)
        found = signals.propose(Candidates(is_known, (by_history(users, repeats, scale),)), DEPTH)
        sizes = np.diff(found.starts)
        owners = np.repeat(np.arange(len(users)), sizes)
        # As in NDCG, a user with many answers counts little more than a user with one.
        gains = values_at(answers, owners, found.items) / np.sqrt(answers.sum(1))[owners]
        every = Lessons(
            sizes,
            row_sizes(answers),
            user_draws(users, _SEED),
            gains.astype(np.float32),
            index["facts"][0][found.items],
            found.features,
        )
        with_hits = every.only(np.bincount(owners, gains, len(users)) > 0)
        room -= len(with_hits.sizes)
        yield vars(with_hits.thinned(kept)) | {"asked": np.array([len(users)])}
