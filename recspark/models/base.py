"""What all models share: their inputs, and the path from DataFrames to a result."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, Self, TypedDict

from pyspark.sql import DataFrame

from recspark.distributed.table import Table
from recspark.distributed.workspace import Workspace
from recspark.errors import ConfigError, unknown
from recspark.ingest.dataset import Dataset
from recspark.ingest.source import frame_source
from recspark.ingest.values import parse_moment
from recspark.settings import Cut, Resources, Settings


class Options(TypedDict, total=False):
    """Keyword arguments of every model method; a model refuses the inputs it has no use for."""

    k: int
    as_of: str | float | date | None
    resources: Resources
    users: DataFrame | None
    allow_items: DataFrame | None
    deny_items: DataFrame | None
    interests: DataFrame | None


@dataclass(frozen=True, kw_only=True)
class Model(Settings, ABC):
    command: ClassVar[str]
    # Each entry lists inputs of which at least one must be given.
    needs: ClassVar[tuple[tuple[str, ...], ...]]
    accepts: ClassVar[tuple[str, ...]] = ()
    uses_time: ClassVar[bool] = False
    uses_words: ClassVar[bool] = False

    @abstractmethod
    def tables(self, data: Dataset, k: int) -> dict[str, Table]:
        """Return the tables that this model publishes, not yet computed."""

    def fitted(self, data: Dataset) -> Self:
        """Return this model with the settings that it chooses from the data filled in."""
        return self

    def inputs(self) -> tuple[str, ...]:
        """Return the inputs that this model can read."""
        needed = [kind for choice in self.needs for kind in choice]
        return tuple(dict.fromkeys([*needed, *self.accepts, "items"]))

    def missing(self, given: Mapping[str, object]) -> list[tuple[str, ...]]:
        return [choice for choice in self.needs if not any(kind in given for kind in choice)]

    @contextmanager
    def _reading(
        self, options: Options, **frames: DataFrame | None
    ) -> Iterator[tuple[Dataset, int]]:
        """Check a call's arguments, and hold its inputs for as long as the call lasts."""
        settings = ("k", "as_of", "resources")
        known = (*settings, *self.inputs())
        given: dict[str, Any] = {
            name: value
            for name, value in {**frames, **options}.items()
            if name not in settings and value is not None
        }
        problems = [unknown("argument", name, known) for name in given if name not in known]
        problems += [f"{self.command} needs {' or '.join(kinds)}." for kinds in self.missing(given)]
        problems = problems or [
            f"{name} must be a Spark DataFrame, not {type(value).__name__}."
            for name, value in given.items()
            if not hasattr(value, "mapInArrow")
        ]
        if problems:
            raise ConfigError(*problems)
        k = Cut(k=options.get("k", Cut.k)).k
        as_of = parse_moment("as_of", options.get("as_of"))
        timed = self.uses_time or as_of is not None
        sources = [frame_source(kind, frame, uses_time=timed) for kind, frame in given.items()]
        spark = sources[0].scans[0].frame.sparkSession
        with Workspace(spark, options.get("resources", Resources())) as space:
            yield Dataset.load(space, sources, as_of, self.uses_words), k

    def _compute(self, table: str, options: Options, **frames: DataFrame | None) -> DataFrame:
        """Compute one table now and cache it, so that everything it was made from can go."""
        with self._reading(options, **frames) as (data, k):
            result = self.tables(data, k)[table].frame().persist()
            result.count()
        return result
