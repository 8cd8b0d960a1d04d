"""Which items each list may have. Kernels ask before they give an item a place."""

from dataclasses import dataclass, replace

import numpy as np

from recspark.arrays import Array, Sparse, parts_of, sparse


@dataclass(frozen=True)
class Candidates:
    """Row r may have the `eligible` items that are not in row r of `excluded`."""

    eligible: Array
    excluded: Sparse

    @classmethod
    def everything(cls, rows: int, items: int) -> "Candidates":
        return cls(np.ones(items, bool), Sparse((rows, items)))

    @classmethod
    def all_but(cls, own: Array, items: int) -> "Candidates":
        """For rows that are items themselves: none is its own neighbour."""
        return cls(np.ones(items, bool), sparse(np.arange(len(own)), own, (len(own), items)))

    def __len__(self) -> int:
        return int(self.excluded.shape[0])

    def take(self, rows: Array) -> "Candidates":
        return replace(self, excluded=self.excluded[rows])

    def arrays(self) -> tuple[Array, ...]:
        """Return what `candidate_kernels.admits` takes."""
        return self.eligible, *parts_of(self.excluded)[:2]
