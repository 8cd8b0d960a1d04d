"""Shows a run's stage and progress in a terminal, and writes plain log lines elsewhere."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from typing import Self

from pyspark.sql import SparkSession
from rich import progress as bars
from rich.console import Console

from recspark.frames import described, is_connect

_POLL_SECONDS = 0.25


class Progress:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._timings: dict[str, float] = {}
        self._bar: bars.Progress | None = None
        self._spark: SparkSession | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            # Its own descriptor, since standard error is redirected while the JVM starts.
            console = Console(file=open(os.dup(sys.stderr.fileno()), "w"))
            self._bar = bars.Progress(
                bars.SpinnerColumn(),
                bars.TextColumn("{task.description}", markup=False),
                bars.BarColumn(),
                bars.TaskProgressColumn(),
                bars.TimeElapsedColumn(),
                console=console,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
            self._bar.console.file.close()

    def say(self, line: str) -> None:
        if self._bar:
            self._bar.console.print(line, markup=False, highlight=False, soft_wrap=True)
        else:
            print(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {line}", file=sys.stderr, flush=True)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        if self._bar:
            task = self._bar.add_task(name, total=None)
        else:
            self.say(name)
        try:
            with described(self._spark, name) if self._spark else nullcontext():
                yield
        finally:
            self._timings[name] = round(time.monotonic() - started, 2)
            if self._bar:
                self._bar.remove_task(task)

    def timings(self) -> dict[str, float]:
        """Return the seconds that each finished stage took."""
        return {**self._timings, "total": round(time.monotonic() - self._started, 2)}

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Clear the bar while something else prints."""
        if self._bar:
            self._bar.stop()
        yield
        if self._bar:
            self._bar.start()

    @contextmanager
    def watching(self, spark: SparkSession) -> Iterator[None]:
        """Name Spark's jobs after the stages, and move the bar with their tasks."""
        self._spark = spark
        done = threading.Event()

        def follow(bar: bars.Progress) -> None:
            tracker = spark.sparkContext.statusTracker()
            while not done.wait(_POLL_SECONDS):
                # Spark may stop, and a stage may end, between any two of these calls.
                with suppress(Exception):
                    stages = [
                        s for s in map(tracker.getStageInfo, tracker.getActiveStageIds()) if s
                    ]
                    total = sum(stage.numTasks for stage in stages)
                    for task in bar.task_ids if total else []:
                        finished = sum(stage.numCompletedTasks for stage in stages)
                        bar.update(task, total=total, completed=min(finished, total - 0.01))

        if self._bar and not is_connect(spark):
            threading.Thread(target=follow, args=[self._bar], daemon=True).start()
        try:
            yield
        finally:
            done.set()
            self._spark = None
