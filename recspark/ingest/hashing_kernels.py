"""Compiled loops over Arrow strings. `hashing` is their front.

Text n is `content[offsets[n]:offsets[n + 1]]`.
"""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel


@kernel
def hash_texts(content: Array, offsets: Array) -> Array:
    """Return the 64-bit FNV-1a hash of each text."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for text in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for at in range(offsets[text], offsets[text + 1]):
            state = (state ^ np.uint64(content[at])) * np.uint64(0x100000001B3)
        hashes[text] = state
    return hashes


@kernel
def fill_slots(starts: Array, slots: Array) -> None:
    """Put each text's number in the first free slot from its start on."""
    for text in range(len(starts)):
        slot = starts[text]
        while slots[slot] >= 0:
            slot = (slot + 1) % len(slots)
        slots[slot] = text


@kernel
def find_texts(
    starts: Array, content: Array, offsets: Array, slots: Array, known: Array, known_offsets: Array
) -> Array:
    """Return the number of each text among the known ones, or -1."""
    found = np.empty(len(starts), np.int32)
    for text in range(len(starts)):
        slot, own = starts[text], content[offsets[text] : offsets[text + 1]]
        while slots[slot] >= 0:
            if _same(own, known[known_offsets[slots[slot]] : known_offsets[slots[slot] + 1]]):
                break
            slot = (slot + 1) % len(slots)
        found[text] = slots[slot]
    return found


@kernel
def _same(text: Array, other: Array) -> bool:
    at = 0
    while at < len(text) == len(other) and text[at] == other[at]:
        at += 1
    return at == len(text) == len(other)
