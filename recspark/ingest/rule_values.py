"""The columns that rules name, such as brand or region, share the vocabulary `value`.

A value's name is its column, a separator and its text, so a column's codes are consecutive.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.ingest.batch import Batch, Listed
from recspark.ingest.coding import Coded
from recspark.ingest.columns import ATTRIBUTE, CONDITION

ATTRIBUTE_PREFIX, CONDITION_PREFIX = f"{ATTRIBUTE}:", f"{CONDITION}:"
_SEPARATOR = "\0"


def with_one_value_list(batch: Batch) -> Batch:
    """Put a batch's attributes and conditions together in its list `value`."""
    ruled = {
        n: found
        for n, found in batch.lists.items()
        if n.startswith((ATTRIBUTE_PREFIX, CONDITION_PREFIX))
    }
    if not ruled:
        return batch
    names = [pc.binary_join_element_wise(n, e.names, _SEPARATOR) for n, (_, e) in ruled.items()]
    starts = np.cumsum([0, *map(len, names)], dtype=np.int32)
    codes = [
        listed.entries.codes + start for listed, start in zip(ruled.values(), starts, strict=False)
    ]
    rows = np.concatenate([listed.rows for listed in ruled.values()])
    values = Listed(rows, Coded(np.concatenate(codes), pa.concat_arrays(names)))
    others = {name: found for name, found in batch.lists.items() if name not in ruled}
    return replace(batch, lists=others | {"value": values})


def column_ranges(names: pa.Array) -> dict[str, range]:
    """Return the codes of each column's values, given the sorted vocabulary."""
    columns = pc.value_counts(pc.list_element(pc.split_pattern(names, _SEPARATOR), 0)).to_pylist()
    ends = np.cumsum([0, *(column["counts"] for column in columns)]).tolist()
    return {column["values"]: range(*ends[n : n + 2]) for n, column in enumerate(columns)}


def value_texts(names: pa.Array) -> pa.Array:
    return pc.list_element(pc.split_pattern(names, _SEPARATOR, max_splits=1), 1)
