"""Brings arrays of any size to the driver, without ever holding much of them in its heap."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recspark.distributed.encoding import Arrays, encode
from recspark.frames import Batches, is_connect

# Spark hands Python 10,000 rows at a time, whatever their size.
_PIECE_BYTES = 8 << 10
_BYTES_PER_BATCH = 4 << 20
_BYTES_PER_TASK = 16 << 20
# A result sits in the driver's heap several times over, beside what local tasks hold.
_HEAP_SHARE = 1 / 24


def in_pieces(frame: DataFrame, build: Callable[[Batches], Iterable[Arrays]]) -> DataFrame:
    """Return the bytes of what `build` makes of each partition, in rows of a modest size."""

    def pieces(batches: Batches) -> Iterator[pa.RecordBatch]:
        sent = 0
        for content in map(encode, build(batches)):
            for start in range(0, content.size, _BYTES_PER_BATCH):
                part = content[start : start + _BYTES_PER_BATCH]
                ends = np.append(np.arange(0, part.size, _PIECE_BYTES), part.size)
                buffers = [None, pa.py_buffer(ends.astype(np.int32)), part]
                cut = pa.Array.from_buffers(pa.binary(), len(ends) - 1, buffers)
                yield pa.record_batch({"sent": sent + ends[1:], "piece": cut})
                sent += part.size

    return frame.mapInArrow(pieces, "sent long, piece binary")


def fetch(pieces: DataFrame, tasks: int) -> Iterator[bytes]:
    """Yield the pieces of a cached frame, which has about `tasks` partitions, in order."""
    # The first task is often the only one.
    share = F.when(F.spark_partition_id() == 0, 1).otherwise(1 / tasks)
    fits = F.col("sent") <= _bytes_at_once(pieces.sparkSession) * share
    rows: Iterable[Any] = pieces.select(F.when(fits, F.col("piece"))).collect()
    if any(row[0] is None for row in rows):
        # A large result is dealt out again, in partitions that Spark's default heap can take.
        count = -(-len(list(rows)) * _PIECE_BYTES // _BYTES_PER_TASK)
        numbered = pieces.withColumn("place", F.monotonically_increasing_id())
        dealt = numbered.repartitionByRange(count, "place").sortWithinPartitions("place")
        ordered = dealt.select("piece")
        # Spark 4.3's scheduler never lets go of the partitions that a DataFrame hands out.
        rows = (ordered if is_connect(ordered.sparkSession) else ordered.rdd).toLocalIterator(True)
    return (row[0] for row in rows)


def _bytes_at_once(spark: SparkSession) -> float:
    if is_connect(spark):
        return _BYTES_PER_TASK
    jvm: Any = spark._jvm
    # The bound keeps well below Spark's limit on the size of a result.
    return float(min(jvm.Runtime.getRuntime().maxMemory() * _HEAP_SHARE, 8 * _BYTES_PER_TASK))
