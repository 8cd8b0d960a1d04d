"""Small DataFrame idioms."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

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


def is_connect(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def arrow_schema(frame: DataFrame) -> pa.Schema:
    return to_arrow_schema(frame.schema)


@contextmanager
def described(spark: SparkSession, what: str) -> Iterator[None]:
    """Name the jobs that run meanwhile, in Spark's UI. Spark Connect names them by itself."""
    if is_connect(spark):
        yield
        return
    context = spark.sparkContext
    before = context.getLocalProperty("spark.job.description")
    context.setJobDescription(what)
    try:
        yield
    finally:
        context.setLocalProperty("spark.job.description", before)  # type: ignore[arg-type]


def quoted(name: str) -> str:
    """Write a name for Spark, which would otherwise read its dots and backticks as syntax."""
    return "`" + name.replace("`", "``") + "`"


def column_named(name: str) -> Column:
    return F.col(quoted(name))


def rounded(score: Column) -> Column:
    """Round to ten significant digits, as the ranking kernels do, so that equal sums tie."""
    scale = F.pow(F.lit(10.0), 9 - F.floor(F.log10(F.abs(score))))
    return F.when(score != 0, F.rint(score * scale) / scale).otherwise(0.0)


def best_of_each(frame: DataFrame, key: str, entry: str, score: Column, k: int) -> DataFrame:
    """Keep each key's k best rows, and add their `rank`. A tie goes to the lower entry."""
    best_first = Window.partitionBy(key).orderBy(score.desc(), entry)
    return frame.withColumn("rank", F.row_number().over(best_first)).where(F.col("rank") <= k)


def numbered(cached: DataFrame) -> tuple[DataFrame, int]:
    """Add a `number` from 0 to each row of a cached frame, and count them. Nothing is shuffled."""
    sizes: dict[int, int] = dict(cached.groupBy(F.spark_partition_id()).count().collect())
    starts = list(
        accumulate((sizes.get(n, 0) for n in range(max(sizes, default=0) + 1)), initial=0)
    )
    # The low 33 bits of this id count the rows of a partition.
    place = F.monotonically_increasing_id() % 2**33
    number = F.lit(starts)[F.spark_partition_id()] + place
    return cached.withColumn("number", number.cast("int")), starts[-1]
