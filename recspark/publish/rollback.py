"""Makes a stored run's tables current again."""

from functools import cache

from recspark.errors import DataError, unknown
from recspark.publish.consumers import load_at
from recspark.publish.current import Current, Latest, with_run
from recspark.publish.folder import RUN_ID, locations, run_of
from recspark.publish.retention import finished_runs


def roll_back(current: Current, run: str | None) -> None:
    """Make a stored run current or, without one, undo the last publish."""
    check = cache(lambda location: check_whole(current, location))

    def restored(latest: Latest) -> Latest:
        after = _with_stored_run(current, latest, run) if run else _undone(current, latest)
        for location in sorted(set(after["tables"].values()) - set(latest["tables"].values())):
            check(location)
        return after

    # Counting may take longer than the lock lasts, so it is done before the lock is taken.
    restored(current.folder.latest())
    current.change(restored)


def check_whole(current: Current, location: str) -> None:
    """Refuse a table whose files no longer hold the rows that were written."""
    folder = current.folder
    written, found = folder.facts(location)["rows"], None
    if current.files.children(folder.path(location)):
        found = load_at(current.spark, folder, location).count()
    if found != written:
        raise DataError(
            f"files of {location} are gone: it had {written:,} rows, and has {found or 0:,}.\n"
            "Restore them, or make another run current with `recspark rollback --to`."
        )


def _with_stored_run(current: Current, latest: Latest, run: str) -> Latest:
    manifest = current.folder.manifest(run) if RUN_ID.fullmatch(run) else None
    if manifest is None:
        raise DataError(unknown("finished run", run, finished_runs(current.files, current.folder)))
    return with_run(latest, manifest)


def _undone(current: Current, latest: Latest) -> Latest:
    earlier = latest["runs"][:-1]
    undone = {t for t, at in latest["tables"].items() if [run_of(at)] == latest["runs"][-1:]}
    restored: dict[str, str] = {}
    for run in reversed(earlier):
        if len(restored) < len(undone) and (manifest := current.folder.manifest(run)):
            restored = {t: at for t, at in locations(manifest).items() if t in undone} | restored
    if not restored:
        raise DataError(f"{current.folder.root} has no earlier version of its last run's tables.")
    # A table that has no earlier version stays, since consumers may rely on it by now.
    return latest | {"tables": latest["tables"] | restored, "runs": earlier}
