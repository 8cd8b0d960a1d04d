"""How Spark programs get the current tables: a call, or views in the catalog."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from recspark.files import literal_path
from recspark.publish.folder import Folder
from recspark.publish.formats import load_table


@dataclass(frozen=True)
class _SparkFiles:
    """Reads through a DataFrame, which Spark Connect has too."""

    spark: SparkSession

    def read(self, path: str) -> str | None:
        try:
            rows = self.spark.read.text(literal_path(path), wholetext=True).collect()
        except AnalysisException as error:
            if "PATH_NOT_FOUND" in str(error):
                return None
            raise
        return str(rows[0].value) if rows else ""


def read_table(
    spark: SparkSession, output: str | os.PathLike[str], table: str = "recommendations"
) -> DataFrame:
    """Return the current version of a table in a published folder."""
    folder = Folder(_SparkFiles(spark), os.fspath(output))
    location = folder.location(table)
    return load_table(spark, literal_path(folder.path(location)), folder.facts(location))


def move_views(
    spark: SparkSession, folder: Folder, database: str, tables: Mapping[str, str]
) -> None:
    """Point the view of each Parquet table at its location; `JOB/TABLE` becomes `JOB_TABLE`."""
    schema = ".".join(map(_quoted, database.split(".")))
    spark.sql(f"CREATE DATABASE IF NOT EXISTS {schema}")
    for table, location in tables.items():
        if folder.facts(location)["format"] == "parquet":
            view, path = re.sub(r"\W", "_", table), literal_path(folder.path(location))
            select = f"SELECT * FROM parquet.{_quoted(path)}"
            spark.sql(f"CREATE OR REPLACE VIEW {schema}.{_quoted(view)} AS {select}")


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
