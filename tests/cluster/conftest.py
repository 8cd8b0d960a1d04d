"""Slow checks that start real processes: a cluster, servers, spark-submit."""

import pytest

from tests.cluster.nightly import config
from tests.cluster.processes import call, starter
from tests.support import Published


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    with starter(tmp_path_factory.mktemp("logs")) as run:
        yield run


@pytest.fixture(scope="session")
def local_results(tmp_path_factory):
    """The tables of all models in local mode, which every platform must match."""
    folder = tmp_path_factory.mktemp("local")
    (folder / "run.toml").write_text(config(all_models=True))
    call("recspark", "run", folder / "run.toml", "--output", folder / "out")
    return Published(folder / "out").everything()


@pytest.fixture(scope="session")
def nightly_results(local_results):
    nightly = ("tags/", "genre/", "titles")
    return {name: rows for name, rows in local_results.items() if name.startswith(nightly)}
