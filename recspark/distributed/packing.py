"""One byte format for values in Spark's shuffles, its cache and shipped files.

Array buffers stand outside the pickle, so that a shipped file is mapped and not copied.
These bytes live only inside one Spark application; nothing published uses them.
"""

import io
import mmap
import pickle
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from recspark.arrays import Array

_ALIGNMENT = 64
_SIZE = struct.Struct("<q")
_WORTH_NARROWING = 4096


class _NarrowingPickler(pickle.Pickler):
    """Stores a long array exactly, in as few bytes as it can, since the JVM copies each often."""

    def reducer_override(self, value: Any) -> Any:
        is_plain = type(value) is np.ndarray and value.ndim == 1 and value.dtype.kind in "if"
        if not is_plain or len(value) < _WORTH_NARROWING:
            return NotImplemented
        with np.errstate(invalid="ignore", over="ignore"):
            for code, decode, stored in _FORMS[value.dtype.kind]:
                if np.dtype(stored).itemsize >= value.itemsize:
                    break
                # The start of an array rules most forms out at no cost.
                if _exactly(code(value[:_WORTH_NARROWING]), stored) is None:
                    continue
                if (narrow := _exactly(code(value), stored)) is not None:
                    return _widened, (pickle.PickleBuffer(narrow.data), stored, decode, value.dtype)
        return NotImplemented


def _exactly(values: Array, stored: type) -> Array | None:
    narrow: Array = values.astype(stored)
    return narrow if (narrow == values).all() else None


def _widened(buffer: memoryview, stored: type, decode: Callable[..., Array], kind: Any) -> Array:
    return decode(np.frombuffer(buffer, stored), dtype=kind)


def _steps(values: Array) -> Array:
    return np.diff(values, prepend=values.dtype.type(0))


def _halves(values: Array) -> Array:
    return 2 * values


# How to code an array, how to restore it, and the type to store; the smallest come first.
_Form = tuple[Callable[[Array], Array], Callable[..., Array], type]
_FORMS: dict[str, list[_Form]] = {
    "i": [
        (np.asarray, np.array, np.uint8),
        (_steps, np.cumsum, np.uint8),
        *((np.asarray, np.array, stored) for stored in (np.uint16, np.uint32)),
    ],
    "f": [
        (np.asarray, np.array, np.uint8),
        (_halves, partial(np.multiply, 0.5), np.uint8),
        *((np.asarray, np.array, stored) for stored in (np.uint16, np.uint32, np.float32)),
    ],
}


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
