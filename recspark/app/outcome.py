"""Keeps the exit code true to what happened, whatever fails after latest.json has moved."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from recspark.app.failures import explained
from recspark.app.secrets import Secrets
from recspark.errors import ExportError, Interface, RecsparkError, spelt, worded
from recspark.publish.current import Current
from recspark.publish.export.exporter import export_current
from recspark.publish.export.options import Export
from recspark.report.progress import Progress


@dataclass
class Outcome:
    """`pending` is the export that is still to follow a change of `current`."""

    output: str
    pending: Export | None
    progress: Progress
    secrets: Secrets
    verbose: bool
    current: Current | None = None

    def say(self, line: str) -> None:
        self.progress.say(self.secrets.hide(line))

    def export(self) -> None:
        if self.pending and self.current:
            with (
                self.progress.stage("exporting"),
                explained(self.secrets, self.verbose, doing="cannot export"),
            ):
                loads = export_current(self.current, self.pending)
            self.pending = None
            self.say("exported: " + ", ".join(f"{x.name} ({x.rows:,} rows)" for x in loads))

    @contextmanager
    def reported(self) -> Iterator[None]:
        try:
            with explained(self.secrets, self.verbose):
                yield
        except (Exception, KeyboardInterrupt) as error:
            if not (self.current and self.current.moved):
                raise
            cause = "\n".join(error.args) if isinstance(error, RecsparkError) else repr(error)
            cause = "it was stopped." if isinstance(error, KeyboardInterrupt) else cause
            if self.pending:
                raise self.export_failed(cause) from None
            self.say(f"warning: after publishing, {spelt(cause, Interface.FLAGS)}")

    def export_failed(self, cause: str) -> ExportError:
        command = shlex.join(["recspark", "export", self.output])
        again = worded("the same export again", f"{command} --config CONFIG.toml", "")
        return ExportError(
            self.secrets.hide(
                f"{cause}\nThe tables in {self.output} are published, but the export failed, "
                f"and readers of the database have the old rows. When that is mended, run {again}"
            )
        )
