"""What all models share: their inputs, and the path from DataFrames to a result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, ClassVar, Self, TypedDict

from pyspark.sql import DataFrame

from recspark.distributed.workspace import Workspace, computed
from recspark.errors import ConfigError, unknown
from recspark.frames import described
from recspark.ingest.columns import NO_RULES, RuleColumns
from recspark.ingest.dataset import Dataset
from recspark.ingest.given_frames import Frame, saved_items, spark_frames
from recspark.ingest.id_types import with_id_types
from recspark.ingest.options import ReadOptions
from recspark.ingest.source import frame_source
from recspark.ingest.values import parse_moment
from recspark.settings import Cut, Resources, Settings

__all__ = ["Frame", "Model", "Options"]
_READ_OPTIONS = ("unrated", "time_format", "list_separator")


class Options(TypedDict, total=False):
    """Keyword arguments of every model method; a model refuses the inputs it has no use for."""

    k: int
    as_of: str | float | date | None
    resources: Resources
    unrated: float
    time_format: str
    list_separator: str
    events: Frame | None
    users: Frame | None
    allow_items: Frame | None
    deny_items: Frame | None
    interests: Frame | None
    model: Mapping[str, DataFrame] | None


@dataclass(frozen=True, kw_only=True)
class Model(Settings, ABC):
    command: ClassVar[str]
    # Each entry lists inputs of which at least one must be given.
    needs: ClassVar[tuple[tuple[str, ...], ...]]
    accepts: ClassVar[tuple[str, ...]] = ()
    uses_time: ClassVar[bool] = False
    uses_words: ClassVar[bool] = False

    @abstractmethod
    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        """Return the tables that this model publishes, not yet computed, with their ids as text."""

    def rule_columns(self) -> dict[str, RuleColumns]:
        """Return the columns of each input that this model's rules name."""
        return {}

    def prepared(self, data: Dataset) -> Dataset:
        """Return the dataset as this model's settings see it. Its other methods take that."""
        return data

    def findings(self, data: Dataset) -> dict[str, Any]:
        """Return what the manifest should say of the job. Any `notes` are said in the log too."""
        return {}

    def fitted(self, data: Dataset) -> Self:
        """Return this model with the settings that it chooses from the data filled in."""
        return self

    def inputs(self) -> tuple[str, ...]:
        """Return the inputs that this model can read."""
        needed = [kind for choice in self.needs for kind in choice]
        return tuple(dict.fromkeys([*needed, *self.accepts, "items"]))

    def usual_inputs(self, given: Collection[str]) -> list[str]:
        """Return those of a config's inputs that a job reads, unless it lists its own."""
        return [kind for kind in self.inputs() if kind in given]

    def needs_times(self, given: Collection[str]) -> bool:
        return self.uses_time

    def needs_words(self, given: Collection[str]) -> bool:
        # A saved model has its items' words.
        return self.uses_words and "model" not in given

    def missing(self, given: Mapping[str, object]) -> list[tuple[str, ...]]:
        return [choice for choice in self.needs if not any(kind in given for kind in choice)]

    @contextmanager
    def _reading(self, options: Options, **frames: Frame | None) -> Iterator[tuple[Dataset, int]]:
        """Check a call's arguments, and hold its inputs for as long as the call lasts."""
        settings = ("k", "as_of", "resources", *_READ_OPTIONS)
        known = (*settings, *self.inputs())
        arguments: dict[str, Any] = {**frames, **options}
        given = {
            n: value for n, value in arguments.items() if n not in settings and value is not None
        }
        problems = [unknown("argument", name, known) for name in given if name not in known]
        problems += [f"{self.command} needs {' or '.join(kinds)}." for kinds in self.missing(given)]
        if problems:
            raise ConfigError(*problems)
        k = Cut(k=options.get("k", Cut.k)).k
        as_of = parse_moment("as_of", options.get("as_of"))
        reading = ReadOptions(**{n: arguments[n] for n in _READ_OPTIONS if n in arguments})
        timed = self.needs_times(given) or as_of is not None
        saved = options.get("model")
        spark, inputs = spark_frames(given | ({"model": saved_items(saved)} if saved else {}))
        rules = self.rule_columns()
        sources = [
            frame_source(kind, frame, reading, timed, rules.get(kind, NO_RULES))
            for kind, frame in inputs.items()
        ]
        with Workspace(spark, options.get("resources", Resources())) as workspace:
            data = Dataset.load(workspace, sources, as_of, self.needs_words(given))
            yield self.prepared(replace(data, saved=saved)), k

    def _compute(
        self, table: str | Callable[[Dataset], DataFrame], options: Options, **frames: Frame | None
    ) -> DataFrame:
        """Compute a table now, so that everything it was made from can go."""
        with self._reading(options, **frames) as (data, k):
            result = self.tables(data, k)[table] if isinstance(table, str) else table(data)
            with described(result.sparkSession, f"{self.command}: computing the result"):
                return computed(with_id_types(data, result))
