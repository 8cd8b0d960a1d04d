"""The values that items have in the columns that rules name."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.ingest.batch import Batch
from recspark.ingest.dataset import Dataset
from recspark.schema import FEATURES


def is_among(codes: range) -> Column:
    return F.col("value").between(codes.start, codes.stop - 1)


def item_values(data: Dataset, kind: str, *columns: str) -> DataFrame:
    """Return the (item, value) of some columns of the catalogue or the allow list."""
    vocabulary = data.vocabulary

    def code(batches: Iterable[Batch]) -> Iterator[pa.RecordBatch]:
        for batch in (batch for batch in batches if "value" in batch.lists):
            rows, entries = batch.lists["value"]
            items = vocabulary.codes("item", batch.ids["item"])[rows]
            pairs = pa.record_batch({"item": items, "value": vocabulary.codes("value", entries)})
            yield pairs.filter(items >= 0)

    pairs = data.cached(
        ("values", kind), lambda: data.reading.map({kind}, code, FEATURES["item_values"])
    )
    wanted = [is_among(vocabulary.values_of(column)) for column in columns]
    return pairs.where(reduce(or_, wanted, F.lit(False)))
