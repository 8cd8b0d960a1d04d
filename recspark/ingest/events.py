"""A table of events as parallel arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array, pair_keys, run_starts, stable_order

_CODES = ("user", "item", "tag", "genre", "value")


@dataclass(frozen=True)
class Events:
    """Without a `time` column every event is at time 0; `rating` and `weight` default to 1."""

    columns: Mapping[str, Array]

    @classmethod
    def none(cls) -> "Events":
        return cls(dict.fromkeys(_CODES, np.zeros(0, np.int32)))

    @classmethod
    def concat(cls, tables: Sequence["Events"]) -> "Events":
        names = tables[0].columns
        return cls({name: np.concatenate([table[name] for table in tables]) for name in names})

    def __len__(self) -> int:
        return len(self.columns["user"])

    def __getitem__(self, name: str) -> Array:
        if name in self.columns:
            return self.columns[name]
        return np.full(len(self), {"time": 0.0, "rating": 1.0, "weight": 1.0, "worth": 1.0}[name])

    def take(self, rows: Array | slice) -> "Events":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            # Indexing by a mask mispredicts a branch for each row, so it is done only once.
            rows = np.flatnonzero(rows)
        return Events({name: values[rows] for name, values in self.columns.items()})

    def replacing(self, **columns: Array) -> "Events":
        return Events({**self.columns, **columns})

    def pair_keys(self) -> Array:
        return pair_keys(self["user"], self["item"])

    def by_user(self) -> "Events":
        return self.take(stable_order(self["user"]))

    def distinct(self) -> "Events":
        """Sort by user, item and tag. Of repeats the latest stands, then the highest rated."""
        order, first = self._order([-self[n] for n in ("rating", "time") if n in self.columns])
        return self.take(order[first])

    def in_order(self) -> "Events":
        """Sort by user, item, time and then all else, so that row order leaves no trace."""
        names = sorted(self.columns.keys() - set(_CODES), key=lambda name: (name == "time", name))
        return self.take(self._order([self[name] for name in names])[0])

    def _order(self, ties: list[Array]) -> tuple[Array, Array]:
        """Return the rows in the order of their codes, and mark the first with each.

        Rows with the same codes are in the order of the last of `ties`, then the one before it.
        """
        key = np.zeros(len(self), np.int64)
        for name in filter(self.columns.__contains__, _CODES):
            span = int(self[name].max(initial=0)) + 1
            if (int(key.max(initial=0)) + 1) * span >= 2**63:
                key = np.unique(key, return_inverse=True)[1]
            key = key * span + self[name]
        order = np.argsort(key)
        first = run_starts(key[order])
        if ties:
            repeated = ~first | np.append(~first[1:], False)[: len(first)]
            rivals = order[repeated]
            order[repeated] = rivals[np.lexsort([*(tie[rivals] for tie in ties), key[rivals]])]
        return order, first
