"""Which items follow which in users' histories."""

import numpy as np

from recspark.arrays import Array, Sparse, run_starts, sparse
from recspark.ingest.events import Events

# How many places apart two events may be. It keeps the cost of a history in line with its length.
WINDOW = 20
FADE = 0.7


def follow_counts(events: Events, draws: Array, items: int) -> Sparse:
    """C[a,b] = Σ d ^ -0.7, over the times that item b comes d places after item a.

    `events` has each (user, item) once. Events at one time share their place, and count half each
    way. `draws` has a random number for each event, as from `pair_draws`: it decides which of
    many events at one time meet within the window, so that no order is learnt from ids.
    """
    order = np.lexsort((draws, events["time"], events["user"]))
    user, item, time = (events[name][order] for name in ("user", "item", "time"))
    starts = run_starts(user) | run_starts(time)
    moment = np.cumsum(starts) - 1
    sizes = np.bincount(moment)
    place = (np.flatnonzero(starts) + (sizes - 1) / 2)[moment]
    # The mean distance between two of these events, were they put in a random order.
    within = ((sizes + 1) / 3)[moment]

    parts = []
    for gap in range(1, WINDOW + 1):
        first = np.flatnonzero(user[gap:] == user[:-gap])
        second = first + gap
        is_tie = moment[first] == moment[second]
        distance = np.where(is_tie, within[first], place[second] - place[first])
        weight = distance**-FADE / (1 + is_tie)
        earlier, later = item[first], item[second]
        parts += [(earlier, later, weight), (later[is_tie], earlier[is_tie], weight[is_tie])]
    rows, columns, weights = map(np.concatenate, zip(*parts, strict=True))
    return sparse(rows, columns, (items, items), weights)
