"""What the catalogue says of each item: its genres, its words and its title."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from recspark.arrays import Array, Sparse, grouped, sparse
from recspark.distributed.parts import Batches, Parts
from recspark.distributed.table import Table
from recspark.ingest.cleaning import Batch
from recspark.ingest.dataset import Dataset

# A guess that only sizes the bands of a matrix.
_GENRES_AND_WORDS_PER_ITEM = 68
_TITLES_PER_TASK = 1_000_000


def catalogue_counts(data: Dataset, *columns: str) -> Parts[Sparse]:
    """Return parts of the count of each item's tags, genres or words, side by side."""
    names, items = data.names, data.size("item")
    starts = np.cumsum([0, *map(data.size, columns)])

    def counts(chunk: Batch) -> Iterator[Sparse]:
        owners = names.get().codes("item", chunk.ids["item"])
        for column, start in zip(columns, starts, strict=False):
            if column in chunk.lists:
                rows, entries = chunk.lists[column]
                codes = names.get().codes(column, entries) + start
                yield sparse(owners[rows], codes, (items, starts[-1]))

    return data.reading.catalogue.flat_map(counts)


def catalogue_sizes(data: Dataset) -> Array:
    """Estimate how many genres and words each item has."""
    return data.listed_in("items") * _GENRES_AND_WORDS_PER_ITEM


def titles(data: Dataset) -> Table:
    """List each item once, with the first of its titles in the order of their text."""
    names, tasks = data.names, data.size("item") // _TITLES_PER_TASK + 1

    def deal(chunk: Batch) -> Iterator[tuple[int, pa.Table]]:
        items = names.get().codes("item", chunk.ids["item"])
        given = pa.nulls(len(items), pa.string()) if chunk.titles is None else chunk.titles
        for task, rows in grouped(items % tasks):
            yield task, pa.table({"item": items[rows], "title": given.take(rows)})

    def batches(pieces: list[pa.Table]) -> Batches:
        by_item = pa.concat_tables(pieces).group_by("item", use_threads=False)
        firsts = by_item.aggregate([("title", "min")])
        items = names.get().names["item"].take(firsts["item"])
        return pa.table({"item": items, "title": firsts["title_min"]}).to_batches()

    gathered = data.reading.catalogue.flat_map(deal).regroup(tasks, lambda _, pieces: pieces)
    return data.table("titles", gathered, batches)
