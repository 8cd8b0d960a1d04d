"""The JVM's class-data archive: the first run writes it, and later runs start faster."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Self

import pyspark
from pyspark.sql import SparkSession

_SHUTDOWN_SECONDS = 60


class ClassArchive:
    def __init__(self, java: Path) -> None:
        spark_home = os.environ.get("SPARK_HOME", pyspark.__file__)
        identity = f"{java} {java.stat().st_mtime} {spark_home} {os.stat(spark_home).st_mtime}"
        folder = Path(
            os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "recspark"
        )
        self._path = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.jsa"
        self._draft: Path | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # After a failure, this leaves the JVM nowhere to write an archive that nobody would keep.
        if self._draft:
            shutil.rmtree(self._draft.parent, ignore_errors=True)

    def options(self) -> list[str]:
        if re.search(r"""[\s"']""", str(self._path)):
            return []
        if self._path.exists():
            return [f"-XX:SharedArchiveFile={self._path}"]
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._draft = Path(tempfile.mkdtemp(dir=self._path.parent), self._path.name)
        except OSError:
            return []
        return [f"-XX:ArchiveClassesAtExit={self._draft}"]

    def finish(self, spark: SparkSession) -> None:
        """Wait for the JVM to write the archive, so that no run can map half of one."""
        if self._draft:
            jvm = spark.sparkContext._gateway.proc  # type: ignore[union-attr]
            spark.stop()
            jvm.stdin.close()
            with suppress(subprocess.TimeoutExpired, OSError):
                if jvm.wait(_SHUTDOWN_SECONDS) == 0:
                    self._draft.replace(self._path)
