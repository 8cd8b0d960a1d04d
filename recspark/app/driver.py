"""A session whose driver is this process: spark-submit's, or a local one."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from recspark.app.config import Runtime
from recspark.app.executors import check_executors
from recspark.app.local import local_jvm
from recspark.app.site_settings import is_submitted
from recspark.app.spark_settings import ENVIRONMENT, EVERYWHERE, LOG_LEVEL, ON_ONE_MACHINE

_UMASK = "fs.permissions.umask-mode"


@contextmanager
def own_driver(
    runtime: Runtime, is_short: bool, explained: Callable[[], AbstractContextManager[None]]
) -> Iterator[SparkSession]:
    def start(settings: Mapping[str, str]) -> SparkSession:
        with explained():
            spark = _start(settings, runtime.verbose)
            context = spark.sparkContext
            is_local = str(context.master).startswith("local")
            if is_local and _is_our_python(context.pythonExec):
                threading.Thread(target=_wake_workers, args=[context], daemon=True).start()
            else:
                check_executors(spark, context.defaultParallelism)
            return spark

    with ExitStack() as stack:
        if is_submitted():
            spark = start(_for_spark_submit(runtime))
            stack.callback(spark.stop)
        else:
            spark = stack.enter_context(local_jvm(runtime, is_short, start))
        yield spark


def _start(settings: Mapping[str, str], verbose: bool) -> SparkSession:
    """Create the session, in a JVM that is running. Our defaults yield to what it was given."""
    theirs = SparkConf()
    ours = {"spark.ui.showConsoleProgress": "false", **EVERYWHERE, **_umask(theirs)}
    if not verbose:
        ours[LOG_LEVEL] = "OFF"
    ours = {name: value for name, value in ours.items() if not theirs.contains(name)}
    spark = SparkSession.builder.config(map={**ours, **settings}).getOrCreate()
    if theirs.get(LOG_LEVEL, "").upper() == "INFO":
        # PySpark's JVM hides INFO until the level changes, and it starts at INFO.
        for level in ("WARN", "INFO"):
            spark.sparkContext.setLogLevel(level)
    return spark


def _umask(spark_conf: SparkConf) -> dict[str, str]:
    """Hadoop sets each file's mode by a umask of its own. On a local disk, make that the user's."""
    jvm: Any = SparkContext._jvm
    hadoop = jvm.org.apache.spark.deploy.SparkHadoopUtil.get().newConfiguration(spark_conf._jconf)
    is_theirs = list(hadoop.getPropertySources(_UMASK)) != ["core-default.xml"]
    if is_theirs or not hadoop.get("fs.defaultFS").startswith("file:"):
        return {}
    umask = os.umask(0o077)
    os.umask(umask)
    return {f"spark.hadoop.{_UMASK}": f"{umask:03o}"}


def _for_spark_submit(runtime: Runtime) -> dict[str, str]:
    """The master and the resources stay the user's, and our settings yield to theirs."""
    # Until Python has joined the JVM, a SparkConf does not show what spark-submit was given.
    SparkContext._ensure_initialized()
    theirs = dict(SparkConf().getAll()) | runtime.spark
    ours = {f"spark.executorEnv.{k}": v for k, v in ENVIRONMENT.items() if k not in os.environ}
    if theirs.get("spark.master", "").startswith("local"):
        ours |= ON_ONE_MACHINE
    return {name: value for name, value in ours.items() if name not in theirs} | runtime.spark


def _is_our_python(command: str) -> bool:
    """The same program, in the same environment: those of two environments may be one file."""
    theirs, ours = Path(shutil.which(command) or command), Path(sys.executable)
    return theirs.parent == ours.parent and theirs.resolve() == ours.resolve()


def _wake_workers(context: SparkContext) -> None:
    """Start the Python workers while Spark SQL, which an RDD does not wait for, is loading."""
    # Whatever fails here will fail again in the job itself, which reports it.
    with suppress(Exception):
        context.parallelize([0], 1).count()
