"""Reads a published folder through PyArrow, with no Spark."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyarrow import csv, fs

from recspark.publish.folder import MANIFEST, RUN_ID, RUNS, Folder, run_of
from recspark.publish.formats import MARKED_FORMULA

Row = dict[str, Any]


def _locate(path: str) -> tuple[fs.FileSystem, str]:
    if re.match(r"\w\w+:/", path):
        system, inner = fs.FileSystem.from_uri(re.sub(r"^s3[an]:", "s3:", path))
        return system, inner
    return fs.LocalFileSystem(), os.path.abspath(path)


class ArrowFiles:
    def read(self, path: str) -> str | None:
        system, inner = _locate(path)
        if not system.get_file_info(inner).is_file:
            return None
        with system.open_input_stream(inner) as stream:
            return str(stream.read(), "utf-8")


class Browser:
    """A view of the tables that were current when it was opened."""

    def __init__(self, output: str) -> None:
        self.folder = Folder(ArrowFiles(), output)
        self.tables = self.folder.tables()

    def named(self, table: str) -> list[str]:
        """Return this table of every job."""
        return [name for name in self.tables if name.rpartition("/")[2] == table]

    def rows(self, table: str, column: str, values: list[str]) -> list[Row]:
        """Return the rows whose `column`, as text, is one of `values`, in order of rank."""
        wanted = pa.array(values, pa.string())
        found = [
            row
            for batch in self._batches(table)
            for row in batch.filter(pc.is_in(batch[column], wanted)).to_pylist()
        ]
        for row in found:
            if isinstance(row.get("because"), str):
                row["because"] = json.loads(row["because"])
        return sorted(found, key=lambda row: row.get("rank", 0))

    def first(self, table: str, column: str) -> str | None:
        return next(
            (batch[column][0].as_py() for batch in self._batches(table) if len(batch)), None
        )

    def _batches(self, table: str) -> Iterator[pa.RecordBatch]:
        """Yield a table with its ids as text, whatever its format."""
        facts = self.folder.facts(self.tables[table])
        numbers = {"double": pa.float64(), "int": pa.int32()}
        is_number = ("score", "weight", "rank").__contains__
        system, inner = _locate(self.folder.path(self.tables[table]))
        file_format: Any = {"parquet": "parquet", "jsonl": "json"}.get(facts["format"])
        if file_format is None:
            types = {
                n: numbers[k] if is_number(n) else pa.string() for n, k in facts["columns"].items()
            }
            file_format = ds.CsvFileFormat(
                csv.ParseOptions(newlines_in_values=True),
                convert_options=csv.ConvertOptions(column_types=types),
            )
        listed = system.get_file_info(fs.FileSelector(inner))
        parts = sorted(f.path for f in listed if f.base_name.startswith("part-") and f.size)
        for part in parts:
            for batch in ds.dataset(part, format=file_format, filesystem=system).to_batches():
                columns = {
                    name: _as_text(cells, facts["format"]) if not is_number(name) else cells
                    for name, cells in zip(batch.schema.names, batch.columns, strict=True)
                }
                yield pa.record_batch(columns)


def _as_text(cells: pa.Array, file_format: str) -> pa.Array:
    if pa.types.is_list(cells.type):
        return cells
    if pa.types.is_binary(cells.type):
        return pa.array([cell.hex().upper() for cell in cells.to_pylist()], pa.string())
    text = cells.cast(pa.string())
    return pc.replace_substring_regex(text, MARKED_FORMULA, r"\1") if file_format == "csv" else text


def list_runs(output: str) -> list[Row]:
    """Describe each run in a folder, oldest first."""
    folder = Folder(ArrowFiles(), output)
    latest = folder.latest()
    current = {run_of(location) for location in latest["tables"].values()}
    system, inner = _locate(folder.path(RUNS))
    names = [
        f.base_name for f in system.get_file_info(fs.FileSelector(inner, allow_not_found=True))
    ]
    runs = []
    for run in sorted(filter(RUN_ID.fullmatch, names)):
        manifest = folder.manifest(run)
        if manifest is None:
            state = f"unfinished: no {MANIFEST}"
        else:
            state = (
                "current"
                if run in current
                else "replaced"
                if run in latest["runs"]
                else "not published"
            )
        tables = manifest["tables"] if manifest else {}
        runs.append(
            {
                "run": run,
                "state": state,
                "as_of": manifest and manifest["as_of"],
                "tables": ", ".join(
                    f"{name} ({facts['rows']:,})" for name, facts in tables.items()
                ),
            }
        )
    return runs
