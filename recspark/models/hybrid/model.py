"""The hybrid recommender."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.arrays import Array
from recspark.distributed.workspace import computed
from recspark.errors import ConfigError, DataError
from recspark.frames import described
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.ingest.vocabulary import FEATURES
from recspark.inputs import EVENT_INPUTS, LIST_FILTERS
from recspark.models.base import Frame, Options
from recspark.models.hybrid.counting import LONGEST_HISTORY
from recspark.models.hybrid.folds import declared
from recspark.models.hybrid.learning import Learnt, learn, opened
from recspark.models.hybrid.pairs import pairs_of
from recspark.models.hybrid.ranker import Ranker
from recspark.models.hybrid.saving import as_tables, from_tables, saved_settings
from recspark.models.hybrid.signals import Signals, Task
from recspark.models.lists import Scorer
from recspark.models.recommender import EventRecommender
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Top
from recspark.settings import flag, setting

_RETIRED = ("ridge", "content_share", "weights", "max_events")
_REFUSED = "no longer a setting, and refused"
# A user's proposed items and their features take as much room as this many list entries for each
# place in the list.
_COST_PER_PLACE = 100


@dataclass(frozen=True, kw_only=True)
class Hybrid(EventRecommender):
    """Recommend what each user takes next, from order, co-occurrence, trends and content.

    Sparse signals propose items, and a ranker that is fitted on the input's own last periods
    orders them. It needs no settings.
    """

    command = "recommend hybrid"
    accepts = ("interests", "model", *LIST_FILTERS)
    uses_time = True
    uses_words = True

    save_model: bool = setting(False, "publish what is learnt too, for later runs to rank with")
    head_items: int = setting(4096, "popular items in the regression", at_least=1, at_most=16_384)
    ridge: float | None = setting(None, _REFUSED)
    content_share: float | None = setting(None, _REFUSED)
    weights: dict[str, float] | None = setting(None, _REFUSED)
    max_events: int | None = setting(None, _REFUSED)

    def conflicts(self) -> Iterator[str]:
        yield from super().conflicts()
        if given := [flag(name) for name in _RETIRED if getattr(self, name) is not None]:
            yield (
                f"hybrid no longer takes {', '.join(given)}: it learns from all events, and fits "
                "a ranker. Remove the setting. To learn once and rank often, save the model."
            )

    def fit(
        self,
        taggings: Frame | None = None,
        ratings: Frame | None = None,
        items: Frame | None = None,
        **options: Unpack[Options],
    ) -> "FittedHybrid":
        """Learn now, to rank later."""
        with self._reading(options, taggings=taggings, ratings=ratings, items=items) as (data, _):
            with described(data.workspace.spark, "keeping what is learnt"):
                tables = {name: computed(table) for name, table in self.learnt_tables(data).items()}
            return FittedHybrid(self, tables)

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        return super().tables(data, k) | (self.learnt_tables(data) if self.save_model else {})

    def prepared(self, data: Dataset) -> Dataset:
        if data.saved is not None and not self.event_weights:
            weights = _settings(data, data.saved)["event_weights"]
            return EventRecommender.prepared(replace(self, event_weights=weights), data)
        return super().prepared(data)

    def like_threshold(self, data: Dataset) -> float:
        # A few users' ratings may not show the whole scale.
        if data.saved is not None and self.min_rating is None:
            return float(_settings(data, data.saved)["scale"][0])
        return super().like_threshold(data)

    def learnt_tables(self, data: Dataset) -> dict[str, DataFrame]:
        """Return all that is learnt. As `Dataset.saved`, these take the place of learning."""
        learnt = self._learnt(data)
        settings = {**learnt.settings, "event_weights": self.event_weights}
        return as_tables(data, replace(learnt, settings=settings))

    def findings(self, data: Dataset) -> dict[str, Any]:
        found = {"notes": [], **super().findings(data), **self._learnt(data).settings["findings"]}
        if data.saved is None:
            found["notes"] += _notes(found, has_times=data.newest_event() is not None)
            return found
        unknown = int(np.count_nonzero(data.listed_in(*EVENT_INPUTS) & ~data.listed_in("model")))
        if unknown:
            found["notes"] += [f"the model does not know {unknown:,} of the events' items"]
        return found | {"items_not_in_model": unknown}

    def scorer(self, data: Dataset) -> Scorer:
        learnt, scale, vocabulary = self._learnt(data), self.scale(data), data.vocabulary
        task, ranker = Task(**learnt.settings["task"]), Ranker(**learnt.settings["ranker"])
        arrays = learnt.arrays
        # A few users' newest event is no guide to the time, unless it is later than the model.
        now = data.explicit_as_of or max(data.as_of(), learnt.settings["now"] or 0.0)

        def best(users: Histories, candidates: Candidates, k: int) -> Top:
            index, pairs = opened(arrays), pairs_of(users, scale, task.is_timed)
            own = declared(users) @ index["feature_map"]
            return Signals(task, index, pairs, own.sorted_indices(), now).ranked(
                ranker, candidates, k
            )

        def labels() -> dict[str, pa.Array]:
            features = {kind: opened(arrays)[kind] for kind in FEATURES}
            return (
                vocabulary.reasons(["item"]) | features | vocabulary.reasons(["trending", "again"])
            )

        reads = (*EVENT_INPUTS, "tag_uses", "interest_tags", "interest_genres")
        return Scorer(best, reads=reads, cost=_cost, labels=labels, fans=learnt.fans)

    def _learnt(self, data: Dataset) -> Learnt:
        if (saved := data.saved) is None:
            choices = self.scale(data), self.repeats, self.head_items
            return data.once(("hybrid", *choices), lambda: learn(data, *choices))
        settings = _settings(data, saved)
        if (repeats := settings["task"]["repeats"]) != self.repeats:
            raise ConfigError(
                f"the model was fitted for {flag('repeats', value=repeats)}. Give that setting, "
                f"or save another model with {flag('repeats', value=self.repeats)}."
            )
        has_events = any(data.reading.summaries[k].rows for k in EVENT_INPUTS if k in data.sources)
        if settings["task"]["is_timed"] and has_events and data.newest_event() is None:
            raise DataError("the model was fitted on times, and the input has none. Give them.")
        return data.once("saved hybrid", lambda: from_tables(data, saved, settings))


@dataclass(frozen=True)
class FittedHybrid:
    """A hybrid that has learnt. It ranks any users, new ones too, from their own events alone."""

    model: Hybrid
    tables: Mapping[str, DataFrame]

    def recommend(
        self,
        taggings: Frame | None = None,
        ratings: Frame | None = None,
        items: Frame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        options["model"] = self.tables
        return self.model.recommend(taggings, ratings, items, **options)

    def with_rules(self, **rules: Any) -> "FittedHybrid":
        return replace(self, model=replace(self.model, **rules))


def _settings(data: Dataset, saved: Mapping[str, DataFrame]) -> dict[str, Any]:
    return data.once("saved settings", lambda: saved_settings(data, saved))


def _cost(users: Histories, k: int) -> Array:
    return _COST_PER_PLACE * max(k, 10) + 4 * users.events_by_user(*EVENT_INPUTS)


def _notes(found: Mapping[str, Any], has_times: bool) -> Iterator[str]:
    if has_times and found["predicts"] != "what comes next":
        yield "too few users came back in the latest periods, so times are not used"
    if found["ranker"] != "trees":
        yield (
            f"with {found['users_learnt_from']:,} users to learn from, trees do not help, "
            "so a blend of the signals orders the lists"
        )
    if found["long_histories"]:
        yield (
            f"{found['long_histories']:,} users have more than {LONGEST_HISTORY:,} items, and "
            "only that many of each count toward what is taken together"
        )
    if not found["factors"]:
        yield "the input is too large for the items' factors, so the ranker does without them"
    if found["user_groups"] > 1:
        yield (
            f"counts were added up from {found['user_groups']} groups of users, each of which "
            f"gave an item's {found['neighbours_kept']} best neighbours"
        )
