"""Compiled loops that score several sparse signals at once. `hybrid.signals` is their front."""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel, small_kernel, summing_kernel
from recspark.ranking.candidate_kernels import admits
from recspark.ranking.largest_kernels import Matrix, find_largest, load_rows

# `dots` takes up to this many profiles, which is one vector instruction.
_PROFILES = 8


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


@small_kernel
def _masked(bits: Array, mask: Array, keys: Array) -> np.int32:
    """Copy the positive floats, seen as integers, that a mask lets through. Return the largest."""
    largest = np.int32(0)
    for at in range(len(keys)):
        keys[at] = max(bits[at], np.int32(0)) & mask[at]
        largest = max(largest, keys[at])
    return largest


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
    user. That best ignores the rules, so that they change no score. Items in `had` never count.
    """
    (starts, sources, weights), (link_starts, targets, values) = queries, links
    users, signals, items = len(given), len(depths), len(candidates[0])
    # Each item that a user's signals reach gets a slot from 1, so that the sums stay in the cache.
    slots, owners = np.zeros(items, np.uint32), np.empty(items + 2, np.uint32)
    sums = np.zeros((signals, items + 1), np.float32)
    bits, keys = sums.view(np.int32), np.empty(items + 1, np.int32)
    # Masks over the slots: all bits set for an item that is not had, or that may be listed.
    is_new, is_open = np.empty(items + 1, np.int32), np.empty(items + 1, np.int32)
    is_chosen = np.zeros(items + 1, np.bool_)
    top, top_keys = np.empty(3 * room, np.int32), np.empty(3 * room, np.int32)
    # A signal has sums only in the slots that were in use by its end.
    reach = np.zeros(signals, np.uint64)
    ends, chosen = np.zeros(users + 1, np.int64), np.empty(users * room, np.int32)
    scores = np.empty((users * room, signals), np.float32)
    bests = np.zeros((signals, users), np.int32)
    for user in range(users):
        used = np.uint32(1)
        for item in given[user]:
            if item >= 0 and not slots[item]:
                slots[item], owners[used], is_chosen[used] = used, item, True
                used += np.uint32(1)
        for signal in range(signals):
            own, row = sums[signal], signal * users + user
            load_rows(link_starts, targets, sources[starts[row] : starts[row + 1]])
            load_rows(link_starts, values, sources[starts[row] : starts[row + 1]])
            for at in range(starts[row], starts[row + 1]):
                weight, source = weights[at], sources[at]
                for link in range(
                    np.uint64(link_starts[source]), np.uint64(link_starts[source + 1])
                ):
                    target = np.uint32(targets[link])
                    # Without a branch, which would be mispredicted half of the time.
                    is_first = np.uint32(slots[target] == 0)
                    slot = slots[target] + is_first * used
                    slots[target], owners[used] = slot, target
                    used += is_first
                    own[slot] += weight * values[link]
            reach[signal] = used if starts[row + 1] > starts[row] else np.uint32(1)
        is_new[:used] = -1
        for item in had[1][had[0][user] : had[0][user + 1]]:
            is_new[slots[item]] = 0
        is_ruled = False
        for signal in range(signals):
            own_keys, depth = keys[: reach[signal]], depths[signal]
            bests[signal, user] = _masked(bits[signal], is_new, own_keys)
            while depth:
                if is_ruled:
                    _masked(bits[signal], is_open, own_keys)
                best = top[: find_largest(own_keys, depth, top[: 3 * depth], top_keys)]
                # Most often the best all pass the rules, and the others need no test.
                all_pass = True
                for slot in best:
                    if not (is_ruled or is_chosen[slot]):
                        all_pass &= admits(candidates, user, owners[slot])
                if all_pass:
                    for slot in best:
                        is_chosen[slot] = True
                    break
                for slot in range(1, used):
                    is_open[slot] = -np.int32(admits(candidates, user, owners[slot]))
                is_ruled = True
        end = ends[user]
        for slot in range(np.uint64(1), np.uint64(used)):
            slots[owners[slot]] = 0
            if is_chosen[slot]:
                chosen[end] = owners[slot]
                for signal in range(signals):
                    scores[end, signal] = sums[signal, slot]
                end += 1
                is_chosen[slot] = False
        ends[user + 1] = end
        for signal in range(signals):
            sums[signal, : reach[signal]].fill(0)
    return ends, chosen[: ends[-1]], scores[: ends[-1]], bests.view(np.float32)


@kernel
def dots(profiles: Matrix, vectors: Matrix, starts: Array, items: Array, width: int) -> Array:
    """Multiply each user's profiles by the vector of each of their items.

    `profiles` has a row for each user, and then one for each again, for each further profile.
    """
    users = len(starts) - 1
    count = (len(profiles[0]) - 1) // max(users, 1)
    most = count * np.diff(profiles[0]).max() if users else 0
    # A feature of the user's has a slot from 1, with its weight in each profile.
    slots, weights = np.zeros(width, np.uint16), np.zeros((most + 1, _PROFILES), np.float32)
    found = np.zeros((len(items), _PROFILES), np.float32)
    for user in range(users):
        used = 1
        for profile in range(count):
            row = profile * users + user
            for at in range(profiles[0][row], profiles[0][row + 1]):
                if not slots[profiles[1][at]]:
                    slots[profiles[1][at]] = used
                    used += 1
                weights[slots[profiles[1][at]], profile] = profiles[2][at]
        own = items[starts[user] : starts[user + 1]]
        load_rows(vectors[0], vectors[1], own)
        load_rows(vectors[0], vectors[2], own)
        for at in range(starts[user], starts[user + 1]):
            totals, item = found[at], items[at]
            for entry in range(np.uint64(vectors[0][item]), np.uint64(vectors[0][item + 1])):
                slot, value = slots[np.uint32(vectors[1][entry])], vectors[2][entry]
                for profile in range(_PROFILES):
                    totals[profile] += weights[slot, profile] * value
        weights[:used] = 0
        for row in range(user, count * users, users):
            slots[profiles[1][profiles[0][row] : profiles[0][row + 1]]] = 0
    return found[:, :count].T


@summing_kernel
def dense_dots(queries: Array, vectors: Array, starts: Array, items: Array) -> Array:
    """Multiply the vector of each of a user's items by each of their queries, then by itself."""
    found = np.empty((queries.shape[1] + 1, len(items)), np.float32)
    for user in range(len(queries)):
        for at in range(starts[user], starts[user + 1]):
            vector = vectors[items[at]]
            for row in range(len(found)):
                query = queries[user, row] if row < queries.shape[1] else vector
                total = np.float32(0)
                for place in range(len(vector)):
                    total += query[place] * vector[place]
                found[row, at] = total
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
        own = items[starts[user] : starts[user + 1]]
        for table in range(tables):
            load_rows(link_starts[table * count :], targets, own)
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
