"""The layout of a published folder, for everything that reads one."""

import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from recspark.errors import DataError, unknown

FORMAT = 1
LATEST, RUNS, MANIFEST, LOCKS = "latest.json", "runs", "manifest.json", "_locks"
RUN_ID = re.compile(r"\d{8}T\d{9}Z-[0-9a-f]{6}")


class Readable(Protocol):
    def read(self, path: str) -> str | None:
        """Return a file's text, or None if it does not exist."""


@dataclass(frozen=True)
class Folder:
    files: Readable
    root: str

    def path(self, *parts: str) -> str:
        return "/".join([self.root.rstrip("/"), *parts])

    def latest(self) -> dict[str, Any]:
        """Return latest.json; a folder that has none has no tables."""
        text = self.files.read(self.path(LATEST))
        if text is None:
            return {"format": FORMAT, "tables": {}, "runs": []}
        try:
            latest = dict(json.loads(text))
            version, _ = int(latest["format"]), dict(latest["tables"])
        except (ValueError, TypeError, KeyError):
            raise DataError(
                f"{self.path(LATEST)} was not written by recspark. Move it, or use another folder."
            ) from None
        if version > FORMAT:
            raise DataError(f"{self.root} has format {version}. Upgrade recspark to use it.")
        return {"runs": []} | latest

    def tables(self) -> dict[str, str]:
        tables: dict[str, str] = self.latest()["tables"]
        if not tables:
            raise DataError(f"nothing has been published in {self.root}.")
        return tables

    def manifest(self, run: str) -> dict[str, Any] | None:
        """Return a run's manifest, or None if the run did not finish."""
        text = self.files.read(self.path(RUNS, run, MANIFEST))
        return None if text is None else dict(json.loads(text))

    def location(self, table: str) -> str:
        """Return where a current table is, relative to the folder."""
        tables = self.tables()
        if table not in tables:
            raise DataError(unknown("table", table, tables))
        return tables[table]

    def facts(self, location: str) -> dict[str, Any]:
        """Return what the manifest says of the table at a location."""
        _, run, table = location.split("/", 2)
        manifest = self.manifest(run)
        if manifest is None:
            raise DataError(f"{self.path(RUNS, run, MANIFEST)} is missing.")
        return dict(manifest["tables"][table])


def run_of(location: str) -> str:
    return location.split("/")[1]


def locations(manifest: Mapping[str, Any]) -> dict[str, str]:
    """Return where each table of a run is, relative to the folder."""
    return {table: f"{RUNS}/{manifest['run']}/{table}" for table in manifest["tables"]}


def started(run: str) -> datetime:
    return datetime.strptime(run.partition("-")[0], "%Y%m%dT%H%M%S%f%z")


def run_id(moment: datetime) -> str:
    return f"{moment:%Y%m%dT%H%M%S}{moment.microsecond // 1000:03}Z-{secrets.token_hex(3)}"
