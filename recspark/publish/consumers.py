"""How Spark programs get the current tables."""

import os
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
    folder = published_folder(spark, os.fspath(output))
    return load_at(spark, folder, folder.location(table))


def published_folder(spark: SparkSession, output: str) -> Folder:
    return Folder(_SparkFiles(spark), output)


def load_at(spark: SparkSession, folder: Folder, location: str) -> DataFrame:
    return load_table(spark, literal_path(folder.path(location)), folder.facts(location))
