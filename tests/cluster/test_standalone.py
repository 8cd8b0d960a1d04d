"""A real master and two workers, whose Python has neither recspark nor its dependencies."""

import json
import shlex
import sys
import urllib.request

import psutil
import pytest

from tests.cluster.processes import SPARK_BIN, call, free_port, wait_for
from tests.support import ROOT, SAMPLE, Published, fresh_environment

CONFIG = f"""
partitions = 4
[inputs]
taggings = "{SAMPLE}/taggings.csv"
ratings = "{SAMPLE}/ratings.csv"
items = "{SAMPLE}/films.csv"
pairs = "{SAMPLE}/pairs.csv"
[jobs]
tags.command = "recommend tag-score"
graph.command = "recommend graph"
genre.command = "recommend genre"
hybrid.command = "recommend hybrid"
suggest.command = "suggest-tags learned"
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "run.toml").write_text(CONFIG)
    call(sys.executable, "-m", "venv", "--without-pip", folder / "bare")
    for package in ("recspark", "numpy", "pyarrow"):
        call(folder / "bare/bin/python", "-c", f"import {package}", code=1, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def cluster(home, start):
    environment = fresh_environment(
        PATH=f"{home}/bare/bin:/usr/bin:/bin",
        SPARK_HOME=str(SPARK_BIN.parent),
        SPARK_WORKER_OPTS="-XX:TieredStopAtLevel=1",
        SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false",
    )
    port, web = free_port(), free_port()
    url = f"spark://127.0.0.1:{port}"

    def daemon(name, *arguments):
        command = [
            SPARK_BIN / "spark-class",
            f"org.apache.spark.deploy.{name}",
            "--host",
            "127.0.0.1",
        ]
        return start(*command, *arguments, env=environment)

    daemon("master.Master", "--port", port, "--webui-port", web)
    workers = [
        daemon(
            "worker.Worker",
            "-c",
            1,
            "-m",
            "2g",
            "-d",
            home / f"work{n}",
            "--webui-port",
            free_port(),
            url,
        )
        for n in range(2)
    ]

    def both_alive():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{web}/json/") as status:
                return json.load(status)["aliveworkers"] == 2
        except OSError:
            return False

    wait_for(both_alive, pause=0.5)
    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.pyspark.python": f"{home}/bare/bin/python",
        "spark.pyspark.driver.python": sys.executable,
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    submit = [
        SPARK_BIN / "spark-submit",
        "--master",
        url,
        *(f"--conf={k}={v}" for k, v in options.items()),
    ]
    return submit, workers


@pytest.fixture(scope="module")
def bundled(home, cluster):
    """The line that `recspark bundle` prints, aimed at the cluster."""
    line = shlex.split(call("recspark", "bundle", home / "bundle").splitlines()[-1])
    settings = [
        "--properties-file",
        ROOT / "conf/cluster.conf",
        "--executor-cores",
        1,
        "--executor-memory",
        "1g",
    ]
    return [*cluster[0], *settings, *line[1:-1], home / "run.toml"]


@pytest.fixture(scope="module")
def local_results(home):
    call("recspark", "run", home / "run.toml", "--output", home / "local")
    return Published(home / "local").everything()


def test_without_the_bundle_the_missing_packages_are_named_before_any_work(home, cluster, out):
    said = call(*cluster[0], ROOT / "jobs/run.py", home / "run.toml", "--output", out.path, code=5)
    assert "lacks numba, numpy, pandas, pyarrow, recspark, scipy, sklearn" in said
    assert "reading the inputs" not in said


def test_the_bundle_gives_local_modes_results(bundled, local_results, out):
    call(*bundled, "--output", out.path)
    assert out.everything() == local_results


def test_a_killed_executor_changes_nothing(bundled, cluster, local_results, out, start):
    job = start(*bundled, "--output", out.path)
    wait_for(lambda: "writing graph" in job.log.read_text() or job.poll() is not None, 600)
    children = psutil.Process(cluster[1][0].pid).children()
    (executor,) = (child for child in children if child.name() == "java")
    assert job.poll() is None
    executor.kill()
    assert job.wait(900) == 0, job.log.read_text()[-4000:]
    assert out.everything() == local_results
