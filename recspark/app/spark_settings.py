"""The defaults of the sessions that the commands start. The user's own settings come first."""

import site
import sys
from pathlib import Path

LOG_LEVEL = "spark.log.level"
_PACKAGE_HOME = str(Path(__file__).parents[2])
EVERYWHERE = {
    "spark.sql.session.timeZone": "UTC",
    # Most of what is cached is arrays of codes, which do not compress.
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    # Or each column expression makes several more calls to the JVM, to record its source line.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.legacy.javaCharsets": "true",
    # Plans, which reach the log and the UI, then show no value of a source's options.
    "spark.sql.redaction.options.regex": ".",
}
ON_ONE_MACHINE = {
    # No network lies between the tasks.
    "spark.shuffle.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.rdd.compress": "false",
    "spark.buffer.size": str(1 << 20),
    "spark.python.unix.domain.socket.enabled": str(sys.platform == "linux"),
    # The workers import the driver's recspark, whatever the working directory holds.
    "spark.executorEnv.PYTHONSAFEPATH": "1",
    # DataFrames set this, and reuse only the workers that were started with it.
    "spark.executorEnv.SPARK_SIMPLIFIED_TRACEBACK": "1",
}
if _PACKAGE_HOME not in site.getsitepackages():
    ON_ONE_MACHINE["spark.executorEnv.PYTHONPATH"] = _PACKAGE_HOME
ENVIRONMENT = {
    # Or each large array goes back to the system, and is faulted in anew, a small page at a time.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(512 << 20),
    # Or the JVM checks the bounds of each element of each array that PyArrow has built.
    "ARROW_ENABLE_UNSAFE_MEMORY_ACCESS": "true",
    "ARROW_ENABLE_NULL_CHECK_FOR_GET": "false",
}
