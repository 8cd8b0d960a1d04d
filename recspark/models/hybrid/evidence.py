"""What the hybrid learns from: a bounded sample of the users, and the items' vectors."""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array, Sparse, inverse
from recspark.distributed.matrix import Matrix, Rows
from recspark.distributed.workspace import Shipped
from recspark.features.splitting import pair_draws, sample_users
from recspark.features.vectors import ItemVectors, Weighting
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.shard import Shard
from recspark.inputs import EVENTS
from recspark.models.hybrid.signals import FEATURES_KEPT, Queries, histories, popularity_prior
from recspark.ranking.top import strongest

# Co-occurrence grows with the square of a history, so a longer one is thinned to about this.
_LONGEST_HISTORY = 2_000
_THINNING_SEED = 2**32 + 1


@dataclass(frozen=True)
class Evidence:
    """Handles that executors can open."""

    history: Shipped[Sparse]
    vectors: Rows
    weighting: Weighting
    prior: Shipped[Array]
    rarity: Shipped[Array]
    min_rating: float

    def queries(self, shard: Shard) -> Queries:
        return Queries.of(shard, self.min_rating, self.vectors, self.weighting, self.rarity.get())


def gather(data: Dataset, min_rating: float, max_events: int) -> tuple[Evidence, Matrix]:
    """Return the evidence, and the items' vectors where they are computed."""
    totals, names = data.totals(min_rating), data.names
    vectors = ItemVectors.of(data, totals)
    short = vectors.matrix.map(lambda band: strongest(band.values, FEATURES_KEPT)).cache()

    def thinned(shard: Shard) -> Shard:
        shares = _LONGEST_HISTORY / np.maximum(shard.events_by_user(*EVENTS), 1)

        def thin(events: Events) -> Events:
            draws = pair_draws(shard, events, names.get().names["item"], _THINNING_SEED)
            return events.take(draws < shares[events["user"]])

        return Shard(
            shard.users,
            {kind: thin(shard[kind]) for kind in EVENTS if kind in shard.tables},
            shard.sizes,
        )

    sample = sample_users(data.shards, max_events / max(totals.item_users.sum(), 1), thinned)
    (history,) = sample.map(lambda shard: histories(shard, min_rating)).ship()
    prior = data.space.ship(popularity_prior(totals.item_fans))
    uses = np.pad(totals.tag_uses, (0, short.shape[1] - len(totals.tag_uses)))
    # A tag is as common as its uses, and a genre or word as the items that have it.
    rarity = data.space.ship(inverse(np.sqrt(np.maximum(uses, vectors.frequencies))))
    return Evidence(history, short.ship(), vectors.weighting, prior, rarity, min_rating), short
