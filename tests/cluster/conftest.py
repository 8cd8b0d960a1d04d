"""Slow checks that start real processes: a cluster, a database, spark-submit."""

import pytest

from tests.cluster.processes import starter


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    with starter(tmp_path_factory.mktemp("logs")) as run:
        yield run
