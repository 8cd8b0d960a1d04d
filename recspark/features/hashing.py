"""Hashing of Arrow strings, which Arrow itself does not expose."""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel


@kernel
def hash_texts(content: Array, sizes: Array) -> Array:
    """Return the 64-bit FNV-1a hash of each of the texts that stand back to back in `content`."""
    hashes = np.empty(len(sizes), np.uint64)
    start = 0
    for text in range(len(sizes)):
        state = np.uint64(0xCBF29CE484222325)
        for at in range(start, start + sizes[text]):
            state = (state ^ np.uint64(content[at])) * np.uint64(0x100000001B3)
        hashes[text] = state
        start += sizes[text]
    return hashes
