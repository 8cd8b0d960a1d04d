"""Compiled loops over Arrow strings. `hashing` is their front.

Text n is `content[offsets[n]:offsets[n + 1]]`.
"""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel, small_kernel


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
        slot = starts[text]
        while slots[slot] >= 0 and not _same(
            content, offsets, text, known, known_offsets, slots[slot]
        ):
            slot = (slot + 1) % len(slots)
        found[text] = slots[slot]
    return found


@small_kernel
def _same(
    content: Array, offsets: Array, text: int, known: Array, known_offsets: Array, other: int
) -> bool:
    size = offsets[text + 1] - offsets[text]
    if size != known_offsets[other + 1] - known_offsets[other]:
        return False
    at = 0
    while at < size and content[offsets[text] + at] == known[known_offsets[other] + at]:
        at += 1
    return bool(at == size)
