"""Small NumPy and SciPy idioms that the formulas are written in."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = sp.csr_array


def sparse(rows: Array, columns: Array, shape: tuple[int, int], values: Any = 1.0) -> Sparse:
    """Build a matrix from entries; repeated entries add up."""
    data = np.broadcast_to(np.asarray(values, np.float64), len(rows))
    return sp.csr_array((data, (rows, columns)), shape)


def pair_keys(rows: Array, columns: Array) -> Array:
    """Return one number for each (row, column), which sorts as the pairs do."""
    return rows.astype(np.int64) << 32 | columns


def pair_counts(rows: Array, columns: Array, shape: tuple[int, int]) -> Sparse:
    """Count each (row, column). One sort of plain integers beats SciPy's sort of every row."""
    keys = np.sort(pair_keys(rows, columns))
    firsts = np.flatnonzero(run_starts(keys))
    pairs, counts = keys[firsts], np.diff(firsts, append=len(keys)).astype(np.float64)
    starts = np.searchsorted(pairs, np.arange(shape[0] + 1) << 32).astype(np.int32)
    return sp.csr_array((counts, pairs.astype(np.int32), starts), shape)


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


def in_column_order(matrix: Sparse) -> Sparse:
    """Sort each row's columns. Transposing twice does it in linear time."""
    return matrix.tocsc().tocsr()


def with_values(matrix: Sparse, values: Array) -> Sparse:
    return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def row_sizes(matrix: Sparse) -> Array:
    return np.diff(matrix.indptr)


def entry_rows(matrix: Sparse) -> Array:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), row_sizes(matrix))


def scale_rows(matrix: Sparse, factors: Array) -> Sparse:
    return with_values(matrix, matrix.data * np.repeat(factors, row_sizes(matrix)))


def scale_columns(matrix: Sparse, factors: Array) -> Sparse:
    return with_values(matrix, matrix.data * factors[matrix.indices])


def inverse(values: Array) -> Array:
    """Return 1 / values, with 0 for 0: an empty row stays empty."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values != 0)


def row_norms(matrix: Sparse) -> Array:
    return np.sqrt(with_values(matrix, matrix.data**2) @ np.ones(matrix.shape[1]))


def unit_rows(matrix: Sparse) -> Sparse:
    return scale_rows(matrix, inverse(row_norms(matrix)))


def row_shares(matrix: Sparse) -> Sparse:
    """Scale each row to sum to 1."""
    return scale_rows(matrix, inverse(matrix.sum(1)))


def row_maxima(matrix: Sparse) -> Array:
    maxima, filled = np.zeros(matrix.shape[0]), row_sizes(matrix) > 0
    maxima[filled] = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][filled])
    return maxima


def values_at(matrix: Sparse, rows: Array, columns: Array) -> Array:
    """Look entries up; a missing one is 0."""
    if not matrix.has_sorted_indices:
        matrix = matrix.sorted_indices()
    keys = np.append(pair_keys(entry_rows(matrix), matrix.indices), 2**62)
    wanted = pair_keys(rows, columns)
    at = np.searchsorted(keys, wanted)
    return np.where(keys[at] == wanted, np.append(matrix.data, 0.0)[at], 0.0)


def run_starts(ordered: Array) -> Array:
    """Mark the first of each run of equal values."""
    starts = np.ones(len(ordered), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def stable_order(codes: Array) -> Array:
    """Return the positions that sort codes. Transposing a matrix counts them, in linear time."""
    count = len(codes)
    one_each = (np.empty(count, bool), codes, np.arange(count + 1, dtype=np.int32))
    order: Array = sp.csr_array(one_each, (count, codes.max(initial=0) + 1)).tocsc().indices
    return order


def spans(starts: Array, sizes: Array) -> Array:
    """Concatenate the ranges from each start, of each size."""
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)


def slices_within(costs: Array, budget: float) -> Iterator[slice]:
    """Cut a sequence into consecutive slices that each cost about `budget`."""
    cuts = np.flatnonzero(run_starts((np.cumsum(costs) - costs) // budget)).tolist()
    return map(slice, cuts, [*cuts[1:], len(costs)])


def without(matrix: Sparse, marks: Sparse) -> Sparse:
    """Drop the entries at which `marks` has a 1."""
    return matrix - matrix * marks if marks.nnz else matrix
