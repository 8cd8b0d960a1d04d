"""The settings that say what is a like, how it ages, and whether its item may be listed again."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pyspark.sql import Column

from recspark.arrays import Array
from recspark.ingest.dataset import Dataset
from recspark.ingest.values import DAY
from recspark.settings import Settings, setting

Times = TypeVar("Times", Array, Column)
# Unless a model is told otherwise, a rating below this share of min_rating is a dislike.
DISLIKE_SHARE = 0.75


class Scale(NamedTuple):
    min_rating: float
    dislike_below: float


@dataclass(frozen=True, kw_only=True)
class EventSettings(Settings):
    event_weights: dict[str, float] = setting(
        {}, "what each type of event is worth, as in view=1 cart=3 buy=5"
    )


@dataclass(frozen=True, kw_only=True)
class LikeSettings(EventSettings):
    min_rating: float | None = setting(
        None, "the lowest rating that is a like; by default 4 out of 5, or 8 out of 10"
    )

    def like_threshold(self, data: Dataset) -> float:
        return data.min_rating(self.min_rating)

    def scale(self, data: Dataset) -> Scale:
        min_rating = self.like_threshold(data)
        return Scale(min_rating, min(DISLIKE_SHARE * min_rating, min_rating))


@dataclass(frozen=True, kw_only=True)
class DecaySettings(LikeSettings):
    decay_days: float = setting(100.0, "the age at which an event counts half", above=0)

    def decay(self, time: Times, as_of: float) -> Times:
        return 1 / (1 + (as_of - time) / (self.decay_days * DAY))


@dataclass(frozen=True, kw_only=True)
class RepeatSettings(Settings):
    repeats: str = setting(
        "never",
        "whether a list may have items that its user has had; for a buy-again list, give only",
        choices=("never", "allowed", "only"),
    )
