"""Carries out a plan: read once, run each job, publish as one run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, SparkSession

import recspark
from recspark.app.config import Job, Plan, Runtime
from recspark.app.failures import explained
from recspark.app.secrets import Secrets
from recspark.app.session import spark_session
from recspark.distributed.workspace import Workspace
from recspark.errors import DataError
from recspark.evaluation.evaluate import Evaluation
from recspark.features.catalogue import titles
from recspark.files import HadoopFiles, display_name
from recspark.ingest.dataset import Dataset
from recspark.ingest.id_types import with_id_types
from recspark.ingest.readers import Reader
from recspark.publish.publisher import Publisher, Publishing
from recspark.report import terminal
from recspark.report.progress import Progress


def run(plan: Plan) -> None:
    secrets, verbose = plan.secrets(), plan.runtime.verbose
    is_short = all(options.is_small_local_file() for options in plan.inputs.values())
    with explained(secrets, verbose), Progress() as progress:
        with (
            _session(plan.runtime, progress, is_short) as (spark, files),
            Workspace(spark, plan.resources) as space,
        ):
            publisher = Publisher(spark, files, plan.publishing)
            with progress.stage("reading the inputs"):
                reader = Reader(spark, files, publisher.own_paths())
                with explained(secrets, verbose, DataError, "cannot open an input"):
                    sources = [
                        reader.open(kind, options, _uses_time(plan, kind))
                        for kind, options in plan.inputs.items()
                    ]
                with_words = any(job.model.uses_words for job in plan.jobs)
                data = Dataset.load(space, sources, plan.as_of, with_words)
            manifest = _Run(plan, data, publisher, progress).write()
            with progress.stage("publishing"):
                moved = publisher.publish(manifest | {"timings": progress.timings()})
        outcome = (
            "published" if moved else "stored, as a backfill that is older than the current tables"
        )
        tables = ", ".join(
            f"{name} ({facts['rows']:,} rows)" for name, facts in manifest["tables"].items()
        )
        progress.say(
            secrets.hide(f"{outcome}: run {publisher.run} in {plan.publishing.output}: {tables}")
        )


def roll_back(output: str, to_run: str | None, runtime: Runtime) -> None:
    with (
        explained(Secrets([runtime.spark, {"path": output}]), runtime.verbose),
        Progress() as progress,
    ):
        with _session(runtime, progress, is_short=True) as (spark, files):
            current = Publisher(spark, files, Publishing(output=output)).roll_back(to_run)
        progress.say(f"the last published run is now {current}")


@contextmanager
def _session(
    runtime: Runtime, progress: Progress, is_short: bool
) -> Iterator[tuple[SparkSession, HadoopFiles]]:
    with spark_session(runtime, progress, is_short) as spark, progress.watching(spark):
        yield spark, HadoopFiles(spark)


def _uses_time(plan: Plan, kind: str) -> bool:
    return plan.as_of is not None or any(
        job.model.uses_time and kind in job.inputs for job in plan.jobs
    )


class _Run:
    """Writes a plan's tables into a run's folder, and keeps what the manifest says of them."""

    def __init__(self, plan: Plan, data: Dataset, publisher: Publisher, progress: Progress) -> None:
        self.plan, self.data, self.publisher, self.progress = plan, data, publisher, progress
        self.tables: dict[str, Any] = {}

    def write(self) -> dict[str, Any]:
        plan, data = self.plan, self.data
        jobs = {job.name or job.model.command: self._job(job) for job in plan.jobs}
        if "items" in plan.inputs:
            self._table("titles", with_id_types(data, titles(data)), ("items",))
        if any(options.max_bad_share for options in plan.inputs.values()):
            self._table("rejects", data.reading.rejects(), ())
        as_of = data.newest_event() if plan.as_of is None else plan.as_of
        secrets = plan.secrets()
        return {
            "version": recspark.__version__,
            "spark_version": data.workspace.spark.version,
            "as_of": None if as_of is None else _iso(as_of),
            "as_of_given": plan.as_of is not None,
            "settings": jobs,
            "inputs": {kind: self._input(kind, secrets) for kind in plan.inputs},
            "tables": self.tables,
        }

    def _job(self, job: Job) -> dict[str, Any]:
        data, model = self.data.view(job.inputs), job.model
        with self.progress.stage(f"preparing {job.name or model.command}"):
            model = model.fitted(data)
            tables = (
                self._evaluate(job, model, data)
                if isinstance(model, Evaluation)
                else model.tables(data, job.k)
            )
        for name, table in tables.items():
            self._table(job.path(name), with_id_types(data, table), job.inputs)
        settings = {"command": model.command, "k": job.k, **asdict(model)}
        if "min_rating" in settings and "ratings" in job.inputs:
            settings["min_rating"] = data.min_rating(settings["min_rating"])
        return settings

    def _evaluate(self, job: Job, model: Evaluation, data: Dataset) -> dict[str, DataFrame]:
        # Imported here, because the plotting library is slow to load.
        from recspark.report.html import render_report

        comparison = model.compare(data, job.k)
        report = render_report(comparison.report(), job.k)
        path = self.publisher.write_file(job.path("report.html"), report)
        if comparison.best_config:
            self.publisher.write_file(job.path("best.toml"), comparison.best_config)
        with self.progress.paused():
            terminal.print_comparison(comparison.measures, job.k, comparison.best_config)
        self.progress.say(self.plan.secrets().hide(f"report: {display_name(path)}"))
        return {"metrics": comparison.table()}

    def _table(self, name: str, table: DataFrame, inputs: tuple[str, ...]) -> None:
        with self.progress.stage(f"writing {name}"):
            self.tables[name] = self.publisher.write_table(name, table) | {"inputs": inputs}

    def _input(self, kind: str, secrets: Secrets) -> dict[str, Any]:
        options, tally = self.plan.inputs[kind], self.data.reading.summaries[kind]
        facts = {
            name: value for name, value in asdict(options).items() if value not in (None, {}, ())
        }
        for name in ("path", "option"):
            if name in facts:
                facts[name] = secrets.hide(facts[name])
        facts |= tally.facts()
        if kind == "ratings" and "items" in self.plan.inputs:
            missing = self.data.listed_in("ratings") & ~self.data.listed_in("items")
            facts["items_not_in_catalogue"] = int(np.count_nonzero(missing))
        return facts


def _iso(seconds: float) -> str:
    # Clamped, since a file may hold times before the year 1.
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=min(max(seconds, -6e10), 2e11))
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
