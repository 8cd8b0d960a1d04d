"""Compares models on events that they have not seen."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.distributed.parts import Batches, Parts
from recspark.distributed.table import Table
from recspark.errors import DataError, unknown
from recspark.evaluation.grid import as_config, check_grid, models_for, variants
from recspark.evaluation.metrics import ACCURACY
from recspark.evaluation.samples import data_shape, sample_lists
from recspark.evaluation.scoring import Measure, score
from recspark.evaluation.splits import SplitSettings, Trial, given_test
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard
from recspark.inputs import EVENTS, ITEM_FILTERS
from recspark.models.base import Model, Options
from recspark.models.likes import LikeSettings
from recspark.models.registry import MODELS
from recspark.schema import OUTPUTS
from recspark.settings import MAX_K, setting

_BASELINE, _OUTSIDE = "popular", "outside"
_ON_REQUEST = ("als", "graph")


@dataclass(frozen=True)
class Comparison:
    trial: Trial
    training: Dataset
    method: str
    lists: Mapping[str, DataFrame]
    measures: list[Measure]
    best_config: str

    def table(self) -> Table:
        types = dict.fromkeys(("model", "segment", "metric"), pa.string()) | {"k": pa.int32()}
        types |= dict.fromkeys(("value", "low", "high"), pa.float64()) | {"count": pa.int64()}
        rows = Parts.spread(self.training.space, [self.measures])
        batches = rows.map(lambda measures: pa.RecordBatch.from_pylist(measures, pa.schema(types)))
        return Table(batches, OUTPUTS["metrics"])

    def report(self) -> dict[str, Any]:
        """Return what a report shows, as plain values."""
        return {
            "task": self.trial.task,
            "method": self.method,
            "measures": self.measures,
            "best_config": self.best_config,
            "shape": data_shape(self.training, self.trial.min_rating),
            "samples": sample_lists(self.lists, self.trial, self.training),
        }


@dataclass(frozen=True, kw_only=True)
class Evaluation(Model, SplitSettings, LikeSettings):
    """Compare models on held-out events."""

    command = "evaluate"
    needs = (EVENTS,)
    accepts = ("interests", "test", "lists", *ITEM_FILTERS)
    uses_time = True
    uses_words = True

    task: str = setting("items", "what is predicted", choices=("items", "tags"))
    models: tuple[str, ...] = setting(
        (), "the models to compare with popular; by default all that fit, but als and graph"
    )
    cutoffs: tuple[int, ...] = setting(
        (5,), "list lengths to measure besides k", at_least=1, at_most=MAX_K
    )
    thin_below: int = setting(10, "a user with fewer training items is thin, not heavy", at_least=1)
    grid: dict[str, object] = setting(
        {}, "values to try on a validation split, as in tag-score.expand_below=0,3,5"
    )
    tune_by: str = setting("ndcg", "the metric, at k, that the grid is judged by", choices=ACCURACY)

    def conflicts(self) -> Iterator[str]:
        known = models_for(self.task)
        yield from (unknown("model", name, known) for name in self.models if name not in known)
        yield from check_grid(self.task, self.grid)

    def missing(self, given: Mapping[str, object]) -> list[tuple[str, ...]]:
        present = {**given, "pairs": None}
        known = models_for(self.task)
        lacking = [choice for name in self._named() for choice in known[name]().missing(present)]
        if "lists" in given and "test" not in given:
            # Lists that were made from all the events have seen whatever a split would hold out.
            lacking.append(("test",))
        return list(dict.fromkeys(lacking))

    def metrics(
        self,
        taggings: DataFrame | None = None,
        ratings: DataFrame | None = None,
        items: DataFrame | None = None,
        test: DataFrame | None = None,
        lists: DataFrame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        frames = {
            "taggings": taggings,
            "ratings": ratings,
            "items": items,
            "test": test,
            "lists": lists,
        }
        return self._compute("metrics", options, **frames)

    def tables(self, data: Dataset, k: int) -> dict[str, Table]:
        return {"metrics": self.compare(data, k).table()}

    def compare(self, data: Dataset, k: int) -> Comparison:
        is_given = "test" in data.sources
        divided = given_test(data) if is_given else self.divide(data, self.task)
        trial = Trial(divided, self.task, data.min_rating(self.min_rating))
        training = _checked(trial)
        cutoffs = sorted({k, *self.cutoffs})
        models = self._tuned(training, k)
        lists = {name: _lists(model, training, cutoffs[-1]) for name, model in models.items()}
        if "lists" in data.sources:
            lists[_OUTSIDE] = _outside_lists(data, trial)
        tuned = [n for n, m in models.items() if n in self._gridded() and m.command in MODELS]
        return Comparison(
            trial,
            training,
            "given" if is_given else self.method(data, self.task),
            lists,
            score(lists, trial, training, cutoffs, self.thin_below),
            "\n".join(as_config(name, models[name]) for name in tuned),
        )

    def _gridded(self) -> list[str]:
        return [key.partition(".")[0] for key in self.grid]

    def _named(self) -> list[str]:
        return list(dict.fromkeys([*self.models, *self._gridded(), _BASELINE]))

    def _tuned(self, training: Dataset, k: int) -> dict[str, Model]:
        """Return each model with the grid's best settings, judged without the test events."""
        known, names = models_for(self.task), self._named()
        if not self.models and not self.grid:
            fits = [
                n
                for n, m in known.items()
                if n not in _ON_REQUEST and not m().missing(training.sources)
            ]
            names = [name for name in fits if name != "genre" or training.size("genre")]
        options = {name: variants(name, known[name], self.grid, self.min_rating) for name in names}
        rivals = {
            f"{name} {number}": model
            for name, models in options.items()
            for number, model in enumerate(models)
            if len(models) > 1
        }
        quality = {}
        if rivals:
            trial = Trial(
                self.divide(training, self.task, 1), self.task, training.min_rating(self.min_rating)
            )
            inner = _checked(trial)
            lists = {label: _lists(model, inner, k) for label, model in rivals.items()}
            quality = {
                measure["model"]: measure["value"]
                for measure in score(lists, trial, inner, [k], self.thin_below)
                if (measure["segment"], measure["metric"]) == ("all", self.tune_by)
            }
        return {
            name: models[max(range(len(models)), key=lambda n: quality.get(f"{name} {n}", 0))]
            for name, models in options.items()
        }


