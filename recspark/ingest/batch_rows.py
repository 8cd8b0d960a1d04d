"""A checked batch of input as a row of the `batches` DataFrame, and back."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from recspark.errors import DataError
from recspark.frames import Batches
from recspark.ingest.batch import Batch, Listed
from recspark.ingest.coding import Coded
from recspark.ingest.summary import Reject

_REJECT = pa.struct(dict.fromkeys(Reject._fields, pa.string()))


def to_row(batch: Batch, summary: str, rejects: list[Reject]) -> pa.RecordBatch:
    coded = batch.ids | {role: listed.entries for role, listed in batch.lists.items()}
    codes = {role: column.codes for role, column in coded.items()}
    titles = pa.array([], pa.string()) if batch.titles is None else batch.titles
    digest = 0
    for values in (*codes.values(), *batch.numbers.values()):
        digest = zlib.crc32(np.ascontiguousarray(values).data, digest)
    for column in coded.values():
        digest = zlib.crc32(column.names.buffers()[2] or b"", digest)
    return pa.record_batch(
        {
            "input": [batch.kind],
            "summary": [summary],
            "digest": [digest],
            "names": _map({role: column.names for role, column in coded.items()}, pa.string()),
            "codes": _map(codes, pa.int32()),
            "rows": _map({role: listed.rows for role, listed in batch.lists.items()}, pa.int32()),
            "numbers": _map(batch.numbers, pa.float64()),
            "titles": pa.ListArray.from_arrays([0, len(titles)], titles),
            "rejects": pa.array([list(map(tuple, rejects))], pa.list_(_REJECT)),
        }
    )


def _map(columns: Mapping[str, Any], kind: pa.DataType) -> pa.Array:
    ends = np.cumsum([0, *map(len, columns.values())], dtype=np.int32)
    values = pa.concat_arrays([pa.array([], kind), *(pa.array(c, kind) for c in columns.values())])
    roles = pa.array(list(columns), pa.string())
    return pa.MapArray.from_arrays([0, len(columns)], roles, pa.ListArray.from_arrays(ends, values))


def from_rows(rows: Batches, digests: frozenset[int]) -> Iterator[Batch]:
    """Yield each row's batch, provided that it is one of those that were first read."""
    for row in (table[n : n + 1] for table in rows for n in range(len(table))):
        if row["digest"][0].as_py() not in digests:
            raise DataError(
                f"the {row['input'][0]} input changed during the run, and Spark had to read a "
                "part of it again.\nRun again on input that stays as it is."
            )
        names, codes, owners, numbers = (
            {pair["key"].as_py(): pair["value"].values for pair in row[column][0].values}
            for column in ("names", "codes", "rows", "numbers")
        )
        coded: dict[str, Coded] = {
            role: Coded(codes[role].to_numpy(), names[role]) for role in names
        }
        yield Batch(
            row["input"][0].as_py(),
            ids={role: column for role, column in coded.items() if role not in owners},
            numbers={role: values.to_numpy() for role, values in numbers.items()},
            lists={role: Listed(at.to_numpy(), coded[role]) for role, at in owners.items()},
            titles=row["titles"][0].values or None,
        )
