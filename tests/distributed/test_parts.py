import numpy as np
import pytest
from pyspark.sql import functions as F

from recspark.distributed.packing import pack, unpack
from recspark.distributed.parts import Parts
from recspark.distributed.placement import keys_for
from recspark.distributed.workspace import Workspace
from recspark.settings import Resources


@pytest.mark.parametrize("odd_one", [0, 256, -1, 2**32, 2**53 + 1, 0.5, 0.1, np.nan, np.inf])
def test_narrowing_loses_nothing(odd_one):
    values = np.array([7] * 5000 + [odd_one] + [7] * 10)
    restored = unpack(bytearray(pack({"values": values}, narrow=True)))["values"]
    assert restored.dtype == values.dtype
    np.testing.assert_array_equal(restored, values)


def test_each_group_gets_a_partition_of_its_own(table):
    keys = table("key int", [(key,) for key in keys_for(9)]).repartition(9, "key")
    assert dict(keys.select(F.spark_partition_id(), "key").collect()) == dict(
        enumerate(keys_for(9))
    )


def test_folding_takes_several_levels_and_large_values_arrive_whole(spark):
    with Workspace(spark, Resources()) as space:
        parts = Parts.spread(space, range(10)).map(lambda n: np.full(400_000, n))
        (total,) = parts.fold(lambda held: np.sum(held, 0)).collect()
    assert total.tolist() == [45] * 400_000


def test_values_too_large_for_one_portion_arrive_whole_and_in_order(spark):
    with Workspace(spark, Resources()) as space:
        parts = Parts.spread(space, range(2)).flat_map(lambda n: [np.arange(2_500_000) + n, n])
        first, zero, second, one = parts.collect()
    assert (zero, one) == (0, 1)
    np.testing.assert_array_equal(first, np.arange(2_500_000))
    np.testing.assert_array_equal(second, first + 1)
