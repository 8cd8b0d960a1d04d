"""Items with the same tags, genres and words."""

from dataclasses import dataclass
from typing import Unpack

from pyspark.sql import DataFrame

from recspark.features.vectors import feature_arrays, item_vectors, named_vectors
from recspark.ingest.dataset import Dataset
from recspark.inputs import ITEM_FILTERS
from recspark.models.base import Frame, Model, Options
from recspark.models.index import Index


@dataclass(frozen=True, kw_only=True)
class SimilarItems(Model):
    """List each item's nearest items, by the cosine of their TF-IDF vectors."""

    command = "similar-items"
    needs = (("taggings", "items"),)
    accepts = ITEM_FILTERS
    uses_words = True

    def similar(
        self, taggings: Frame | None = None, items: Frame | None = None, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("similar_items", options, taggings=taggings, items=items)

    def item_vectors(
        self, taggings: Frame | None = None, items: Frame | None = None, **options: Unpack[Options]
    ) -> DataFrame:
        """Return (item, kind, feature, weight): the unit vectors that `content` uses too."""
        return self._compute(named_vectors, options, taggings=taggings, items=items)

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        vectors, counts = item_vectors(data).drop("is_reason"), feature_arrays(data)["items"]
        index = Index.of(data.workspace, vectors, counts.sum(), counts, data.eligible())
        return {"similar_items": index.neighbours(data, vectors, counts.sum(), k)}
