"""The commands that work on a published folder with Spark: rollback and export."""

from recspark.app.config import Runtime, secrets_of
from recspark.app.failures import explained
from recspark.app.outcome import Outcome
from recspark.app.session import spark_session
from recspark.errors import ConfigError, RecsparkError
from recspark.publish import rollback
from recspark.publish.current import Current
from recspark.publish.export.exporter import check_session
from recspark.publish.export.options import Export
from recspark.publish.folder import run_of
from recspark.report.progress import Progress


def roll_back(output: str, to_run: str | None, runtime: Runtime, export: Export | None) -> None:
    with Progress() as progress:
        outcome = _outcome(output, runtime, export, progress)
        with (
            outcome.reported(),
            spark_session(runtime, outcome.secrets, progress, is_short=not export) as spark,
        ):
            check_session(spark, export)
            current = outcome.current = Current(spark, output)
            runs = set(map(run_of, current.folder.tables().values()))
            was_exported = any((current.folder.manifest(run) or {}).get("export") for run in runs)
            with progress.stage("rolling back"):
                rollback.roll_back(current, to_run)
            outcome.say(f"the last published run is now {current.folder.latest()['runs'][-1]}")
            if was_exported and not export:
                outcome.say(
                    "The exported tables have not moved. "
                    f"Move them with: recspark export {output} --config CONFIG.toml"
                )
            outcome.export()


def export_folder(output: str, runtime: Runtime, export: Export) -> None:
    with Progress() as progress:
        outcome = _outcome(output, runtime, export, progress)
        with (
            explained(outcome.secrets, runtime.verbose),
            spark_session(runtime, outcome.secrets, progress, is_short=False) as spark,
        ):
            check_session(spark, export)
            outcome.current = Current(spark, output)
            # A folder with nothing to export is a fault of the data, and not of the export.
            outcome.current.folder.tables()
            try:
                outcome.export()
            except ConfigError:
                raise
            except RecsparkError as error:
                raise outcome.export_failed("\n".join(error.args)) from None


def _outcome(output: str, runtime: Runtime, export: Export | None, progress: Progress) -> Outcome:
    return Outcome(output, export, progress, secrets_of(output, runtime, export), runtime.verbose)
