"""The settings that say which ratings are likes, and how they age."""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array
from recspark.ingest.events import Events
from recspark.ingest.values import DAY
from recspark.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class LikeSettings(Settings):
    min_rating: float | None = setting(
        None, "the lowest rating that is a like; by default 4 out of 5, or 8 out of 10"
    )


@dataclass(frozen=True, kw_only=True)
class DecaySettings(LikeSettings):
    decay_days: float = setting(100.0, "the age at which an event counts half", above=0)

    def decay(self, events: Events, as_of: float) -> Array:
        """decay(t) = 1 / (1 + (as_of - t) / decay_days), or 1 when there are no times."""
        if "time" not in events.columns:
            return np.ones(len(events))
        return 1 / (1 + (as_of - events["time"]) / (self.decay_days * DAY))
