"""The only place that creates a Spark session."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from recspark.app.config import Runtime
from recspark.app.local import local_jvm
from recspark.app.spark_settings import ALLOCATORS, EVERYWHERE, ON_ONE_MACHINE
from recspark.errors import SetupError
from recspark.report.progress import Progress

EXECUTOR_PACKAGES = ("recspark", "numpy", "scipy", "pyarrow", "pandas", "numba", "sklearn")


@contextmanager
def spark_session(runtime: Runtime, progress: Progress, is_short: bool) -> Iterator[SparkSession]:
    """Use the session that exists, or spark-submit's, or else start a local one."""
    if active := SparkSession.getActiveSession():
        yield active
        return
    with ExitStack() as stack:
        with progress.stage("starting Spark"):
            if "PYSPARK_GATEWAY_PORT" in os.environ:
                spark = _start(_for_spark_submit(runtime), runtime.verbose)
                stack.callback(spark.stop)
            else:
                spark = stack.enter_context(local_jvm(runtime, is_short, _start))
            context = spark.sparkContext
            for name, value in EVERYWHERE.items():
                if not context.getConf().contains(name):
                    spark.conf.set(name, value)
            if not str(context.master).startswith("local") or not _is_our_python(
                context.pythonExec
            ):
                check_executors(spark)
            threading.Thread(target=_wake_workers, args=[spark], daemon=True).start()
        yield spark


def _start(settings: dict[str, str], verbose: bool) -> SparkSession:
    quiet = {"spark.ui.showConsoleProgress": "false"}
    if not verbose:
        quiet["spark.log.level"] = "OFF"
    return SparkSession.builder.config(map={**quiet, **settings}).getOrCreate()


def _for_spark_submit(runtime: Runtime) -> dict[str, str]:
    """The master and the resources stay the user's, and our settings yield to theirs."""
    # Until Python has joined the JVM, a SparkConf does not show what spark-submit was given.
    SparkContext._ensure_initialized()
    theirs = dict(SparkConf().getAll()) | runtime.spark
    ours = {f"spark.executorEnv.{k}": v for k, v in ALLOCATORS.items() if k not in os.environ}
    if theirs.get("spark.master", "").startswith("local"):
        ours |= ON_ONE_MACHINE
    return {name: value for name, value in ours.items() if name not in theirs} | runtime.spark


def _is_our_python(command: str) -> bool:
    """The same program, in the same environment: those of two environments may be one file."""
    theirs, ours = Path(shutil.which(command) or command), Path(sys.executable)
    return theirs.parent == ours.parent and theirs.resolve() == ours.resolve()


def _wake_workers(spark: SparkSession) -> None:
    """Start the Python workers while the driver is still looking at the inputs."""
    # Whatever fails here will fail again in the job itself, which reports it.
    with suppress(Exception):
        spark.range(0, 1, 1, 1).mapInArrow(lambda batches: batches, "id long").collect()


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
