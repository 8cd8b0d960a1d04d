import numpy as np
import pytest
from pyspark.sql import functions as F

from recspark.distributed.packing import pack, unpack
from recspark.distributed.parts import Parts
from recspark.distributed.placement import keys_for
from recspark.distributed.workspace import Workspace
from recspark.settings import Resources


@pytest.mark.parametrize("odd_one", [0, 256, -1, 2**32, 2**53 + 1, 0.5, 0.1, 1e308, np.nan, np.inf])
@pytest.mark.parametrize("usual", [[7] * 5000, [3.5] * 5000, range(0, 500_000, 100)])
def test_narrowing_loses_nothing(usual, odd_one):
    values = np.array([*usual, odd_one, usual[-1]])
    restored = unpack(bytearray(pack({"values": values}, narrow=True)))["values"]
    assert restored.dtype == values.dtype
    np.testing.assert_array_equal(restored, values)


@pytest.mark.parametrize("values", [np.arange(100_000), np.arange(100_000) % 10 / 2])
def test_rising_codes_and_half_stars_take_one_byte(values):
    assert len(pack(values, narrow=True)) < 101_000


def test_each_group_gets_a_partition_of_its_own(table):
    keys = table("key int", [(key,) for key in keys_for(9)]).repartition(9, "key")
    assert dict(keys.select(F.spark_partition_id(), "key").collect()) == dict(
        enumerate(keys_for(9))
    )


def test_folding_takes_several_levels_and_large_values_arrive_whole(spark):
    with Workspace(spark, Resources()) as space:
        parts = Parts.spread(space, range(10)).map(lambda n: np.full(400_000, n))
        (total,) = parts.sum().collect()
    assert total.tolist() == [45] * 400_000


def test_values_too_large_for_one_portion_arrive_whole_and_in_order(spark):
    with Workspace(spark, Resources()) as space:
        parts = Parts.spread(space, range(2)).flat_map(lambda n: [np.arange(2_500_000) + n, n])
        first, zero, second, one = parts.collect()
    assert (zero, one) == (0, 1)
    np.testing.assert_array_equal(first, np.arange(2_500_000))
    np.testing.assert_array_equal(second, first + 1)


def test_the_drivers_heap_keeps_nothing_of_what_was_shipped(spark):
    def megabytes_used():
        spark._jvm.System.gc()
        runtime = spark._jvm.Runtime.getRuntime()
        return (runtime.totalMemory() - runtime.freeMemory()) >> 20

    before = megabytes_used()
    with Workspace(spark, Resources()) as space:
        Parts.spread(space, range(4)).map(lambda n: np.full(4_000_000, n)).ship()
    assert megabytes_used() - before < 100
