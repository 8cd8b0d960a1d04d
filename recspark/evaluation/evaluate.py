"""Compares models on events that they have not seen."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.errors import DataError, unknown
from recspark.evaluation.grid import as_config, check_grid, models_for, variants
from recspark.evaluation.metrics import ACCURACY
from recspark.evaluation.samples import data_shape, sample_lists
from recspark.evaluation.scoring import Measure, score
from recspark.evaluation.splits import SplitSettings, is_timed
from recspark.evaluation.trial import Questions, Trial, given_test
from recspark.evaluation.verdict import Verdict, best_of, lifts_over
from recspark.features.explode import exploded
from recspark.features.likes import user_count
from recspark.features.worth import with_worth
from recspark.ingest.dataset import Dataset
from recspark.ingest.rivals import with_rival_names
from recspark.ingest.values import iso_time
from recspark.inputs import EVENT_INPUTS, ITEM_FILTERS
from recspark.models.base import Frame, Model, Options
from recspark.models.likes import LikeSettings, RepeatSettings
from recspark.models.registry import MODELS
from recspark.schema import OUTPUTS
from recspark.settings import MAX_K, flag, setting

_UNNAMED_RIVAL = "outside"
_ON_REQUEST = ("als", "graph", "trending", "most-bought")


@dataclass(frozen=True)
class Comparison:
    trial: Trial
    verdict: Verdict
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
            "verdict": self.verdict.sentence(),
            "to_beat": self.verdict.to_beat,
            "measures": self.measures,
            "best_config": self.best_config,
            "shape": data_shape(self.trial.training),
            "samples": sample_lists(self.lists, self.trial),
        }


@dataclass(frozen=True, kw_only=True)
class Evaluation(Model, SplitSettings, LikeSettings, RepeatSettings):
    """Compare models on held-out events."""

    command = "evaluate"
    needs = (EVENT_INPUTS,)
    accepts = ("interests", "test", "lists", *ITEM_FILTERS)
    uses_time = True
    uses_words = True

    task: str = setting("items", "what is predicted", choices=("items", "tags"))
    models: tuple[str, ...] = setting(
        (), "the models to compare with the baselines; by default all that fit, but als and graph"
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
        lists: Frame | Mapping[str, Frame] | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        """`lists` are another system's, or several systems' by name."""
        frames = {
            "taggings": taggings,
            "ratings": ratings,
            "items": items,
            "test": test,
            "lists": with_rival_names(lists) if isinstance(lists, Mapping) else lists,
        }
        return self._compute("metrics", options, **frames)

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        return {"metrics": self.compare(data, k).table()}

    def compare(self, data: Dataset, k: int) -> Comparison:
        is_given = "test" in data.sources
        trial = self._trial(given_test(data) if is_given else self.divide(data, self.task))
        cutoffs = sorted({k, *self.cutoffs})
        baselines = self._baselines(data)
        models = self._tuned(data, trial.training, baselines, k)
        rivals = _rivals(data, self.task, models)
        lists = {name: _lists(model, trial.training, cutoffs[-1]) for name, model in models.items()}
        measures, measured = score(lists | rivals, trial, cutoffs, self.thin_below)

        ndcg, to_beat = _of_all(measures, "ndcg", k), [*baselines, *rivals]
        lifts = lifts_over(best_of(to_beat, ndcg), measured, k)
        method = "given" if is_given else self.method(data, self.task)
        cut = iso_time(trial.divided.as_of()).replace(".000", "") if method == "time" else None
        repeat_share = trial.repeat_share() if self.task == "items" else None
        tuned = [n for n, m in models.items() if n in self._gridded() and m.command in MODELS]
        return Comparison(
            trial,
            Verdict(k, ndcg, to_beat, lifts, method, cut, repeat_share),
            lists | rivals,
            measures + lifts,
            "\n".join(as_config(name, models[name]) for name in tuned),
        )

    def _baselines(self, data: Dataset) -> list[str]:
        if self.task == "tags":
            return ["popular"]
        wanted = {
            "popular": True,
            "trending": is_timed(data),
            "most-bought": self.repeats != "never",
        }
        return [name for name in wanted if wanted[name]]

    def _gridded(self) -> list[str]:
        return [key.partition(".")[0] for key in self.grid]

    def _named(self) -> list[str]:
        return list(dict.fromkeys([*self.models, *self._gridded()]))

    def _tuned(
        self, data: Dataset, training: Dataset, baselines: list[str], k: int
    ) -> dict[str, Model]:
        """Return each model with the grid's best settings, judged without the test events."""
        known, names = models_for(self.task), self._named()
        if not self.models and not self.grid:
            fits = [
                n
                for n, m in known.items()
                if n not in _ON_REQUEST and not m().missing(training.sources)
            ]
            lacks = {"genre": not training.size("genre"), "tag-score": not training.size("tag")}
            names = [name for name in fits if not lacks.get(name)]
        common = {n: getattr(self, n) for n in (*LikeSettings.names(), *RepeatSettings.names())}
        options = {n: variants(n, known[n], self.grid, common) for n in [*names, *baselines]}
        contenders = {
            f"{name} {number}": model
            for name, models in options.items()
            for number, model in enumerate(models)
            if len(models) > 1
        }
        quality = {}
        if contenders:
            rounds = (1,) if "test" in data.sources else (0, 1)
            trial = self._trial(self.divide(data, self.task, rounds))
            lists = {label: _lists(model, trial.training, k) for label, model in contenders.items()}
            measures, _ = score(lists, trial, [k], self.thin_below)
            quality = _of_all(measures, self.tune_by, k)
        return {
            name: models[max(range(len(models)), key=lambda n: quality.get(f"{name} {n}", 0))]
            for name, models in options.items()
        }

    def _trial(self, divided: Dataset) -> Trial:
        divided = with_worth(divided, self.event_weights)
        trial = Trial(divided, Questions(self.task, self.scale(divided), self.repeats))
        if not user_count(trial.training) or trial.truth.where("NOT is_new").isEmpty():
            raise DataError(
                f"the split leaves nothing to learn from, or no {self.task} to predict for the "
                f"users that it has.\nGive more events, or try another {flag('split')} or "
                f"{flag('repeats')}."
            )
        return trial


def _lists(model: Model, training: Dataset, k: int) -> DataFrame:
    data = model.prepared(training.view(model.inputs()))
    tables = model.fitted(data).tables(data, k)
    return training.workspace.cache(next(iter(tables.values())))


def _of_all(measures: list[Measure], metric: str, k: int) -> dict[str, float]:
    wanted = ("all", metric, k)
    return {
        m["model"]: m["value"] for m in measures if (m["segment"], m["metric"], m["k"]) == wanted
    }


def _rivals(data: Dataset, task: str, models: Collection[str]) -> dict[str, DataFrame]:
    """Return other systems' lists, by name."""
    if "lists" not in data.sources:
        return {}
    table, entries = ("lists", ["item"]) if task == "items" else ("list_tags", ["item", "tag"])
    if not data.has(table):
        raise DataError(f"{data.sources['lists'].origin} has no tag column.")
    names = data.vocabulary.rivals or [_UNNAMED_RIVAL]
    if taken := [name for name in names if name in models]:
        raise DataError(f"the rival {taken[0]} has the name of a model. Give it another.")
    rows = exploded(data, table, *entries, "rank", "rival").fillna({"rival": 0})
    rows = data.workspace.cache(data.named(rows, **{entry: entry for entry in entries}))
    return {name: rows.where(F.col("rival") == code) for code, name in enumerate(names)}
