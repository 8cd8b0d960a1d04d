"""Tables whose folders also hold removed and unfinished files, which only their log tells apart."""

import re
from contextlib import suppress
from urllib.parse import unquote

from pyspark.sql import DataFrame

from recspark.errors import DataError
from recspark.files import display_name, literal_path
from recspark.ingest.listing import Listing, files_at, partition_folders
from recspark.settings import flag

_LOGS = {"delta": "_delta_log", "hudi": ".hoodie", "iceberg": "metadata"}


def through_table_format(listing: Listing, kind: str, options: dict[str, str]) -> DataFrame | None:
    """Read the files as the table that they belong to, or return None if there is none."""
    if not (found := _find_table(listing)):
        return None
    name, root = found
    is_whole = root == listing.folder and listing.glob.rstrip("/").endswith(
        literal_path(root.rpartition("/")[2])
    )
    cause = f"Give the table's own folder, and choose rows with {flag(kind, 'where')}"
    if is_whole:
        try:
            frame = listing.spark.read.load(root, name, **options)
            frame.schema  # noqa: B018
            return frame
        except Exception as error:
            if "DATA_SOURCE_NOT_FOUND" not in str(error):
                raise
        cause = f"Add the Spark package for {name} to the session"
    raise DataError(
        f"{display_name(root)} is a table in the {name} format. Read as bare files, it would give "
        f"deleted rows too.\n{cause}, or name it in a catalog with {flag(kind, 'table')}."
    )


def _find_table(listing: Listing) -> tuple[str, str] | None:
    paths = [unquote(file.uri) for file in listing.files]
    folders = {_unpartitioned(path.rpartition("/")[0]) for path in paths}
    top = _unpartitioned(listing.folder)
    deepest = max(folder.count("/") for folder in folders) - top.count("/")
    hidden = f"{{{_LOGS['delta']},{_LOGS['hudi']}}}"
    globs = [f"{literal_path(top)}{'/*' * depth}/{hidden}" for depth in range(deepest + 1)]
    for root in {found[1] for folder in folders if (found := re.match(r"(.*)/data(/|$)", folder))}:
        globs.append(f"{literal_path(root)}/{_LOGS['iceberg']}/*.metadata.json")
    for glob in globs:
        # The user may have no right to look beside the files.
        with suppress(Exception):
            for log in files_at(listing.spark, glob):
                for name, folder in _LOGS.items():
                    root = log.rpartition(f"/{folder}/")[0]
                    if root and any(path.startswith(f"{root}/") for path in paths):
                        return name, root
    return None


def _unpartitioned(folder: str) -> str:
    return folder.rsplit("/", len(partition_folders(folder)))[0]
