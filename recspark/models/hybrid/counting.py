"""What the hybrid counts in one group of users. The groups' counts add up."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from recspark.arrays import (
    Array,
    Sparse,
    inverse,
    pair_counts,
    pair_keys,
    parts_of,
    row_sizes,
    scale_rows,
    sparse,
    stable_order,
)
from recspark.distributed.encoding import Arrays
from recspark.features.sequences import FADE, WINDOW
from recspark.ingest.events import Events
from recspark.ingest.hashing import uniform
from recspark.ingest.histories import Histories
from recspark.ingest.values import DAY
from recspark.models.hybrid.factors import item_factors
from recspark.models.hybrid.pairs import TEMPER, pairs_of, user_starts
from recspark.models.likes import Scale
from recspark.ranking.largest import compact, largest

HALF_LIVES = (2, 7, 28, 180)
# Co-occurrence grows with the square of a history, so only this many of its items count in it.
LONGEST_HISTORY = 2_000
# The entries of one table of neighbours, which every executor holds.
_ENTRIES = 5_000_000
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 32, 300
# With times, the walk goes by this newest share of the pairs: it tells what goes together now.
_LATELY = 0.25
_TAGS_COUNTED = 256
# A fan from longer ago counts as if from then, so that a 32-bit float can hold the sum.
_MOST_HALF_LIVES = 60


def neighbours_kept(items: int, is_timed: bool) -> int:
    # Without times there are half as many tables.
    entries = _ENTRIES if is_timed else 2 * _ENTRIES
    return int(np.clip(entries // max(items, 1), _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS))


def count(
    users: Histories, scale: Scale, now: float | None, head: Array, most: int, factors: int = 0
) -> Arrays:
    """Count by item, and by pair of items. Without `now`, times are ignored."""
    items = users.sizes["item"]
    pairs, uses = pairs_of(users, scale, now is not None), users["tag_uses"]

    def by_item(values: Array | None) -> Array:
        return np.bincount(pairs["item"], values, items).astype(float)

    tags = pair_counts(uses["item"], uses["tag"], (items, users.sizes["feature"]))
    counts: dict[str, Any] = {
        "users": by_item(None),
        "fans": by_item(pairs["liked"]),
        "dislikes": by_item(pairs["disliked"]),
        "returns": by_item(pairs["visits"] > 1),
        "tags": largest(tags, _TAGS_COUNTED),
        "tag_uses": np.bincount(uses["tag"], minlength=users.sizes["feature"]),
        "long_histories": np.array([(np.bincount(pairs["user"]) > LONGEST_HISTORY).sum()]),
    }
    if now is not None:
        for days in HALF_LIVES:
            half_lives = np.minimum((now - pairs["time"]) / (days * DAY), _MOST_HALF_LIVES)
            counts[f"trend_{days}"] = by_item(pairs["liked"] * np.exp2(-half_lives))
        counts["age"] = np.zeros(items)
        np.maximum.at(counts["age"], pairs["item"], (now - pairs["first"]) / DAY)
    counts["factors"] = item_factors(pairs, (len(users), items), factors)
    pairs = _shortened(pairs, len(users))
    merits = inverse(counts["users"] ** TEMPER).astype(np.float32)
    counts["gram"] = _user_gram(pairs, (len(users), items), head)
    if now is None or not len(pairs):
        lately = pairs
    else:
        lately = pairs.take(pairs["time"] >= np.quantile(pairs["time"], 1 - _LATELY))
    starts, owners = user_starts(lately, len(users)), lately["user"]
    shares = lately["strength"] / np.sqrt(np.diff(starts)[owners])
    everyone = starts[owners], starts[owners + 1], shares, np.ones(LONGEST_HISTORY)
    counts["walk"] = _neighbours(lately, *everyone, merits, most)
    if now is not None:
        # Pairs at one time count half each way.
        by_distance = np.append(0.5, np.arange(1.0, WINDOW + 1) ** -FADE)
        keys = pair_keys(pairs["user"], pairs["back"])
        for name, (newest, oldest) in {"next": (-WINDOW, 0), "previous": (0, WINDOW)}.items():
            window = np.searchsorted(keys, keys + newest), np.searchsorted(keys, keys + oldest + 1)
            counts[name] = _neighbours(pairs, *window, pairs["strength"], by_distance, merits, most)
    return counts


def added(first: Arrays, second: Arrays, most: int) -> Arrays:
    """Add two groups' counts. Each row of a table keeps its largest sums."""

    def add(name: str) -> Any:
        if name == "age":
            return np.maximum(first[name], second[name])
        total = first[name] + second[name]
        kept = _TAGS_COUNTED if name == "tags" else most
        return largest(total, kept) if sp.issparse(total) else total

    return {name: add(name) for name in first}


def gram_of(rows: Sparse) -> Array:
    """Return the lower triangle of the rows' dot products."""
    from recspark.ranking.gram_kernels import add_lower_gram

    gram = np.zeros((rows.shape[0],) * 2, np.float32)
    add_lower_gram(*parts_of(rows), *parts_of(rows.T.tocsr()), gram)
    return gram


def _shortened(pairs: Events, users: int) -> Events:
    """Keep the newest pairs of a long history. Among pairs at one time, a hash chooses."""
    starts = user_starts(pairs, users)
    long = np.flatnonzero(np.diff(starts)[pairs["user"]] > LONGEST_HISTORY)
    if not len(long):
        return pairs
    own, is_kept = pairs.take(long), np.ones(len(pairs), bool)
    order = np.lexsort((uniform(own.pair_keys().astype(np.uint64)), own["back"], own["user"]))
    is_kept[long[order]] = long - starts[own["user"]] < LONGEST_HISTORY
    return pairs.take(is_kept)


def _user_gram(pairs: Events, shape: tuple[int, int], head: Array) -> Array:
    history = sparse(pairs["user"], pairs["item"], shape, pairs["strength"])
    sizes = row_sizes(history)
    mean_size = history.nnz / max(np.count_nonzero(sizes), 1)
    return gram_of(scale_rows(history, (mean_size * inverse(sizes)) ** TEMPER).T.tocsr()[head])


def _neighbours(
    pairs: Events,
    firsts: Array,
    lasts: Array,
    weights: Array,
    by_distance: Array,
    merits: Array,
    most: int,
) -> Sparse:
    from recspark.ranking.neighbour_kernels import count_neighbours

    items = pairs["item"].astype(np.int32)
    starts = np.append(0, np.cumsum(np.bincount(items, minlength=len(merits))))
    by_item = stable_order(items)
    weighing = weights.astype(np.float32), pairs["back"], by_distance.astype(np.float32)
    found = count_neighbours(starts, by_item, firsts, lasts, items, *weighing, merits, most)
    return compact(*found, len(merits))
