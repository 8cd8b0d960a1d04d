"""One isolated Spark session for all tests.

RECSPARK_TEST_ANSI (true or false) sets ANSI mode, and RECSPARK_TEST_CONNECT=1 runs the session
over Spark Connect.
"""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
from pyspark.sql import SparkSession

from recspark.app.cli import main
from recspark.app.spark_settings import ENVIRONMENT
from tests.cluster.processes import free_port
from tests.support import SHARED, Published, run_tool


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", **ENVIRONMENT)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": (
            "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -Xss16m -XX:ReservedCodeCacheSize=256m"
        ),
        "spark.log.level": "OFF",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.python.daemon.module": "recspark.app.daemon",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.codegen.cache.maxEntries": "2000",
        # No result may depend on this.
        "spark.sql.session.timeZone": "Asia/Kathmandu",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    if ansi := os.environ.get("RECSPARK_TEST_ANSI"):
        settings["spark.sql.ansi.enabled"] = ansi
    builder = SparkSession.builder
    if os.environ.get("RECSPARK_TEST_CONNECT"):
        port = free_port()
        settings["spark.connect.grpc.binding.address"] = "127.0.0.1"
        settings["spark.connect.grpc.binding.port"] = str(port)
        # The client of a local server looks only on one port, which two workers cannot share.
        with patch("pyspark.sql.connect.client.DefaultChannelBuilder.default_port", lambda: port):
            session = builder.config(map=settings).remote("local[2]").getOrCreate()
        assert "connect" in type(session).__module__
    else:
        session = builder.config(map=settings).master("local[2]").getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def table(spark):
    """Make a DataFrame from a schema and rows, on one partition or dealt over several."""

    def make(schema, rows, partitions=1):
        frame = spark.createDataFrame(rows, schema)
        return frame.coalesce(1) if partitions == 1 else frame.repartition(partitions)

    return make


@pytest.fixture(scope="session")
def taggings(table):
    """Make taggings from lines such as "1 a jazz piano"."""

    def make(*lines):
        rows = [(user, item, tags) for user, item, *tags in map(str.split, lines)]
        return table("user string, item string, tags array<string>", rows)

    return make


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(spark, capsys, tmp_path):
    """Run the command line in this process. `@name` stands for a path in the test's folder."""

    def run(command, *more, code=0):
        words = [str(tmp_path / w[1:]) if w[0] == "@" else w for w in command.split()]
        capsys.readouterr()
        outcome = Outcome(main([*words, *map(str, more)]), *capsys.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def out(tmp_path):
    return Published(tmp_path / "out")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip(f"the real data sets are not in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def split(shared, tmp_path_factory):
    """Return the folder of one of the fixed splits of the real data."""
    root = tmp_path_factory.mktemp("splits")

    def folder(name) -> Path:
        if not (root / name).exists():
            run_tool("holdout.py", "split", name, root / name)
        return root / name

    return folder
