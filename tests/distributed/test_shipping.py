import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from pyspark.sql import functions as F

from recspark.distributed.encoding import decode, encode
from recspark.distributed.fetching import in_pieces
from recspark.distributed.workspace import Workspace
from recspark.frames import is_connect
from recspark.settings import Resources


def test_arrays_come_back_as_writable_views_whatever_their_kind():
    arrays = {
        "odd": np.array([0, -1, 0.1, 1e308, np.nan, np.inf]),
        "large": np.array([2**53 + 1]),
        "marks": np.array([True, False]),
        "none": np.zeros((0, 3), np.int32),
        "turned": np.arange(6, dtype=np.uint16).reshape(2, 3).T,
    }
    matrix, names = sp.csr_array([[0, 1.5], [2, 0]]), pa.array(["skipped", "日本語"])[1:]
    content = bytearray().join([encode(arrays), encode({"matrix": matrix, "names": names})])
    first, second = decode(content)
    for name, values in arrays.items():
        np.testing.assert_array_equal(first[name], values, strict=True)
        assert first[name].flags.writeable
    assert np.shares_memory(first["odd"], np.frombuffer(content, np.uint8))
    assert (second["matrix"] != matrix).nnz == 0
    assert second["names"] == names


def test_arrays_too_large_for_one_fetch_arrive_whole_and_in_order(spark):
    def build(batches):
        for n in (n for batch in batches for n in batch["id"].to_pylist()):
            yield from [{"values": np.arange(9_000_000) + n}, {"values": np.array([n])}]

    with Workspace(spark, Resources()) as workspace:
        blocks = workspace.collect_from("testing", spark.range(0, 2, 1, 2), build)
    first, zero, second, one = (block["values"] for block in blocks)
    assert (zero, one) == (0, 1)
    np.testing.assert_array_equal(first, np.arange(9_000_000))
    np.testing.assert_array_equal(second, first + 1)


def test_the_drivers_heap_keeps_nothing_of_what_was_shipped(spark):
    if is_connect(spark):
        pytest.skip("a Spark Connect client cannot see the heap")

    def megabytes_used():
        spark._jvm.System.gc()
        runtime = spark._jvm.Runtime.getRuntime()
        return (runtime.totalMemory() - runtime.freeMemory()) >> 20

    before = megabytes_used()
    with Workspace(spark, Resources()) as workspace:
        workspace.ship_from(
            "testing", spark.range(0, 4, 1, 4), lambda _: [{"x": np.ones(4_000_000)}]
        )
    assert megabytes_used() - before < 100


def test_a_batch_of_pieces_is_small_beside_the_default_heap(spark):
    pieces = in_pieces(spark.range(0, 1, 1, 1), lambda _: [{"x": np.ones(1_000_000)}])
    sizes = [row[0] for row in pieces.select(F.length("piece")).collect()]
    assert sum(sizes) > 8_000_000
    assert max(sizes) * int(spark.conf.get("spark.sql.execution.arrow.maxRecordsPerBatch")) < 1e8
