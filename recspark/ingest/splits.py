"""Executors read the files on a mounted file system by themselves, in splits of whole lines.

Spark's reader would make a row of every line, which costs more than parsing it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa

from recspark.ingest.layout import Layout
from recspark.ingest.listing import InputFile
from recspark.ingest.source import BATCH_BYTES

_LINE_BREAK = re.compile(b"\r\n?|\n")
_SEARCH_BYTES = 64 << 10


@dataclass(frozen=True)
class Split:
    """A whole file or, with its layout, a range of its bytes.

    Both ends of a range move on to the start of a line, so neighbours share none and miss none.
    """

    file: InputFile
    layout: Layout | None = None
    start: int = 0
    end: int = 0

    def blocks(self) -> Iterator[bytes]:
        with self.file.open() as stream:
            if self.layout is None:
                # Arrow sets aside as much memory as it is asked to read.
                size = min(BATCH_BYTES, 16 * self.file.size)
                yield from iter(lambda: stream.read(size), b"")
            else:
                start, end = (_line_start(stream, offset) for offset in (self.start, self.end))
                stream.seek(start)
                yield stream.read(end - start)


def _line_start(file: pa.NativeFile, offset: int) -> int:
    while offset and (block := file.read_at(_SEARCH_BYTES + 1, offset)):
        found = _LINE_BREAK.search(block)
        # The last byte is only there to complete a CRLF.
        if found and found.start() < _SEARCH_BYTES:
            return offset + found.end()
        offset += min(len(block), _SEARCH_BYTES)
    return offset


def cut(file: InputFile, layout: Layout, cores: int) -> list[Split]:
    """Cut a file into equal splits; if there are few, as many for each core."""
    count = -(-file.size // BATCH_BYTES)
    count += -count % min(cores, 2 * count)
    ends = [file.size * n // count for n in range(count + 1)]
    return [Split(file, layout, start, end) for start, end in pairwise(ends)]
