"""A Spark Connect server, and a client that has pyspark-client and no Java."""

import json
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.cluster.nightly import PARTS, config, installed
from tests.cluster.processes import SUBMIT, call, free_port, is_listening, wait_for
from tests.support import ROOT, SAMPLE, column_of

API = """
import json, sys, pandas, recspark
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
lists = recspark.TagScore().recommend(pandas.read_csv(sys.argv[1]))
print(json.dumps([row.asDict() for row in lists.collect()]))
print(recspark.read_table(spark, sys.argv[2]).count())
"""


@pytest.fixture(scope="module")
def client(start, tmp_path_factory):
    home, port = tmp_path_factory.mktemp("connect"), free_port()
    # All of this environment's packages but Spark's own.
    call(sys.executable, "-m", "venv", "--without-pip", home / "env")
    (packages,) = home.glob("env/lib/*/site-packages")
    ours = Path(sysconfig.get_path("purelib")).iterdir()
    borrowed = [path for path in ours if not path.name.startswith(("pyspark", "py4j"))]
    for path in [*borrowed, *installed(PARTS / "client").iterdir()]:
        (packages / path.name).symlink_to(path)
    server = start(
        *SUBMIT,
        "--master=local[2]",
        f"--conf=spark.sql.warehouse.dir={home}/warehouse",
        "--conf=spark.connect.grpc.binding.address=127.0.0.1",
        f"--conf=spark.connect.grpc.binding.port={port}",
        "--class=org.apache.spark.sql.connect.service.SparkConnectServer",
        "spark-internal",
        cwd=home,
    )
    wait_for(lambda: is_listening(port) or server.poll() is not None, pause=0.5)
    assert server.poll() is None, server.log.read_text()[-4000:]

    def run(*arguments, **options):
        remote = {"SPARK_REMOTE": f"sc://127.0.0.1:{port}", "PATH": "", "JAVA_HOME": ""}
        return call(home / "env/bin/python", *arguments, PYTHONPATH=str(ROOT), **remote, **options)

    return run


def test_the_commands(client, write, out, tmp_path, local_results):
    # The server's working directory is another, and relative paths are the client's.
    shutil.copytree(SAMPLE, tmp_path / "in")
    write("all.toml", config("in", all_models=True))
    write("nightly.toml", 'export = { format = "parquet", database = "site" }' + config("in"))

    def recspark(command, code=0):
        return client("-m", "recspark", *command.split(), cwd=tmp_path, code=code)

    said = recspark("run all.toml --output out --spark spark.driver.memory=4g")
    assert "does not let a client set spark.driver.memory" in said
    assert out.everything() == local_results
    assert "tags_recommendations (120 rows)" in recspark(
        "run nightly.toml --output out --k 2 --view-database recs"
    )
    recspark("rollback out")
    assert out.everything() == local_results
    assert "Recommended to u01" in recspark("show out --user u01")
    assert "SPARK_REMOTE" in recspark("export out --url jdbc:none:x", code=2)


def test_the_api(client, write):
    script, folder = write("api.py", API), ROOT / "tests/publish/released"
    *_, lists, count = client(script, SAMPLE / "taggings.csv", folder).splitlines()
    assert int(count) == 56
    assert len(column_of(json.loads(lists), "user", "item")["u01"]) == 10
