"""How users' column names map onto the table contracts."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recspark.errors import DataError
from recspark.inputs import INPUTS
from recspark.settings import flag

NO_COLUMN = "none"

# Tiers of names for a role. A later tier counts only when no earlier one matches.
_ALIASES = {
    "item": (("item",), ("movie", "artist", "book", "anime", "product"), ("url",)),
    "time": (("time", "timestamp", "unixtimestamp"), ("date", "datetime")),
    "event": (("event", "eventtype"),),
    "title": (("title",), ("name",)),
}
# In a table that is all about items or users, a bare `id` is its key; `url` is then a mere link.
_ONE_ID_ALIASES = {
    "item": (*_ALIASES["item"][:2], ("id",), ("url",)),
    "user": (("user",), ("id",)),
    "genres": (("genres",), ("genre",)),
}


def plain(header: str) -> str:
    """Reduce a header to what identifies it: `User_ID` and `userId` are both `user`."""
    letters = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).lower())
    return re.sub(r"(?<=.)ids?$", "", letters)


def candidates(kind: str, role: str, headers: Sequence[str]) -> list[int]:
    """Return the positions of the headers that best match a role."""
    aliases = _ALIASES | (_ONE_ID_ALIASES if len(INPUTS[kind].required) == 1 else {})
    names = [plain(header) for header in headers]
    for tier in aliases.get(role, ((role,),)):
        if found := [position for position, name in enumerate(names) if name in tier]:
            return found
    return []


def named_position(name: str, headers: Sequence[str]) -> int | None:
    """Find the column that a user named, by its header or by its number from 1."""
    for same in (str, plain):
        for position, header in enumerate(headers):
            if same(header) == same(name):
                return position
    return int(name) - 1 if name.isdecimal() and 0 < int(name) <= len(headers) else None


@dataclass(frozen=True)
class ColumnMatcher:
    """Finds the columns of one input. `named` is None for a DataFrame, which has no options."""

    kind: str
    named: Mapping[str, str] | None = None
    uses_time: bool = False

    def match(self, origin: str, headers: Sequence[str]) -> dict[str, int]:
        """Map each role to a position. Text columns become `text0`, `text1` and so on."""
        named = self.named or {}
        contract = INPUTS[self.kind]
        found = {
            role: self._position(origin, headers, name)
            for role, name in named.items()
            if name != NO_COLUMN and role != "text"
        }
        for role in contract.roles:
            named_twin = role.removesuffix("s") in found or f"{role}s" in found
            if role in named or role == "text" or (named_twin and self.kind == "taggings"):
                continue
            free = ["" if at in found.values() else name for at, name in enumerate(headers)]
            matches = candidates(self.kind, role, free)
            if len(matches) > 1:
                raise self._error(
                    origin, f"has more than one {role} column", role, headers, matches
                )
            if matches:
                found[role] = matches[0]

        spare = [at for at, name in enumerate(headers) if at not in found.values() and name]
        for choice in contract.required:
            if not any(role in found for role in choice):
                problem = f"has no {' or '.join(choice)} column"
                raise self._error(origin, problem, choice[0], headers, spare)
        for role in self._easily_missed():
            if spare and role not in found and role not in named:
                raise self._error(origin, f"has no {role} column", role, headers, spare, True)
        if "text" in contract.roles and named.get("text") != NO_COLUMN:
            if "text" in named:
                spare = [self._position(origin, headers, name) for name in named["text"].split("+")]
            found |= {f"text{number}": position for number, position in enumerate(spare)}
        return found

    def _easily_missed(self) -> list[str]:
        if self.kind == "ratings":
            return ["rating", "time"]
        if self.kind == "events":
            return ["event", "time"]
        return ["time"] if self.uses_time and self.kind in ("taggings", "pairs") else []

    def _position(self, origin: str, headers: Sequence[str], name: str) -> int:
        position = named_position(name, headers)
        if position is None:
            raise DataError(
                f"{origin} has no column {name}. Its columns are: {', '.join(headers)}."
            )
        return position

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
        option = flag(self.kind, "column")
        if self.named is None:
            cure = f"Call the right column {role}, and select only the columns to use."
        else:
            cure = f"Name it with {option} {role}={example}"
            cure += f", or say there is none with {option} {role}={NO_COLUMN}" if optional else ""
        return DataError(f"{origin} {problem}. Its columns are: {', '.join(headers)}.\n{cure}")
