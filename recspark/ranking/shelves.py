"""A list for each of a user's best values of a column, such as their favourite genres."""

from collections.abc import Callable, Iterator

import numpy as np

from recspark.arrays import Array, Sparse, row_shares, row_sizes, scale_columns, sparse
from recspark.ranking.candidates import Candidates, Must
from recspark.ranking.top import Top, best_first

# A value gives no shelf if the user may have none of its items, so a few more are tried.
_SPARE_VALUES = 5


def best_values(liked: Sparse, values: Sparse, popular: Array, count: int) -> Array:
    """Order each user's values by their share of the user's likes, and go on with popular ones."""
    listable = values[popular]
    is_offered = np.bincount(listable.indices, minlength=values.shape[1]) > 0
    by_place = 1 / np.arange(1, len(popular) + 1) @ row_shares(listable)
    top = Top.of_rows(scale_columns(liked @ row_shares(values), is_offered), count)
    top.fill(
        best_first(by_place, is_offered), Candidates.everything(len(top.entries), len(by_place))
    )
    return top.entries


def fill_shelves(
    ranked: Callable[[Array, Candidates], Top],
    candidates: Candidates,
    liked: Sparse,
    codes: range,
    popular: Array,
    count: int,
) -> Iterator[tuple[Array, Array, Array, Top]]:
    """Yield some users' next shelves: who they are, each shelf's value and rank, and the lists."""
    values = candidates.values
    assert values is not None
    users, items = liked.shape
    ranks, shown = np.zeros(users, np.int32), Sparse((users, items))
    own = values[:, codes.start : codes.stop]
    for value in best_values(liked, own, popular, count + _SPARE_VALUES).T:
        if not len(rows := np.flatnonzero((value >= 0) & (ranks < count))):
            return
        wanted = value[rows] + codes.start
        shelf = sparse(np.arange(len(rows)), wanted, (len(rows), values.shape[1]))
        open_to = candidates.take(rows).narrowed(Must.AVOID_ITEMS, shown[rows], passing=True)
        top = ranked(rows, open_to.narrowed(Must.HAVE_A_VALUE, shelf, passing=True))
        listed = top.members(items)
        ranks[rows] += row_sizes(listed) > 0
        shown += sparse(rows, np.arange(len(rows)), (users, len(rows))) @ listed
        yield rows, wanted, ranks[rows], top
