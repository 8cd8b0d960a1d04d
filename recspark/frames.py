"""Small DataFrame idioms."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")
Batches = Iterable[pa.RecordBatch]


def stacked(frames: Sequence[DataFrame]) -> DataFrame:
    """Union frames in halves, since Spark analyses each union anew."""
    half = len(frames) // 2
    return stacked(frames[:half]).union(stacked(frames[half:])) if half else frames[0]


def spread_over(
    spark: SparkSession, values: Sequence[T], tasks: int
) -> tuple[DataFrame, Callable[[Batches], Iterator[T]]]:
    """Share small values among tasks: return a frame, and what reads a partition's values."""

    def read(batches: Batches) -> Iterator[T]:
        return (values[n] for batch in batches for n in batch.column(0).to_pylist())

    return spark.range(0, len(values), 1, tasks), read
