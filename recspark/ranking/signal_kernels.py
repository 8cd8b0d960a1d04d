"""Compiled loops that score several sparse signals at once. `hybrid.signals` is their front.

A matrix comes as its CSR arrays: (starts, columns, values).
"""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel, small_kernel
from recspark.ranking.candidate_kernels import admits

Matrix = tuple[Array, Array, Array]


@small_kernel
def _insert(entries: Array, scores: Array, depth: int, entry: np.int32, score: float) -> None:
    """Put a score that beats the last into a list that is sorted best first."""
    place = depth - 1
    while place and score > scores[place - 1]:
        entries[place], scores[place] = entries[place - 1], scores[place - 1]
        place -= 1
    entries[place], scores[place] = entry, score


@small_kernel
def _spread(matrix: Matrix, row: int, dense: Array, factor: float) -> None:
    """Write a row into a dense vector or, with a factor of 0, wipe it out again."""
    for at in range(matrix[0][row], matrix[0][row + 1]):
        dense[matrix[1][at]] = factor * matrix[2][at]


@kernel
def propose(
    queries: Matrix,
    links: Matrix,
    depths: Array,
    had: Matrix,
    candidates: tuple[Array, ...],
    given: Array,
    room: int,
) -> tuple[Array, Array, Array, Array]:
    """Multiply each user's query for each signal by `links`, and let each signal propose items.

    A user's items are those `given` and, for each signal, its `depths` best candidates: `room` at
    most. Return their starts, the items, each one's scores, and each signal's best score for the
    user. That best ignores the rules, so that they change no score, but not the items in `had`.
    """
    (starts, sources, weights), (link_starts, targets, values) = queries, links
    users, signals, items = len(given), len(depths), len(candidates[0])
    # Each item that a user's signals reach gets a slot from 1, so that the sums stay in the cache.
    slots, owners = np.zeros(items, np.uint32), np.empty(items + 2, np.uint32)
    sums = np.zeros((signals, items + 1), np.float32)
    is_had, is_chosen = np.zeros(items + 1, np.bool_), np.zeros(items + 1, np.bool_)
    top, top_scores = np.empty(room, np.int32), np.empty(room, np.float32)
    # A signal has sums only in the slots that were in use by its end.
    reach = np.zeros(signals, np.uint64)
    ends, chosen = np.zeros(users + 1, np.int64), np.empty(users * room, np.int32)
    scores = np.empty((users * room, signals), np.float32)
    bests = np.zeros((signals, users), np.float32)
    for user in range(users):
        used = np.uint32(1)
        for item in given[user]:
            if item >= 0 and not slots[item]:
                slots[item], owners[used], is_chosen[used] = used, item, True
                used += np.uint32(1)
        for signal in range(signals):
            own, row = sums[signal], signal * users + user
            for at in range(starts[row], starts[row + 1]):
                weight, source = weights[at], sources[at]
                for link in range(
                    np.uint64(link_starts[source]), np.uint64(link_starts[source + 1])
                ):
                    target = np.uint32(targets[link])
                    # Without a branch, which would be mispredicted half of the time.
                    is_new = np.uint32(slots[target] == 0)
                    slot = slots[target] + is_new * used
                    slots[target], owners[used] = slot, target
                    used += is_new
                    own[slot] += weight * values[link]
            reach[signal] = used if starts[row + 1] > starts[row] else np.uint32(1)
        for item in had[1][had[0][user] : had[0][user + 1]]:
            is_had[slots[item]] = True
        for signal in range(signals):
            own, depth = sums[signal], depths[signal]
            top_scores[:depth].fill(0)
            best = floor = np.float32(0)
            for slot in range(np.uint64(1), reach[signal]):
                if own[slot] > floor:
                    best = best if is_had[slot] else max(best, own[slot])
                    if depth and admits(candidates, user, owners[slot]):
                        _insert(top, top_scores, depth, np.int32(slot), own[slot])
                    floor = min(best, top_scores[depth - 1]) if depth else best
            bests[signal, user] = best
            for place in range(depth):
                if top_scores[place] > 0:
                    is_chosen[top[place]] = True
        end = ends[user]
        for slot in range(np.uint64(1), np.uint64(used)):
            slots[owners[slot]] = 0
            if is_chosen[slot]:
                chosen[end] = owners[slot]
                for signal in range(signals):
                    scores[end, signal] = sums[signal, slot]
                end += 1
            is_had[slot] = is_chosen[slot] = False
        ends[user + 1] = end
        for signal in range(signals):
            sums[signal, : reach[signal]].fill(0)
    return ends, chosen[: ends[-1]], scores[: ends[-1]], bests


@kernel
def dots(profiles: Matrix, vectors: Matrix, starts: Array, items: Array, width: int) -> Array:
    """Multiply each user's profile by the vector of each of their items."""
    dense, found = np.zeros(width, np.float32), np.zeros(len(items), np.float32)
    for user in range(len(starts) - 1):
        if profiles[0][user] == profiles[0][user + 1]:
            continue
        _spread(profiles, user, dense, 1.0)
        for at in range(starts[user], starts[user + 1]):
            total, item = np.float32(0), items[at]
            for entry in range(np.uint64(vectors[0][item]), np.uint64(vectors[0][item + 1])):
                total += dense[np.uint32(vectors[1][entry])] * vectors[2][entry]
            found[at] = total
        _spread(profiles, user, dense, 0.0)
    return found


@kernel
def cite_items(
    starts: Array,
    items: Array,
    weights: Array,
    links: Matrix,
    count: int,
    entries: Array,
    reasons: Array,
    terms: Array,
) -> None:
    """Offer, as reasons for each entry, the items of a history. `weights` is by pair and table."""
    (link_starts, targets, values), tables = links, weights.shape[1]
    # The last place is for the -1 that pads a list.
    places, sums = np.zeros(count + 1, np.int32), np.zeros(entries.shape[1], np.float32)
    for user in range(len(entries)):
        for place in range(len(sums)):
            places[entries[user, place]] = place + 1
        for pair in range(starts[user], starts[user + 1]):
            for table in range(tables):
                weight, source = weights[pair, table], table * count + items[pair]
                if weight == 0:
                    continue
                for link in range(
                    np.uint64(link_starts[source]), np.uint64(link_starts[source + 1])
                ):
                    found = places[np.uint32(targets[link])]
                    if found:
                        sums[found - 1] += weight * values[link]
            for place in range(len(sums)):
                if sums[place] > terms[user, place, -1]:
                    best, sizes = reasons[user, place], terms[user, place]
                    _insert(best, sizes, len(best), items[pair], sums[place])
                sums[place] = 0
        for item in entries[user]:
            places[item] = 0


@kernel
def cite_features(
    profiles: Matrix,
    vectors: Matrix,
    is_reason: Array,
    priors: Array,
    width: int,
    entries: Array,
    reasons: Array,
    terms: Array,
) -> None:
    """Offer, as reasons for each entry, its features. They are numbered after the items."""
    dense = np.zeros(width, np.float32)
    for user in range(len(entries)):
        _spread(profiles, user, dense, 1.0)
        for place, item in enumerate(entries[user]):
            if item < 0:
                break
            best, sizes = reasons[user, place], terms[user, place]
            for entry in range(vectors[0][item], vectors[0][item + 1]):
                feature = vectors[1][entry]
                term = dense[feature] * vectors[2][entry] * priors[item]
                if term > sizes[-1] and is_reason[entry]:
                    _insert(best, sizes, len(best), np.int32(len(priors) + feature), term)
        _spread(profiles, user, dense, 0.0)
