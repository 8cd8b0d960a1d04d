"""A run's plan, checked as a whole before Spark starts. Flags and TOML both end up here."""

import os
import re
import time
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeVar

from recspark.app.secrets import Secrets
from recspark.app.site_settings import read_text
from recspark.errors import ConfigError, DataError, Interface, unknown
from recspark.evaluation.evaluate import Evaluation
from recspark.ingest.options import Input
from recspark.ingest.values import parse_moment
from recspark.inputs import INPUTS, LIST_FILTERS
from recspark.models.base import Model
from recspark.models.likes import LikeSettings
from recspark.models.registry import MODELS
from recspark.publish.export.options import Export
from recspark.publish.gates import CLOCK_SLACK
from recspark.publish.publisher import Gate, Publishing
from recspark.publish.tables import job_of, name_clashes
from recspark.settings import Cut, Resources, Settings, flag, setting

T = TypeVar("T")
COMMANDS: Mapping[str, type[Model]] = {**MODELS, Evaluation.command: Evaluation}
# A command run by itself is one job with this name, and its tables have no prefix.
UNNAMED = ""
_JOB_NAME = re.compile(r"[^\W_][\w-]*")
_RESERVED_NAMES = ("titles", "rejects")
# These describe the data, so a config may give them once for all its jobs.
_SHARED_SETTINGS = LikeSettings.names()


@dataclass(frozen=True, kw_only=True)
class Runtime(Settings):
    spark: dict[str, str] = setting({}, "a Spark setting, as in spark.driver.memory=4g")
    verbose: bool = setting(False, "show Spark's own log, and full error traces")


RUN_SETTINGS: tuple[type[Settings], ...] = (Publishing, Cut, Resources, Runtime)


@dataclass(frozen=True)
class Job:
    """`inputs` are the kinds that it reads, of which those in `own` are not the run's."""

    name: str
    model: Model
    k: int
    inputs: tuple[str, ...]
    min_ratio: float
    own: Mapping[str, Input]

    def reads(self, kind: str) -> bool:
        """Tell whether it reads one of the run's inputs."""
        return kind in self.inputs and (kind not in self.own or kind == "deny_items")

    def path(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name


@dataclass(frozen=True)
class Plan:
    inputs: Mapping[str, Input]
    jobs: list[Job]
    publishing: Publishing
    as_of: float | None
    resources: Resources
    runtime: Runtime
    export: Export | None

    @property
    def interface(self) -> Interface:
        return Interface.FLAGS if self.jobs[0].name == UNNAMED else Interface.CONFIG

    def secrets(self) -> Secrets:
        inputs = [*self.inputs.values(), *(own for job in self.jobs for own in job.own.values())]
        return secrets_of(str(self.publishing.output), self.runtime, self.export, inputs)


def secrets_of(
    output: str, runtime: Runtime, export: Export | None, inputs: Collection[Input] = ()
) -> Secrets:
    paths = [
        output,
        os.environ.get("SPARK_REMOTE", ""),
        *(path for options in inputs for path in options.path),
    ]
    option_sets = [runtime.spark, *(options.spark_options() for options in inputs)]
    option_sets += [export.writer_options()] if export else []
    return Secrets([*option_sets, *({"path": path} for path in paths)])


def read_config(path: str) -> dict[str, Any]:
    try:
        values = tomllib.loads(read_text(path).removeprefix("\ufeff"))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror or error}.") from None
    except ValueError as error:
        raise ConfigError(f"{path} is not TOML in UTF-8: {error}.") from None
    if isinstance(values.get("inputs"), dict):
        values["inputs"] = {kind: _as_table(given) for kind, given in values["inputs"].items()}
    return values


def _as_table(given: Any) -> Any:
    """An input may be written as just its path."""
    return {"path": given} if isinstance(given, str | list) else given


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Lay overrides over a config, table by table."""
    result = dict(base)
    for key, value in overrides.items():
        nests = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if nests else value
    return result


def _dotted(table: Any) -> Any:
    """Undo TOML's nesting of dotted keys, such as spark.driver.memory."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = _dotted(value)
        flat |= (
            {f"{key}.{k}": v for k, v in inner.items()} if isinstance(inner, dict) else {key: value}
        )
    return flat


def _as_text(table: Any) -> Any:
    """Let the values that Spark takes as text be written as TOML numbers and booleans."""
    if not isinstance(table, dict):
        return table
    return {
        k: str(v).lower() if isinstance(v, int | float) else v for k, v in _dotted(table).items()
    }


