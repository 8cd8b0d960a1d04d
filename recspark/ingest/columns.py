"""How users' column names map onto the table contracts."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass

from recspark.errors import DataError
from recspark.ingest.headers import candidates, mentioned, named_position, plain
from recspark.inputs import INPUTS, ITEM_FILTERS
from recspark.settings import flag

NO_COLUMN = "none"
ID_ROLES = ("user", "item")
LIST_ROLES = ("tags", "genres")
# These roles may have several columns, each of which is matched as `ROLE:DETAIL`.
TEXT, UNNAMED_TEXT, ATTRIBUTE, CONDITION = "text", "unnamed_text", "attribute", "condition"

_PANDAS_INDEX = re.compile(r"__index_level_\d+__|Unnamed: \d+")
_NAME_OF_A_TIME = re.compile(r"(?i)time|date|created|when|(\b|_)(at|on|ts|dt|day)$")


@dataclass(frozen=True)
class RuleColumns:
    """What the rules of a run need from an input. An `optional` attribute may be missing."""

    attributes: Sequence[str] = ()
    optional: Sequence[str] = ()
    conditions: Sequence[str] = ()

    def __add__(self, other: "RuleColumns") -> "RuleColumns":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return RuleColumns(*(tuple(dict.fromkeys([*ours, *theirs])) for ours, theirs in pairs))


NO_RULES = RuleColumns()


@dataclass(frozen=True)
class ColumnMatcher:
    """Finds the columns of one input. `named` has those that the user chose, by role."""

    kind: str
    named: Mapping[str, str]
    uses_time: bool = False
    rules: RuleColumns = NO_RULES
    where: str | None = None

    @property
    def conditions(self) -> list[str]:
        return [*([self.where] if self.where else []), *self.rules.conditions]

    def match(
        self, origin: str, headers: Sequence[str], times: Collection[int] = ()
    ) -> dict[str, int]:
        """Map each role to a position. `times` has the columns that are seen to hold times."""
        found = self._roles(origin, headers)
        spare = [
            at
            for at, name in enumerate(headers)
            if at not in found.values() and name and not _PANDAS_INDEX.fullmatch(name)
        ]
        roles = {role.partition(":")[0] for role in found}
        for choice in INPUTS[self.kind].required:
            if roles.isdisjoint(choice):
                problem = f"has no {' or '.join(choice)} column"
                raise self._error(origin, problem, choice[0], headers, spare)
        timed = [at for at in spare if at in times or _NAME_OF_A_TIME.search(headers[at])]
        missed = [role for role in self._easily_missed() if role not in {*roles, *self.named}]
        if spare and missed:
            role = "time" if timed and "time" in missed else missed[0]
            likely = (timed or spare) if role == "time" else [a for a in spare if a not in timed]
            raise self._error(origin, f"has no {role} column", role, headers, likely, True)
        found |= self._attributes(origin, headers, found)
        if self.kind in ITEM_FILTERS and "item" not in self.named:
            self._refuse_unused(origin, headers, found, spare)
        return found | self._text(origin, headers, spare)

    def has_use_for(self, header: str) -> bool:
        """Say whether a role, a rule or a condition would take a column with this name."""
        asked = (*self.named.values(), *self.rules.attributes, *self.rules.optional)
        return (
            plain(header) in map(plain, asked)
            or any(candidates(self.kind, role, [header]) for role in INPUTS[self.kind].roles)
            or any(mentioned(condition, [header]) for condition in self.conditions)
        )

    def _roles(self, origin: str, headers: Sequence[str]) -> dict[str, int]:
        found: dict[str, int] = {}
        for role, name in self.named.items():
            if name != NO_COLUMN and role != TEXT:
                positions = self._positions(origin, headers, name, role in LIST_ROLES)
                several = {f"{role}:{headers[at]}": at for at in positions}
                found |= several if len(several) > 1 else {role: positions[0]}
        for role in INPUTS[self.kind].roles:
            named_twin = role.removesuffix("s") in found or f"{role}s" in found
            if role in self.named or role == TEXT or (named_twin and self.kind == "taggings"):
                continue
            free = ["" if at in found.values() else name for at, name in enumerate(headers)]
            matches = candidates(self.kind, role, free)
            if len(matches) > 1:
                problem = f"has more than one {role} column"
                raise self._error(origin, problem, role, headers, matches)
            if matches:
                found[role] = matches[0]
        return found

    def _easily_missed(self) -> list[str]:
        always = {"ratings": ["rating", "time"], "events": ["event", "time"]}
        is_timed = self.uses_time and self.kind in ("taggings", "pairs")
        return always.get(self.kind, ["time"] if is_timed else [])

    def _attributes(
        self, origin: str, headers: Sequence[str], found: Mapping[str, int]
    ) -> dict[str, int]:
        """An attribute that is the list of tags or genres is matched as `attribute:ROLE:NAME`."""
        lists = {found[role]: role for role in LIST_ROLES if role in found}
        by_role = {key.partition(":")[0]: at for key, at in found.items()}
        attributes = {}
        for name in (*self.rules.attributes, *self.rules.optional):
            at = by_role[name] if name in by_role else named_position(name, headers)
            if at is not None:
                role = name if name in LIST_ROLES and name in by_role else lists.get(at, "")
                attributes[f"{ATTRIBUTE}:{role}:{name}"] = at
            elif name in self.rules.attributes:
                raise no_column(origin, f"{name}, which a rule names", headers)
        return attributes

    def _refuse_unused(
        self, origin: str, headers: Sequence[str], found: Mapping[str, int], spare: list[int]
    ) -> None:
        used = {*found.values(), *mentioned(self.where, headers)}
        if unused := [headers[at] for at in spare if at not in used]:
            item = headers[found["item"]]
            select = f"{self.kind}.select({item!r})"
            only_items = flag(self.kind, "column", value={"item": item}, in_python=select)
            where = flag(self.kind, "where", in_python=f"{self.kind}.where(...)")
            raise DataError(
                f"{origin} has columns that no rule uses: {', '.join(unused)}.\n"
                f"Choose its rows by them with {where}, or ignore them with {only_items}"
            )

    def _text(self, origin: str, headers: Sequence[str], spare: list[int]) -> dict[str, int]:
        named = self.named.get(TEXT)
        if TEXT not in INPUTS[self.kind].roles or named == NO_COLUMN:
            return {}
        if named:
            return {f"{TEXT}:{at}": at for at in self._positions(origin, headers, named, True)}
        # A column that is called `text` has been named, which is all that a DataFrame can do.
        return {f"{TEXT if plain(headers[at]) == TEXT else UNNAMED_TEXT}:{at}": at for at in spare}

    def _positions(self, origin: str, headers: Sequence[str], name: str, many: bool) -> list[int]:
        """Find a column or, where `many` may be, several: `a+b`, or `a..d` for all between."""
        if many and name not in headers:
            if "+" in name:
                names = name.split("+")
                return [at for one in names for at in self._positions(origin, headers, one, True)]
            if len(ends := name.split("..")) == 2:
                found = [self._positions(origin, headers, end, False)[0] for end in ends]
                return list(range(min(found), max(found) + 1))
        if (position := named_position(name, headers)) is None:
            raise no_column(origin, name, headers)
        return [position]

    def _error(
        self,
        origin: str,
        problem: str,
        role: str,
        headers: Sequence[str],
        likely: Sequence[int],
        optional: bool = False,
    ) -> DataError:
        example = headers[likely[0]] if likely else "NAME"
        rename = f"{self.kind}.withColumnRenamed({example!r}, {role!r})"
        cure = f"Name it with {flag(self.kind, 'column', value={role: example}, in_python=rename)}"
        if optional:
            select = "a select of only the columns to use"
            none = flag(self.kind, "column", value={role: NO_COLUMN}, in_python=select)
            cure += f", or say there is none with {none}"
        return DataError(f"{origin} {problem}. Its columns are: {', '.join(headers)}.\n{cure}")


def no_column(origin: str, name: str, headers: Sequence[str]) -> DataError:
    return DataError(f"{origin} has no column {name}. Its columns are: {', '.join(headers)}.")
