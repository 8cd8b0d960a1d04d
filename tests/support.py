"""Helpers that many tests share."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "recspark" / "sample"
SHARED = Path(os.environ.get("RECSPARK_SHARED", ROOT.parent / "shared"))


def run_tool(name, *arguments):
    command = [sys.executable, "-B", SHARED / "tools" / name, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def fresh_environment(**changes):
    """The environment of a user who has activated this Python, and has no Spark running."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYSPARK", "SPARK"))}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return inherited | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"} | changes


def lists_of(rows, *keys):
    """Group rows into {key: [row, ...]}, best first."""
    rows = [row.asDict() for row in rows.collect()] if hasattr(rows, "collect") else rows
    lists = defaultdict(list)
    for row in sorted(rows, key=lambda row: int(row["rank"])):
        lists[row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys)].append(row)
    return dict(lists)


def column_of(rows, key, column):
    return {name: [row[column] for row in found] for name, found in lists_of(rows, key).items()}


@dataclass(frozen=True)
class Published:
    """A published folder, read as any consumer could."""

    path: Path

    def latest(self):
        return json.loads((self.path / "latest.json").read_text())

    def location(self, table="recommendations"):
        return self.path / self.latest()["tables"][table]

    def rows(self, table="recommendations"):
        return sorted(pq.read_table(self.location(table)).to_pylist(), key=str)

    def everything(self):
        return {table: self.rows(table) for table in self.latest()["tables"]}

    def runs(self):
        return sorted(path.name for path in (self.path / "runs").iterdir())

    def manifest(self, run=None):
        run = run or self.latest()["runs"][-1]
        return json.loads((self.path / "runs" / run / "manifest.json").read_text())
