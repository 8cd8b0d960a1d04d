"""A sparse matrix whose rows are spread over the executors in bands."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from recspark.arrays import Array, Sparse, grouped, sparse
from recspark.distributed.parts import Parts
from recspark.distributed.workspace import Shipped

_BYTES_PER_ENTRY = 12


@dataclass(frozen=True)
class Band:
    """Some whole rows: `values[n]` is row `rows[n]`, and `rows` ascends."""

    rows: Array
    values: Sparse


@dataclass(frozen=True)
class Rows:
    """A whole matrix as executors see it: mapped from files, to look rows up in."""

    bands: list[Shipped[Band]]
    shape: tuple[int, int]

    def take(self, rows: Array) -> Sparse:
        """Return the given rows, in that order."""
        pieces = [sp.csr_array((1, self.shape[1]))]
        source, taken = np.zeros(len(rows), np.int64), 1
        for shipped in self.bands:
            band = shipped.get()
            at = np.minimum(np.searchsorted(band.rows, rows), len(band.rows) - 1)
            here = np.flatnonzero(band.rows[at] == rows)
            source[here] = taken + np.arange(len(here))
            taken += len(here)
            pieces.append(band.values[at[here]])
        return sp.vstack(pieces, format="csr")[source]

    def combine(self, weights: Sparse) -> Sparse:
        """Return `weights @ matrix`, reading only the rows that it needs."""
        needed, columns = np.unique(weights.indices, return_inverse=True)
        shape = (weights.shape[0], len(needed))
        return sp.csr_array((weights.data, columns, weights.indptr), shape) @ self.take(needed)


@dataclass(frozen=True)
class Matrix:
    bands: Parts[Band]
    shape: tuple[int, int]

    @classmethod
    def sum(cls, terms: Parts[Sparse], shape: tuple[int, int], sizes: Array) -> "Matrix":
        """Add up matrices. `sizes` estimates each row's entries, to keep a band within budget.

        The longest rows go first, so that a ranking meets its best candidates early.
        """
        space = terms.space
        order = np.argsort(-sizes, kind="stable")
        filled = np.cumsum(sizes[order], dtype=np.int64) - sizes[order]
        budget = space.resources.block_mb * 2**20 / _BYTES_PER_ENTRY
        owners = np.empty(shape[0], np.int32)
        owners[order] = np.unique(filled // budget, return_inverse=True)[1]
        count = int(owners.max(initial=0)) + 1
        shipped_owners = space.ship(owners)

        def split(term: Sparse) -> Iterator[tuple[int, Band]]:
            term = term.tocsr()
            used = np.flatnonzero(np.diff(term.indptr)).astype(np.int32)
            for owner, members in grouped(shipped_owners.get()[used]):
                yield owner, Band(used[members], term[used[members]])

        def add(_: int, pieces: list[Band]) -> Band:
            rows, places = np.unique(
                np.concatenate([piece.rows for piece in pieces]), return_inverse=True
            )
            stacked = sp.vstack([piece.values for piece in pieces], format="csr")
            adder = sparse(places, np.arange(len(places)), (len(rows), len(places)))
            # Transposing twice sorts the columns in linear time.
            return Band(rows, (adder @ stacked).tocsc().tocsr())

        return cls(terms.flat_map(split).regroup(count, add), shape)

    def map(self, change: Callable[[Band], Sparse], columns: int | None = None) -> "Matrix":
        bands = self.bands.map(lambda band: Band(band.rows, change(band)))
        return Matrix(bands, (self.shape[0], self.shape[1] if columns is None else columns))

    def only(self, wanted: Callable[[Band], Array]) -> "Matrix":
        """Empty the rows that are not wanted."""

        def narrowed(band: Band) -> Iterator[Band]:
            if len(kept := np.flatnonzero(wanted(band))):
                yield Band(band.rows[kept], band.values[kept])

        return Matrix(self.bands.flat_map(narrowed), self.shape)

    def only_rows(self, marks: Array) -> "Matrix":
        shipped = self.bands.space.ship(marks)
        return self.only(lambda band: shipped.get()[band.rows])

    def cache(self) -> "Matrix":
        return Matrix(self.bands.cache(), self.shape)

    def terms(self) -> Parts[Sparse]:
        """Return each band as a matrix of the full shape, ready for `sum`."""
        shape = self.shape

        def placed(band: Band) -> Sparse:
            entries = band.values.tocoo()
            return sp.coo_array((entries.data, (band.rows[entries.row], entries.col)), shape)

        return self.bands.map(placed)

    def column_sizes(self) -> Array:
        """Count the entries of each column."""
        columns = self.shape[1]
        sizes = self.bands.map(lambda band: np.bincount(band.values.indices, minlength=columns))
        return sum(sizes.sum().collect(), np.zeros(columns, np.int64))

    def batches(self, rows_each: int, tasks: int) -> Parts[Band]:
        """Deal the rows out evenly, for work that costs far more than moving them."""

        def deal(band: Band) -> Iterator[tuple[int, Band]]:
            for task, members in grouped(band.rows % tasks):
                for start in range(0, len(members), rows_each):
                    chosen = members[start : start + rows_each]
                    yield task, Band(band.rows[chosen], band.values[chosen])

        return self.bands.flat_map(deal).regroup(tasks, lambda _, held: held).flat_map(iter)

    def ship(self) -> Rows:
        return Rows(self.bands.ship(), self.shape)
