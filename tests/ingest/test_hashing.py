import numpy as np
import pyarrow as pa
import pytest

from recspark.ingest.hashing import Finder, stable_hash


def test_the_hash_is_fnv_1a_whatever_the_slice():
    hashes = stable_hash(pa.array(["skipped", "", "a"])[1:])
    assert hashes.tolist() == [0xCBF29CE484222325, 0xAF63DC4C8601EC8C]


@pytest.mark.parametrize("size", [0, 1, 7, 500])
def test_a_finder_agrees_with_a_dictionary(size):
    rng = np.random.default_rng(size)
    texts = ["".join(rng.choice(list("abé"), rng.integers(7))) for _ in range(size + 200)]
    places = {text: place for place, text in enumerate(dict.fromkeys(texts[:size]))}
    found = Finder(pa.array(list(places), pa.string())).positions(pa.array(texts))
    assert found.tolist() == [places.get(text, -1) for text in texts]
