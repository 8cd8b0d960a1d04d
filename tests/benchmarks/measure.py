"""Times a whole process, and follows the memory of all that it starts."""

import contextlib
import subprocess
import tempfile
import time
from dataclasses import dataclass

import psutil

from tests.support import fresh_environment

_GIVE_UP_SECONDS = 3600


@dataclass(frozen=True)
class Usage:
    """Peaks in GB. Memory is resident size, so a page that workers share counts for each."""

    seconds: float
    total: float
    driver: float
    jvm: float


def measure(*command):
    sizes, seen = [(0, 0, 0)], set()
    with tempfile.TemporaryFile("w+") as log:
        started = time.monotonic()
        process = psutil.Popen(
            list(map(str, command)), env=fresh_environment(), stdout=log, stderr=log
        )
        while True:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                seen.update(family)
                resident = [(member.name(), member.memory_info().rss / 2**30) for member in family]
                in_java = sum(size for name, size in resident if name == "java")
                sizes.append((sum(size for _, size in resident), resident[0][1], in_java))
            if time.monotonic() - started > _GIVE_UP_SECONDS:
                for member in seen:
                    with contextlib.suppress(psutil.Error):
                        member.kill()
            with contextlib.suppress(psutil.TimeoutExpired):
                code = process.wait(0.5)
                break
        seconds = time.monotonic() - started
        if code:
            log.seek(0)
            print(log.read()[-2000:])
            raise subprocess.CalledProcessError(code, command)
    # A JVM outlives its Python by a moment, and must not slow the next run.
    psutil.wait_procs(seen, timeout=3)
    return Usage(seconds, *map(max, zip(*sizes, strict=True)))
