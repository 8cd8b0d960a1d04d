"""Text columns as integer codes into their distinct names."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array


@dataclass(frozen=True)
class Coded:
    """Row n holds `names[codes[n]]`."""

    codes: Array
    names: pa.Array

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> "Coded":
        """Encode a column of text or numbers; a null becomes the empty name."""
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        names = encoded.dictionary.cast(pa.string()).fill_null("")
        return cls(encoded.indices.to_numpy(zero_copy_only=False, writable=True), names)

    def respelled(self, spell: Callable[[str], str]) -> "Coded":
        """Bring each name to a normal form, which small ASCII letters and digits are in."""
        is_odd = pc.invert(pc.match_substring_regex(self.names, "^[a-z0-9]+$"))
        spelt = pa.array(map(spell, self.names.filter(is_odd).to_pylist()), pa.string())
        return Coded(self.codes, pc.replace_with_mask(self.names, is_odd, spelt))

    def trimmed(self) -> "Coded":
        return Coded(self.codes, pc.utf8_trim_whitespace(self.names))

    def blank(self) -> Array:
        return to_numpy(pc.equal(pc.utf8_trim_whitespace(self.names), ""))[self.codes]

    def take(self, rows: Array) -> "Coded":
        """Keep some rows, and only the names that they use."""
        codes = self.codes[rows]
        used = np.zeros(len(self.names), bool)
        used[codes] = True
        if used.all():
            return Coded(codes, self.names)
        return Coded((np.cumsum(used, dtype=np.int32) - 1)[codes], self.names.filter(used))


def to_numpy(column: pa.Array | pa.ChunkedArray) -> Array:
    values: Array = column.to_numpy(zero_copy_only=False)
    return values


def distinct(names: Iterable[pa.Array]) -> pa.Array:
    """Merge names into one array without repeats."""
    return pc.unique(pa.chunked_array(list(names), pa.string()))


def positions(names: pa.Array, vocabulary: pa.Array) -> Array:
    """Return where each name is in the vocabulary, or -1."""
    return to_numpy(pc.index_in(names, value_set=vocabulary).fill_null(-1))


def text_buffers(text: pa.Array) -> tuple[Array, Array]:
    """Return the bytes and offsets of a string or binary array, read-only as compiled for."""
    _, offsets, content = (memoryview(buffer or b"").toreadonly() for buffer in text.buffers())
    own = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    return np.frombuffer(content, np.uint8), own


def text_bytes(text: pa.Array) -> memoryview:
    """Return the values of a string or binary array, back to back."""
    content, offsets = text_buffers(text)
    return content[offsets[0] : offsets[-1]].data


def joined_lines(lines: pa.Array) -> bytes:
    """Return the values of a string or binary array, each followed by a line break."""
    empty, line_break = (pa.scalar(text, lines.type) for text in ("", "\n"))
    return bytes(text_bytes(pc.binary_join_element_wise(lines, empty, line_break)))
