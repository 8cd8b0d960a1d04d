"""Items with the same tags, genres and words."""

from dataclasses import dataclass
from typing import Unpack

from pyspark.sql import DataFrame

from recspark.distributed.table import Table
from recspark.features.vectors import ItemVectors
from recspark.ingest.dataset import Dataset
from recspark.inputs import ITEM_FILTERS
from recspark.models.base import Model, Options
from recspark.models.batches import as_queries, row_lists
from recspark.models.index import Index


@dataclass(frozen=True, kw_only=True)
class SimilarItems(Model):
    """List each item's nearest items, by the cosine of their TF-IDF vectors."""

    command = "similar-items"
    needs = (("taggings", "items"),)
    accepts = ITEM_FILTERS
    uses_words = True

    def similar(
        self,
        taggings: DataFrame | None = None,
        items: DataFrame | None = None,
        **options: Unpack[Options],
    ) -> DataFrame:
        return self._compute("similar_items", options, taggings=taggings, items=items)

    def tables(self, data: Dataset, k: int) -> dict[str, Table]:
        totals, items = data.totals(), data.size("item")
        vectors = ItemVectors.of(data, totals)
        index = Index.of(vectors.matrix.only_rows(data.eligible(totals)), vectors.frequencies)
        lists = row_lists(
            data,
            "similar_items",
            as_queries(vectors.matrix, k),
            "item",
            ("similar", "item"),
            lambda band: index.nearest(band, k, items),
        )
        return {"similar_items": lists}
