"""The candidate tags of a pair, and the signals that the learned ranker weighs."""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import (
    Array,
    Sparse,
    entry_rows,
    inverse,
    pair_keys,
    row_maxima,
    row_shares,
    row_sizes,
    run_starts,
    unit_rows,
    values_at,
)
from recspark.features.tags import liked_uses
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.models.suggest.pair_uses import PairUses
from recspark.ranking.top import strongest

_CANDIDATES_PER_SIGNAL = 20


@dataclass(frozen=True)
class TagSignals:
    """`prior` has the recency score of each candidate; `signals` has a row for each, in order."""

    prior: Sparse
    signals: Array


def tag_signals(
    users: Histories, pairs: Events, item_tags: Sparse, tag_users: Array, k: int, *, past_only: bool
) -> TagSignals:
    """Describe the candidates as if the pair's own post had not been made."""
    whole = PairUses.of(users, pairs)
    own = whole.uses["item"] == pairs["item"][whole.pair]
    of_item = item_tags - whole.only(own).by_tag(1.0)
    history = whole.only(~own & (whole.ages >= 0) if past_only else ~own)

    activations = history.activations()
    posts = np.cumsum(run_starts(pair_keys(history.pair, history.uses["item"]))) - 1
    likeness = _likeness(history, posts, of_item)
    liked = liked_uses(users, "tag")[pairs["user"]]
    counts, recent = history.by_tag(1.0) + liked, history.by_tag(activations) + row_shares(liked)
    scored = [
        counts,
        recent,
        of_item,
        history.by_tag(likeness**2),
        history.by_tag(likeness * activations),
        history.by_tag(activations**4),
    ]
    prior = (row_shares(recent) + row_shares(of_item)) / 2
    depth = max(k, _CANDIDATES_PER_SIGNAL)
    chosen = sum((strongest(signal, depth) for signal in scored[:4]), strongest(prior, depth))
    rows, tags = entry_rows(chosen), chosen.indices

    post_counts = np.bincount(history.pair[run_starts(posts)], minlength=len(pairs))
    columns = [
        tag_users[tags],
        post_counts[rows],
        row_sizes(counts)[rows],
        row_sizes(of_item)[rows],
    ]
    for signal in scored:
        values, sums = values_at(signal, rows, tags), signal.sum(1)
        columns += [
            values,
            values * inverse(sums)[rows],
            values * inverse(row_maxima(signal))[rows],
        ]
        columns.append(sums[rows])
    columns.append(values_at(counts, rows, tags) * inverse(post_counts)[rows])
    chosen.data = values_at(prior, rows, tags)
    return TagSignals(chosen, np.column_stack([*columns, chosen.data]).astype(np.float32))


def _likeness(history: PairUses, posts: Array, of_item: Sparse) -> Array:
    """For each use, the cosine between the tags of its post and the tags of the pair's item."""
    overlaps = values_at(unit_rows(of_item), history.pair, history.uses["tag"])
    cosines: Array = np.bincount(posts, overlaps) / np.sqrt(np.bincount(posts))
    return cosines[posts]
