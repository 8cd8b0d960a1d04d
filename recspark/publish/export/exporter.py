"""Exports the tables that are current, whichever runs they come from."""

from pyspark.sql import SparkSession

from recspark.errors import ConfigError, RecsparkError
from recspark.frames import is_connect
from recspark.publish.consumers import load_at
from recspark.publish.current import Current
from recspark.publish.export.catalog import export_to_catalog
from recspark.publish.export.jdbc import export_over_jdbc
from recspark.publish.export.options import LOOKUP_KEYS, Export
from recspark.publish.export.staging import Load
from recspark.publish.tables import kind_of


def check_session(spark: SparkSession, export: Export | None) -> None:
    if export and export.url and is_connect(spark):
        raise ConfigError(
            "an export over JDBC needs a transaction, and Spark Connect cannot open one. "
            "Publish without it, and then run `recspark export` with no SPARK_REMOTE."
        )


def export_current(current: Current, export: Export) -> list[Load]:
    spark, folder = current.spark, current.folder
    tables = folder.tables()
    targets = export.targets(tables)

    def check_current() -> None:
        """A slow export must not put its tables over those of a newer one."""
        now = folder.tables()
        if any(now[table] != tables[table] for table in targets):
            raise RecsparkError("another run was published meanwhile.")

    loads = [
        Load(
            name,
            load_at(spark, folder, tables[table]),
            folder.facts(tables[table])["rows"],
            LOOKUP_KEYS.get(kind_of(table), ()),
        )
        for table, name in targets.items()
    ]
    (export_over_jdbc if export.url else export_to_catalog)(spark, export, loads, check_current)
    return loads
