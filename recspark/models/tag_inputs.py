"""The inputs of the tag models: a tagging log, or a catalogue's tags and what users liked."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

from recspark.features.liked_tags import with_liked_tags
from recspark.features.tags import check_tags
from recspark.features.worth import with_worth
from recspark.ingest.dataset import Dataset
from recspark.inputs import EVENT_INPUTS
from recspark.models.base import Model
from recspark.models.likes import LikeSettings
from recspark.models.recommender import EventRecommender

TAG_INPUTS = ("taggings", "items")


@dataclass(frozen=True, kw_only=True)
class _OfTags(Model):
    def usual_inputs(self, given: Collection[str]) -> list[str]:
        # Beside a tagging log, a config's ratings and events are there for its other jobs.
        unread = ("ratings", "events") if "taggings" in given else ()
        return [kind for kind in super().usual_inputs(given) if kind not in unread]


@dataclass(frozen=True, kw_only=True)
class TagModel(LikeSettings, _OfTags):
    accepts: ClassVar[tuple[str, ...]] = EVENT_INPUTS

    def prepared(self, data: Dataset) -> Dataset:
        check_tags(data, self.command)
        return with_liked_tags(with_worth(data, self.event_weights), self.like_threshold(data))


@dataclass(frozen=True, kw_only=True)
class TagRecommender(EventRecommender, _OfTags):
    needs = (TAG_INPUTS, EVENT_INPUTS)

    def prepared(self, data: Dataset) -> Dataset:
        check_tags(data, self.command)
        return with_liked_tags(super().prepared(data), self.like_threshold(data))
