"""Opens every input of a plan, so that a wrong path or column is found before the work."""

from dataclasses import dataclass, replace

from recspark.app.config import Job, Plan
from recspark.files import ArrowFiles
from recspark.frames import is_connect
from recspark.ingest.columns import NO_RULES
from recspark.ingest.options import Input
from recspark.ingest.readers import Reader
from recspark.ingest.rivals import open_rivals
from recspark.ingest.source import Source


@dataclass(frozen=True)
class Opened:
    """The run's inputs, and by name those that each job has of its own."""

    shared: list[Source]
    own: dict[str, list[Source]]


def open_inputs(plan: Plan, reader: Reader) -> Opened:
    def opened(kind: str, options: Input, jobs: list[Job]) -> Source:
        uses_time = plan.as_of is not None or any(job.model.needs_times(job.inputs) for job in jobs)
        rules = sum((job.model.rule_columns().get(kind, NO_RULES) for job in jobs), NO_RULES)

        def open_input(one: Input) -> Source:
            if is_connect(reader.spark):
                # A path with no scheme is the client's, as the output is, and not the server's.
                one = replace(one, path=tuple(map(ArrowFiles().qualified, one.path)))
            return reader.open(kind, one, uses_time, rules)

        return open_rivals(options, open_input) if kind == "lists" else open_input(options)

    shared = [
        opened(kind, options, [job for job in plan.jobs if job.reads(kind)])
        for kind, options in plan.inputs.items()
    ]
    own = {job.name: [opened(*pair, [job]) for pair in job.own.items()] for job in plan.jobs}
    return Opened(shared, own)
