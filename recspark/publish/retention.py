"""Deletes the runs that nobody needs any more."""

from datetime import UTC, datetime, timedelta

from recspark.files import Files
from recspark.publish.folder import LOCKS, MANIFEST, RUN_ID, RUNS, Folder, run_id, run_of
from recspark.publish.lock import locked

# An unfinished run that is younger than this may still be running.
_ABANDONED_AFTER = timedelta(days=7)


def _names(files: Files, path: str) -> list[str]:
    return [entry.name for entry in files.children(path)]


def stored_runs(files: Files, folder: Folder) -> list[str]:
    return list(filter(RUN_ID.fullmatch, _names(files, folder.path(RUNS))))


def finished_runs(files: Files, folder: Folder) -> list[str]:
    stored = stored_runs(files, folder)
    return [run for run in stored if MANIFEST in _names(files, folder.path(RUNS, run))]


def prune(files: Files, folder: Folder, own_run: str, keep: int) -> None:
    finished = finished_runs(files, folder)
    cutoff = run_id(datetime.now(UTC) - _ABANDONED_AFTER)
    doomed = [run for run in stored_runs(files, folder) if run < cutoff and run not in finished]
    with locked(files, folder.path(LOCKS)) as renew_lock:
        latest = folder.latest()
        published = [run for run in dict.fromkeys(reversed(latest["runs"])) if run in finished]
        # Runs that were held back must not push out the ones that a rollback would need.
        current = map(run_of, latest["tables"].values())
        kept = {own_run, *finished[-keep:], *published[:keep], *current}
        for run in finished:
            if run not in kept:
                renew_lock()
                # Without its manifest, a run can no longer be made current.
                files.delete(folder.path(RUNS, run, MANIFEST))
                doomed.append(run)
    for run in doomed:
        files.delete(folder.path(RUNS, run))
