"""The catalogue's batches become a DataFrame with a row for each item."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.ingest.batch import Batch
from recspark.ingest.reading import Reading
from recspark.ingest.vocabulary import Vocabulary
from recspark.schema import CATALOGUE

# Each list, and the vocabulary that codes it.
_LISTS = {"tag": "tag", "genre": "genre", "word": "word", "unnamed_word": "word"}


def coded_catalogue(reading: Reading, vocabulary: Vocabulary) -> DataFrame:
    def code(batches: Iterable[Batch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            items = vocabulary.codes("item", batch.ids["item"])
            columns = {"item": items, "title": batch.titles or pa.nulls(len(items), pa.string())}
            for name, role in _LISTS.items():
                rows = codes = items[:0]
                if name in batch.lists:
                    rows, codes = (
                        batch.lists[name].rows,
                        vocabulary.codes(role, batch.lists[name][1]),
                    )
                ends = np.append(0, np.cumsum(np.bincount(rows, minlength=len(items))))
                in_order = codes[np.argsort(rows, kind="stable")]
                columns[f"{name}s"] = pa.ListArray.from_arrays(ends.astype(np.int32), in_order)
            yield pa.record_batch(columns)

    return reading.map({"items"}, code, CATALOGUE)
