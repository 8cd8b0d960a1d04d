"""The best k entries of many rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recspark.arrays import Array, Sparse, parts_of, sparse
from recspark.ranking.candidates import Candidates

REASONS = 3


@dataclass(frozen=True)
class Top:
    """Each row is best first and padded with -1. `reasons` has three labels for each entry."""

    entries: Array
    scores: Array
    reasons: Array

    @classmethod
    def empty(cls, rows: int, k: int, explained: bool = False) -> "Top":
        reasons = np.full((rows, k, REASONS if explained else 0), -1, np.int32)
        return cls(np.full((rows, k), -1, np.int32), np.zeros((rows, k)), reasons)

    @classmethod
    def of_rows(cls, matrix: Sparse, k: int, explained: bool = False) -> "Top":
        """Keep the k largest positive values of each row; a tie goes to the lower column."""
        from recspark.ranking.select_kernels import best_of_rows

        top = cls.empty(matrix.shape[0], k, explained)
        best_of_rows(*parts_of(matrix, in_order=False), top.entries, top.scores)
        return top

    @classmethod
    def of_list(cls, order: Array, candidates: Candidates, k: int) -> "Top":
        """Give each row its first k candidates in one order, with score 0."""
        top = cls.empty(len(candidates), k)
        top.fill(order, candidates)
        return top

    def extend(self, lists: "Lists", list_of_row: Array, candidates: Candidates) -> Array:
        """Fill each row's free places, with score 0, from the front of one of `lists`.

        Return each new entry's place from 1 in the whole ranking, before any cap or shelf.
        """
        from recspark.ranking.select_kernels import extend_from_lists

        depths, rows = np.zeros(self.entries.shape, np.int32), list_of_row.astype(np.int64)
        admitted = candidates.lasting().arrays(), candidates.arrays()
        extend_from_lists(lists.starts, lists.entries, rows, *admitted, self.entries, depths)
        return depths

    def fill(self, order: Array, candidates: Candidates) -> None:
        """Fill every short row from one list."""
        if (own := candidates.confined_to()) is None:
            self.extend(
                Lists(np.array([0, len(order)]), order), np.zeros(len(self.entries)), candidates
            )
        else:
            # Each row goes through its own few items, and not through the whole list.
            starts, places, _ = parts_of(own[:, order])
            self.extend(Lists(starts, order[places]), np.arange(len(self.entries)), candidates)

    def take(self, rows: Array) -> "Top":
        return Top(self.entries[rows], self.scores[rows], self.reasons[rows])

    def in_order(self, k: int) -> "Top":
        """Sort lists that are not best first, and keep the first k entries that score above 0."""
        cells = (
            np.arange(len(self.entries))[:, None],
            np.lexsort((self.entries, -self.scores))[:, :k],
        )
        scores = self.scores[cells]
        return Top(np.where(scores > 0, self.entries[cells], -1), scores, self.reasons[cells])

    def members(self, columns: int) -> Sparse:
        """1 where a row has an entry."""
        listed = self.entries >= 0
        return sparse(np.nonzero(listed)[0], self.entries[listed], (len(listed), columns))

    def matrix(self, columns: int) -> Sparse:
        rows, places = np.nonzero(self.entries >= 0)
        shape = len(self.entries), columns
        return sparse(rows, self.entries[rows, places], shape, self.scores[rows, places])

    def columns(
        self, keys: Mapping[str, pa.Array], name: str, names: pa.Array, score: str = "score"
    ) -> dict[str, pa.Array]:
        """Lay the lists out as a table: the rows' keys, the entry, its score and its rank."""
        listed = self.entries >= 0
        rows, places = np.nonzero(listed)
        return {
            **{key: values.take(rows) for key, values in keys.items()},
            name: names.take(self.entries[listed]),
            score: pa.array(self.scores[listed]),
            "rank": pa.array((places + 1).astype(np.int32)),
        }

    def because(self, labels: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
        """Lay the reasons out, given each kind's labels in the order that they are numbered."""
        reasons = self.reasons[self.entries >= 0]
        given = reasons[reasons >= 0]
        ends = pa.array(np.append(0, np.cumsum((reasons >= 0).sum(1))).astype(np.int32))
        names = pa.concat_arrays([pa.array([], pa.string()), *labels.values()])
        kinds = np.searchsorted(np.cumsum(list(map(len, labels.values()))), given, side="right")
        return {
            "because": pa.ListArray.from_arrays(ends, names.take(given)),
            "because_kinds": pa.ListArray.from_arrays(
                ends, pa.array(list(labels), pa.string()).take(kinds)
            ),
        }


@dataclass(frozen=True)
class Lists:
    """Lists of any length, back to back."""

    starts: Array
    entries: Array


def round_scores(scores: Array) -> Array:
    """Round in place to ten significant digits, as every ranking does."""
    from recspark.ranking.select_kernels import round_all

    round_all(scores.reshape(-1))
    return scores


def strongest(matrix: Sparse, count: int) -> Sparse:
    """Keep the largest positive values of each row."""
    return Top.of_rows(matrix, count).matrix(matrix.shape[1])


def best_first(scores: Array, eligible: Array) -> Array:
    """Order the eligible entries by falling score, then by code."""
    candidates = np.flatnonzero(eligible).astype(np.int32)
    return candidates[np.argsort(-scores[candidates], kind="stable")]
