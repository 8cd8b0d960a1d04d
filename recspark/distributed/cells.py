"""How a packed value travels as rows of a DataFrame.

The JVM holds several copies of each row that it moves, so a value is cut into small cells. Each
says which value it belongs to and where, since a shuffle need not keep their order.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

SCHEMA = "key int, value long, start long, size long, cell binary"
CELL_BYTES = 256 << 10
BATCH_BYTES = 6 * CELL_BYTES


def to_cells(key: int, value: int, content: bytes) -> Iterator[pa.RecordBatch]:
    for first in range(0, len(content), BATCH_BYTES):
        stretch = memoryview(content)[first : first + BATCH_BYTES]
        starts = np.arange(0, len(stretch), CELL_BYTES)
        offsets = np.append(starts, len(stretch)).astype(np.int32)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(stretch)]
        yield pa.record_batch(
            {
                "key": np.full(len(starts), key, np.int32),
                "value": np.full(len(starts), value, np.int64),
                "start": first + starts,
                "size": np.full(len(starts), len(content), np.int64),
                "cell": pa.Array.from_buffers(pa.binary(), len(starts), buffers),
            }
        )


def from_cells(batches: Iterable[pa.RecordBatch]) -> Iterator[memoryview]:
    """Yield each value's bytes as soon as they are all there."""
    unfinished: dict[int, tuple[memoryview, int]] = {}
    for batch in batches:
        places = (batch[name].to_pylist() for name in ("value", "start", "size"))
        for value, start, size, cell in zip(*places, batch["cell"], strict=True):
            content, missing = unfinished.pop(value, None) or (np.empty(size, np.uint8).data, size)
            piece = memoryview(cell.as_buffer()).cast("B")
            content[start : start + len(piece)] = piece
            if missing > len(piece):
                unfinished[value] = content, missing - len(piece)
            else:
                yield content
    if unfinished:
        raise RuntimeError("a value arrived incomplete")
