"""Cuts users, or the rows of a matrix, into batches whose lists fit a task."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from recspark.arrays import Array
from recspark.distributed.matrix import Band, Matrix
from recspark.distributed.parts import Batches, Parts
from recspark.distributed.table import Table
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.ranking.top import Top

# Bounds the lists that a task holds at a time.
_ENTRIES_PER_BATCH = 1_000_000
_ROWS_PER_TASK = 2_000


def user_batches(
    data: Dataset, k: int, cost: Callable[[Shard], Array] | None = None
) -> Parts[Shard]:
    """Cut the users who get lists into batches whose lists, and any further `cost`, fit a task."""
    listed_only = "users" in data.sources

    def batches(shard: Shard) -> Iterator[Shard]:
        asking = shard.asking(listed_only)
        costs = np.full(len(asking), k) + (cost(asking) if cost else 0)
        return asking.batches(costs, _ENTRIES_PER_BATCH)

    return data.shards.flat_map(batches)


def as_queries(vectors: Matrix, k: int) -> Matrix:
    """Spread rows evenly over the cluster, since ranking for a row costs more than moving it."""
    rows = vectors.shape[0]
    tasks = max(min(vectors.bands.space.cores, rows // _ROWS_PER_TASK), rows // 200_000, 1)
    return Matrix(vectors.batches(max(_ENTRIES_PER_BATCH // k, 1), tasks), vectors.shape)


def row_lists(
    data: Dataset,
    table: str,
    vectors: Matrix,
    key: str,
    entry: tuple[str, str],
    best: Callable[[Band], Top],
) -> Table:
    """Publish a list for each row of a matrix. `entry` is a column and the names it holds."""
    names = data.names

    def batches(band: Band) -> Batches:
        known = names.get().names
        keys = {key: known[key].take(band.rows)}
        return [pa.record_batch(best(band).columns(keys, entry[0], known[entry[1]]))]

    return data.table(table, vectors.bands, batches)


def profile_cost(shard: Shard) -> Array:
    """Charge for the features that each item of a history brings into a profile."""
    return 4 * shard.events_by_user("ratings", "taggings")
