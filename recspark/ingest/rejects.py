"""Sets the malformed rows of a batch aside, and counts them."""

import numpy as np
import pyarrow as pa

from recspark.arrays import Array
from recspark.ingest.batch import FAULT, FILE, KEPT, RawBatch
from recspark.ingest.columns import CONDITION, UNNAMED_TEXT
from recspark.ingest.listing import file_name
from recspark.ingest.roles import blank_rows
from recspark.ingest.summary import EXAMPLES, Reject, Summary

_LONGEST_ROW_SHOWN = 300
# For each reason, the rows that it makes malformed.
Faults = dict[str, Array]


def set_aside(
    raw: RawBatch, faults: Faults, summary: Summary, keeps_all: bool
) -> tuple[Array, list[Reject]]:
    """Return a mark for each good row, and the malformed ones."""
    rejects = list(raw.rejects)
    summary.reasons.update(reject.reason for reject in rejects)
    shown = raw.table.select([name for name in raw.table.column_names if _is_shown(name)])
    keep = np.ones(len(shown), bool)
    for reason, faulty in faults.items():
        rows = np.flatnonzero(faulty & keep)
        if len(rows):
            blank = blank_rows(shown.take(rows))
            summary.skipped.update({"blank": int(blank.sum())})
            rows = rows[~blank]
            summary.reasons.update({reason: len(rows)})
            # Where a bad row will stop the run, a few examples are enough.
            rows = rows if keeps_all else rows[:EXAMPLES]
            rejects += _rejects(raw, shown, rows, reason)
            keep &= ~faulty
    rejects = [reject._replace(row=_short(reject.row)) for reject in rejects]
    summary.reasons, summary.skipped = +summary.reasons, +summary.skipped
    summary.rejected, summary.examples = summary.reasons.total(), sorted(rejects)[:EXAMPLES]
    return keep, rejects


def _is_shown(column: str) -> bool:
    """Columns that nobody asked for may be private, and stay out of messages and rejects."""
    return column.partition(":")[0] not in (UNNAMED_TEXT, CONDITION, FILE, KEPT, FAULT)


def _rejects(raw: RawBatch, shown: pa.Table, rows: Array, reason: str) -> list[Reject]:
    has_files = FILE in raw.table.column_names
    uris = raw.table[FILE].take(rows).to_pylist() if has_files else []
    files = map(file_name, uris) if has_files else [raw.origin] * len(rows)
    columns = [column.to_pylist() for column in shown.take(rows).columns]
    return [
        Reject(file, raw.separator.join("" if c is None else str(c) for c in cells), reason)
        for file, *cells in zip(files, *columns, strict=True)
    ]


def _short(row: str) -> str:
    return row if len(row) <= _LONGEST_ROW_SHOWN else row[:_LONGEST_ROW_SHOWN] + "…"
