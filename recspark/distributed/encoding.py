"""Named arrays as Arrow IPC, so that an executor can map them from a file without a copy."""

import json
import mmap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from recspark.arrays import Sparse

# Each value is a NumPy array, an Arrow array or a sparse matrix.
Arrays = Mapping[str, Any]
_SPARSE_PARTS = ("data", "indices", "indptr")


def encode(arrays: Arrays) -> pa.Buffer:
    """Write one row, with a list for each array. Such rows may be laid end to end."""
    flat, shapes = dict(arrays), {}
    for name, matrix in arrays.items():
        if sp.issparse(matrix):
            del flat[name]
            flat |= {f"{name}.{part}": getattr(matrix, part) for part in _SPARSE_PARTS}
            shapes[name] = list(map(int, matrix.shape))
    layouts = {n: (a.dtype.str, a.shape) for n, a in flat.items() if isinstance(a, np.ndarray)}
    flat |= {name: pa.array(flat[name].ravel().view(np.uint8)) for name in layouts}
    row = pa.record_batch(
        {name: pa.LargeListArray.from_arrays([0, len(a)], a) for name, a in flat.items()},
        metadata={"layouts": json.dumps(layouts), "shapes": json.dumps(shapes)},
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, row.schema) as writer:
        writer.write(row)
    return sink.getvalue()


def decode(content: bytearray | mmap.mmap) -> Iterator[Arrays]:
    """Yield each row's arrays, as views of `content`."""
    whole = pa.py_buffer(content)
    source = pa.BufferReader(whole)
    while source.tell() < whole.size:
        (row,) = pa.ipc.open_stream(source)
        arrays = {name: row[name].values for name in row.schema.names}
        for name, (kind, shape) in json.loads(row.schema.metadata[b"layouts"]).items():
            # Arrow's own views are read-only, for which Numba would compile every kernel again.
            start = arrays[name].buffers()[1].address - whole.address if len(arrays[name]) else 0
            arrays[name] = np.ndarray(shape, kind, content, start)
        for name, shape in json.loads(row.schema.metadata[b"shapes"]).items():
            parts = tuple(arrays.pop(f"{name}.{part}") for part in _SPARSE_PARTS)
            arrays[name] = Sparse(parts, tuple(shape))
        yield arrays
