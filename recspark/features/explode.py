"""The tables of `histories`, with a row for each event."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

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
