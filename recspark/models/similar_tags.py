"""Tags that are put on the same items."""

from dataclasses import dataclass
from typing import Any, Unpack

from pyspark.sql import DataFrame

from recspark.features.tags import (
    check_tags,
    distinct_users,
    tag_items,
    tag_vectors,
)
from recspark.ingest.dataset import Dataset
from recspark.models.base import Frame, Model, Options
from recspark.models.index import Index
from recspark.models.tag_inputs import TAG_INPUTS
from recspark.settings import setting

# Two tags that are each on one item have a cosine of 1 or 0, whatever they mean.
_FLOOR = 3


@dataclass(frozen=True, kw_only=True)
class SimilarTags(Model):
    """List each tag's nearest tags, by the cosine of their counts n(·,b) over items."""

    command = "similar-tags"
    needs = (TAG_INPUTS,)

    min_items: int | None = setting(
        None,
        "leave out tags found on fewer items; by default every tag has a list, and those on fewer "
        f"than {_FLOOR} items are in none",
        at_least=1,
    )

    def similar(
        self, taggings: Frame | None = None, items: Frame | None = None, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("similar_tags", options, taggings=taggings, items=items)

    def prepared(self, data: Dataset) -> Dataset:
        check_tags(data, self.command)
        return data

    def findings(self, data: Dataset) -> dict[str, Any]:
        return {"min_items_of_neighbours": self._floor(data)}

    def _floor(self, data: Dataset) -> int:
        """In a small input nearly every tag is rare, so the default spares half of (item, tag)."""
        if self.min_items:
            return self.min_items
        items = tag_items(data)
        return max(n for n in range(1, _FLOOR + 1) if items[items >= n].sum() >= items.sum() / 2)

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        users = data.by_code("counting items' users", distinct_users(data, "item"))["users"]
        size = tag_items(data).sum()
        index = Index.of(data.workspace, tag_vectors(data, self._floor(data)), size, users)
        vectors = tag_vectors(data, self.min_items or 1)
        return {"similar_tags": index.neighbours(data, vectors, k)}
