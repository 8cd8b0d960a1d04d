"""The inputs, read once and shared by every model of a run."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.arrays import Array
from recspark.distributed.matrix import Matrix
from recspark.distributed.parts import Batches, Parts
from recspark.distributed.table import Table
from recspark.distributed.workspace import Shipped, Workspace
from recspark.errors import DataError
from recspark.features.totals import Totals
from recspark.ingest.coding import distinct, positions
from recspark.ingest.id_types import output_id_types
from recspark.ingest.reading import Reading, read
from recspark.ingest.scale import like_threshold
from recspark.ingest.shard import Shard
from recspark.ingest.sharding import into_shards, shard_count
from recspark.ingest.source import Source, id_from_text
from recspark.ingest.vocabulary import Vocabulary
from recspark.inputs import EVENTS
from recspark.schema import OUTPUTS

V = TypeVar("V")


@dataclass(frozen=True)
class Dataset:
    """Lives on the driver: closures for executors must take what they need out of it first."""

    space: Workspace
    sources: Mapping[str, Source]
    reading: Reading
    vocabulary: Vocabulary
    names: Shipped[Vocabulary]
    shards: Parts[Shard]
    explicit_as_of: float | None
    _memory: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def load(
        cls, space: Workspace, sources: Sequence[Source], as_of: float | None, with_words: bool
    ) -> "Dataset":
        reading = read(space, sources, as_of, with_words)
        vocabulary = Vocabulary.of(reading.census.names)
        names = space.ship(vocabulary)
        shards = into_shards(reading.by_user, names, shard_count(space, reading.census)).cache()
        by_kind = {source.kind: source for source in sources}
        data = cls(space, by_kind, reading, vocabulary, names, shards, as_of)
        data._check_ids_match()
        return data

    def _check_ids_match(self) -> None:
        """Refuse inputs that share no item at all: one of them spells its ids another way."""
        known = {
            "items": self.listed_in("ratings"),
            "allow_items": np.ones(self.size("item"), bool),
        }
        for kind, others in known.items():
            if kind in self.sources and others.any() and not (others & self.listed_in(kind)).any():
                ours = self.reading.census.names[kind][0].as_py()
                theirs = self.vocabulary.names["item"][int(others.argmax())].as_py()
                raise DataError(
                    f"{self.sources[kind].origin} shares no item with the other inputs: it has ids "
                    f"like {ours!r}, and they like {theirs!r}."
                    "\nSpell the ids the same way in each."
                )

    def once(self, key: Hashable, compute: Callable[[], V]) -> V:
        """Share a result between the models that use this dataset."""
        if key not in self._memory:
            self._memory[key] = compute()
        return cast(V, self._memory[key])

    def changed(self, change: Callable[[Shard], Shard], cache: bool = False) -> "Dataset":
        shards = self.shards.map(change)
        return replace(self, shards=shards.cache() if cache else shards, _memory={})

    def view(self, kinds: Collection[str]) -> "Dataset":
        """Return the dataset as if only these inputs had been given."""
        kept = frozenset(kinds) & set(self.sources)
        if kept == set(self.sources):
            return self

        def narrowed(shard: Shard) -> Shard:
            tables = {n: t for n, t in shard.tables.items() if n.partition(".")[0] in kept}
            return replace(shard, tables=tables)

        sources = {kind: source for kind, source in self.sources.items() if kind in kept}
        return self.once(kept, lambda: replace(self.changed(narrowed), sources=sources))

    def size(self, name: str) -> int:
        return len(self.vocabulary.names[name])

    def has_times(self, kind: str) -> bool:
        return kind in self.sources and "time" in self.reading.census.tallies[kind].ranges

    def min_rating(self, requested: float | None = None) -> float:
        """Return the lowest rating that is a like."""
        if "ratings" not in self.sources:
            return 1.0
        summary = self.reading.census.tallies["ratings"]
        return like_threshold(summary, self.sources["ratings"].origin, requested)

    def totals(self, min_rating: float = 1.0) -> Totals:
        def count() -> Totals:
            parts = self.shards.map(lambda shard: Totals.of(shard, min_rating))
            nobody = Shard(distinct([]), {}, self.vocabulary.sizes())
            return (parts.fold(Totals.merge).collect() or [Totals.of(nobody, min_rating)])[0]

        return self.once(("totals", min_rating), count)

    def as_of(self, totals: Totals) -> float:
        if self.explicit_as_of is not None:
            return self.explicit_as_of
        return totals.newest if np.isfinite(totals.newest) else 0.0

    def newest_event(self) -> float | None:
        tallies = self.reading.census.tallies
        return max(
            (tallies[k].ranges["time"][1] for k in EVENTS if self.has_times(k)), default=None
        )

    def listed_in(self, kind: str) -> Array:
        """Mark the items that an input names."""
        marks = np.zeros(self.size("item"), bool)
        if kind in self.sources and kind in self.reading.census.names:
            codes = positions(self.reading.census.names[kind], self.vocabulary.names["item"])
            marks[codes[codes >= 0]] = True
        return marks

    def eligible(self, totals: Totals) -> Array:
        """Mark the items that may be listed: known, allowed and not denied."""
        marks: Array = (totals.item_users > 0) | self.listed_in("items")
        if "allow_items" in self.sources:
            marks &= self.listed_in("allow_items")
        return marks & ~self.listed_in("deny_items")

    def item_tags(self, totals: Totals) -> Matrix:
        """n(i,b): the number of users who gave item i tag b."""
        shape = self.size("item"), self.size("tag")
        terms = self.shards.map(Shard.item_tags)
        return self.once("item_tags", lambda: Matrix.sum(terms, shape, totals.item_uses))

    def tag_items(self, totals: Totals) -> Matrix:
        """n(i,b), with a row for each tag."""
        shape = self.size("tag"), self.size("item")
        terms = self.shards.map(lambda shard: shard.item_tags().T)
        return self.once("tag_items", lambda: Matrix.sum(terms, shape, totals.tag_uses))

    def table(self, name: str, parts: Parts[V], batches: Callable[[V], Batches]) -> Table:
        """Make an output table, with its ids in the types that they came in."""
        types = output_id_types(self.sources, self.reading.census)
        if name == "similar_items":
            types["similar"] = types["item"]
        columns = [column.split()[0] for column in OUTPUTS[name].split(",")]
        casts = {
            column: id_from_text(F.col(column), kind)
            for column, kind in types.items()
            if kind != T.StringType() and column in columns
        }
        return Table(parts.flat_map(batches), OUTPUTS[name], casts)
