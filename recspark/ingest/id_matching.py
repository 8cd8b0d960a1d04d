"""Refuses inputs whose ids are meant to match, but are spelt differently."""

from collections.abc import Mapping
from itertools import combinations

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.errors import DataError
from recspark.frames import described
from recspark.ingest.source import Source
from recspark.ingest.vocabulary import DENIED_TO_SOME, INPUT_BITS
from recspark.inputs import EVENT_INPUTS, INPUTS

_CURE = "Spell the ids the same way in each."
_BITS = INPUT_BITS | {"deny_items": INPUT_BITS["deny_items"] | DENIED_TO_SOME}
_GROUPS_EXAMINED = 100_000


def shared_roles(sources: Mapping[str, Source]) -> list[str]:
    """Return which of user and item more than one input has."""
    roles = [role for kind in sources for role in INPUTS[kind].roles]
    return [role for role in ("user", "item") if roles.count(role) > 1]


def _plain(name: Column) -> Column:
    """Undo what spreadsheets and casts do: case, spaces, `007`, `7.0`, `1,007` and `1E+3`."""
    text = F.regexp_replace(F.lower(name), r"^[\s\u00a0\ufeff'+]+|[\s\u00a0]+$", "")
    ungrouped = F.when(text.rlike(r"^\d{1,3}(,\d{3})+$"), F.translate(text, ",", ""))
    expanded = F.when(
        text.rlike(r"^\d(\.\d+)?e\+?0?1?\d$"), text.cast("double").cast("decimal(38,0)")
    )
    number = F.coalesce(ungrouped, expanded.cast("string"), text)
    return F.regexp_replace(number, r"^0+(?=\w)|(?<=\d)[.,]0+$", "")


def check_spellings(names: DataFrame, sources: Mapping[str, Source]) -> None:
    """Look for an id of one input that another input has only in a different spelling."""
    if not (roles := shared_roles(sources)):
        return
    ids = names.where(F.col("role").isin(roles))
    spellings = F.sort_array(F.collect_list(F.struct("name", "inputs"))).alias("spellings")
    groups = ids.groupBy("role", _plain(F.col("name")).alias("plain")).agg(spellings)
    several = groups.where(F.size("spellings") > 1).orderBy("role", "plain")
    with described(names.sparkSession, "checking that ids match"):
        rows = several.limit(_GROUPS_EXAMINED).collect()

    for role in roles:
        pairs = [p for row in rows if row.role == role for p in combinations(row.spellings[:20], 2)]
        conflicts = [(a, b) for a, b in pairs if not a.inputs & b.inputs]
        # If one input has both `aB` and `Ab`, spelling tells its ids apart, and a few more such
        # pairs between inputs are chance. A deny list gets no such benefit of the doubt.
        by_chance = len(conflicts) <= len(pairs) - len(conflicts)
        for first, second in conflicts:
            if not by_chance or any(not n.inputs & ~_BITS["deny_items"] for n in (first, second)):
                ours, theirs = (
                    next(s.origin for kind, s in sources.items() if _BITS[kind] & name.inputs)
                    for name in (first, second)
                )
                raise DataError(
                    f"{ours} and {theirs} spell their {role}s differently: the one has ids like "
                    f"{first.name!r}, and the other like {second.name!r}.\n{_CURE}"
                )


def check_overlap(names: DataFrame, sources: Mapping[str, Source], found_in: set[int]) -> None:
    """Refuse a catalogue or allow list that shares no item with the inputs that it is for.

    `found_in` has each set of inputs that some known item is found in.
    """

    def example(inputs: int) -> str:
        items = names.where((F.col("role") == "item") & (F.col("inputs").bitwiseAND(inputs) > 0))
        return repr(items.agg(F.min("name")).collect()[0][0])

    expected = [("items", INPUT_BITS[kind]) for kind in EVENT_INPUTS]
    expected.append(("allow_items", ~INPUT_BITS["allow_items"]))
    for kind, others in expected:
        theirs = [inputs for inputs in found_in if inputs & others]
        if kind in sources and theirs and not any(inputs & INPUT_BITS[kind] for inputs in theirs):
            raise DataError(
                f"{sources[kind].origin} shares no item with the other inputs: it has ids like "
                f"{example(INPUT_BITS[kind])}, and they like {example(others)}.\n{_CURE}"
            )
