"""Compares a finished run with the runs whose tables it would replace."""

from collections.abc import Iterator, Mapping
from typing import Any

from recspark.inputs import EVENTS

Manifest = Mapping[str, Any]
_GATED_INPUTS = (*EVENTS, "items")
# These tables are as long as the questions asked, or the faults found.
_UNGATED_TABLES = ("rejects", "metrics", "suggestions")


def is_backfill(new: Manifest, replaced: Mapping[str, Manifest]) -> bool:
    """Tell whether an explicit as_of is older than that of a table it would replace."""
    # These times are all ISO 8601 in UTC, of one length, so they compare as text.
    return bool(new["as_of_given"]) and any(
        old["as_of"] is not None and new["as_of"] < old["as_of"] for old in replaced.values()
    )


def shrinkage(new: Manifest, replaced: Mapping[str, Manifest], min_ratio: float) -> Iterator[str]:
    """Say what is too small, given the manifest behind each table that would be replaced."""
    for table, old in replaced.items():
        counts = {
            f"the {kind} input has {{:,}} rows": (
                new["inputs"][kind]["rows"],
                old["inputs"][kind]["rows"],
            )
            for kind in _GATED_INPUTS
            if kind in new["tables"][table]["inputs"] and kind in old["tables"][table]["inputs"]
        }
        if table.rpartition("/")[2] not in _UNGATED_TABLES:
            counts[f"{table} has {{:,}} lists"] = (
                new["tables"][table]["lists"],
                old["tables"][table]["lists"],
            )
        for what, (now, before) in counts.items():
            if now < min_ratio * before:
                yield f"{what.format(now)}, against {before:,} in run {old['run']}"
