"""Tags that are put on the same items."""

from dataclasses import dataclass
from typing import Unpack

from pyspark.sql import DataFrame

from recspark.features.tags import item_tag_count, tag_vectors, uses_by_code
from recspark.ingest.dataset import Dataset
from recspark.models.base import Frame, Model, Options
from recspark.models.index import Index
from recspark.settings import setting


@dataclass(frozen=True, kw_only=True)
class SimilarTags(Model):
    """List each tag's nearest tags, by the cosine of their counts n(·,b) over items."""

    command = "similar-tags"
    needs = (("taggings",),)

    min_items: int = setting(1, "leave out tags found on fewer items", at_least=1)

    def similar(self, taggings: Frame, **options: Unpack[Options]) -> DataFrame:
        return self._compute("similar_tags", options, taggings=taggings)

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        index, vectors = tag_index(data, self.min_items), tag_vectors(data, self.min_items)
        return {"similar_tags": index.neighbours(data, vectors, item_tag_count(data), k)}


def tag_index(data: Dataset, min_items: int) -> Index:
    size, vectors = item_tag_count(data), tag_vectors(data, min_items)
    return Index.of(data.workspace, vectors, size, uses_by_code(data, "item"))
