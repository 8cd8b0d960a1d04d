"""Rows of the `histories` DataFrame, opened as arrays inside `mapInArrow`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import (
    Array,
    Sparse,
    pair_counts,
    run_starts,
    slices_within,
    sparse,
    with_values,
)
from recspark.ingest.coding import Coded, to_numpy
from recspark.ingest.events import Events
from recspark.inputs import EVENT_INPUTS
from recspark.schema import HISTORY_TYPES

# The tables of a `histories` DataFrame, and the arrays of each.
Columns = Mapping[str, Sequence[str]]
_NUMPY_TYPES = {"int": np.int32, "bigint": np.int64, "double": np.float64}


def histories_schema(columns: Columns) -> str:
    def table_type(arrays: Sequence[str]) -> str:
        fields = ", ".join(f"{n}: array<{HISTORY_TYPES.get(n, 'double')}>" for n in arrays)
        return f"struct<{fields}>" if arrays else "boolean"

    return ", ".join(["user string", *(f"{t} {table_type(a)}" for t, a in columns.items())])


@dataclass(frozen=True)
class Histories:
    """Everything about some users. Each table is sorted by `user`, a place in `users`."""

    users: pa.Array
    tables: Mapping[str, Events]
    sizes: Mapping[str, int]

    @classmethod
    def of(cls, rows: pa.RecordBatch, sizes: Mapping[str, int]) -> "Histories":
        tables = {name: _opened(rows[name]) for name in rows.schema.names if name != "user"}
        return cls(rows["user"], tables, sizes)

    def rows(self, columns: Columns) -> pa.RecordBatch:
        """Lay some tables out as `histories_schema` describes."""
        found = {"user": self.users}
        for table, names in columns.items():
            counts = self.events_by_user(table)
            ends = pa.array(np.append(0, np.cumsum(counts)).astype(np.int32))
            lists = [pa.ListArray.from_arrays(ends, _typed(self[table], name)) for name in names]
            found[table] = pa.StructArray.from_arrays(lists, names) if names else counts > 0
        return pa.record_batch(found)

    @classmethod
    def joined(cls, parts: Sequence["Histories"]) -> "Histories":
        """Give each user one place, in the order of their text. The tables are left unsorted."""
        users = Coded.of(pa.chunked_array([part.users for part in parts], pa.string()))
        order = to_numpy(pc.sort_indices(users.names))
        places = np.argsort(order).astype(np.int32)[users.codes]
        gathered: dict[str, list[Events]] = {}
        for part in parts:
            own, places = places[: len(part)], places[len(part) :]
            for name, events in part.tables.items():
                gathered.setdefault(name, []).append(events.replacing(user=own[events["user"]]))
        tables = {name: Events.concat(found) for name, found in gathered.items()}
        return cls(users.names.take(order), tables, parts[0].sizes)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, name: str) -> Events:
        return self.tables.get(name, Events.none())

    def matrix(self, events: Events, column: str, values: Array | float = 1.0) -> Sparse:
        """Add up values by user and item, tag or genre."""
        return sparse(events["user"], events[column], (len(self), self.sizes[column]), values)

    def user_tags(self) -> Sparse:
        """n(u,b): the number of items that user u gave tag b."""
        uses = self["tag_uses"]
        return pair_counts(uses["user"], uses["tag"], (len(self), self.sizes["tag"]))

    def interests(self, column: str) -> Sparse:
        return self.matrix(self[f"interest_{column}s"], column)

    def tag_profiles(self) -> Sparse:
        """n(u,b), where a declared interest counts as one more use."""
        return self.user_tags() + self.interests("tag")

    def event_totals(self) -> Events:
        """Add up the worth of each (user, item), at its latest time. A rating overrules events."""
        events = self["events"]
        firsts = np.flatnonzero(run_starts(events.pair_keys()))
        totals = events.take(np.append(firsts, len(events))[1:] - 1)
        sums, sizes = (
            np.add.reduceat(w, firsts) for w in (events["worth"], np.abs(events["worth"]))
        )
        # What is left of 0.1 + 0.2 - 0.3 is no like.
        counts = np.abs(sums) > 1e-12 * sizes
        if len(ratings := self["ratings"]):
            counts &= ~np.isin(
                totals.pair_keys(), ratings.pair_keys()[~np.isnan(ratings["rating"])]
            )
        return totals.replacing(worth=sums * counts)

    def seen(self) -> Sparse:
        """1 where a user has any event with an item."""
        return self._any_of(*(self[kind] for kind in EVENT_INPUTS))

    def liked(self, min_rating: float) -> Sparse:
        """1 where a user saved or liked an item."""
        ratings, totals = self["ratings"], self.event_totals()
        likes = ratings.take(ratings["rating"] >= min_rating), totals.take(totals["worth"] > 0)
        return self._any_of(self["taggings"], *likes)

    def disliked(self, below: float) -> Sparse:
        ratings, totals = self["ratings"], self.event_totals()
        return self._any_of(
            ratings.take(ratings["rating"] < below), totals.take(totals["worth"] < 0)
        )

    def _any_of(self, *tables: Events) -> Sparse:
        first, *others = (self.matrix(events, "item") for events in tables)
        total = sum((other for other in others if other.nnz), first)
        return with_values(total, np.ones(total.nnz))

    def latest_events(self) -> Events:
        """Return each (user, item) once, at the time of its latest event."""
        columns = ("user", "item", "time")
        tables = [Events({name: self[kind][name] for name in columns}) for kind in EVENT_INPUTS]
        return Events.concat(tables).distinct()

    def events_by_user(self, *names: str) -> Array:
        counts: Array = sum(
            (np.bincount(self[name]["user"], minlength=len(self)) for name in names),
            np.zeros(len(self), np.int64),
        )
        return counts

    def having(self, **tables: Events) -> "Histories":
        return replace(self, tables={**self.tables, **tables})

    def changed(self, change: Callable[[Events], Events]) -> "Histories":
        return replace(self, tables={name: change(table) for name, table in self.tables.items()})

    def merged(self) -> "Histories":
        """Sort every table, and merge its repeats unless it is a log."""
        tables = {
            n: t.in_order() if _is_log(n, t) else t.distinct() for n, t in self.tables.items()
        }
        return replace(self, tables=tables)

    def take(self, rows: Array) -> "Histories":
        """Keep the users in some places, which ascend."""
        return self.only_users(np.bincount(rows, minlength=len(self)) > 0)

    def only_users(self, wanted: Array) -> "Histories":
        if wanted.all():
            return self
        places = np.cumsum(wanted, dtype=np.int32) - 1

        def renumbered(events: Events) -> Events:
            kept = events.take(wanted[events["user"]])
            return kept.replacing(user=places[kept["user"]])

        return replace(self.changed(renumbered), users=self.users.filter(wanted))

    def batches(self, costs: Array, budget: float) -> Iterator["Histories"]:
        """Cut into runs of users that each cost about `budget`."""
        for users in slices_within(costs, budget):

            def sliced(events: Events, users: slice = users) -> Events:
                bounds = np.array([users.start, users.stop], np.int32)
                kept = events.take(slice(*np.searchsorted(events["user"], bounds)))
                return kept.replacing(user=kept["user"] - users.start)

            yield replace(self.changed(sliced), users=self.users[users])


def _is_log(name: str, table: Events) -> bool:
    """Events are never merged, and an entry that a rival's list repeats takes up its places."""
    return name.endswith("events") or not {"event", "weight", "rank"}.isdisjoint(table.columns)


def _opened(table: pa.Array) -> Events:
    if pa.types.is_boolean(table.type):
        return Events({"user": np.flatnonzero(to_numpy(table.fill_null(False))).astype(np.int32)})
    lists = dict(zip(table.type.names, table.flatten(), strict=True))
    counts = to_numpy(pc.list_value_length(next(iter(lists.values()))).fill_null(0))
    users = np.repeat(np.arange(len(table), dtype=np.int32), counts)
    return Events({"user": users} | {name: to_numpy(c.flatten()) for name, c in lists.items()})


def _typed(events: Events, name: str) -> Array:
    kind = _NUMPY_TYPES[HISTORY_TYPES.get(name, "double")]
    return events[name].astype(kind, copy=False) if len(events) else np.zeros(0, kind)
