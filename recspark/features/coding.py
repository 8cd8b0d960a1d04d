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
        """Change every name; the work grows with the distinct names, not the rows."""
        return Coded(self.codes, pa.array(map(spell, self.names.to_pylist()), pa.string()))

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


def _buffers(text: pa.Array) -> tuple[Array, Array]:
    """Return the bytes and offsets of a string or binary array, read-only as compiled for."""
    _, offsets, content = (memoryview(buffer or b"").toreadonly() for buffer in text.buffers())
    own = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    return np.frombuffer(content, np.uint8), own


def text_bytes(text: pa.Array) -> memoryview:
    """Return the values of a string or binary array, back to back."""
    content, offsets = _buffers(text)
    return content[offsets[0] : offsets[-1]].data


def stable_hash(names: pa.Array) -> Array:
    """Hash each name to 64 bits, the same on every machine."""
    from recspark.features.hashing import hash_texts

    return hash_texts(*_buffers(names))


class Finder:
    """Gives `positions` in one vocabulary again and again, at a cost that does not grow with it."""

    def __init__(self, vocabulary: pa.Array) -> None:
        from recspark.features.hashing import fill_slots

        self._vocabulary = vocabulary
        self._slots = np.full(2 * len(vocabulary) + 1, -1, np.int32)
        fill_slots(self._homes(vocabulary), self._slots)

    def positions(self, names: pa.Array) -> Array:
        from recspark.features.hashing import find_texts

        known = _buffers(self._vocabulary)
        return find_texts(self._homes(names), *_buffers(names), self._slots, *known)

    def _homes(self, names: pa.Array) -> Array:
        return (uniform(stable_hash(names)) * len(self._slots)).astype(np.int64)


def uniform(hashes: Array, seed: int = 0) -> Array:
    """Turn hashes into repeatable draws from [0, 1), by the SplitMix64 finaliser."""
    mixed = hashes + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ mixed >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> 27) * np.uint64(0x94D049BB133111EB)
    draws: Array = ((mixed ^ mixed >> 31) >> 11) / 2.0**53
    return draws
