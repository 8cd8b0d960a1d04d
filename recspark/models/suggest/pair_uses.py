"""The uses of tags that each pair's user has made."""

from dataclasses import dataclass

import numpy as np

from recspark.arrays import Array, Sparse, spans, sparse
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories


@dataclass(frozen=True)
class PairUses:
    """For each pair, its user's uses of tags: use n is shown to pair `pair[n]`."""

    pair: Array
    uses: Events
    ages: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, users: Histories, pairs: Events) -> "PairUses":
        counts = users.events_by_user("tag_uses")
        sizes = counts[pairs["user"]]
        pair = np.repeat(np.arange(len(pairs), dtype=np.int32), sizes)
        uses = users["tag_uses"].take(spans((np.cumsum(counts) - counts)[pairs["user"]], sizes))
        ages = pairs["time"][pair] - uses["time"] if "time" in uses.columns else np.zeros(len(uses))
        return cls(pair, uses, ages, (len(pairs), users.sizes["tag"]))

    def only(self, kept: Array) -> "PairUses":
        return PairUses(self.pair[kept], self.uses.take(kept), self.ages[kept], self.shape)

    def activations(self) -> Array:
        return 1 / np.sqrt(np.maximum(self.ages, 0) + 1)

    def by_tag(self, values: Array | float) -> Sparse:
        return sparse(self.pair, self.uses["tag"], self.shape, values)
