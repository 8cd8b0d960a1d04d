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
# A spreadsheet would run such a cell. Marks that are already there get one more, so that
# removing one mark always restores the text.
_FORMULA = r"'*[=+\-@\t\r]"
_PLAIN_NUMBER = r"[-+]?\d+(\.\d+)?\z"
MARKED_FORMULA = f"^'({_FORMULA})"


def write_table(table: DataFrame, path: str, file_format: str) -> dict[str, Any]:
    """Write a table to a new folder, and return its format, its columns and the rows sent."""
    sent = Observation()
    table = table.observe(sent, F.count("*").alias("rows"))
    if file_format == "csv":
        table.select(*map(_csv_cell, table.schema)).write.options(**_CSV).csv(path)
    elif file_format == "jsonl":
        table.write.option("ignoreNullFields", False).json(path)
    else:
        table.write.options(**_parquet_options(table.schema)).parquet(path)
    columns = {column.name: column.dataType.simpleString() for column in table.schema}
    return {"format": file_format, "columns": columns, **sent.get}


def _parquet_options(schema: T.StructType) -> dict[str, Any]:
    """Scores and arrays of numbers seldom repeat, and Parquet takes long to find that out."""
    options = {}
    for column in schema:
        kind = column.dataType
        if isinstance(kind, T.DoubleType):
            options[f"parquet.enable.dictionary#{column.name}"] = False
        elif isinstance(kind, T.ArrayType) and isinstance(kind.elementType, T.NumericType):
            options[f"parquet.enable.dictionary#{column.name}.list.element"] = False
    return options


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
    typed = spark.read.schema(", ".join(f"`{name}` {kind}" for name, kind in columns.items()))
    if facts["format"] == "parquet":
        return typed.parquet(path)
    if facts["format"] == "jsonl":
        return typed.json(path)

    def restored(name: str, kind: str) -> Column:
        if kind.startswith("array"):
            return F.from_json(name, kind)
        if kind == "binary":
            return F.unhex(name)
        return F.regexp_replace(name, MARKED_FORMULA, "$1").cast(kind)

    as_text = ", ".join(f"`{name}` string" for name in columns)
    text = spark.read.options(**_CSV, multiLine=True).csv(path, as_text)
    return text.select(*(restored(name, kind).alias(name) for name, kind in columns.items()))
