"""What many people have taken lately."""

from dataclasses import dataclass

from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.errors import DataError
from recspark.features.likes import fans
from recspark.frames import rounded
from recspark.ingest.dataset import Dataset
from recspark.ingest.values import DAY
from recspark.inputs import EVENT_INPUTS
from recspark.models.lists import Scorer
from recspark.models.popular import same_for_all
from recspark.models.recommender import EventRecommender
from recspark.settings import flag, setting

# A fan from longer ago counts as if from then, so that no score is too small to be rounded.
_MOST_HALF_LIVES = 600


@dataclass(frozen=True, kw_only=True)
class Trending(EventRecommender):
    """Recommend the items that the most users liked or tagged lately.

    score(i) = Σ over i's fans of  2 ^ -(the age of their last event with i / half_life_days)
    """

    command = "recommend trending"
    uses_time = True

    half_life_days: float = setting(7.0, "the age at which a fan counts half", above=0)

    def scores(self, data: Dataset) -> Array:
        for kind in filter(data.has, EVENT_INPUTS):
            if not data.has(kind, "time"):
                cure = flag(kind, "column", value={"time": "NAME"})
                raise DataError(
                    f"trending needs times, and {data.sources[kind].origin} has none.\n"
                    f"Name them with {cure}, or use popular."
                )
        half_lives = (data.as_of() - F.col("time")) / (self.half_life_days * DAY)
        score = F.sum(F.pow(F.lit(2.0), -F.least(half_lives, F.lit(_MOST_HALF_LIVES))))
        scores = (
            fans(data, self.like_threshold(data)).groupBy("item").agg(rounded(score).alias("s"))
        )
        return data.by_code("finding what is trending", scores)["s"]

    def scorer(self, data: Dataset) -> Scorer:
        return same_for_all(data, self.scores(data), "trending")
