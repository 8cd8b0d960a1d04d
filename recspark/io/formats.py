"""How published tables are written, and read back by Spark and by PyArrow."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql import Column, DataFrame, Observation, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

FORMATS = ("parquet", "csv", "jsonl")
_CSV: dict[str, Any] = {
    "header": True,
    "escape": '"',
    "ignoreLeadingWhiteSpace": False,
    "ignoreTrailingWhiteSpace": False,
}
# Scores seldom repeat, and Parquet takes long to find that out.
_PARQUET: dict[str, Any] = {f"parquet.enable.dictionary#{n}": False for n in ("score", "weight")}
# A spreadsheet would run such a cell. Marks that are already there get one more, so that
# removing one mark always restores the text.
_FORMULA = r"'*[=+\-@\t\r]"
_PLAIN_NUMBER = r"[-+]?\d+(\.\d+)?\z"
MARKED_FORMULA = f"^'({_FORMULA})"


def write_table(frame: DataFrame, path: str, file_format: str) -> dict[str, Any]:
    """Write a table to a new folder, and return what the manifest says of it."""
    observation = Observation()
    firsts = F.col("rank") == 1 if "rank" in frame.columns else F.lit(True)
    counted = frame.observe(
        observation, F.count(F.lit(1)).alias("rows"), F.count_if(firsts).alias("lists")
    )
    if file_format == "csv":
        counted.select(*map(_csv_cell, frame.schema)).write.options(**_CSV).csv(path)
    elif file_format == "jsonl":
        counted.write.option("ignoreNullFields", False).json(path)
    else:
        counted.write.options(**_PARQUET).parquet(path)
    columns = {column.name: column.dataType.simpleString() for column in frame.schema}
    return {"format": file_format, **observation.get, "columns": columns}


def _csv_cell(column: T.StructField) -> Column:
    cell = F.col(column.name)
    if isinstance(column.dataType, T.ArrayType):
        cell = F.to_json(cell)
    elif isinstance(column.dataType, T.BinaryType):
        cell = F.hex(cell)
    elif isinstance(column.dataType, T.StringType):
        cell = F.regexp_replace(cell, f"^(?={_FORMULA})(?!{_PLAIN_NUMBER})", "'")
    return cell.alias(column.name)


def load_table(spark: SparkSession, path: str, facts: Mapping[str, Any]) -> DataFrame:
    """Read a published table as it was before it was written."""
    columns: Mapping[str, str] = facts["columns"]
    if facts["format"] == "parquet":
        return spark.read.parquet(path)
    if facts["format"] == "jsonl":
        return spark.read.json(
            path, ", ".join(f"`{name}` {kind}" for name, kind in columns.items())
        )

    def restored(name: str, kind: str) -> Column:
        if kind.startswith("array"):
            return F.from_json(name, kind)
        if kind == "binary":
            return F.unhex(name)
        return F.regexp_replace(name, MARKED_FORMULA, "$1").cast(kind)

    as_text = ", ".join(f"`{name}` string" for name in columns)
    text = spark.read.options(**_CSV, multiLine=True).csv(path, as_text)
    return text.select(*(restored(name, kind).alias(name) for name, kind in columns.items()))
