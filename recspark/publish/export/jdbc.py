"""Exports over JDBC: load staging tables, index them, and swap them all in one transaction."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.publish.export.database import Database
from recspark.publish.export.options import Export
from recspark.publish.export.staging import OURS, Load

# A serving database has few connections to spare.
_WRITER_DEFAULTS = {"numPartitions": "4", "batchsize": "10000"}
_ORDER = ("shelf_rank", "rank")


def export_over_jdbc(
    spark: SparkSession, export: Export, loads: Sequence[Load], check_current: Callable[[], None]
) -> None:
    options = export.writer_options()
    with closing(Database(spark, options, export.database)) as database:
        for load in loads:
            database.check_can_swap(load.name)
        database.create_schema()
        existing = database.tables()
        for load in loads:
            # Every exported table has an index of ours, which tells it from the user's own.
            if load.name in existing and not any(
                index.startswith(OURS) for index in database.indexes(load.name)
            ):
                raise load.not_ours()
        try:
            for load in loads:
                for left_over in (table for table in existing if table.startswith(load.family)):
                    database.execute(f"DROP TABLE {database.named(left_over)}")
                _stage(database, load, options)
            check_current()
            _swap(database, loads)
        except BaseException:
            for load in loads:
                with suppress(Exception):
                    database.execute(f"DROP TABLE {database.named(load.staging)}")
            raise


def _stage(database: Database, load: Load, options: dict[str, str]) -> None:
    frame, defaults, table = load.frame, dict(_WRITER_DEFAULTS), database.named(load.staging)
    if database.is_postgresql:
        defaults["reWriteBatchedInserts"] = "true"
    else:
        frame = frame.select(*map(_without_arrays, frame.schema))
        defaults |= _indexable_types(frame, load.keys)
    frame.write.format("jdbc").options(**defaults).options(**options).save(dbtable=table)
    load.check_rows(database.count(load.staging))
    columns = [*load.keys, *(name for name in _ORDER if name in frame.columns)] or frame.columns[:1]
    index = database.quoted(f"{load.staging}_key")
    database.execute(
        f"CREATE INDEX {index} ON {table} ({', '.join(map(database.quoted, columns))})"
    )
    if database.is_postgresql:
        database.execute(f"ANALYZE {table}")


def _without_arrays(column: T.StructField) -> Column:
    cell = F.col(column.name)
    return F.to_json(cell).alias(column.name) if isinstance(column.dataType, T.ArrayType) else cell


def _indexable_types(frame: DataFrame, keys: Sequence[str]) -> dict[str, str]:
    """Spark makes text a CLOB or the like, which few databases can index."""
    texts = [name for name, kind in frame.dtypes if name in keys and kind == "string"]
    if not texts:
        return {}
    (longest,) = frame.agg(*(F.max(F.octet_length(name)) for name in texts)).collect()
    types = (f"`{name}` VARCHAR({size or 1})" for name, size in zip(texts, longest, strict=True))
    return {"createTableColumnTypes": ", ".join(types)}


def _swap(database: Database, loads: Sequence[Load]) -> None:
    existing = database.tables()
    replaced = [load for load in loads if load.name in existing]
    for load in replaced:
        database.copy_grants(load.name, load.staging)
    with database.transaction([load.name for load in replaced]):
        for load in replaced:
            database.execute(f"DROP TABLE {database.named(load.name)}")
        for load in loads:
            database.rename(load.staging, load.name)
