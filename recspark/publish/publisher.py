"""Writes a run into its own folder, and moves latest.json last."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from recspark.errors import DataError, GateError, RecsparkError, unknown
from recspark.files import HadoopFiles, literal_path
from recspark.publish import gates, health
from recspark.publish.consumers import move_views
from recspark.publish.folder import (
    FORMAT,
    LATEST,
    LOCKS,
    MANIFEST,
    RUN_ID,
    RUNS,
    Folder,
    run_id,
    run_of,
)
from recspark.publish.formats import FORMATS, load_table, write_table
from recspark.publish.lock import locked
from recspark.publish.retention import finished_runs, prune
from recspark.settings import Settings, setting

Latest = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Publishing(Settings):
    output: str | None = setting(None, "the folder to publish into")
    output_format: str = setting("parquet", "the format of the tables", choices=FORMATS)
    min_ratio: float = setting(
        0.5,
        "hold a run back if an input or a table is below this share of the published one",
        at_least=0,
        at_most=1,
    )
    force: bool = setting(False, "publish even if a gate fails or the run is a backfill")
    keep_runs: int | None = setting(
        None, "delete all but this many runs, and the current ones; by default none", at_least=1
    )
    view_database: str | None = setting(None, "keep a view of each table in this catalog database")

    def conflicts(self) -> Iterator[str]:
        if not self.output:
            yield "say where to publish with output (--output)."
        if self.view_database and self.output_format != "parquet":
            yield "view_database needs output_format parquet."


class Publisher:
    def __init__(self, spark: SparkSession, files: HadoopFiles, settings: Publishing) -> None:
        self.spark, self.files, self.settings = spark, files, settings
        self.folder = Folder(files, files.qualified(str(settings.output)))
        self.run = run_id(datetime.now(UTC))
        if any(
            e.path == self.folder.root and not e.is_folder for e in files.matching(self.folder.root)
        ):
            raise DataError(f"{settings.output} is a file. Give a folder as the output.")
        # A folder that cannot take the result is refused before the work, not after.
        self.folder.latest()

    def own_paths(self) -> frozenset[str]:
        return frozenset(self.folder.path(name) for name in (LATEST, RUNS, LOCKS))

    def write_table(self, name: str, table: DataFrame) -> dict[str, Any]:
        """Write a table into this run's folder, and return what its files hold."""
        path = self.folder.path(RUNS, self.run, name)
        sent = write_table(table, path, self.settings.output_format)
        facts = sent | health.count(load_table(self.spark, literal_path(path), sent))
        if facts["rows"] != sent.get("rows", facts["rows"]):
            raise RecsparkError(
                f"the executors wrote {sent['rows']:,} rows of {name}, but {facts['rows']:,} are "
                f"in {self.settings.output}. Nothing was published.\n"
                "Publish to a file system that the driver and all executors share."
            )
        return facts

    def write_file(self, name: str, text: str) -> str:
        path = self.folder.path(RUNS, self.run, name)
        self._replace(path, text)
        return path

    def publish(self, manifest: dict[str, Any]) -> bool:
        """Finish the run and make its tables current. Return False for a backfill."""
        manifest = {"format": FORMAT, "run": self.run, **manifest}

        def gated(latest: Latest) -> Latest | None:
            # Under the lock, or another run's retention could take it for a stored one.
            self.write_file(MANIFEST, json.dumps(manifest, indent=2, ensure_ascii=False))
            runs = {
                t: run_of(latest["tables"][t]) for t in manifest["tables"] if t in latest["tables"]
            }
            manifests = {run: self.folder.manifest(run) for run in set(runs.values())}
            replaced = {table: old for table, run in runs.items() if (old := manifests[run])}
            if not self.settings.force:
                if gates.is_backfill(manifest, replaced):
                    return None
                if found := dict.fromkeys(
                    gates.shrinkage(manifest, replaced, self.settings.min_ratio)
                ):
                    raise GateError(
                        f"run {self.run} was stored but not published: {'; '.join(found)}.\n"
                        "If that is right, run again with --force, or publish it with: "
                        f"recspark rollback {self.settings.output} --to {self.run}"
                    )
            return _with_run(latest, manifest)

        moved = self._change_latest(gated)
        if self.settings.keep_runs:
            prune(self.files, self.folder, self.run, self.settings.keep_runs)
        return moved

    def roll_back(self, run: str | None) -> str:
        """Make a stored run current or, without one, undo the last publish. Return the last run."""

        def restored(latest: Latest) -> Latest:
            if run is not None:
                manifest = self.folder.manifest(run) if RUN_ID.fullmatch(run) else None
                if manifest is None:
                    raise DataError(
                        unknown("finished run", run, finished_runs(self.files, self.folder))
                    )
                return _with_run(latest, manifest)
            return self._without_last_run(latest)

        self._change_latest(restored)
        return str(self.folder.latest()["runs"][-1])

    def _without_last_run(self, latest: Latest) -> Latest:
        earlier = latest["runs"][:-1]
        undone = {t for t, at in latest["tables"].items() if [run_of(at)] == latest["runs"][-1:]}
        restored: dict[str, str] = {}
        for run in reversed(earlier):
            if len(restored) < len(undone) and (manifest := self.folder.manifest(run)):
                restored = {
                    t: at for t, at in _locations(manifest).items() if t in undone
                } | restored
        if not restored:
            raise DataError(
                f"{self.settings.output} has no earlier version of its last run's tables."
            )
        # A table that has no earlier version stays, since consumers may rely on it by now.
        return latest | {"tables": latest["tables"] | restored, "runs": earlier}

    def _change_latest(self, change: Callable[[Latest], Latest | None]) -> bool:
        with locked(self.files, self.folder.path(LOCKS)) as check_lock:
            latest = change(self.folder.latest())
            if latest is None:
                return False
            if self.settings.view_database:
                latest["view_database"] = self.settings.view_database
            latest["updated"] = datetime.now(UTC).isoformat(timespec="seconds")
            check_lock()
            self._replace(
                self.folder.path(LATEST), json.dumps(latest, indent=2, ensure_ascii=False)
            )
        if "view_database" in latest:
            move_views(self.spark, self.folder, latest["view_database"], self.folder.tables())
        return True

    def _replace(self, path: str, text: str) -> None:
        folder, _, name = path.rpartition("/")
        self.files.replace(path, text, draft=f"{folder}/.{name}.{self.run}")


def _locations(manifest: gates.Manifest) -> dict[str, str]:
    return {table: f"{RUNS}/{manifest['run']}/{table}" for table in manifest["tables"]}


def _with_run(latest: Latest, manifest: gates.Manifest) -> Latest:
    tables = latest["tables"] | _locations(manifest)
    return latest | {"tables": tables, "runs": [*latest["runs"], manifest["run"]]}
