"""Sends group g to shuffle partition g.

Spark hashes a partitioning key, so the keys 0..n-1 would collide and leave cores idle. Only the
balance of the work depends on this; groups that share a partition are still kept apart.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray


def spark_hash(keys: NDArray[np.uint32]) -> NDArray[np.int32]:
    """Murmur3 with seed 42, as Spark's `hash` applies it to an int column."""
    mixed = keys * np.uint32(0xCC9E2D51)
    mixed = (mixed << 15 | mixed >> 17) * np.uint32(0x1B873593) ^ np.uint32(42)
    mixed = (mixed << 13 | mixed >> 19) * np.uint32(5) + np.uint32(0xE6546B64) ^ np.uint32(4)
    mixed = (mixed ^ mixed >> 16) * np.uint32(0x85EBCA6B)
    mixed = (mixed ^ mixed >> 13) * np.uint32(0xC2B2AE35)
    return (mixed ^ mixed >> 16).astype(np.int32)


@cache
def keys_for(partitions: int) -> list[int]:
    """Return, for each partition, a key that Spark sends there."""
    tried = np.arange(partitions * 40, dtype=np.uint32)
    _, first = np.unique(spark_hash(tried) % partitions, return_index=True)
    return list(map(int, first))
