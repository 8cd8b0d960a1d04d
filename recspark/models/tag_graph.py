"""The graph of a tagging log: each (user, item, tag) adds 1 to the three edges between them.

A catalogue's tag adds 1 to the edge between it and its item. A user with no taggings has the edges
to items and tags that they would have, had they given each liked item all its tags.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse, row_shares
from recspark.distributed.blocks import entry_batch, in_blocks, read_block
from recspark.distributed.encoding import Arrays
from recspark.distributed.fetching import in_pieces
from recspark.distributed.shipping import Shipped
from recspark.errors import DataError
from recspark.features.catalogue import has_catalogue_tags
from recspark.features.explode import array_of
from recspark.features.likes import user_count
from recspark.features.tags import item_tag_count, item_tags, liked_uses, user_tag_counts
from recspark.frames import Batches, numbered, spread_over
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.ranking.walk import HUBS_PER_BLOCK, Walker, edge_arrays
from recspark.settings import Settings, setting

# Every executor maps the whole graph from its disk: up to 48 bytes for each use of a tag.
MAX_USES = 200_000_000
EDGE_TABLES = ("tag_uses", "liked_items", "liked_tags")
# The default tolerance keeps the work for all users together about level, within these bounds.
_TOLERANCE_PER_USER = 3e-10
_TIGHTEST, _LOOSEST = 1e-10, 6e-5
# Below this tolerance, the walk itself finds the hubs' chances more exactly than solving does.
_HUBS_FROM, _HUBS = 1e-6, 64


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

    def tolerance_for(self, data: Dataset) -> float:
        by_size = np.clip(user_count(data) * _TOLERANCE_PER_USER, _TIGHTEST, _LOOSEST)
        return self.tolerance or float(f"{by_size:.2g}")


@dataclass(frozen=True)
class TagGraph:
    """A handle on the shipped graph. Its nodes are the items, the tags and then the users."""

    shipped: Shipped
    sides: tuple[int, ...]

    @classmethod
    def of(cls, data: Dataset) -> "TagGraph":
        return data.once("graph", lambda: cls._build(data))

    @classmethod
    def _build(cls, data: Dataset) -> "TagGraph":
        tags = F.concat(array_of(data, "tag_uses", "tag"), array_of(data, "liked_tags", "tag"))
        uses = data.histories.agg(F.sum(F.size(tags))).collect()[0][0] or 0
        uses = max(uses, item_tag_count(data)) if has_catalogue_tags(data) else uses
        if uses > MAX_USES:
            raise DataError(
                f"the graph models take at most {MAX_USES:,} uses of tags, and "
                f"the inputs have {uses:,}.\nUse tag-score or hybrid."
            )
        items, sizes = data.size("item"), data.vocabulary.sizes
        first_user = items + data.size("tag")
        users, count = numbered(data.having(*EDGE_TABLES).histories)

        def edges_of(batches: Batches) -> Iterator[tuple[Array, Sparse]]:
            for rows in batches:
                histories = Histories.of(rows.drop_columns("number"), sizes)
                yield first_user + rows["number"].to_numpy(), _user_edges(histories)

        def to_users(batches: Batches) -> Iterator[pa.RecordBatch]:
            for nodes, edges in edges_of(batches):
                batch = entry_batch(edges, "neighbour", "node", "weight", rows=nodes)
                yield batch.select(["node", "neighbour", "weight"])

        def from_users(batches: Batches) -> Iterator[Arrays]:
            return (edge_arrays(*pair) for pair in edges_of(batches))

        def from_others(batches: Batches) -> Iterator[Arrays]:
            return (edge_arrays(*block) for block, _ in read_block(batches, first_user + count))

        edges = users.mapInArrow(to_users, "node int, neighbour int, weight double")
        blocks = in_blocks(data.workspace, edges.union(_between_items_and_tags(data)), 2 * uses)
        what, own = "building the graph", in_pieces(users, from_users)
        shipped = data.workspace.ship_from(what, blocks, from_others, own)
        return cls(shipped, (0, items, first_user, first_user + count))

    def hubs(self, data: Dataset, side: int, damping: float, tolerance: float) -> Shipped:
        """Ship the chances at a side's hubs. Each block of them is a task."""
        if tolerance < _HUBS_FROM:
            return Shipped(None)
        firsts = range(0, _HUBS, HUBS_PER_BLOCK)
        tasks, read = spread_over(data.workspace.spark, firsts, len(firsts))

        def solve(batches: Batches) -> Iterator[Arrays]:
            return (self.walker().hub_chances(side, first, damping) for first in read(batches))

        return data.workspace.ship_from("solving for the hubs", tasks, solve)

    def walker(self) -> Walker:
        return _open(self)


@lru_cache(maxsize=2)
def _open(graph: TagGraph) -> Walker:
    memory = np.frombuffer(graph.shipped.content(), np.int32)
    return Walker.of(memory, graph.shipped.blocks(), graph.sides)


def _between_items_and_tags(data: Dataset) -> DataFrame:
    counts = item_tags(data).withColumn("tag", F.col("tag") + data.size("item"))
    return counts.select("item", "tag", "uses").union(counts.select("tag", "item", "uses"))


def _user_edges(users: Histories) -> Sparse:
    items = users.matrix(users["tag_uses"], "item") + liked_uses(users, "item")
    return sp.hstack([items, user_tag_counts(users)], format="csr")


def first_steps(users: Histories) -> Sparse:
    """Return where a walker goes from each user, as chances over the items and tags."""
    return row_shares(_user_edges(users))
