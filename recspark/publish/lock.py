"""Lets one run at a time change latest.json.

Not every file system can create a file only if it is absent. So each run leaves a marker of its
own and then looks for others: of two runs that overlap, at least one sees the other and steps back.
"""

import random
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from recspark.errors import RecsparkError
from recspark.files import Files

# A marker this old was left by a run that was killed.
LEASE_SECONDS = 30.0
_PATIENCE_SECONDS = 4 * LEASE_SECONDS


@contextmanager
def locked(files: Files, folder: str) -> Iterator[Callable[[], None]]:
    """Hold the lock, and yield what renews it, to call just before each write that it protects."""
    name = uuid.uuid4().hex
    marker, deadline = f"{folder}/{name}", time.monotonic() + _PATIENCE_SECONDS
    try:
        while True:
            taken = time.monotonic()
            files.write(marker, "")
            if _is_alone(files, folder, name):
                break
            files.delete(marker)
            if time.monotonic() > deadline:
                raise RecsparkError(f"another run keeps {folder} locked. Run again later.")
            time.sleep(random.uniform(0.05, 0.5))

        def renew() -> None:
            nonlocal taken
            now = time.monotonic()
            if now - taken > LEASE_SECONDS * 2 / 3:
                raise RecsparkError(f"the lock in {folder} expired, so nothing moved. Run again.")
            if now - taken > LEASE_SECONDS / 10:
                files.write(marker, "")
                taken = now

        yield renew
    finally:
        files.delete(marker)


def _is_alone(files: Files, folder: str, name: str) -> bool:
    markers = {}
    # A listing fails if a marker vanishes meanwhile. The next try will tell.
    with suppress(Exception):
        markers = {entry.name: entry for entry in files.children(folder)}
    if name not in markers:
        return False
    # Ages are by the file system's clock, so that the machines' clocks need not agree.
    now = markers.pop(name).modified
    expired = [entry for entry in markers.values() if now - entry.modified > LEASE_SECONDS]
    for entry in expired:
        files.delete(entry.path)
    return len(expired) == len(markers)
