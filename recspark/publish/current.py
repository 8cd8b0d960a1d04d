"""Changes which tables of a folder are current: latest.json, and the views with it."""

import json
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import SparkSession

from recspark.files import files_of
from recspark.publish.folder import LATEST, LOCKS, Folder, locations
from recspark.publish.lock import locked
from recspark.publish.views import NO_VIEWS, Views, is_database_name

Latest = dict[str, Any]


class Current:
    """`moved` tells whether latest.json was replaced, whatever went wrong afterwards."""

    def __init__(self, spark: SparkSession, output: str, view_database: str | None = None) -> None:
        self.spark, self.files = spark, files_of(spark)
        self.folder = Folder(self.files, self.files.qualified(output))
        self._view_database = view_database
        self.moved = False

    def views(self, latest: Latest) -> Views | None:
        """Return the views that were asked for now, or else by an earlier run."""
        database = self._view_database or latest.get("view_database", NO_VIEWS)
        # The first release remembered even a name that no view could ever be made in.
        if database == NO_VIEWS or not is_database_name(database):
            return None
        return Views(self.spark, self.folder, database)

    def change(self, changed: Callable[[Latest], Latest | None]) -> None:
        """Under the lock, replace latest.json by what `changed` makes of it, if anything."""
        with locked(self.files, self.folder.path(LOCKS)) as renew_lock:
            before = self.folder.latest()
            after = changed(before)
            if after is None:
                return
            after = {name: value for name, value in after.items() if name != "view_database"}
            after["updated"] = datetime.now(UTC).isoformat(timespec="seconds")
            views = self.views(before)
            try:
                # The views go first, since they can be moved back, and a failure of theirs must
                # not come after the run has been published.
                self._drop_abandoned_views(before, views, renew_lock)
                if views:
                    after["view_database"] = views.database
                    views.move(after["tables"], renew_lock)
                renew_lock()
                self.write(self.folder.path(LATEST), as_json(after))
                self.moved = True
            except BaseException:
                # A write can take effect and still be reported as failed.
                with suppress(Exception):
                    self.moved = self.folder.latest() == after
                    if views and not self.moved:
                        views.move(dict.fromkeys(after["tables"]) | before["tables"], renew_lock)
                raise

    def _drop_abandoned_views(
        self, before: Latest, views: Views | None, renew_lock: Callable[[], None]
    ) -> None:
        """Views that will no longer move would go on serving old lists."""
        database = before.get("view_database")
        if database and is_database_name(database) and not (views and views.database == database):
            abandoned = Views(self.spark, self.folder, database)
            abandoned.move(dict.fromkeys(before["tables"]), renew_lock)

    def write(self, path: str, text: str) -> None:
        folder, _, name = path.rpartition("/")
        self.files.replace(path, text, draft=f"{folder}/.{name}.{uuid.uuid4().hex}")


def with_run(latest: Latest, manifest: Mapping[str, Any]) -> Latest:
    tables = latest["tables"] | locations(manifest)
    return latest | {"tables": tables, "runs": [*latest["runs"], manifest["run"]]}


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
