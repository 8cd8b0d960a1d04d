"""Opens every input of a plan, so that a wrong path or column is found before the work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame

from recspark.app.config import Job, Plan
from recspark.files import ArrowFiles
from recspark.frames import is_connect, stacked
from recspark.ingest.columns import NO_RULES
from recspark.ingest.given_frames import saved_items
from recspark.ingest.options import Input
from recspark.ingest.readers import Reader
from recspark.ingest.rivals import open_rivals
from recspark.ingest.source import Source, frame_source
from recspark.publish.saved_models import model_tables


@dataclass(frozen=True)
class Opened:
    """The run's inputs, and by name those that each job has of its own, and its saved model."""

    shared: list[Source]
    own: dict[str, list[Source]]
    saved: dict[str, Mapping[str, DataFrame]]


def open_inputs(plan: Plan, reader: Reader) -> Opened:
    def qualified(options: Input) -> Input:
        """Under Spark Connect a path with no scheme is the client's, as the output is."""
        if not is_connect(reader.spark):
            return options
        return replace(options, path=tuple(map(ArrowFiles().qualified, options.path)))

    saved = {
        job.name: model_tables(reader.spark, qualified(plan.inputs["model"]).path[0], job.name)
        for job in plan.jobs
        if job.reads("model")
    }

    def opened(kind: str, options: Input, jobs: list[Job]) -> Source:
        if kind == "model":
            return frame_source(kind, stacked(list(map(saved_items, saved.values()))))
        uses_time = plan.as_of is not None or any(job.model.needs_times(job.inputs) for job in jobs)
        rules = sum((job.model.rule_columns().get(kind, NO_RULES) for job in jobs), NO_RULES)

        def open_input(one: Input) -> Source:
            return reader.open(kind, qualified(one), uses_time, rules)

        return open_rivals(options, open_input) if kind == "lists" else open_input(options)

    shared = [
        opened(kind, options, [job for job in plan.jobs if job.reads(kind)])
        for kind, options in plan.inputs.items()
    ]
    own = {job.name: [opened(*pair, [job]) for pair in job.own.items()] for job in plan.jobs}
    return Opened(shared, own, saved)
