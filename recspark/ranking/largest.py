"""Sparse matrices of 32-bit numbers, cut down to the largest values of each row."""

import numpy as np

from recspark.arrays import Array, Sparse, row_sizes


def largest(matrix: Sparse, most: int) -> Sparse:
    """Keep the values of each row that are furthest from 0, as 32-bit floats."""
    from recspark.ranking.largest_kernels import largest_of_rows

    values = matrix.data.astype(np.float32, copy=False)
    starts = np.zeros(len(matrix.indptr), np.int64)
    kept = np.empty(np.minimum(row_sizes(matrix), most).sum(), np.int64)
    largest_of_rows(matrix.indptr.astype(np.int64), values.view(np.int32), most, starts, kept)
    kept = kept[: starts[-1]]
    return compact(starts, matrix.indices[kept], values[kept], matrix.shape[1])


def compact(starts: Array, columns: Array, values: Array, width: int) -> Sparse:
    """Build a matrix of 32-bit numbers from its CSR arrays, which may have room to spare."""
    used = slice(int(starts[-1]))
    parts = (
        values[used].astype(np.float32, copy=False),
        columns[used].astype(np.int32, copy=False),
        starts.astype(np.int32, copy=False),
    )
    return Sparse(parts, (len(starts) - 1, width))


def compact_parts(matrix: Sparse) -> tuple[Array, Array, Array]:
    """Return a matrix's CSR arrays, as 32-bit numbers."""
    found = compact(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])
    return found.indptr, found.indices, found.data


def largest_of_product(left: Sparse, right: Sparse, most: int) -> tuple[Sparse, Array]:
    """Return `largest(left @ right, most)` of positive matrices, and each whole row's length."""
    from recspark.ranking.largest_kernels import largest_products

    kept, lengths = largest_products(
        compact_parts(left), compact_parts(right), right.shape[1], most
    )
    return compact(*kept, right.shape[1]), lengths
