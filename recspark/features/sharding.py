"""The second pass: chunks are dealt out by user, and become shards."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from recspark.arrays import grouped
from recspark.distributed.parts import Parts
from recspark.distributed.workspace import Shipped, Workspace
from recspark.features.cleaning import Chunk
from recspark.features.coding import distinct, positions, stable_hash, uniform
from recspark.features.events import Events
from recspark.features.shard import Shard
from recspark.features.vocabulary import Vocabulary

_ROWS_PER_SHARD = 1_500_000
# Below this, another task costs more than it saves.
_ROWS_PER_CORE = 10_000
# Draws for dealing must not echo the draws for sampling and splitting.
_DEALING_SEED = 2**32


def shard_count(space: Workspace, rows: int) -> int:
    if space.resources.partitions:
        return space.resources.partitions
    busy = max(min(space.cores, rows // _ROWS_PER_CORE), 1)
    return busy * -(-max(rows, 1) // (_ROWS_PER_SHARD * busy))


def into_shards(chunks: Parts[Chunk], vocabulary: Shipped[Vocabulary], count: int) -> Parts[Shard]:
    dealt = chunks.flat_map(lambda chunk: _deal(chunk, vocabulary.get(), count))
    return dealt.regroup(count, lambda number, pieces: merge_shards(pieces, number))


def _tables(chunk: Chunk, vocabulary: Vocabulary) -> Mapping[str, Events]:
    columns = {"user": chunk.ids["user"].codes, **chunk.numbers}
    if "item" in chunk.ids:
        columns["item"] = vocabulary.codes("item", chunk.ids["item"])
    tables = {chunk.kind: Events(columns)}
    for name, (rows, entries) in chunk.lists.items():
        codes = vocabulary.codes(name, entries)
        known = codes >= 0
        exploded = tables[chunk.kind].take(rows[known]).replacing(**{name: codes[known]})
        tables[f"{chunk.kind}.{name}"] = exploded
    return tables


def _deal(chunk: Chunk, vocabulary: Vocabulary, count: int) -> Iterator[tuple[int, Shard]]:
    users = chunk.ids["user"].names
    homes = (uniform(stable_hash(users), _DEALING_SEED) * count).astype(np.int32)
    residents = dict(grouped(homes))
    places = np.empty(len(users), np.int32)
    for members in residents.values():
        places[members] = np.arange(len(members))
    tables: dict[int, dict[str, Events]] = defaultdict(dict)
    for name, events in _tables(chunk, vocabulary).items():
        renumbered = events.replacing(user=places[events["user"]])
        for home, rows in grouped(homes[events["user"]]):
            tables[home][name] = renumbered.take(rows)
    for home, members in residents.items():
        yield home, Shard(users.take(members), tables[home], vocabulary.sizes())


def merge_shards(pieces: list[Shard], number: int = 0) -> Shard:
    users = distinct(piece.users for piece in pieces)
    gathered = defaultdict(list)
    for piece in pieces:
        places = positions(piece.users, users)
        for name, events in piece.tables.items():
            gathered[name].append(events.replacing(user=places[events["user"]]))
    tables = {name: Events.concat(parts).distinct() for name, parts in gathered.items()}
    return Shard(users, tables, pieces[0].sizes, number)