@dataclass
class _Checker:
    problems: list[str] = field(default_factory=list)

    def attempt(self, place: str, build: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return build(*arguments)
        except ConfigError as error:
            self.problems += [f"{place}: {problem}" if place else problem for problem in error.args]
            return None

    def tables(self, values: Mapping[str, Any], key: str) -> dict[str, Any]:
        found = values.get(key, {})
        if isinstance(found, dict) and all(isinstance(entry, dict) for entry in found.values()):
            return found
        self.problems.append(f"{key} must hold named tables, as in [{key}.NAME].")
        return {}


def make_plan(values: Mapping[str, Any]) -> Plan:
    """Check a config, and raise one error that lists all its mistakes."""
    checker, values = _Checker(), dict(values)
    if isinstance(values.get("as_of"), date | int | float):
        values["as_of"] = str(values["as_of"])
    values["spark"] = _as_text(values.get("spark", {}))
    known = [
        "inputs",
        "jobs",
        "export",
        *_SHARED_SETTINGS,
        *(name for group in RUN_SETTINGS for name in group.names()),
    ]
    checker.problems += [unknown("key", key, known) for key in values if key not in known]
    groups: list[Any] = [
        checker.attempt("", group.from_values, {n: values[n] for n in group.names() if n in values})
        for group in RUN_SETTINGS
    ]
    publishing, cut, resources, runtime = groups
    as_of = checker.attempt("", parse_moment, "as_of", values.get("as_of"))

    given = checker.tables(values, "inputs")
    inputs: dict[str, Any] = {
        k: checker.attempt(f"inputs.{k}", _input, k, v) for k, v in given.items()
    }
    inherited = {"k": (cut or Cut()).k, "min_ratio": (publishing or Gate()).min_ratio}
    shared = {name: _dotted(values[name]) for name in _SHARED_SETTINGS if name in values}
    shared = shared if checker.attempt("", LikeSettings.from_values, shared) else {}
    jobs: list[Any] = [
        checker.attempt(name and f"jobs.{name}", _job, name, inherited | table, given, shared)
        for name, table in checker.tables(values, "jobs").items()
    ]
    if not jobs:
        checker.problems.append(
            'there is no job. Add one, as in [jobs.main] command = "recommend hybrid".'
        )
    export = checker.attempt("export", export_of, values)
    if not checker.problems:
        checker.problems += _export_mistakes(export, jobs) if export else []
        used = {kind for job in jobs for kind in inputs if job.reads(kind)}
        checker.problems += [
            f"inputs.{kind}: no job reads it." for kind in inputs if kind not in used
        ]
    if checker.problems:
        raise ConfigError(*checker.problems)
    if as_of is not None and as_of > time.time() + CLOCK_SLACK.total_seconds():
        raise DataError(
            f"{flag('as_of', value=values['as_of'])} is in the future. Give a time that has "
            "passed, or leave it out to use all events."
        )
    return Plan(inputs, jobs, publishing, as_of, resources, runtime, export)


def runtime_of(values: Mapping[str, Any]) -> Runtime:
    """Take from a config only what says how to run Spark."""
    given = {name: values[name] for name in Runtime.names() if name in values}
    return Runtime.from_values(given | {"spark": _as_text(values.get("spark", {}))})


def export_of(values: Mapping[str, Any]) -> Export | None:
    if (table := values.get("export")) is None:
        return None
    if not isinstance(table, dict):
        raise ConfigError("it must be a table, as in [export].")
    return Export.from_values({key: _as_text(value) for key, value in table.items()})


def _export_mistakes(export: Export, jobs: list[Job]) -> list[str]:
    names = [
        job.name for job in jobs if not export.tables or job.name in map(job_of, export.tables)
    ]
    return [
        f"export: jobs {one} and {other} would share their tables. Rename one."
        for one, other in name_clashes(names)
    ]


def _input(kind: str, table: Any) -> Input | None:
    if kind not in INPUTS:
        raise ConfigError(unknown("input", kind, INPUTS))
    if not isinstance(table, Mapping):
        raise ConfigError("it must be a path or a table.")
    checker, roles = _Checker(), INPUTS[kind].roles
    table = {key: _as_text(value) for key, value in table.items()}
    if isinstance(table.get("column"), dict):
        checker.problems += [
            unknown("column", role, roles) for role in table["column"] if role not in roles
        ]
    options = checker.attempt("", Input.from_values, table)
    if kind == "model" and options and len(options.path) != 1:
        checker.problems.append("give the path of one published folder.")
    if checker.problems:
        raise ConfigError(*checker.problems)
    return options


def _job(
    name: str, table: Mapping[str, Any], given: Collection[str], shared: Mapping[str, Any]
) -> Job:
    checker = _Checker()
    own: dict[str, Any] = {
        kind: checker.attempt(kind, _input, kind, _as_table(table[kind]))
        for kind in LIST_FILTERS
        if kind in table
    }
    table = {key: _dotted(value) for key, value in table.items() if key not in own}
    if name != UNNAMED and (not _JOB_NAME.fullmatch(name) or name in _RESERVED_NAMES):
        checker.problems.append(
            "a job's name is letters, digits, - and _, and not titles or rejects."
        )
    command, wanted = table.pop("command", None), table.pop("inputs", None)
    cut = checker.attempt("", Cut.from_values, {"k": table.pop("k")})
    gate = checker.attempt("", Gate.from_values, {"min_ratio": table.pop("min_ratio")})
    if not isinstance(command, str) or command not in COMMANDS:
        raise ConfigError(*checker.problems, unknown("command", str(command or '""'), COMMANDS))

    shared = {key: value for key, value in shared.items() if key in COMMANDS[command].names()}
    model = checker.attempt("", COMMANDS[command].from_values, shared | table)
    reader = model or COMMANDS[command]()
    readable = [kind for kind in reader.inputs() if kind in given]
    if wanted is None and name != UNNAMED:
        readable = reader.usual_inputs(given)
    elif wanted is not None:
        wanted = list(map(str, wanted)) if isinstance(wanted, list) else [str(wanted)]
        checker.problems += [
            unknown("input", kind, readable) for kind in wanted if kind not in readable
        ]
        # A job may narrow what it learns from, but never lift the run's deny list.
        readable = [kind for kind in readable if kind in (*wanted, "deny_items")]
    checker.problems += [
        f"{command} reads no {kind}." for kind in own if kind not in reader.inputs()
    ]
    readable = list(dict.fromkeys([*readable, *own]))
    for kinds in reader.missing(dict.fromkeys(readable)):
        names = [f"[inputs.{kind}]" if name else flag(kind, "path") for kind in kinds]
        checker.problems.append(f"{command} needs {' or '.join(names)}.")
    if checker.problems or model is None or cut is None or gate is None:
        raise ConfigError(*checker.problems)
    return Job(name, model, cut.k, tuple(readable), gate.min_ratio, own)
