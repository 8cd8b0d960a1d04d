"""The second pass: chunks are dealt out by user, and become shards."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recspark.arrays import Array, grouped
from recspark.distributed.parts import Parts
from recspark.distributed.workspace import Shipped, Workspace
from recspark.ingest.batch import Batch
from recspark.ingest.census import Census
from recspark.ingest.coding import distinct
from recspark.ingest.events import Events
from recspark.ingest.hashing import Finder, stable_hash, uniform
from recspark.ingest.shard import Shard
from recspark.ingest.vocabulary import Vocabulary

# A row counts once, and once more for each of its tags.
_ENTRIES_PER_SHARD = 5_000_000
# Below this, another task costs more than it saves.
_ROWS_PER_CORE = 10_000
# Draws for dealing must not echo the draws for sampling and splitting.
_DEALING_SEED = 2**32


@dataclass(frozen=True)
class _Parcel:
    """A chunk's rows for one shard. Its lists travel as (rows, codes), and are exploded there."""

    kind: str
    users: pa.Array
    events: Events
    lists: Mapping[str, tuple[Array, Array]]

    def opened(self, sizes: Mapping[str, int]) -> Shard:
        tables = {
            f"{self.kind}.{name}": self.events.take(rows).replacing(**{name: codes})
            for name, (rows, codes) in self.lists.items()
        }
        return Shard(self.users, {self.kind: self.events, **tables}, sizes)


def shard_count(space: Workspace, census: Census) -> int:
    if space.resources.partitions:
        return space.resources.partitions
    rows = sum(tally.rows for tally in census.tallies.values())
    entries = rows + sum(tally.list_entries for tally in census.tallies.values())
    busy = max(min(space.cores, rows // _ROWS_PER_CORE), 1)
    return busy * -(-max(entries, 1) // (_ENTRIES_PER_SHARD * busy))


def into_shards(chunks: Parts[Batch], vocabulary: Shipped[Vocabulary], count: int) -> Parts[Shard]:
    def merge(number: int, parcels: list[_Parcel]) -> Shard:
        sizes = vocabulary.get().sizes()
        return merge_shards([parcel.opened(sizes) for parcel in parcels], number)

    dealt = chunks.flat_map(lambda chunk: _deal(chunk, vocabulary.get(), count))
    return dealt.regroup(count, merge)


def _deal(chunk: Batch, vocabulary: Vocabulary, count: int) -> Iterator[tuple[int, _Parcel]]:
    users = chunk.ids["user"]
    homes = (uniform(stable_hash(users.names), _DEALING_SEED) * count).astype(np.int32)
    row_homes = homes[users.codes]
    (users_of, user_places), (rows_of, row_places) = _divided(homes), _divided(row_homes)
    events = Events({"user": user_places[users.codes], **chunk.numbers})
    if "item" in chunk.ids:
        events = events.replacing(item=vocabulary.codes("item", chunk.ids["item"]))

    lists: dict[int, dict[str, tuple[Array, Array]]] = defaultdict(dict)
    for name, (rows, entries) in chunk.lists.items():
        codes = vocabulary.codes(name, entries)
        # Entries that the vocabulary lacks go to a home that does not exist.
        for home, at in grouped(np.where(codes >= 0, row_homes[rows], count)):
            lists[home][name] = row_places[rows[at]], codes[at]
    for home, members in users_of.items():
        own = events.take(rows_of[home])
        yield home, _Parcel(chunk.kind, users.names.take(members), own, lists[home])


def _divided(homes: Array) -> tuple[dict[int, Array], Array]:
    """Return the members of each home, and each member's place among them."""
    members, places = dict(grouped(homes)), np.empty(len(homes), np.int32)
    for residents in members.values():
        places[residents] = np.arange(len(residents))
    return members, places


def merge_shards(pieces: list[Shard], number: int = 0) -> Shard:
    users = distinct(piece.users for piece in pieces).sort()
    finder, gathered = Finder(users), defaultdict(list)
    for piece in pieces:
        places = finder.positions(piece.users)
        for name, events in piece.tables.items():
            gathered[name].append(events.replacing(user=places[events["user"]]))
    tables = {name: Events.concat(parts).distinct() for name, parts in gathered.items()}
    return Shard(users, tables, pieces[0].sizes, number)
