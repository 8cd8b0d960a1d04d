"""Tags that are put on the same items."""

from dataclasses import dataclass
from typing import Unpack

from pyspark.sql import DataFrame

from recspark.arrays import row_sizes, unit_rows
from recspark.distributed.matrix import Matrix
from recspark.distributed.table import Table
from recspark.ingest.dataset import Dataset
from recspark.models.base import Model, Options
from recspark.models.batches import as_queries, row_lists
from recspark.models.index import Index
from recspark.settings import setting


@dataclass(frozen=True, kw_only=True)
class SimilarTags(Model):
    """List each tag's nearest tags, by the cosine of their counts n(·,b) over items."""

    command = "similar-tags"
    needs = (("taggings",),)

    min_items: int = setting(1, "leave out tags found on fewer items", at_least=1)

    def similar(self, taggings: DataFrame, **options: Unpack[Options]) -> DataFrame:
        return self._compute("similar_tags", options, taggings=taggings)

    def vectors(self, data: Dataset) -> Matrix:
        """Return the unit vector of each tag that is on enough items."""
        counts = data.tag_items(data.totals())
        units = counts.map(lambda band: unit_rows(band.values))
        return units.only(lambda band: row_sizes(band.values) >= self.min_items).cache()

    def tables(self, data: Dataset, k: int) -> dict[str, Table]:
        vectors, tags = self.vectors(data), data.size("tag")
        index = Index.of(vectors, data.totals().item_uses)
        lists = row_lists(
            data,
            "similar_tags",
            as_queries(vectors, k),
            "tag",
            ("similar", "tag"),
            lambda band: index.nearest(band, k, tags),
        )
        return {"similar_tags": lists}
