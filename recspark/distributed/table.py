"""A result that is not yet computed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pyarrow as pa
from pyspark.sql import Column, DataFrame

from recspark.distributed.parts import Batches, Parts


@dataclass(frozen=True)
class Table:
    """The batches have the columns of `schema`, of which `casts` then replaces some."""

    batches: Parts[pa.RecordBatch]
    schema: str
    casts: Mapping[str, Column] = field(default_factory=dict)

    def without_casts(self) -> "Table":
        return Table(self.batches, self.schema)

    def frame(self, watch: Callable[[pa.RecordBatch], object] = len) -> DataFrame:
        """`watch` is shown each batch, on its executor."""

        def watched(batch: pa.RecordBatch) -> Batches:
            watch(batch)
            return [batch]

        rows = self.batches.to_frame(watched, self.schema)
        return rows.withColumns(dict(self.casts)) if self.casts else rows
