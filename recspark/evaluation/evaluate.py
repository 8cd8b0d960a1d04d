"""Compares models on events that they have not seen."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from pyspark.sql import DataFrame

from recspark.errors import DataError, unknown
from recspark.evaluation.grid import as_config, check_grid, models_for, variants
from recspark.evaluation.metrics import ACCURACY
from recspark.evaluation.samples import data_shape, sample_lists
from recspark.evaluation.scoring import Measure, score
from recspark.evaluation.splits import SplitSettings
from recspark.evaluation.trial import Questions, Trial, given_test
from recspark.features.explode import exploded
from recspark.features.likes import user_count
from recspark.features.worth import with_worth
from recspark.ingest.dataset import Dataset
from recspark.inputs import EVENT_INPUTS, ITEM_FILTERS
from recspark.models.base import Frame, Model, Options
from recspark.models.likes import LikeSettings
from recspark.models.registry import MODELS
from recspark.schema import OUTPUTS
from recspark.settings import MAX_K, flag, setting

_BASELINE, _OUTSIDE = "popular", "outside"
_ON_REQUEST = ("als", "graph")


@dataclass(frozen=True)
class Comparison:
    trial: Trial
    method: str
    lists: Mapping[str, DataFrame]
    measures: list[Measure]
    best_config: str

    def table(self) -> DataFrame:
        spark = self.trial.divided.workspace.spark
        return spark.createDataFrame(self.measures, OUTPUTS["metrics"]).coalesce(1)

    def report(self) -> dict[str, Any]:
        """Return what a report shows, as plain values."""
        return {
            "task": self.trial.questions.task,
            "method": self.method,
            "measures": self.measures,
            "best_config": self.best_config,
            "shape": data_shape(self.trial.training),
            "samples": sample_lists(self.lists, self.trial),
        }


@dataclass(frozen=True, kw_only=True)
class Evaluation(Model, SplitSettings, LikeSettings):
    """Compare models on held-out events."""

    command = "evaluate"
    needs = (EVENT_INPUTS,)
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
        taggings: Frame | None = None,
        ratings: Frame | None = None,
        items: Frame | None = None,
        test: Frame | None = None,
        lists: Frame | None = None,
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

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        return {"metrics": self.compare(data, k).table()}

    def compare(self, data: Dataset, k: int) -> Comparison:
        is_given = "test" in data.sources
        trial = self._trial(given_test(data) if is_given else self.divide(data, self.task))
        cutoffs = sorted({k, *self.cutoffs})
        models = self._tuned(data, trial.training, k)
        lists = {name: _lists(model, trial.training, cutoffs[-1]) for name, model in models.items()}
        if "lists" in data.sources:
            lists[_OUTSIDE] = _outside_lists(data, self.task)
        tuned = [n for n, m in models.items() if n in self._gridded() and m.command in MODELS]
        return Comparison(
            trial,
            "given" if is_given else self.method(data, self.task),
            lists,
            score(lists, trial, cutoffs, self.thin_below),
            "\n".join(as_config(name, models[name]) for name in tuned),
        )

    def _gridded(self) -> list[str]:
        return [key.partition(".")[0] for key in self.grid]

    def _named(self) -> list[str]:
        return list(dict.fromkeys([*self.models, *self._gridded(), _BASELINE]))

    def _tuned(self, data: Dataset, training: Dataset, k: int) -> dict[str, Model]:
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
            rounds = (1,) if "test" in data.sources else (0, 1)
            trial = self._trial(self.divide(data, self.task, rounds))
            lists = {label: _lists(model, trial.training, k) for label, model in rivals.items()}
            quality = {
                measure["model"]: measure["value"]
                for measure in score(lists, trial, [k], self.thin_below)
                if (measure["segment"], measure["metric"]) == ("all", self.tune_by)
            }
        return {
            name: models[max(range(len(models)), key=lambda n: quality.get(f"{name} {n}", 0))]
            for name, models in options.items()
        }

    def _trial(self, divided: Dataset) -> Trial:
        divided = with_worth(divided, self.event_weights)
        trial = Trial(divided, Questions(self.task, divided.min_rating(self.min_rating)))
        if not user_count(trial.training) or trial.truth.where("NOT is_new").isEmpty():
            raise DataError(
                f"the split leaves nothing to learn from, or no {self.task} to predict for the "
                f"users that it has.\nGive more events, or try another {flag('split')}."
            )
        return trial


def _lists(model: Model, training: Dataset, k: int) -> DataFrame:
    data = model.prepared(training.view(model.inputs()))
    tables = model.fitted(data).tables(data, k)
    return training.workspace.cache(next(iter(tables.values())))


def _outside_lists(data: Dataset, task: str) -> DataFrame:
    if task == "items":
        return data.named(exploded(data, "lists", "item", "rank"), item="item")
    if not data.has("list_tags"):
        raise DataError(f"{data.sources['lists'].origin} has no tag column.")
    return data.named(exploded(data, "list_tags", "item", "tag", "rank"), item="item", tag="tag")
