"""What reading found in one input: counts, ranges and faults."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recspark.errors import DataError
from recspark.ingest.batch import Batch, Reject
from recspark.ingest.lists import choose_separator
from recspark.ingest.source import Source
from recspark.ingest.values import could_be_dates
from recspark.settings import flag

EXAMPLES = 3
_MAY_BE_EMPTY = ("deny_items", "interests")
_WHOLE_NUMBER = r"^(0|-?[1-9]\d{0,17})$"


@dataclass
class Summary:
    """One input's figures. `ranges` has the least and greatest value of each numeric column."""

    rows: int = 0
    list_entries: int = 0
    rejected: int = 0
    after_as_of: int = 0
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    # For each id column, the most digits that an id has; None unless all are whole numbers.
    digits: dict[str, int | None] = field(default_factory=dict)
    lists: set[str] = field(default_factory=set)
    examples: list[Reject] = field(default_factory=list)
    fatal: set[str] = field(default_factory=set)
    evidence: dict[str, Counter[str]] = field(default_factory=dict)
    patterns: set[tuple[str, str]] = field(default_factory=set)

    def count(self, batch: Batch, rejects: list[Reject]) -> None:
        """Fill in the figures of one clean batch."""
        self.rows = len(next(iter(batch.ids.values())).codes)
        self.list_entries = sum(len(listed.rows) for listed in batch.lists.values())
        self.ranges = {
            role: (float(v.min()), float(v.max())) for role, v in batch.numbers.items() if len(v)
        }
        self.digits = {role: _digits(coded.names) for role, coded in batch.ids.items()}
        self.lists = set(batch.lists)
        self.examples = sorted(rejects)[:EXAMPLES]

    def add(self, other: "Summary") -> None:
        self.rows += other.rows
        self.list_entries += other.list_entries
        self.rejected += other.rejected
        self.after_as_of += other.after_as_of
        for role, (low, high) in other.ranges.items():
            known = self.ranges.get(role, (low, high))
            self.ranges[role] = min(low, known[0]), max(high, known[1])
        for role, digits in other.digits.items():
            most = self.digits.get(role, 0)
            self.digits[role] = None if digits is None or most is None else max(digits, most)
        self.examples = sorted(self.examples + other.examples)[:EXAMPLES]
        self.lists |= other.lists
        self.fatal |= other.fatal
        for role, evidence in other.evidence.items():
            self.evidence[role] = self.evidence.get(role, Counter()) + evidence
        self.patterns |= other.patterns

    def corrected_patterns(self, source: Source) -> dict[str, str]:
        """Return the list separators to read the input again with, if a batch chose another."""
        chosen = {
            role: choose_separator(role, seen).pattern for role, seen in self.evidence.items()
        }
        differs = any(chosen[role] != used for role, used in self.patterns)
        return chosen if differs and not source.options.list_separator else {}

    def facts(self) -> dict[str, Any]:
        """Return what the manifest says of the input."""
        return {"rows": self.rows, "rejected": self.rejected, "after_as_of": self.after_as_of}

    def check(self, source: Source) -> None:
        """Raise if the input cannot be used as it is."""
        if self.fatal:
            raise DataError(min(self.fatal))
        read = self.rows + self.rejected + self.after_as_of
        if self.rejected > source.options.max_bad_share * read:
            shown = "".join(f"\n  {file}: {why}: {row!r}" for file, row, why in self.examples)
            raise DataError(
                f"{source.origin} has malformed rows, {self.rejected:,} of {read:,}:{shown}\n"
                f"Mend them, or allow a share with {flag(source.kind, 'max_bad_share')}."
            )
        if not self.rows and source.kind not in _MAY_BE_EMPTY:
            when = " at or before as_of" if self.after_as_of else ""
            raise DataError(f"{source.origin} has no rows{when}.")
        for role, evidence in self.evidence.items():
            doubt = choose_separator(role, evidence).doubt
            if doubt and not source.options.list_separator:
                raise DataError(
                    f"{source.origin}: it is not clear what separates the {role}: of its lists, "
                    f"{doubt}.\nName it with {flag(source.kind, 'list_separator')}."
                )
        if not source.options.time_format and "time" in self.ranges:
            self._check_times_are_unix(source)

    def _check_times_are_unix(self, source: Source) -> None:
        if likely := could_be_dates(*self.ranges["time"]):
            option = flag(source.kind, "time_format")
            raise DataError(
                f"{source.origin}: a time such as {self.ranges['time'][0]:.0f} may be a date or "
                f"Unix time.\nSay which with {option} {likely} or {option} seconds."
            )


def _digits(ids: pa.Array) -> int | None:
    if not pc.all(pc.match_substring_regex(ids, _WHOLE_NUMBER), min_count=0).as_py():
        return None
    return int(pc.max(pc.binary_length(ids)).as_py() or 0)
