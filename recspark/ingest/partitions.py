"""The columns that folders such as `date=2024-03-31/` give to their files, in every format."""

import json
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recspark.errors import ConfigError, DataError
from recspark.ingest.columns import ColumnMatcher
from recspark.ingest.conditions import Conditions, conjuncts
from recspark.ingest.headers import candidates, mentioned, named_position
from recspark.ingest.listing import InputFile, Listing, file_name, partition_folders


def partition_keys(files: Sequence[InputFile]) -> list[str]:
    return list({key: None for file in files for key in file.partition})


def partition_frame(spark: SparkSession, files: Sequence[InputFile], keys: list[str]) -> DataFrame:
    """Return a row for each file: its value for each key in `_0`, `_1` and so on, and its `uri`."""
    rows = json.dumps([[*map(file.partition.get, keys), file.uri] for file in files])
    row = F.explode(F.from_json(F.lit(rows), "array<array<string>>")).alias("row")
    names = [*(f"_{at}" for at in range(len(keys))), "uri"]
    cells = (F.col("row")[at].alias(name) for at, name in enumerate(names))
    return spark.range(0, 1, 1, 1).select(row).select(*cells)


def wanted_files(
    listing: Listing, matcher: ColumnMatcher, time_format: str | None
) -> list[InputFile]:
    """Leave out the files that `where` rules out by their folders alone."""
    # A folder that the path itself names is a column only if there is a use for it.
    named = [unquote(folder.partition("=")[0]) for folder in partition_folders(listing.folder)]
    idle = {key for key in named if not matcher.has_use_for(key)}
    files = [
        replace(file, partition={k: v for k, v in file.partition.items() if k not in idle})
        for file in listing.files
    ]
    keys = partition_keys(files)
    conditions = Conditions(
        listing.glob, matcher, time_format, keys, _roles(matcher, keys), range(len(keys))
    )
    for condition in conjuncts(matcher.where or ""):
        needed = {keys[at] for at in mentioned(condition, keys)}
        if judged := [file for file in files if needed and needed <= set(file.partition)]:
            ruled_out = _ruled_out(
                partition_frame(listing.spark, judged, keys), conditions, condition
            )
            files = [file for file in files if file.uri not in ruled_out]
    return files


def _roles(matcher: ColumnMatcher, keys: list[str]) -> dict[str, int]:
    roles = {}
    for role in ("user", "item", "time"):
        name = matcher.named.get(role)
        found = [named_position(name, keys)] if name else candidates(matcher.kind, role, keys)
        if found and found[0] is not None:
            roles[role] = found[0]
    return roles


def _ruled_out(partitions: DataFrame, conditions: Conditions, condition: str) -> set[str]:
    try:
        tried = conditions.tried(partitions, condition, "holds", "fault")
    except ConfigError:
        # It needs the files' own columns too, so it is left for their rows.
        return set()
    failing = tried.where("holds IS NULL OR NOT holds").select("uri", "fault").collect()
    for uri, fault in failing:
        if fault:
            raise DataError(f"in the folder of {file_name(uri)}, {fault}.")
    return {row.uri for row in failing}
