"""One byte format for values in Spark's shuffles, its cache and shipped files.

Array buffers stand outside the pickle, so that a shipped file is mapped and not copied.
These bytes live only inside one Spark application; nothing published uses them.
"""

import mmap
import pickle
import struct
from typing import Any

_ALIGNMENT = 64
_SIZE = struct.Struct("<q")


def pack(value: object) -> bytes:
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    sections = [memoryview(body), *(buffer.raw() for buffer in buffers)]
    pieces: list[bytes | memoryview] = []
    for section in sections:
        pieces += [_SIZE.pack(len(section)).ljust(_ALIGNMENT), section]
        pieces.append(bytes(-len(section) % _ALIGNMENT))
    return b"".join(pieces)


def unpack(packed: bytearray | mmap.mmap) -> Any:
    """Rebuild a value whose arrays are views of `packed`."""
    view, sections, start = memoryview(packed), [], 0
    while start < len(view):
        (size,) = _SIZE.unpack_from(view, start)
        start += _ALIGNMENT
        sections.append(view[start : start + size])
        start += size + -size % _ALIGNMENT
    return pickle.loads(sections[0], buffers=sections[1:])
