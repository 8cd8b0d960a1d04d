"""All that is known about some of the users, and the counts that the models start from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from recspark.arrays import Array, Sparse, pair_counts, slices_within, sparse, with_values
from recspark.ingest.events import Events

_MAKE_A_USER_KNOWN = ("taggings", "ratings", "interests")


@dataclass(frozen=True)
class Shard:
    """`tables` is keyed by input, and by `input.tag` or `input.genre` for its exploded lists.

    Each table is distinct and sorted; its `user` column indexes `users`.
    """

    users: pa.Array
    tables: Mapping[str, Events]
    sizes: Mapping[str, int]
    number: int = 0

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, name: str) -> Events:
        return self.tables.get(name, Events.none())

    def matrix(self, events: Events, column: str, values: Array | float = 1.0) -> Sparse:
        """Add up values by user and item, tag or genre."""
        return sparse(events["user"], events[column], (len(self), self.sizes[column]), values)

    def user_tags(self) -> Sparse:
        """n(u,b): the number of items that user u gave tag b."""
        uses = self["taggings.tag"]
        return pair_counts(uses["user"], uses["tag"], (len(self), self.sizes["tag"]))

    def item_tags(self) -> Sparse:
        """This shard's part of n(i,b): the number of users who gave item i tag b."""
        uses = self["taggings.tag"]
        return pair_counts(uses["item"], uses["tag"], (self.sizes["item"], self.sizes["tag"]))

    def interests(self, column: str) -> Sparse:
        return self.matrix(self[f"interests.{column}"], column)

    def tag_profiles(self) -> Sparse:
        """n(u,b), where a declared interest counts as one more use."""
        return self.user_tags() + self.interests("tag")

    def likes(self, min_rating: float) -> Events:
        ratings = self["ratings"]
        return ratings.take(ratings["rating"] >= min_rating)

    def seen(self) -> Sparse:
        """1 where a user saved or rated an item."""
        return self._either(self["taggings"], self["ratings"])

    def liked(self, min_rating: float) -> Sparse:
        """1 where a user saved or liked an item."""
        return self._either(self["taggings"], self.likes(min_rating))

    def _either(self, first: Events, second: Events) -> Sparse:
        both = self.matrix(first, "item") + self.matrix(second, "item")
        return with_values(both, np.ones(both.nnz))

    def events_by_user(self, *names: str) -> Array:
        counts: Array = sum(
            (np.bincount(self[name]["user"], minlength=len(self)) for name in names),
            np.zeros(len(self), np.int64),
        )
        return counts

    def having(self, **tables: Events) -> "Shard":
        return replace(self, tables={**self.tables, **tables})

    def changed(self, change: Callable[[str, Events], Events]) -> "Shard":
        return replace(self, tables={name: change(name, t) for name, t in self.tables.items()})

    def only_users(self, wanted: Array) -> "Shard":
        if wanted.all():
            return self
        places = np.cumsum(wanted, dtype=np.int32) - 1

        def renumbered(_: str, events: Events) -> Events:
            kept = events.take(wanted[events["user"]])
            return kept.replacing(user=places[kept["user"]])

        return replace(self.changed(renumbered), users=self.users.filter(wanted))

    def asking(self, listed_only: bool) -> "Shard":
        """Keep the users who get lists: those in the `users` input, or else all known ones."""
        tables = ("users",) if listed_only else _MAKE_A_USER_KNOWN
        return self.only_users(self.events_by_user(*tables) > 0)

    def batches(self, costs: Array, budget: float) -> Iterator["Shard"]:
        """Cut into runs of users that each cost about `budget`."""
        for users in slices_within(costs, budget):

            def sliced(_: str, events: Events, users: slice = users) -> Events:
                bounds = np.array([users.start, users.stop], np.int32)
                kept = events.take(slice(*np.searchsorted(events["user"], bounds)))
                return kept.replacing(user=kept["user"] - users.start)

            yield replace(self.changed(sliced), users=self.users[users])
