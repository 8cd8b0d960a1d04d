"""The best k entries of many rows, and the list rules that all models share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recspark.arrays import Array, Sparse, sparse

REASONS = 3


def parts_of(matrix: Sparse, in_order: bool = True) -> tuple[Array, Array, Array]:
    """Return a matrix's arrays in the types that the kernels are compiled for."""
    if in_order and not matrix.has_sorted_indices:
        # On a copy, because matrices made by `with_values` share their columns.
        matrix = matrix.sorted_indices()
    return (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32, copy=False),
        np.ascontiguousarray(matrix.data, np.float64),
    )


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

    def extend(self, lists: "Lists", list_of_row: Array, excluded: Sparse | None = None) -> None:
        """Fill each row's free places, with score 0, from the front of one of `lists`."""
        from recspark.ranking.select_kernels import extend_from_lists

        barred = _nothing(len(self.entries)) if excluded is None else excluded
        extend_from_lists(
            lists.starts,
            lists.entries,
            list_of_row.astype(np.int64),
            *parts_of(barred)[:2],
            self.entries,
        )

    def fill(self, order: Array, excluded: Sparse | None = None) -> None:
        """Fill every short row from one list."""
        self.extend(Lists(np.array([0, len(order)]), order), np.zeros(len(self.entries)), excluded)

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

    def because(self, labels: pa.Array) -> pa.Array:
        reasons = self.reasons[self.entries >= 0]
        given = reasons >= 0
        offsets = np.concatenate([[0], np.cumsum(given.sum(1))]).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, labels.take(reasons[given]))


@dataclass(frozen=True)
class Lists:
    """Lists of any length, back to back."""

    starts: Array
    entries: Array


def _nothing(rows: int) -> Sparse:
    return Sparse((rows, 1))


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
