"""Brings values of any size to the driver, without ever holding much of them in its heap."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.distributed.cells import CELL_BYTES
from recspark.distributed.workspace import Workspace

SLICE_SCHEMA = "later boolean, text binary"
_SLICES_AT_ONCE = 64


def to_slices(contents: Iterable[bytes], tasks: int) -> Iterator[pa.RecordBatch]:
    """Cut one task's values up, and mark what is past its share of a single fetch."""
    slices = (
        content[start : start + CELL_BYTES]
        for content in contents
        # The last slice of each value is empty.
        for start in range(0, len(content) + CELL_BYTES, CELL_BYTES)
    )
    for number, cut in enumerate(slices):
        later = number >= _SLICES_AT_ONCE // tasks
        # Spark hands text to the driver several times faster than binary.
        yield pa.record_batch({"later": [later], "text": [b64encode(cut)]})


def fetch(space: Workspace, slices: DataFrame) -> Iterator[Iterator[bytes]]:
    cached = space.cache(slices.withColumn("place", F.monotonically_increasing_id()))
    text = F.col("text").cast("string")
    rows: Iterable[Any] = cached.select(F.when(~F.col("later"), text)).collect()
    if any(row[0] is None for row in rows):
        # A task's whole result sits in the driver's heap several times over, so large values
        # are dealt out again in portions that Spark's default heap can take.
        portions = cached.repartitionByRange(-(-len(list(rows)) // _SLICES_AT_ONCE), "place")
        ordered = portions.sortWithinPartitions("place").select(text)
        # Spark 4.3's scheduler never lets go of the portions that a DataFrame hands out.
        rows = (ordered if space.is_connect else ordered.rdd).toLocalIterator(
            prefetchPartitions=True
        )
    pieces = (b64decode(row[0]) for row in rows)
    for first in pieces:
        yield takewhile(len, chain([first], pieces))
    cached.unpersist()
