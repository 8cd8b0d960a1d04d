"""The tables of `histories`, with a row for each event."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.arrays import stable_order
from recspark.frames import Batches
from recspark.ingest.dataset import Dataset
from recspark.schema import HISTORY_TYPES


def array_of(data: Dataset, table: str, name: str) -> Column:
    """Return one array of a table; it is empty if the inputs do not have it."""
    if data.has(table, name):
        return F.col(table)[name]
    return F.array().cast(f"array<{HISTORY_TYPES.get(name, 'double')}>")


def exploded(data: Dataset, table: str, first: str, *others: str) -> DataFrame:
    """Return `user` and some columns of a table. A column that the input lacks is null."""
    arrays = [array_of(data, table, name).alias(name) for name in others]
    entries = F.posexplode(array_of(data, table, first)).alias("place", first)
    rows = data.histories.select("user", entries, *arrays)
    return rows.select("user", first, *(F.get(name, "place").alias(name) for name in others))


def regrouped(data: Dataset, table: str, key: str, other: str) -> DataFrame:
    """Return two columns of a table as rows of a `key` and an array of the `other`.

    A key has a row from each task. These shuffle far faster than a row for each event would.
    """

    def by_key(batches: Batches) -> Iterator[pa.RecordBatch]:
        if found := list(batches):
            columns = pa.Table.from_batches(found).columns
            keys, others = (pc.list_flatten(column).to_numpy() for column in columns)
            sizes = np.bincount(keys)
            used = np.flatnonzero(sizes).astype(np.int32)
            ends = np.append(0, np.cumsum(sizes[used])).astype(np.int32)
            lists = pa.ListArray.from_arrays(ends, others[stable_order(keys)])
            yield pa.record_batch({key: used, other: lists})

    arrays = data.histories.select(*(array_of(data, table, n).alias(n) for n in (key, other)))
    return arrays.mapInArrow(by_key, f"{key} int, {other} array<int>")
