"""Local mode: a JVM sized for this machine, quiet, and quick to start."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyspark import SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from recspark.app.class_archive import ClassArchive
from recspark.app.config import Runtime
from recspark.app.launch import JAVA_OPTIONS, launch_jvm
from recspark.app.secrets import Secrets
from recspark.app.site_settings import spark_defaults
from recspark.app.spark_settings import ENVIRONMENT, LOG_LEVEL, ON_ONE_MACHINE
from recspark.errors import SetupError

_INSTALL_JAVA = (
    "Install Java 17 or 21, for example with `apt install openjdk-17-jre-headless` or "
    "`brew install openjdk@17`, and put java on PATH or set JAVA_HOME."
)
_OLD_JAVA = re.compile("UnsupportedClassVersionError|Unable to locate a Java Runtime")
_SHUTDOWN_SECONDS = 10
_GB_PER_CORE = 1.5
# The JVM's optimising compiler takes more time than it saves on Spark's planning code. A short
# job does without it, and a long one keeps it for the loops that run for every row.
_SHORT_JOB = ["-XX:TieredStopAtLevel=1", "-XX:+UseParallelGC", "-Xms512m"]
_LONG_JOB = [
    "-XX:+UseG1GC",
    # Or each cached batch is too large for a region, and starts a marking of the whole heap.
    "-XX:G1HeapRegionSize=16m",
    "-Xms1g",
    "-XX:Tier3InvocationThreshold=1000",
    "-XX:Tier3MinInvocationThreshold=500",
    "-XX:Tier3CompileThreshold=8000",
    "-XX:Tier4InvocationThreshold=300000",
    "-XX:Tier4MinInvocationThreshold=100000",
    "-XX:Tier4CompileThreshold=600000",
    "-XX:Tier4BackEdgeThreshold=600000",
]


@contextmanager
def local_jvm(
    runtime: Runtime, is_short: bool, start: Callable[[dict[str, str]], SparkSession]
) -> Iterator[SparkSession]:
    java = _find_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    shows_log = runtime.verbose or LOG_LEVEL in spark_defaults() | runtime.spark
    scratch_folder = tempfile.TemporaryDirectory(prefix="recspark-", ignore_cleanup_errors=True)
    with ClassArchive(java) as archive, scratch_folder as scratch:
        settings = {"spark.app.name": "recspark", "spark.ui.showConsoleProgress": "false"}
        settings |= runtime.spark
        if settings.get("spark.master", "local").startswith("local"):
            os.environ.update({"SPARK_LOCAL_IP": "127.0.0.1"} | ENVIRONMENT | dict(os.environ))
            ours = _local_settings(archive, shows_log, is_short)
            if "spark.driver.memory" in settings:
                # Our initial heap may be more than the whole of theirs.
                ours[JAVA_OPTIONS] = re.sub(r"-Xms\w+", "", ours[JAVA_OPTIONS])
            # Shuffles and caches hold the users' data, and only this folder is private.
            ours["spark.local.dir"] = spark_defaults().get("spark.local.dir", scratch)
            settings = ours | settings
        log = Path(scratch, "jvm.log")
        try:
            with _jvm_output_to(None if shows_log else log):
                jvm = launch_jvm(settings, Path(scratch))
        except PySparkException:
            raise SetupError(_why_no_jvm(log, Secrets([runtime.spark]))) from None
        try:
            spark = start(settings)
            yield spark
        except BaseException:
            # Tasks that are still running would fill the scratch folder again.
            _stop(jvm)
            raise
        # Nothing waits for Spark to stop: the JVM cleans up by itself when this process ends.
        archive.finish(spark)


def _why_no_jvm(log: Path, secrets: Secrets) -> str:
    if not log.exists():
        return "Java did not start Spark, for the reason above."
    lines = log.read_text(errors="replace").splitlines()
    said = "\n".join(line for line in lines if line.strip() and not line.startswith("\t"))
    cure = f"\n{_INSTALL_JAVA}" if _OLD_JAVA.search(said) else ""
    return f"Java did not start Spark:\n{secrets.hide_all_traces(said)[-600:]}{cure}"


def _stop(jvm: subprocess.Popen[bytes]) -> None:
    # PySpark's accumulator server would print a trace when it loses the JVM.
    if server := getattr(SparkContext._active_spark_context, "_accumulatorServer", None):
        server.handle_error = lambda *_: None
    jvm.terminate()
    try:
        jvm.wait(_SHUTDOWN_SECONDS)
    except subprocess.TimeoutExpired:
        jvm.kill()


def _find_java() -> Path:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    if java is None:
        where = f"in JAVA_HOME, {home}" if home else "on PATH"
        raise SetupError(f"Spark needs Java, and there is none {where}.\n{_INSTALL_JAVA}")
    return Path(java).resolve()


def _machine() -> tuple[int, float]:
    """Return the cores and gigabytes that this process may use."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return cores, memory / 2**30


def _local_settings(archive: ClassArchive, verbose: bool, is_short: bool) -> dict[str, str]:
    cores, memory = _machine()
    # Most of a task's memory is in its Python worker, outside the heap.
    cores = max(min(cores, int(memory / _GB_PER_CORE)), 1)
    heap_mb = int(1024 * max(min(1 + cores / 2, memory / 4), 1))
    options = ["-XX:ReservedCodeCacheSize=256m", "-Xlog:disable", *archive.options()]
    # MLlib's ALS recurses deeply.
    options.append("-Xss16m")
    options += _SHORT_JOB if is_short else _LONG_JOB
    if sys.platform == "linux":
        options.append("-XX:+UseTransparentHugePages")
    if not verbose:
        quiet = Path(__file__).with_name("quiet.properties")
        options.append(f"-Dlog4j2.configurationFile={quiet.as_uri()}")
    return {
        "spark.master": f"local[{cores}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": f"{heap_mb}m",
        "spark.driver.extraJavaOptions": " ".join(options),
        "spark.sql.shuffle.partitions": str(cores),
        "spark.ui.enabled": "false",
        "spark.python.daemon.module": "recspark.app.daemon",
        **ON_ONE_MACHINE,
    }


@contextmanager
def _jvm_output_to(log: Path | None) -> Iterator[None]:
    """Send the output of the processes started meanwhile to a file."""
    if log is None:
        yield
        return
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with log.open("wb") as file:
            for descriptor in originals:
                os.dup2(file.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)
