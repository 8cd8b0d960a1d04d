"""Finds or creates the Spark session of a command."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from recspark.app.config import Runtime
from recspark.app.executors import check_executors
from recspark.app.failures import explained
from recspark.app.secrets import Secrets
from recspark.app.spark_settings import EVERYWHERE
from recspark.errors import SetupError
from recspark.report.progress import Progress


@contextmanager
def spark_session(
    runtime: Runtime, secrets: Secrets, progress: Progress, is_short: bool
) -> Iterator[SparkSession]:
    """Use the session that exists, or Spark Connect's, or spark-submit's, or start a local one."""
    starting = partial(explained, secrets, runtime.verbose, SetupError, "Spark did not start")
    with ExitStack() as stack:
        spark = SparkSession.getActiveSession()
        if spark is None:
            with progress.stage("starting Spark"), starting():
                if "SPARK_REMOTE" in os.environ:
                    spark = stack.enter_context(_connected(runtime, progress))
                else:
                    # Imported here, because a client of Spark Connect may have no SparkContext.
                    from recspark.app.driver import own_driver

                    spark = stack.enter_context(own_driver(runtime, is_short, starting))
        # Explained here, since a Java exception has no message once its JVM is stopped.
        with progress.watching(spark), explained(secrets, runtime.verbose):
            yield spark


@contextmanager
def _connected(runtime: Runtime, progress: Progress) -> Iterator[SparkSession]:
    try:
        spark = SparkSession.builder.getOrCreate()
    except ImportError as error:
        raise SetupError(f"{error}\nSpark Connect needs: pip install 'pyspark[connect]'") from None
    try:
        # The first request, so that a server that is down is not taken for a refused setting.
        _ = spark.version
        for name, value in EVERYWHERE.items():
            # A server may allow few settings, and no result depends on ours.
            with suppress(PySparkException):
                spark.conf.set(name, value)
        for name, value in runtime.spark.items():
            try:
                spark.conf.set(name, value)
            except PySparkException:
                progress.say(f"warning: the server does not let a client set {name}")
        check_executors(spark, tasks=1)
        yield spark
    finally:
        spark.stop()
