"""A view in Spark's catalog for each current table."""

import re
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from pyspark.sql import SparkSession

from recspark.errors import ConfigError
from recspark.files import literal_path
from recspark.frames import quoted
from recspark.publish.folder import Folder
from recspark.publish.tables import catalog_name, name_clashes, sql_name
from recspark.settings import flag

NO_VIEWS = "none"
STOP_VIEWS = flag("view_database", value=NO_VIEWS)
# All that Spark's own catalog and Hive's accept.
_NAME = re.compile(r"\w+", re.ASCII)


def is_database_name(name: str) -> bool:
    """A catalog's name may stand in front; that catalog then has its own rules."""
    return "." in name or bool(_NAME.fullmatch(name))


@dataclass(frozen=True)
class Views:
    spark: SparkSession
    folder: Folder
    database: str

    def check_jobs(self, jobs: Collection[str], published_jobs: Iterable[str]) -> None:
        """Refuse names that views cannot have, and a catalog that will not take a view."""
        problems = [
            f"job {job} cannot have views, whose names are ASCII. Rename it, or give {STOP_VIEWS}."
            for job in jobs
            if job and not _NAME.fullmatch(sql_name(job))
        ]
        problems += [
            f"jobs {one} and {other} would share their views. Rename one, or give {STOP_VIEWS}."
            for one, other in name_clashes([*jobs, *published_jobs])
            if one in jobs
        ]
        if problems:
            raise ConfigError(*problems)
        trial = catalog_name(self.database, f"recspark_trial_{uuid.uuid4().hex}")
        self._create_database()
        self.spark.sql(f"CREATE VIEW {trial} AS SELECT 1 AS one")
        self.spark.sql(f"DROP VIEW {trial}")

    def check_table(self, table: str) -> None:
        name, catalog = catalog_name(self.database, sql_name(table)), self.spark.catalog
        if catalog.tableExists(name) and catalog.getTable(name).tableType != "VIEW":
            raise ConfigError(
                f"{name} is a table, so it cannot be the view of {table}. "
                f"Give another {flag('view_database')}."
            )

    def move(self, tables: Mapping[str, str | None], renew_lock: Callable[[], None]) -> None:
        """Point each table's view at its location. Only Parquet has one: others' are dropped."""
        self._create_database()
        # Run ids sort by time, so where an older job's name clashes, the newer table has the view.
        for table, location in sorted(tables.items(), key=lambda pair: pair[1] or ""):
            if not _NAME.fullmatch(sql_name(table)):
                continue
            renew_lock()
            view = catalog_name(self.database, sql_name(table))
            if location and self.folder.facts(location)["format"] == "parquet":
                path = quoted(literal_path(self.folder.path(location)))
                self.spark.sql(f"CREATE OR REPLACE VIEW {view} AS SELECT * FROM parquet.{path}")
            else:
                self.spark.sql(f"DROP VIEW IF EXISTS {view}")

    def _create_database(self) -> None:
        # Asked first, since a user who may add views may not be allowed to create databases.
        if not self.spark.catalog.databaseExists(catalog_name(self.database)):
            self.spark.sql(f"CREATE DATABASE IF NOT EXISTS {catalog_name(self.database)}")
