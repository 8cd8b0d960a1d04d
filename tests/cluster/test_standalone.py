"""A real master and two workers, whose Python has neither recspark nor its dependencies."""

import shlex
import sys

import psutil
import pytest

from tests.cluster.processes import SPARK_BIN, call, wait_for
from tests.cluster.standalone import start_cluster
from tests.support import ROOT, SAMPLE, Published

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
    url, workers = start_cluster(start, home, [[], []], PATH=f"{home}/bare/bin:/usr/bin:/bin")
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
    counts = {table: facts["rows"] for table, facts in out.manifest()["tables"].items()}
    assert counts == {table: len(rows) for table, rows in local_results.items()}
