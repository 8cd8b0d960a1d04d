"""One byte format for values in Spark's shuffles, its cache and shipped files.

Array buffers stand outside the pickle, so that a shipped file is mapped and not copied.
These bytes live only inside one Spark application; nothing published uses them.
"""

import io
import mmap
import pickle
import struct
from typing import Any

import numpy as np

from recspark.arrays import Array

_ALIGNMENT = 64
_SIZE = struct.Struct("<q")
_NARROW_TYPES = (np.uint8, np.uint16, np.uint32, np.float32)
_WORTH_NARROWING = 4096


class _NarrowingPickler(pickle.Pickler):
    """Stores a long array in the narrowest type that holds it exactly, which halves most cells."""

    def reducer_override(self, value: Any) -> Any:
        is_plain = type(value) is np.ndarray and value.ndim == 1 and value.dtype.kind in "if"
        if is_plain and len(value) >= _WORTH_NARROWING and (narrow := _narrowed(value)) is not None:
            return _widened, (pickle.PickleBuffer(narrow.data), narrow.dtype.str, value.dtype.str)
        return NotImplemented


def _narrowed(values: Array) -> Array | None:
    sample = values[:: len(values) // 64]
    with np.errstate(invalid="ignore", over="ignore"):
        for kind in _NARROW_TYPES:
            # Large integers would compare equal to their float roundings.
            suits = values.dtype.kind == "f" or kind is not np.float32
            is_narrower = suits and np.dtype(kind).itemsize < values.itemsize
            if is_narrower and (sample.astype(kind) == sample).all():
                narrow = values.astype(kind)
                if (narrow == values).all():
                    return narrow
    return None


def _widened(buffer: memoryview, stored: str, original: str) -> Array:
    return np.frombuffer(buffer, stored).astype(original)


def pack(value: object, narrow: bool = False) -> bytes:
    """Write a value; narrowed, it is smaller, but `unpack` must copy its arrays."""
    buffers: list[pickle.PickleBuffer] = []
    body = io.BytesIO()
    pickler = _NarrowingPickler if narrow else pickle.Pickler
    pickler(body, protocol=5, buffer_callback=buffers.append).dump(value)
    sections = [body.getbuffer(), *(buffer.raw() for buffer in buffers)]
    pieces: list[bytes | memoryview] = []
    for section in sections:
        pieces += [_SIZE.pack(len(section)).ljust(_ALIGNMENT), section]
        pieces.append(bytes(-len(section) % _ALIGNMENT))
    return b"".join(pieces)


def unpack(packed: bytearray | memoryview | mmap.mmap) -> Any:
    """Rebuild a value whose arrays are views of `packed`."""
    view, sections, start = memoryview(packed), [], 0
    while start < len(view):
        (size,) = _SIZE.unpack_from(view, start)
        start += _ALIGNMENT
        sections.append(view[start : start + size])
        start += size + -size % _ALIGNMENT
    return pickle.loads(sections[0], buffers=sections[1:])
