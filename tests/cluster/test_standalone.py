"""A real master and two workers, which have no Python that could run recspark."""

import shlex
import subprocess
import sys

import psutil
import pytest

from tests.cluster.nightly import PARTS, config, installed
from tests.cluster.processes import QUICK_JVM, SUBMIT, call, finish, wait_until_logged
from tests.cluster.standalone import start_cluster
from tests.support import ROOT, SAMPLE

JOB = [ROOT / "jobs/recommend.py", "popular", "--ratings", SAMPLE / "ratings.csv"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def own_disk(home):
    """The words that give a worker a folder `unshared` of its own, where the system allows it."""
    (home / "unshared").mkdir()
    mount = 'mount -t tmpfs none "$0" && exec "$@"'
    words = ["unshare", "--mount", "sh", "-c", mount, home / "unshared"]
    return words if subprocess.run([*words, "true"], check=False).returncode == 0 else []


@pytest.fixture(scope="module")
def cluster(home, own_disk, start):
    url, workers = start_cluster(start, home, [own_disk] * 2, PATH="/usr/bin:/bin", PYTHONPATH="")

    def submit(python):
        options = {
            "spark.pyspark.python": python,
            "spark.pyspark.driver.python": sys.executable,
            "spark.executor.extraJavaOptions": QUICK_JVM,
        }
        return [*SUBMIT, "--master", url, *(f"--conf={k}={v}" for k, v in options.items())]

    return submit, workers


def test_missing_packages_are_named_before_any_work(cluster, out):
    bare = installed(PARTS / "python/bin/python")
    said = call(*cluster[0](bare), "--total-executor-cores=1", *JOB, "--output", out.path, code=5)
    assert "the executors' Python lacks" in said
    assert "numba, numpy" in said
    assert "reading the inputs" not in said


def test_tables_on_the_executors_own_disks_are_not_published(cluster, own_disk, home):
    if not own_disk:
        pytest.skip("needs the right to make a mount namespace")
    submit = [*cluster[0](sys.executable), f"--conf=spark.executorEnv.PYTHONPATH={ROOT}"]
    said = call(*submit, "--total-executor-cores=1", *JOB, "--output", home / "unshared", code=1)
    assert "only 0 of its rows" in said
    assert not (home / "unshared/latest.json").exists()


def test_a_bundle_and_a_shipped_python_give_local_modes_results_though_an_executor_dies(
    cluster, home, local_results, out, start, write
):
    (submit, workers), python = cluster, home / "python.tar.gz"
    call("tar", "-C", installed(PARTS / "python"), "-I", "gzip -1", "-cf", python, "bin", "lib")
    line = shlex.split(call("recspark", "bundle", home / "bundle").splitlines()[-1])
    line[line.index("--archives") + 1] += f",{python}#python"
    run = write("run.toml", config(all_models=True))
    job = start(
        *submit("python/bin/python"), *line[1:-1], run, "--partitions=4", "--output", out.path
    )

    wait_until_logged(job, "writing tags/fallback")
    (executor,) = (c for c in psutil.Process(workers[0].pid).children() if c.name() == "java")
    executor.kill()
    finish(job)
    assert out.everything() == local_results
    counts = {table: facts["rows"] for table, facts in out.manifest()["tables"].items()}
    assert counts == {table: len(rows) for table, rows in local_results.items()}
