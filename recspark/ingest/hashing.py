"""Hashes of names, and a table of them: Arrow exposes none, and keeps none between calls."""

import numpy as np
import pyarrow as pa

from recspark.arrays import Array
from recspark.ingest.coding import text_buffers


def stable_hash(names: pa.Array) -> Array:
    """Hash each name to 64 bits, the same on every machine."""
    from recspark.ingest.hashing_kernels import hash_texts

    return hash_texts(*text_buffers(names))


class Finder:
    """Gives `positions` in one vocabulary again and again, at a cost that does not grow with it."""

    def __init__(self, vocabulary: pa.Array) -> None:
        from recspark.ingest.hashing_kernels import fill_slots

        self._vocabulary = vocabulary
        self._slots = np.full(2 * len(vocabulary) + 1, -1, np.int32)
        fill_slots(self._first_slots(vocabulary), self._slots)

    def positions(self, names: pa.Array) -> Array:
        from recspark.ingest.hashing_kernels import find_texts

        known = text_buffers(self._vocabulary)
        return find_texts(self._first_slots(names), *text_buffers(names), self._slots, *known)

    def _first_slots(self, names: pa.Array) -> Array:
        return (uniform(stable_hash(names)) * len(self._slots)).astype(np.int64)


def uniform(hashes: Array, seed: int = 0) -> Array:
    """Turn hashes into repeatable draws from [0, 1), by the SplitMix64 finaliser."""
    mixed = hashes + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ mixed >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> 27) * np.uint64(0x94D049BB133111EB)
    draws: Array = ((mixed ^ mixed >> 31) >> 11) / 2.0**53
    return draws
