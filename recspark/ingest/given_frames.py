"""The Spark and pandas DataFrames that the Python API is given."""

from collections.abc import Mapping
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from recspark.errors import ConfigError, DataError
from recspark.schema import MODEL_TABLES

Frame: TypeAlias = DataFrame | pd.DataFrame


def spark_frames(given: Mapping[str, Frame]) -> tuple[SparkSession, dict[str, DataFrame]]:
    """Return the session to work in, and every input as a Spark DataFrame."""
    local = {name: frame for name, frame in given.items() if isinstance(frame, pd.DataFrame)}
    others = {name: frame for name, frame in given.items() if name not in local}
    if problems := [
        f"{name} must be a Spark or pandas DataFrame, not {type(value).__name__}."
        for name, value in others.items()
        if not hasattr(value, "mapInArrow")
    ]:
        raise ConfigError(*problems)
    spark = next((f.sparkSession for f in others.values()), None) or SparkSession.getActiveSession()
    if spark is None:
        raise ConfigError(
            "there is no Spark session. Start one: SparkSession.builder.getOrCreate()"
        )
    return spark, {**given, **{name: _from_pandas(spark, name, f) for name, f in local.items()}}


def saved_items(model: Mapping[str, DataFrame]) -> DataFrame:
    """Return a saved model as an input: the items that it knows, which a few users may not have."""
    return model[MODEL_TABLES[0]].select("item")


def _from_pandas(spark: SparkSession, name: str, frame: pd.DataFrame) -> DataFrame:
    """Go through Arrow, since Spark's own way reads a time with no zone in the machine's."""
    try:
        table = pa.Table.from_pandas(frame, preserve_index=any(frame.index.names))
    except pa.ArrowException as error:
        raise DataError(f"{name} has a column of mixed types: {error.args[-1]}") from None
    table = table.cast(pa.schema(f.with_type(_plain(f.type)) for f in table.schema), safe=False)
    schema = from_arrow_schema(table.schema)
    if spark.version.startswith("3."):
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
        return spark.createDataFrame(list(rows), schema)
    return spark.createDataFrame(table, schema)


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", "UTC")
    if pa.types.is_unsigned_integer(kind):
        return pa.int64() if kind.bit_width < 64 else pa.decimal128(20)
    return pa.string() if pa.types.is_large_string(kind) or pa.types.is_null(kind) else kind
