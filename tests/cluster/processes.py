"""Starting, waiting for and ending real processes."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pyspark

from tests.support import fresh_environment

SPARK_BIN = Path(pyspark.__file__).parent / "bin"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return found


def kill(process):
    """End a process that `start` started, with all that it started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextlib.contextmanager
def starter(logs):
    """Yield a function that starts a process in a group of its own, and end them all on exit."""
    started = []

    def start(*command, env=None):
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

    try:
        yield start
    finally:
        for process in started:
            if process.returncode is None:
                kill(process)


def call(*command, code=0, cwd=None, **environment):
    result = subprocess.run(
        list(map(str, command)),
        env=fresh_environment(**environment),
        cwd=cwd,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=900,
        check=False,
    )
    assert result.returncode == code, result.stdout[-4000:]
    return result.stdout
