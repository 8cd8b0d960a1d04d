"""What the hybrid learns from: a bounded sample of the users, and the items' vectors."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Sparse, inverse
from recspark.distributed.blocks import ShippedMatrix
from recspark.distributed.shipping import Shipped
from recspark.features.likes import item_fans, item_users
from recspark.features.sampling import as_one, pair_draws, sample_users
from recspark.features.tags import uses_by_code
from recspark.features.vectors import UserWeighting, feature_arrays, item_vectors
from recspark.frames import best_of_each, rounded
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.inputs import EVENT_INPUTS
from recspark.models.hybrid.signals import FEATURES_KEPT, Queries, popularity_prior, strengths

# Co-occurrence grows with the square of a history, so a longer one is thinned to about this.
_LONGEST_HISTORY = 2_000
_THINNING_SEED = 2**32 + 1


def short_vectors(data: Dataset) -> DataFrame:
    """Keep the largest features of each item's vector."""
    vectors = item_vectors(data).withColumn("weight", rounded(F.col("weight")))
    largest = best_of_each(vectors, "item", "feature", F.col("weight"), FEATURES_KEPT)
    return data.cached("short_vectors", lambda: largest.drop("rank"))


@dataclass(frozen=True)
class Evidence:
    """Handles that executors can open. `arrays` has each item's prior and feature's rarity."""

    sample: Shipped
    vectors: ShippedMatrix
    weighting: UserWeighting
    arrays: Shipped
    min_rating: float

    @classmethod
    def of(cls, data: Dataset, min_rating: float, max_events: int) -> "Evidence":
        workspace, vocabulary = data.workspace, data.vocabulary

        def thinned(users: Histories) -> Histories:
            shares = _LONGEST_HISTORY / np.maximum(users.events_by_user(*EVENT_INPUTS), 1)

            def thin(events: Events) -> Events:
                draws = pair_draws(users, events, vocabulary["item"], _THINNING_SEED)
                return events.take(draws < shares[events["user"]])

            return users.having(**{kind: thin(users[kind]) for kind in EVENT_INPUTS})

        events = data.having(*EVENT_INPUTS)
        sample = workspace.ship_from(
            "sampling users",
            sample_users(events, max_events / max(item_users(data).sum(), 1), thinned),
            lambda batches: (
                {"history": strengths(users, min_rating)}
                for users in as_one(batches, vocabulary.sizes)
            ),
        )
        counts, shape = feature_arrays(data)["items"], (data.size("item"), data.size("feature"))
        entries = short_vectors(data).drop("is_reason")
        vectors = ShippedMatrix.of(workspace, "shipping item vectors", entries, shape, counts.sum())
        uses = np.pad(uses_by_code(data, "tag"), (0, shape[1] - data.size("tag")))
        arrays = workspace.ship(
            prior=popularity_prior(item_fans(data, min_rating)),
            # A tag is as common as its uses, and a genre or word as the items that have it.
            rarity=inverse(np.sqrt(np.maximum(uses, counts))),
        )
        return cls(sample, vectors, UserWeighting.of(data), arrays, min_rating)

    def history(self) -> Sparse:
        items = self.vectors.shape[0]
        return self.sample["history"] if self.sample.blocks() else Sparse((0, items))

    def queries(self, users: Histories) -> Queries:
        rarity = self.arrays["rarity"]
        return Queries.of(users, self.min_rating, self.vectors, self.weighting, rarity)
