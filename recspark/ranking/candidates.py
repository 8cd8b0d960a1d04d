"""Which items each list may have. Kernels ask before they give an item a place."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from recspark.arrays import Array, Sparse, parts_of, sparse


class Must(IntEnum):
    """What a condition asks of an item, given a set for each list."""

    AVOID_ITEMS = 0
    BE_AMONG_ITEMS = 1
    AVOID_VALUES = 2
    HAVE_A_VALUE = 3


class Condition(NamedTuple):
    """Row r of `sets` is the set for list r. A `passing` condition holds for one step only."""

    must: Must
    sets: Sparse
    passing: bool = False


@dataclass(frozen=True)
class Candidates:
    """A list may have the `eligible` items that meet every condition.

    `values` has a row for each item: its brand, regions and so on, as far as rules name them.
    """

    eligible: Array
    conditions: tuple[Condition, ...]
    values: Sparse | None = None

    @classmethod
    def excluding(cls, eligible: Array, excluded: Sparse) -> "Candidates":
        return cls(eligible, (Condition(Must.AVOID_ITEMS, excluded),))

    @classmethod
    def everything(cls, rows: int, items: int) -> "Candidates":
        return cls.excluding(np.ones(items, bool), Sparse((rows, items)))

    @classmethod
    def all_but(cls, own: Array, items: int) -> "Candidates":
        """For lists of the neighbours of some items: none is its own neighbour."""
        return cls.excluding(
            np.ones(items, bool), sparse(np.arange(len(own)), own, (len(own), items))
        )

    def __len__(self) -> int:
        return int(self.conditions[0].sets.shape[0])

    def take(self, rows: Array) -> "Candidates":
        return replace(
            self, conditions=tuple(c._replace(sets=c.sets[rows]) for c in self.conditions)
        )

    def narrowed(self, must: Must, sets: Sparse, passing: bool = False) -> "Candidates":
        if must in (Must.AVOID_ITEMS, Must.AVOID_VALUES) and not sets.nnz:
            return self
        return replace(self, conditions=(*self.conditions, Condition(must, sets, passing)))

    def lasting(self) -> "Candidates":
        """Return the candidates of the whole ranking, of which caps and shelves show a part."""
        return replace(self, conditions=tuple(c for c in self.conditions if not c.passing))

    def confined_to(self) -> Sparse | None:
        """Return each list's few possible items, if a condition names them."""
        return next((c.sets for c in self.conditions if c.must == Must.BE_AMONG_ITEMS), None)

    def arrays(self) -> tuple[Array, ...]:
        """Return what `candidate_kernels.admits` takes."""
        shape = len(self), max(condition.sets.shape[1] for condition in self.conditions)
        widened = [Sparse((s.data, s.indices, s.indptr), shape) for _, s, _ in self.conditions]
        sets = parts_of(sp.vstack(widened, format="csr"))[:2]
        values = parts_of(Sparse((1, 1)) if self.values is None else self.values)[:2]
        return self.eligible, np.array([c.must for c in self.conditions]), *sets, *values
