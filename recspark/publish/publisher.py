"""Writes a run into its own folder, and moves latest.json last."""

import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from recspark.errors import ConfigError, DataError, GateError, RecsparkError
from recspark.files import literal_path
from recspark.publish import health
from recspark.publish.consumers import load_at
from recspark.publish.current import Current, Latest, as_json, with_run
from recspark.publish.folder import FORMAT, LATEST, LOCKS, MANIFEST, RUNS, run_id, run_of
from recspark.publish.formats import FORMATS, load_table, write_table
from recspark.publish.gates import Manifest, Replacement
from recspark.publish.retention import prune
from recspark.publish.tables import LISTED_ITEM, job_of, kind_of
from recspark.publish.views import NO_VIEWS, STOP_VIEWS, is_database_name
from recspark.schema import MODEL_TABLES
from recspark.settings import Settings, flag, setting


@dataclass(frozen=True, kw_only=True)
class Gate(Settings):
    """What a job may set for itself, in place of the run's."""

    min_ratio: float = setting(
        0.5,
        "hold a run back if an input or a table is below this share of its largest recent size; "
        "0 also lets an empty table through",
        at_least=0,
        at_most=1,
    )


@dataclass(frozen=True, kw_only=True)
class Publishing(Gate):
    output: str | None = setting(None, "the folder to publish into")
    output_format: str = setting("parquet", "the format of the tables", choices=FORMATS)
    force: bool = setting(False, "publish even if a gate fails or the run is a backfill")
    keep_runs: int | None = setting(
        None, "delete all but this many runs, and the current ones; by default none", at_least=1
    )
    view_database: str | None = setting(
        None, "keep a view of each table in this catalog database from now on, or none"
    )

    def conflicts(self) -> Iterator[str]:
        if not self.output:
            yield f"say where to publish with {flag('output')}."
        if self.view_database not in (None, NO_VIEWS) and self.output_format != "parquet":
            yield f"{flag('view_database')} needs {flag('output_format', value='parquet')}."
        if self.view_database is not None and not is_database_name(self.view_database):
            yield f"{flag('view_database')} must be a name of ASCII letters, digits and _."


class Publisher:
    def __init__(self, spark: SparkSession, settings: Publishing) -> None:
        self.spark, self.settings = spark, settings
        self.current = Current(spark, str(settings.output), settings.view_database)
        self.files, self.folder = self.current.files, self.current.folder
        self.run = run_id(datetime.now(UTC))
        if self.files.is_file(self.folder.root):
            raise DataError(f"{settings.output} is a file. Give a folder as the output.")
        # A folder that cannot take the result is refused before the work, not after.
        self._at_start = self.folder.latest()
        self._views = self.current.views(self._at_start)

    def check_views(self, jobs: Collection[str]) -> None:
        if self._views and self.settings.output_format != "parquet":
            raise ConfigError(
                f"{self.settings.output} has views in {self._views.database}, which need "
                f"{flag('output_format', value='parquet')}. To drop them, give {STOP_VIEWS}."
            )
        if self._views:
            self._views.check_jobs(jobs, map(job_of, self._at_start["tables"]))

    def own_paths(self) -> frozenset[str]:
        return frozenset(self.folder.path(name) for name in (LATEST, RUNS, LOCKS))

    def write_table(self, name: str, table: DataFrame, known_items: int = 0) -> dict[str, Any]:
        """Write a table into this run's folder, and return what its files hold."""
        if self._views:
            self._views.check_table(name)
        path, kind = self.folder.path(RUNS, self.run, name), kind_of(name)
        sent = write_table(
            table, path, "parquet" if kind in MODEL_TABLES else self.settings.output_format
        )
        written = load_table(self.spark, literal_path(path), sent)
        # Over Spark Connect, the server may see files that this machine does not.
        facts = sent | (health.count(written, kind) if self.files.children(path) else {"rows": 0})
        if "lists" not in facts or facts["rows"] != sent.get("rows", facts["rows"]):
            raise RecsparkError(
                f"the executors wrote {name}, but only {facts['rows']:,} of its rows are in "
                f"{self.settings.output}. Nothing was published.\n"
                "Publish to a file system that the driver and all executors share."
            )
        if kind in LISTED_ITEM:
            facts["health"] = {
                "coverage": health.share(facts["items"], known_items),
                "fill_share": health.share(facts.get("fill_rows"), facts["rows"]),
                "changed_share": self._changed_share(name, written, facts["lists"]),
            }
        return facts

    def _changed_share(self, name: str, written: DataFrame, lists: int) -> float | None:
        # The current table may be damaged, and that must not stop the run that replaces it.
        with suppress(Exception):
            if location := self._at_start["tables"].get(name):
                old = load_at(self.spark, self.folder, location)
                return health.changed_share(written, old, kind_of(name), lists)
        return None

    def write_file(self, name: str, text: str) -> str:
        path = self.folder.path(RUNS, self.run, name)
        self.current.write(path, text)
        return path

    def publish(self, manifest: dict[str, Any]) -> None:
        """Finish the run, and make its tables current unless it is a backfill or is held back."""
        self.current.change(
            lambda latest: self._gated({"format": FORMAT, "run": self.run, **manifest}, latest)
        )

    def prune(self) -> None:
        if self.settings.keep_runs:
            prune(self.files, self.folder, self.run, self.settings.keep_runs)

    def _gated(self, manifest: Manifest, latest: Latest) -> Latest | None:
        runs = {t: run_of(at) for t, at in latest["tables"].items() if t in manifest["tables"]}
        manifests = {run: self.folder.manifest(run) for run in set(runs.values())}
        replacements = [
            Replacement(table, manifest, manifests.get(runs.get(table, "")))
            for table in manifest["tables"]
        ]
        objections = dict.fromkeys(why for each in replacements for why in each.objections())
        for each in replacements:
            facts = manifest["tables"][each.table]
            # Whoever publishes a run past its gates accepts its sizes as the new normal.
            facts["recent"] = each.recent() if facts["min_ratio"] and not objections else []
        # Under the lock, or another run's retention could take it for a stored one.
        self.write_file(MANIFEST, as_json(manifest))
        if not self.settings.force:
            if any(each.is_backfill() for each in replacements):
                return None
            if objections:
                raise GateError(
                    f"run {self.run} was stored but not published: {'; '.join(objections)}.\n"
                    + self._cure(replacements)
                )
        return with_run(latest, manifest)

    def _cure(self, replacements: list[Replacement]) -> str:
        if any(each.is_for_chosen_users() for each in replacements):
            return (
                f"Its lists are for some users only. Give it an {flag('output')} of its own, and "
                f"there {flag('min_ratio', value=0)} if their number varies."
            )
        rollback = shlex.join(["recspark", "rollback", str(self.settings.output), "--to", self.run])
        cure = f"If that is right, run again with {flag('force', value=True)}, or: {rollback}"
        if not all(each.new["tables"][each.table]["rows"] for each in replacements):
            cure += f"\nA job whose table may well be empty takes {flag('min_ratio', value=0)}."
        return cure
