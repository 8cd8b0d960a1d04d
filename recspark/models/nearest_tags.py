"""The nearest tags of a few tags, for the users who have too few of their own."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import row_sizes, unit_rows
from recspark.distributed.blocks import Block, ShippedMatrix, block_count, entry_batch, read_block
from recspark.features.tags import item_tag_count, item_tags
from recspark.frames import Batches, best_of_each
from recspark.ingest.dataset import Dataset
from recspark.models.index import ENTRIES_PER_BATCH
from recspark.ranking.candidates import Candidates
from recspark.ranking.product import tiles_of, top_products


def nearest_tags(data: Dataset, wanted: DataFrame, min_items: int, k: int) -> DataFrame:
    """Return (tag, similar, cosine), with the k nearest of each wanted tag.

    Only the wanted vectors are shipped. Each partition ranks its own tags for them.
    """
    counts, shape = (
        item_tags(data).select("tag", "item", "uses"),
        (data.size("tag"), data.size("item")),
    )
    asked = counts.join(data.small(wanted, "tag"), "tag", "left_semi")
    size = item_tag_count(data)
    queries = ShippedMatrix.of(data.workspace, "shipping thin users' tags", asked, shape, size)

    def vectors(block: Block) -> Block:
        common = row_sizes(block.values) >= min_items
        return Block(block.rows[common], unit_rows(block.values[common]))

    def best_here(batches: Batches) -> Iterator[pa.RecordBatch]:
        for targets, _ in read_block(batches, shape[1]):
            tiles = tiles_of(*vectors(targets))
            for block in map(vectors, queries.blocks()):
                for rows, some in block.slices(k, ENTRIES_PER_BATCH):
                    top = top_products(some, tiles, k, Candidates.all_but(rows, shape[0]))
                    yield entry_batch(top.matrix(shape[0]), "tag", "similar", "cosine", rows=rows)

    # Each task goes through all the queries, so there are as few as memory and the cores allow.
    tasks = max(block_count(data.workspace, size), data.workspace.cores)
    blocks = counts.repartition(data.workspace.partitions, "tag").coalesce(tasks)
    found = blocks.mapInArrow(best_here, "tag int, similar int, cosine double")
    return best_of_each(found, "tag", "similar", F.col("cosine"), k).drop("rank")