def _checked(trial: Trial) -> Dataset:
    training = trial.training()
    if not training.totals(trial.min_rating).users or trial.truth().isEmpty():
        raise DataError(
            f"the split leaves nothing to learn from, or no {trial.task} to predict.\n"
            "Give more events, or try another --split."
        )
    return training


def _lists(model: Model, training: Dataset, k: int) -> DataFrame:
    """Return a model's lists, with ids as text."""
    tables = model.tables(training.view(model.inputs()), k)
    return training.space.cache(next(iter(tables.values())).without_casts().frame())


def _outside_lists(data: Dataset, trial: Trial) -> DataFrame:
    table = "lists.tag" if trial.task == "tags" else "lists"
    names, coded = data.names, dict.fromkeys(["item", trial.entry])
    if trial.task == "tags" and "tag" not in data.reading.census.tallies["lists"].lists:
        raise DataError(f"{data.sources['lists'].origin} has no tag column.")

    def batches(shard: Shard) -> Batches:
        if len(rows := shard[table]):
            columns = {name: names.get().names[name].take(rows[name]) for name in coded}
            yield pa.record_batch(
                {"user": shard.users.take(rows["user"]), **columns, "rank": rows["rank"]}
            )

    return data.shards.to_frame(
        batches, f"user string, {' string, '.join(coded)} string, rank double"
    )
