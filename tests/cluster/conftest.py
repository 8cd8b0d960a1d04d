"""Slow checks that start real processes: a cluster, a database, spark-submit."""

import subprocess

import pytest

from tests.cluster.processes import kill
from tests.support import fresh_environment


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Start a process in a group of its own, with its output in `process.log`."""
    started, logs = [], tmp_path_factory.mktemp("logs")

    def run(*command, env=None):
        log = logs / f"{len(started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                list(map(str, command)),
                env=env or fresh_environment(),
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        process.log = log
        started.append(process)
        return process

    yield run
    for process in started:
        if process.returncode is None:
            kill(process)
