"""The dense product of a sparse matrix with its own transpose."""

from recspark.arrays import Array
from recspark.compiled import kernel


@kernel
def add_lower_gram(
    row_starts: Array,
    row_columns: Array,
    row_values: Array,
    column_starts: Array,
    column_rows: Array,
    column_values: Array,
    gram: Array,
) -> None:
    """Add the dot products of the rows to the lower triangle, given the matrix both ways round."""
    for row in range(len(gram)):
        sums = gram[row]
        for at in range(row_starts[row], row_starts[row + 1]):
            column, value = row_columns[at], row_values[at]
            for other in range(column_starts[column], column_starts[column + 1]):
                if column_rows[other] > row:
                    break
                sums[column_rows[other]] += value * column_values[other]
