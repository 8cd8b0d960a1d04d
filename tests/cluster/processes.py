"""Starting, waiting for and ending real processes."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pyspark

from tests.support import ROOT, fresh_environment

SPARK_BIN = Path(pyspark.__file__).parent / "bin"
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC"
SUBMIT = [
    SPARK_BIN / "spark-submit",
    f"--conf=spark.driver.extraJavaOptions={QUICK_JVM}",
    "--conf=spark.driver.host=127.0.0.1",
    "--conf=spark.ui.enabled=false",
]
# Goes last on a spark-submit line, and takes recspark commands, each as one word.
IN_ONE_SESSION = ["--master=local[2]", ROOT / "tests/cluster/in_one_session.py"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=600, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until_logged(process, text, times=1):
    def is_logged():
        has_ended, log = process.poll() is not None, process.log.read_text()
        assert log.count(text) >= times or not has_ended, log[-4000:]
        return log.count(text) >= times

    wait_for(is_logged, pause=0.01)


def finish(process):
    assert process.wait(900) == 0, process.log.read_text()[-4000:]
    return process.log.read_text()


def kill(process):
    """End a process that `start` started, with all that it started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextlib.contextmanager
def starter(logs):
    """Yield a function that starts a process in a group of its own, and end them all on exit."""
    started = []

    def start(*command, env=None, **options):
        log = logs / f"{len(started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                list(map(str, command)),
                env=env or fresh_environment(),
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **options,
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
