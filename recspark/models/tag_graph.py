"""The graph of a tagging log: each (user, item, tag) adds 1 to the three edges between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
import scipy.sparse as sp

from recspark.arrays import Sparse, row_shares, sparse
from recspark.distributed.matrix import Matrix
from recspark.distributed.workspace import map_file
from recspark.errors import DataError
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.ranking.walk import Walker, encode_nodes
from recspark.settings import Settings, setting

# Every executor maps the whole graph from its disk: up to 48 bytes for each use of a tag.
MAX_USES = 200_000_000
# The default tolerance keeps the work for all users together about level, within these bounds.
_TOLERANCE_PER_USER = 2e-10
_TIGHTEST, _LOOSEST = 1e-10, 1e-5


@dataclass(frozen=True, kw_only=True)
class WalkSettings(Settings):
    damping: float = setting(0.8, "the chance that a walker goes on", above=0, at_most=0.99)
    tolerance: float | None = setting(
        None,
        "the least share of the walkers that is followed along an edge; lower is closer to exact "
        "and slower, and the default grows with the number of users",
        at_least=1e-15,
        at_most=0.01,
    )

    def tolerance_for(self, totals: Totals) -> float:
        by_size = np.clip(totals.users * _TOLERANCE_PER_USER, _TIGHTEST, _LOOSEST)
        return self.tolerance or float(f"{by_size:.2g}")


@dataclass(frozen=True)
class TagGraph:
    """A handle on the shipped graph."""

    file: str
    sides: tuple[int, ...]

    @classmethod
    def of(cls, data: Dataset, totals: Totals) -> "TagGraph":
        if (uses := int(totals.tag_uses.sum())) > MAX_USES:
            raise DataError(
                f"the graph models take at most {MAX_USES:,} uses of tags, and "
                f"{data.sources['taggings'].origin} has {uses:,}.\nUse tag-score or hybrid."
            )
        return data.once("graph", lambda: cls._build(data, totals))

    @classmethod
    def _build(cls, data: Dataset, totals: Totals) -> "TagGraph":
        items, first_user = data.size("item"), data.size("item") + data.size("tag")
        counts = dict(data.shards.map(lambda shard: (shard.number, len(shard))).collect())
        starts = np.cumsum([first_user, *counts.values()]).tolist()
        offsets, shape = dict(zip(counts, starts, strict=False)), (first_user, starts[-1])

        def inward(shard: Shard) -> Sparse:
            uses = shard["taggings.tag"]
            user, item, tag = (
                uses["user"] + offsets[shard.number],
                uses["item"],
                uses["tag"] + items,
            )
            ends = np.concatenate([item, item, tag, tag]), np.concatenate([user, tag, user, item])
            return sparse(*ends, shape)

        def outward(shard: Shard) -> bytes:
            return encode_nodes(offsets[shard.number] + np.arange(len(shard)), user_edges(shard))

        sizes = 2 * np.concatenate([totals.item_uses, totals.tag_uses]).astype(np.int64)
        others = Matrix.sum(data.shards.map(inward), shape, sizes).bands
        pieces = (
            others.map(lambda band: encode_nodes(band.rows, band.values)),
            data.shards.map(outward),
        )
        slices: Iterator[bytes] = (s for part in pieces for s in chain.from_iterable(part.stream()))
        return cls(data.space.ship_file(slices), (0, items, first_user, starts[-1]))

    def walker(self) -> Walker:
        return _open(self)


@lru_cache(maxsize=2)
def _open(graph: TagGraph) -> Walker:
    return Walker.decode(np.frombuffer(map_file(graph.file), np.int32), graph.sides)


def user_edges(shard: Shard) -> Sparse:
    return sp.hstack([shard.matrix(shard["taggings.tag"], "item"), shard.user_tags()], format="csr")


def first_steps(shard: Shard) -> Sparse:
    """Return where a walker goes from each user, as chances over the items and tags."""
    return row_shares(user_edges(shard))
