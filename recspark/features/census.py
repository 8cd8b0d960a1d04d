"""What the first pass learns about the inputs: counts, ranges, faults and distinct names."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from recspark.errors import DataError
from recspark.features.cleaning import EXAMPLES, Chunk, Findings, Reject
from recspark.features.coding import distinct
from recspark.features.lists import choose_separator
from recspark.features.source import Source
from recspark.features.values import could_be_dates
from recspark.schema import EVENTS, ITEM_FILTERS
from recspark.settings import flag

# Every executor holds these names whole, and Arrow addresses text with 32 bits.
MAX_NAMES = 50_000_000
MAX_NAME_BYTES = 1 << 30
_MAY_BE_EMPTY = ("deny_items", "interests")
_WHOLE_NUMBER = r"^(0|-?[1-9]\d{0,17})$"


@dataclass
class Tally:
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

    def add(self, other: "Tally") -> None:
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

    def check(self, source: Source) -> None:
        """Raise if the input cannot be used as it is."""
        if self.fatal:
            raise DataError(min(self.fatal))
        read = self.rows + self.rejected + self.after_as_of
        if self.rejected > source.max_bad_share * read:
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
            if doubt and not source.spelling.list_separator:
                raise DataError(
                    f"{source.origin}: it is not clear what separates the {role}: of its lists, "
                    f"{doubt}.\nName it with {flag(source.kind, 'list_separator')}."
                )
        if source.spelling.from_text and not source.spelling.time_format and "time" in self.ranges:
            self._check_times_are_unix(source)

    def _check_times_are_unix(self, source: Source) -> None:
        if likely := could_be_dates(*self.ranges["time"]):
            option = flag(source.kind, "time_format")
            raise DataError(
                f"{source.origin}: a time such as {self.ranges['time'][0]:.0f} may be a date or "
                f"Unix time.\nSay which with {option} {likely} or {option} seconds."
            )


@dataclass
class Census:
    """`names` has the distinct items, tags, genres and words, and the items of some inputs."""

    tallies: dict[str, Tally]
    names: dict[str, pa.Array]

    @classmethod
    def of(cls, chunk: Chunk, findings: Findings, fatal: str | None) -> "Census":
        tally = Tally(
            rows=len(next(iter(chunk.ids.values())).codes),
            list_entries=sum(len(listed.rows) for listed in chunk.lists.values()),
            rejected=findings.rejected,
            after_as_of=findings.after_as_of,
            ranges={
                r: (float(v.min()), float(v.max())) for r, v in chunk.numbers.items() if len(v)
            },
            digits={role: _digits(coded.names) for role, coded in chunk.ids.items()},
            lists=set(chunk.lists),
            examples=sorted(findings.rejects)[:EXAMPLES],
            fatal={fatal} if fatal else set(),
            evidence=findings.evidence,
            patterns=set(findings.patterns.items()),
        )
        names = {name: listed.entries.names for name, listed in chunk.lists.items()}
        if "genre" in names and chunk.kind != "items":
            del names["genre"]
        if chunk.kind in ("items", "ratings", *ITEM_FILTERS):
            names[chunk.kind] = chunk.ids["item"].names
        if "item" in chunk.ids and chunk.kind not in ITEM_FILTERS:
            names["item"] = chunk.ids["item"].names
        return cls({chunk.kind: tally}, names)

    @classmethod
    def merge(cls, censuses: list["Census"]) -> "Census":
        tallies: dict[str, Tally] = defaultdict(Tally)
        names = defaultdict(list)
        for census in censuses:
            for kind, tally in census.tallies.items():
                tallies[kind].add(tally)
            for name, values in census.names.items():
                names[name].append(values)
        merged = {name: distinct(values) for name, values in names.items()}
        for name, values in merged.items():
            if len(values) > MAX_NAMES or values.nbytes > MAX_NAME_BYTES:
                problem = (
                    f"the inputs have too many distinct {name.removesuffix('s')} names: the limit "
                    f"is {MAX_NAMES:,}, or {MAX_NAME_BYTES >> 20:,} MB of text. Drop rare ones."
                )
                next(iter(tallies.values())).fatal.add(problem)
                merged[name] = distinct([])
        return cls(dict(tallies), merged)

    def in_order(self) -> "Census":
        return Census(self.tallies, {name: values.sort() for name, values in self.names.items()})

    @property
    def events(self) -> int:
        return sum(tally.rows for kind, tally in self.tallies.items() if kind in EVENTS)


def _digits(ids: pa.Array) -> int | None:
    if not pc.all(pc.match_substring_regex(ids, _WHOLE_NUMBER), min_count=0).as_py():
        return None
    return int(pc.max(pc.binary_length(ids)).as_py() or 0)
