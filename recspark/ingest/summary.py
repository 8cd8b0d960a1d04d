"""What reading found in one input: counts, ranges and faults."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from recspark.ingest.columns import ATTRIBUTE, ID_ROLES, UNNAMED_TEXT
from recspark.ingest.lists import choose_separator
from recspark.ingest.refusals import refuse_unusable
from recspark.inputs import EVENT_INPUTS

if TYPE_CHECKING:
    from recspark.ingest.source import Source

EXAMPLES = 3
_IDS_SEEN = 20
_WHOLE, _DECIMAL = re.compile(r"\d+"), re.compile(r"\d+\.0+")
# Real catalogues have far fewer genres.
_MOST_GENRES = 5_000


class Reject(NamedTuple):
    file: str
    row: str
    reason: str


class Part(NamedTuple):
    """A file or table. `columns` has the header of each role, in the order of the columns.

    `whole_ids` has an example for each role whose ids are all like `4`, or all like `4.0`.
    """

    file: str
    columns: dict[str, str]
    unused: list[str]
    has_header: bool = True
    whole_ids: Mapping[str, str] = {}

    @classmethod
    def of(
        cls, file: str, headers: Sequence[str], roles: Mapping[str, int], has_header: bool = True
    ) -> "Part":
        columns: dict[str, str] = {}
        for key, at in sorted(roles.items(), key=lambda entry: entry[1]):
            role = key.partition(":")[0]
            role = f"{role}:{key.split(':', 2)[2]}" if role == ATTRIBUTE else role
            if role != UNNAMED_TEXT:
                columns[role] = f"{columns[role]}+{headers[at]}" if role in columns else headers[at]
        unused = [name for at, name in enumerate(headers) if name and at not in roles.values()]
        return cls(file, columns, unused, has_header)

    @property
    def form(self) -> Hashable:
        decimals = ((role, "." in example) for role, example in self.whole_ids.items())
        return *self.columns, self.has_header, *decimals

    def with_ids_of(self, table: pa.Table) -> "Part":
        """pandas writes `4.0` for 4 in just those parts that had an empty cell."""
        found = {}
        for role in filter(table.column_names.__contains__, ID_ROLES if len(table) else ()):
            ids = table[role].slice(0, _IDS_SEEN).to_pylist()
            for spelling in (_WHOLE, _DECIMAL):
                if all(spelling.fullmatch(str(id_)) for id_ in ids):
                    found[role] = str(ids[0])
        return self._replace(whole_ids=found)


@dataclass
class Summary:
    """One input's figures. Each row counts in `rows`, `rejected`, `after_as_of` or `skipped`."""

    rows: int = 0
    rejected: int = 0
    after_as_of: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    list_entries: int = 0
    unrated: int = 0
    # The least and greatest value of each numeric column.
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    # For each id column, the most digits that an id has; None unless all are whole numbers.
    digits: dict[str, int | None] = field(default_factory=dict)
    lists: set[str] = field(default_factory=set)
    # One part of each form.
    parts: list[Part] = field(default_factory=list)
    has_nulls: bool = False
    examples: list[Reject] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    fatal: set[str] = field(default_factory=set)
    # What is known of how the values are written; see `scale`, `values` and `lists`.
    rating_counts: Counter[str] = field(default_factory=Counter)
    unrated_is_named: bool = False
    date_formats: Counter[str] = field(default_factory=Counter)
    evidence: dict[str, Counter[str]] = field(default_factory=dict)
    patterns: set[tuple[str, str]] = field(default_factory=set)
    genres: set[str] = field(default_factory=set)

    def add(self, other: "Summary") -> None:
        for name in (declared.name for declared in fields(self)):
            ours, theirs = getattr(self, name), getattr(other, name)
            if isinstance(ours, set | bool):
                setattr(self, name, ours | theirs)
            elif isinstance(ours, int | Counter | list):
                setattr(self, name, ours + theirs)
        for role, (low, high) in other.ranges.items():
            known = self.ranges.get(role, (low, high))
            self.ranges[role] = min(low, known[0]), max(high, known[1])
        for role, digits in other.digits.items():
            most = self.digits.get(role, 0)
            self.digits[role] = None if digits is None or most is None else max(digits, most)
        for role, evidence in other.evidence.items():
            self.evidence[role] = self.evidence.get(role, Counter()) + evidence
        self.examples = sorted(self.examples)[:EXAMPLES]
        self.fatal = set(sorted(self.fatal)[:EXAMPLES])
        self.genres = set(sorted(self.genres)[:_MOST_GENRES])
        last_first = sorted(self.parts, key=lambda part: part.file, reverse=True)
        self.parts = list({part.form: part for part in last_first}.values())
        self.parts.sort(key=lambda part: part.file)

    @property
    def columns(self) -> dict[str, str]:
        return {role: name for part in self.parts[::-1] for role, name in part.columns.items()}

    def check(self, source: "Source") -> None:
        """Raise if the input cannot be used as it is. Call it after each time that it is read."""
        for check in source.checks:
            check(self)
        refuse_unusable(self, source)

    def corrected_patterns(self, source: "Source") -> dict[str, str]:
        """Return the list separators to read the input again with, if a batch chose another."""
        chosen = {
            role: choose_separator(role, seen).pattern for role, seen in self.evidence.items()
        }
        differs = any(chosen[role] != used for role, used in self.patterns)
        return chosen if differs and not source.options.list_separator else {}

    def notices(self, source: "Source", as_of: float | None) -> list[str]:
        """Return what the user may not expect, though the run can go on."""
        found = {
            "has no times, so none of its rows is left out as too late": (
                as_of is not None and source.kind in EVENT_INPUTS and "time" not in self.ranges
            ),
            "has no rows, so it denies nothing": source.kind == "deny_items" and not self.rows,
            f"has {self.rejected:,} malformed rows, which were set aside": self.rejected > 0,
        }
        return [f"{source.origin} {what}." for what, is_so in found.items() if is_so]

    def facts(self) -> dict[str, Any]:
        """Return what the manifest says of the input."""
        facts = {
            "rows": self.rows,
            "rejected": self.rejected,
            "after_as_of": self.after_as_of,
            "skipped": dict(sorted(self.skipped.items())),
            "columns": self.columns,
            "unused_columns": sorted({name for part in self.parts for name in part.unused}),
        }
        return facts | ({"unrated_rows": self.unrated} if self.unrated else {})
