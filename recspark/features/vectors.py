"""Items as unit vectors over their tags, genres and words."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from recspark.arrays import (
    Array,
    Sparse,
    entry_rows,
    inverse,
    scale_columns,
    unit_rows,
    with_values,
)
from recspark.distributed.matrix import Band, Matrix, Rows
from recspark.distributed.workspace import Shipped
from recspark.features.catalogue import catalogue_counts, catalogue_sizes
from recspark.features.totals import Totals
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard

FEATURES = ("tag", "genre", "word")


@dataclass(frozen=True)
class Weighting:
    """TF-IDF: (1 + log count) · log(1 + items / items with the feature).

    Tags, genres and words are each brought to unit length, so that they count alike.
    """

    idf: Shipped[Array]
    ends: tuple[int, ...]

    def __call__(self, counts: Sparse) -> Sparse:
        weights = scale_columns(with_values(counts, 1 + np.log(counts.data)), self.idf.get())
        kinds = np.searchsorted(self.ends, weights.indices, side="right")
        groups = entry_rows(weights).astype(np.int64) * len(FEATURES) + kinds
        lengths = np.sqrt(np.bincount(groups, weights.data**2))
        return unit_rows(with_values(weights, weights.data * inverse(lengths)[groups]))

    def of_users(self, tags: Sparse, genres: Sparse) -> Sparse:
        """Weigh users' counts of tags and genres as if each user were an item."""
        words = Sparse((tags.shape[0], self.ends[2] - self.ends[1]))
        return self(sp.hstack([tags, genres, words], format="csr"))


@dataclass(frozen=True)
class ItemVectors:
    matrix: Matrix
    weighting: Weighting
    frequencies: Array

    @classmethod
    def of(cls, data: Dataset, totals: Totals) -> "ItemVectors":
        return data.once("item_vectors", lambda: cls._build(data, totals))

    def rows(self, data: Dataset) -> Rows:
        return data.once("item_vector_rows", self.matrix.ship)

    @classmethod
    def _build(cls, data: Dataset, totals: Totals) -> "ItemVectors":
        ends = tuple(np.cumsum([data.size(name) for name in FEATURES]).tolist())
        shape = data.size("item"), ends[-1]

        def tags(shard: Shard) -> Sparse:
            counts = shard.item_tags()
            counts.resize(shape)
            return counts

        terms = (
            catalogue_counts(data, *FEATURES) if "items" in data.sources else data.shards.map(tags)
        )
        if {"items", "taggings"} <= set(data.sources):
            terms = terms.union(data.shards.map(tags))
        sizes = totals.item_uses + catalogue_sizes(data)
        counts = Matrix.sum(terms, shape, sizes).cache()
        known = np.count_nonzero((totals.item_users > 0) | data.listed_in("items"))
        frequencies = counts.column_sizes()
        weighting = Weighting(data.space.ship(np.log1p(known * inverse(frequencies))), ends)

        def weighted(band: Band) -> Sparse:
            # An item that the catalogue lists twice still has each genre once.
            genres = (band.values.indices >= ends[0]) & (band.values.indices < ends[1])
            return weighting(with_values(band.values, np.where(genres, 1, band.values.data)))

        return cls(counts.map(weighted), weighting, frequencies)
