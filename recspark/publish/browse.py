"""Reads a published folder through PyArrow, with no Spark."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyarrow import csv

from recspark.errors import DataError
from recspark.files import ArrowFiles
from recspark.inputs import EVENT_INPUTS
from recspark.publish.folder import MANIFEST, Folder, locations, run_of
from recspark.publish.formats import MARKED_FORMULA
from recspark.publish.retention import stored_runs
from recspark.publish.tables import job_of, kind_of

Row = dict[str, Any]
_NUMBERS = dict.fromkeys(("score", "weight"), pa.float64()) | dict.fromkeys(
    ("rank", "shelf_rank", "baskets"), pa.int64()
)
# CSV holds these as JSON.
_LISTS = ("because", "because_kinds")


class Browser:
    """A view of the tables that were current when it was opened. Each is known by its location."""

    def __init__(self, output: str) -> None:
        self._files = ArrowFiles()
        self.folder = Folder(self._files, output)
        self._tables = self.folder.tables()

    def current(self, kind: str) -> dict[str, str]:
        """Return where each job's table of this kind is."""
        return {job_of(name): at for name, at in self._tables.items() if kind_of(name) == kind}

    def companion(self, kind: str, location: str) -> str | None:
        """Find the titles or the top tags that are about the same items as another table.

        Runs on unrelated data may share a folder, and an id then means different things in them.
        """
        ours = self.folder.manifest(run_of(location)) or {"run": "", "tables": {}, "inputs": {}}
        if own := [at for name, at in locations(ours).items() if kind_of(name) == kind]:
            return own[-1]
        for candidate in reversed(self.current(kind).values()):
            theirs = self.folder.manifest(run_of(candidate)) or {"inputs": {}}
            # `describe` supplies the tags of a run that had none of its own to disagree with.
            adds_tags = kind == "item_tags" and "taggings" not in ours["inputs"]
            if adds_tags or _sources(ours) & _sources(theirs):
                return candidate
        return None

    def rows(self, location: str, column: str, values: list[str]) -> list[Row]:
        """Return the rows whose `column`, as text, is one of `values`, in order of rank."""
        wanted = pa.array(values, pa.string())
        found = [
            row
            for batch in self._batches(location)
            for row in batch.filter(pc.is_in(batch[column], wanted)).to_pylist()
        ]
        for row in found:
            row |= {
                name: json.loads(row[name]) for name in _LISTS if isinstance(row.get(name), str)
            }
        return sorted(found, key=lambda row: (row.get("shelf_rank") or 0, row.get("rank", 0)))

    def first(self, location: str, column: str) -> str | None:
        return next(
            (batch[column][0].as_py() for batch in self._batches(location) if len(batch)), None
        )

    def _batches(self, location: str) -> Iterator[pa.RecordBatch]:
        """Yield a table with its ids as text, whatever its format."""
        facts = self.folder.facts(location)
        file_format: Any = {"parquet": "parquet", "jsonl": "json"}.get(facts["format"])
        if file_format is None:
            types = {name: _NUMBERS.get(name, pa.string()) for name in facts["columns"]}
            file_format = ds.CsvFileFormat(
                csv.ParseOptions(newlines_in_values=True),
                convert_options=csv.ConvertOptions(column_types=types),
            )
        listed = self._files.children(self.folder.path(location))
        parts = [entry.path for entry in listed if entry.name.startswith("part-") and entry.size]
        if facts["rows"] and not parts:
            raise DataError(f"the files of {self.folder.path(location)} are gone.")
        for system, part in map(self._files.locate, parts):
            for batch in ds.dataset(part, format=file_format, filesystem=system).to_batches():
                columns = {
                    name: cells if name in _NUMBERS else _as_text(cells, facts["format"])
                    for name, cells in zip(batch.schema.names, batch.columns, strict=True)
                }
                yield pa.record_batch(columns)


def _sources(manifest: Mapping[str, Any]) -> set[str]:
    """Return the paths and tables that a run took its items from."""
    found: list[str] = []
    for kind in manifest["inputs"].keys() & {*EVENT_INPUTS, "items"}:
        facts = manifest["inputs"][kind]
        where = facts.get("path") or facts.get("table") or json.dumps(facts.get("option"))
        found += [where] if isinstance(where, str) else where
    return set(map(os.path.normpath, found))


def _as_text(cells: pa.Array, file_format: str) -> pa.Array:
    if pa.types.is_list(cells.type):
        return cells
    if pa.types.is_binary(cells.type):
        return pa.array([cell.hex().upper() for cell in cells.to_pylist()], pa.string())
    text = cells.cast(pa.string())
    return pc.replace_substring_regex(text, MARKED_FORMULA, r"\1") if file_format == "csv" else text


def list_runs(output: str) -> list[Row]:
    """Describe each run in a folder, oldest first."""
    files = ArrowFiles()
    folder = Folder(files, output)
    latest = folder.latest()
    states = dict.fromkeys(latest["runs"], "replaced")
    states |= dict.fromkeys(map(run_of, latest["tables"].values()), "current")
    return [
        {"run": run, "state": states.get(run, "not published"), **manifest}
        if (manifest := folder.manifest(run))
        else {"run": run, "state": f"unfinished: no {MANIFEST}"}
        for run in stored_runs(files, folder)
    ]
