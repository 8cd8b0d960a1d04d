"""The only place that creates a Spark session."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pyspark.sql import SparkSession

from recspark.app.config import Runtime
from recspark.app.local import local_jvm
from recspark.errors import SetupError
from recspark.report.progress import Progress

EXECUTOR_PACKAGES = ("recspark", "numpy", "scipy", "pyarrow", "pandas", "numba", "sklearn")

# Neither master nor resources: under spark-submit those stay the user's, and these yield to theirs.
_DEFAULTS = {
    "spark.sql.session.timeZone": "UTC",
    # The cached cells are arrays that do not compress.
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.legacy.javaCharsets": "true",
}


@contextmanager
def spark_session(runtime: Runtime, progress: Progress, is_short: bool) -> Iterator[SparkSession]:
    """Use the session that exists, or spark-submit's, or else start a local one."""
    if active := SparkSession.getActiveSession():
        yield active
        return
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    with ExitStack() as stack:
        with progress.stage("starting Spark"):
            if is_submitted:
                spark = _start(
                    {"spark.ui.showConsoleProgress": "false"} | runtime.spark, runtime.verbose
                )
                stack.callback(spark.stop)
            else:
                spark = stack.enter_context(local_jvm(runtime, is_short, _start))
            for name, value in _DEFAULTS.items():
                if not spark.sparkContext.getConf().contains(name):
                    spark.conf.set(name, value)
            if (
                not str(spark.sparkContext.master).startswith("local")
                or spark.sparkContext.pythonExec != sys.executable
            ):
                check_executors(spark)
        yield spark


def _start(settings: dict[str, str], verbose: bool) -> SparkSession:
    quiet = {} if verbose else {"spark.log.level": "OFF"}
    return SparkSession.builder.config(map={**quiet, **settings}).getOrCreate()


def check_executors(spark: SparkSession) -> None:
    """Fail now, and not an hour in, if the executors cannot import what the jobs need."""
    packages = EXECUTOR_PACKAGES

    # Defined here so that it travels by value: the executors may lack this very module.
    def missing(_: int) -> list[str]:
        from importlib.util import find_spec

        return [name for name in packages if find_spec(name) is None]

    tasks = spark.sparkContext.defaultParallelism
    if names := sorted(
        set(spark.sparkContext.range(tasks, numSlices=tasks).flatMap(missing).collect())
    ):
        raise SetupError(
            f"the executors' Python lacks {', '.join(names)}.\n"
            "Install recspark there, or run `recspark bundle DIR` and use the line it prints."
        )
