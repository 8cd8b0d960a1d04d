"""Carries out a plan: read once, run each job, publish as one run."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.app.config import Job, Plan
from recspark.app.failures import explained
from recspark.app.manifest import (
    describe_tables,
    input_facts,
    manifest_of,
    with_reasons_spelt,
)
from recspark.app.opening import Opened, open_inputs
from recspark.app.outcome import Outcome
from recspark.app.session import spark_session
from recspark.distributed.workspace import Workspace
from recspark.errors import ConfigError, DataError, spelt
from recspark.evaluation.evaluate import Evaluation
from recspark.features.catalogue import titles
from recspark.files import display_name
from recspark.frames import stacked
from recspark.ingest.dataset import Dataset
from recspark.ingest.id_types import with_id_types
from recspark.ingest.options import Input
from recspark.ingest.readers import Reader
from recspark.ingest.reading import Reading, read
from recspark.ingest.source import Source
from recspark.inputs import EVENT_INPUTS
from recspark.models.likes import LikeSettings
from recspark.publish.export.exporter import check_session
from recspark.publish.publisher import Publisher
from recspark.report import terminal
from recspark.report.progress import Progress
from recspark.schema import MODEL_TABLES


def run(plan: Plan) -> None:
    output, verbose = str(plan.publishing.output), plan.runtime.verbose
    is_short = all(options.is_small_local_file() for options in plan.inputs.values())
    with Progress() as progress:
        outcome = Outcome(output, plan.export, progress, plan.secrets(), verbose)
        with (
            outcome.reported(),
            spark_session(plan.runtime, outcome.secrets, progress, is_short) as spark,
        ):
            check_session(spark, plan.export)
            publisher = Publisher(spark, plan.publishing)
            outcome.current = publisher.current
            with explained(outcome.secrets, verbose, ConfigError, "cannot keep views"):
                publisher.check_views([job.name for job in plan.jobs])
            with Workspace(spark, plan.resources) as space:
                with progress.stage("reading the inputs"):
                    reader = Reader(spark, publisher.own_paths())
                    with explained(outcome.secrets, verbose, DataError, "cannot open an input"):
                        opened = open_inputs(plan, reader)
                    with_words = any(job.model.needs_words(job.inputs) for job in plan.jobs)
                    data = Dataset.load(space, opened.shared, plan.as_of, with_words)
                manifest = _Run(plan, opened, data, publisher, progress).write()
            _publish(publisher, manifest | {"timings": progress.timings()}, outcome)


def _publish(publisher: Publisher, manifest: dict[str, Any], outcome: Outcome) -> None:
    with outcome.progress.stage("publishing"):
        publisher.publish(manifest)
    moved = publisher.current.moved
    state = "published" if moved else "stored, as a backfill that is older than the current tables"
    outcome.say(f"{state}: run {publisher.run} in {outcome.output}: {describe_tables(manifest)}")
    if moved:
        outcome.export()
    publisher.prune()


class _Run:
    """Writes a plan's tables into a run's folder, and keeps what the manifest says of them."""

    def __init__(
        self, plan: Plan, opened: Opened, data: Dataset, publisher: Publisher, progress: Progress
    ) -> None:
        self.plan, self.data, self.publisher, self.progress = plan, data, publisher, progress
        self.opened = opened
        self.inputs: dict[str, Any] = {}
        self.tables: dict[str, Any] = {}
        self.findings: dict[str, Any] = {}
        self.rejects: dict[str, DataFrame] = {}

    def write(self) -> dict[str, Any]:
        plan, data = self.plan, self.data
        inputs = self.inputs
        for source in self.opened.shared:
            self._describe(source.kind, plan.inputs[source.kind], source, data.reading)
        for kind in (kind for kind in EVENT_INPUTS if kind in inputs and "items" in inputs):
            missing = data.listed_in(kind) & ~data.listed_in("items")
            inputs[kind]["items_not_in_catalogue"] = int(np.count_nonzero(missing))
        jobs = {job.name or job.model.command: self._job(job) for job in plan.jobs}
        if "items" in plan.inputs:
            strictest = max(job.min_ratio for job in plan.jobs if "items" in job.inputs)
            self._table("titles", with_id_types(data, titles(data)), ("items",), strictest)
        if self.rejects:
            rejects = with_reasons_spelt(stacked(list(self.rejects.values())), plan)
            self._table("rejects", rejects, (), 0)
        manifest = manifest_of(plan, self.publisher.spark.version, jobs, inputs, self.tables)
        return manifest | ({"findings": self.findings} if self.findings else {})

    def _describe(self, name: str, options: Input, source: Source, reading: Reading) -> None:
        summary = reading.summaries[source.kind]
        self.inputs[name] = input_facts(source.kind, options, summary)
        for notice in summary.notices(source, self.plan.as_of):
            self.progress.say(self.plan.secrets().hide(f"warning: {notice}"))
        if options.max_bad_share:
            own = reading.rejects().where(F.col("input") == source.kind)
            self.rejects[name] = own.withColumn("input", F.lit(name))

    def _dataset_of(self, job: Job) -> Dataset:
        data = self.data
        if sources := self.opened.own[job.name]:
            reading = read(data.workspace, sources, self.plan.as_of, with_words=False)
            for source in sources:
                self._describe(job.path(source.kind), job.own[source.kind], source, reading)
            data = data.with_inputs(sources, reading)
        data = data.view(job.inputs)
        saved = self.opened.saved.get(job.name)
        return job.model.prepared(replace(data, saved=saved) if saved else data)

    def _job(self, job: Job) -> dict[str, Any]:
        label = job.name or job.model.command
        with self.progress.stage(f"preparing {label}"):
            data = self._dataset_of(job)
            model = job.model.fitted(data)
            tables = (
                self._evaluate(job, model, data)
                if isinstance(model, Evaluation)
                else model.tables(data, job.k)
            )
            if findings := model.findings(data):
                self.findings[label] = findings
        if "notes" in findings:
            findings["notes"] = [spelt(note, self.plan.interface) for note in findings["notes"]]
            for note in findings["notes"]:
                self.progress.say(f"{label}: {note}")
        inputs = (*filter(job.reads, self.plan.inputs), *map(job.path, job.own))
        for name, table in tables.items():
            typed = table if name in MODEL_TABLES else with_id_types(data, table)
            self._table(job.path(name), typed, inputs, job.min_ratio)
        settings = {"command": model.command, "k": job.k, **asdict(model)}
        if isinstance(model, LikeSettings) and "ratings" in job.inputs:
            settings["min_rating"] = model.like_threshold(data)
        return settings

    def _evaluate(self, job: Job, model: Evaluation, data: Dataset) -> dict[str, DataFrame]:
        # Imported here, because the plotting library is slow to load.
        from recspark.report.html import render_report

        comparison = model.compare(data, job.k)
        verdict = comparison.verdict
        self.findings[job.name or model.command] = {
            "verdict": verdict.sentence(),
            "reference": verdict.reference,
            "cut": verdict.cut,
            "repeat_share": verdict.repeat_share,
        }
        report = render_report(comparison.report(), job.k)
        path = self.publisher.write_file(job.path("report.html"), report)
        if comparison.best_config:
            self.publisher.write_file(job.path("best.toml"), comparison.best_config)
        with self.progress.paused():
            terminal.print_comparison(
                verdict.sentence(), comparison.measures, job.k, comparison.best_config
            )
        self.progress.say(self.plan.secrets().hide(f"report: {display_name(path)}"))
        return {"metrics": comparison.table()}

    def _table(
        self, name: str, table: DataFrame, inputs: tuple[str, ...], min_ratio: float
    ) -> None:
        with self.progress.stage(f"writing {name}"):
            facts = self.publisher.write_table(name, table, known_items=self.data.size("item"))
        self.tables[name] = facts | {"inputs": inputs, "min_ratio": min_ratio}
