"""Exports to tables of Spark's catalog."""

from collections.abc import Callable, Sequence

from pyspark.sql import DataFrameWriterV2, SparkSession

from recspark.publish.export.options import Export
from recspark.publish.export.staging import Load
from recspark.publish.tables import catalog_name

_MARK = "recspark.exported"
# Spark overwrites these in place, and so loses the old rows if the write fails.
_PLAIN_FILES = ("parquet", "orc", "avro", "json", "csv", "hive")


def export_to_catalog(
    spark: SparkSession, export: Export, loads: Sequence[Load], check_current: Callable[[], None]
) -> None:
    database = str(export.database)

    def named(table: str) -> str:
        return catalog_name(database, table)

    def writer(load: Load, table: str) -> DataFrameWriterV2:
        to_table = load.frame.writeTo(named(table)).using(str(export.format))
        return to_table.options(**export.writer_options()).tableProperty(_MARK, "true")

    if not spark.catalog.databaseExists(catalog_name(database)):
        spark.sql(f"CREATE DATABASE IF NOT EXISTS {catalog_name(database)}")
    existing = [
        r.tableName for r in spark.sql(f"SHOW TABLES IN {catalog_name(database)}").collect()
    ]
    for load in loads:
        if load.name.lower() in map(str.lower, existing) and not _is_ours(spark, named(load.name)):
            raise load.not_ours()

    if str(export.format).lower() not in _PLAIN_FILES:
        # A table format replaces a table in one commit of its own.
        for load in loads:
            load.check_rows(load.frame.count())
            check_current()
            writer(load, load.name).createOrReplace()
        return

    for load in loads:
        writer(load, load.staging).create()
        load.check_rows(spark.table(named(load.staging)).count())
    check_current()
    for load in loads:
        _swap(spark, named(load.name), named(load.staging), named(f"{load.staging}_old"))
        # With those that failed exports left.
        for table in [f"{load.staging}_old", *(t for t in existing if t.startswith(load.family))]:
            spark.sql(f"DROP TABLE IF EXISTS {named(table)}")


def _is_ours(spark: SparkSession, table: str) -> bool:
    return any(row.key == _MARK for row in spark.sql(f"SHOW TBLPROPERTIES {table}").collect())


def _swap(spark: SparkSession, table: str, staging: str, aside: str) -> None:
    replaces = spark.catalog.tableExists(table)
    if replaces:
        spark.sql(f"ALTER TABLE {table} RENAME TO {aside}")
    try:
        spark.sql(f"ALTER TABLE {staging} RENAME TO {table}")
    except BaseException:
        if replaces:
            spark.sql(f"ALTER TABLE {aside} RENAME TO {table}")
        raise
