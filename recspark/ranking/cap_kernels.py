"""The compiled loop of the caps. `ranking.caps` is its front."""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel


@kernel
def take_within_caps(
    rows: Array,
    found: Array,
    found_scores: Array,
    found_reasons: Array,
    value_starts: Array,
    values: Array,
    caps: Array,
    entries: Array,
    scores: Array,
    reasons: Array,
) -> None:
    """Append the items found for each of some rows, but those that would break a cap."""
    counts = np.zeros(len(caps), np.int64)
    for at, row in enumerate(rows):
        place = np.count_nonzero(entries[row] >= 0)
        for item in entries[row, :place]:
            _count(values[value_starts[item] : value_starts[item + 1]], counts, 1)
        for offer, item in enumerate(found[at]):
            if item < 0 or place == entries.shape[1]:
                break
            own = values[value_starts[item] : value_starts[item + 1]]
            if not _breaks_a_cap(own, counts, caps):
                _count(own, counts, 1)
                # A model that draws new candidates may score them above those of its last round.
                most = scores[row, place - 1] if place else np.inf
                entries[row, place], scores[row, place] = item, min(found_scores[at, offer], most)
                for reason in range(found_reasons.shape[2]):
                    reasons[row, place, reason] = found_reasons[at, offer, reason]
                place += 1
        for item in entries[row, :place]:
            _count(values[value_starts[item] : value_starts[item + 1]], counts, -1)


@kernel
def _breaks_a_cap(own: Array, counts: Array, caps: Array) -> bool:
    at = 0
    while at < len(own) and not 0 < caps[own[at]] <= counts[own[at]]:
        at += 1
    return at < len(own)


@kernel
def _count(own: Array, counts: Array, change: int) -> None:
    for value in own:
        counts[value] += change
