"""Compares a finished run with the runs whose tables it would replace."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from recspark.inputs import EVENT_INPUTS
from recspark.publish.folder import started
from recspark.publish.tables import LIST_KEYS, kind_of

Manifest = Mapping[str, Any]
# Clocks and time zones explain a time that is ahead by less than this.
CLOCK_SLACK = timedelta(days=2)
RECENT_RUNS = 14
# Deleting the newest few events sets a sparse log back by hours; an old export is further behind.
_STALE_AFTER = timedelta(hours=6)
_GATED_INPUTS = (*EVENT_INPUTS, "items")
_SIZES = {
    "lists": "{table} has {now:,} lists",
    "scored": "{table} has {now:,} lists that are not all fill",
    **{kind: f"the {kind} input has {{now:,}} rows" for kind in _GATED_INPUTS},
}


@dataclass(frozen=True)
class Replacement:
    """A table of the `new` run, and the `old` run that holds its current version, if any."""

    table: str
    new: Manifest
    old: Manifest | None

    def is_backfill(self) -> bool:
        if not (self.old and self.new["as_of_given"]):
            return False
        before = _believed(self.old["as_of"], self.old, self.old["as_of_given"])
        return before is not None and datetime.fromisoformat(self.new["as_of"]) < before

    def objections(self) -> Iterator[str]:
        """Say why the table should not be published."""
        facts = self.new["tables"][self.table]
        if facts["min_ratio"] and kind_of(self.table) in LIST_KEYS and not facts["rows"]:
            yield f"{self.table} is empty"
        elif self.old:
            yield from self._shrinkage(self.old, facts["min_ratio"])
        if self.old:
            is_newly_from_model = "model" in facts["inputs"] and "model" not in self._inputs(
                self.old
            )
            if is_newly_from_model and self.is_for_chosen_users():
                yield f"{self.table} has fewer lists than the full run {self.old['run']} gave"
            yield from self._vanished_columns(self.old)
            yield from self._older_data(self.old)

    def is_for_chosen_users(self) -> bool:
        """Tell whether lists for some users would take the place of more."""
        if not self.old or kind_of(self.table) != "recommendations":
            return False
        ours, theirs = (set(map(kind_of, self._inputs(run))) for run in (self.new, self.old))
        is_fewer = self.new["tables"][self.table]["lists"] < self.old["tables"][self.table]["lists"]
        return is_fewer and ("model" in ours or "users" in ours - theirs)

    def recent(self) -> list[dict[str, Any]]:
        """Return the sizes of the table's recent versions, newest first.

        Each manifest hands them on, so they outlast retention and follow a rollback.
        """
        if not self.old:
            return []
        earlier = self.old["tables"][self.table].get("recent", [])
        return [{"run": self.old["run"], **self._sizes(self.old)}, *earlier][:RECENT_RUNS]

    def _inputs(self, manifest: Manifest) -> dict[str, Any]:
        return {kind: manifest["inputs"][kind] for kind in manifest["tables"][self.table]["inputs"]}

    def _sizes(self, manifest: Manifest) -> dict[str, int]:
        facts = manifest["tables"][self.table]
        sizes = {k: found["rows"] for k, found in self._inputs(manifest).items() if k in _SIZES}
        # Suggestions are as many as the questions asked.
        if kind_of(self.table) in LIST_KEYS.keys() - {"suggestions"}:
            sizes["lists"] = facts["lists"]
        if "scored_lists" in facts:
            sizes["scored"] = facts["scored_lists"]
        return sizes

    def _shrinkage(self, old: Manifest, min_ratio: float) -> Iterator[str]:
        sizes, before = self._sizes(self.new), self._sizes(old)
        if min_ratio and sizes.get("scored") == 0 and before.get("scored") != 0:
            yield f"every list in {self.table} is fill, with nothing from the model"
            del sizes["scored"]
        for name, now in sizes.items():
            largest = max(self.recent(), key=lambda version: version.get(name, 0))
            if now < min_ratio * largest.get(name, 0):
                what = _SIZES[name].format(table=self.table, now=now)
                yield f"{what}, against {largest[name]:,} in run {largest['run']}"

    def _vanished_columns(self, old: Manifest) -> Iterator[str]:
        now, before = self._inputs(self.new), self._inputs(old)
        for kind in (kind for kind in now if kind in before):
            had, has = (set(inputs[kind].get("columns", ())) for inputs in (before, now))
            # A list of tags may become a row for each tag, and lose nothing.
            has |= {"tag", "tags"} if has & {"tag", "tags"} else set()
            # A role with a colon is a column that a rule names, and goes when the rule does.
            for role in sorted(role for role in had - has if ":" not in role):
                yield f"the {kind} input has no {role} column, which it had in run {old['run']}"

    def _older_data(self, old: Manifest) -> Iterator[str]:
        now, before = self._inputs(self.new), self._inputs(old)
        newest = {kind: facts.get("newest_event") for kind, facts in before.items()}
        # The first release kept only the newest event of all inputs, as `as_of`.
        dated = [kind for kind in old["inputs"] if kind in EVENT_INPUTS]
        if "newest_event" not in old and len(dated) == 1 and not old["as_of_given"]:
            newest[dated[0]] = old["as_of"]
        # A run that began before the current one has been overtaken, by however little.
        is_overtaken = self.new["run"] < old["run"]
        allowed = timedelta() if is_overtaken else _STALE_AFTER
        for kind, facts in now.items():
            theirs, ours = _believed(newest.get(kind), old), facts.get("newest_event")
            if theirs and ours and theirs - datetime.fromisoformat(ours) > allowed:
                yield (
                    f"the {kind} input ends at {ours}, and is older than that of "
                    f"run {old['run']}, which ends at {newest[kind]}"
                )
            elif is_overtaken and not ours and before.get(kind, facts)["rows"] != facts["rows"]:
                yield f"the {kind} input has changed since, and run {old['run']} has read it"


def _believed(text: str | None, manifest: Manifest, was_given: bool = False) -> datetime | None:
    """Read a run's time. One in the run's own future must not hold back the runs that follow."""
    if text is None:
        return None
    moment, then = datetime.fromisoformat(text), started(manifest["run"])
    if moment > then + CLOCK_SLACK:
        return None
    return moment if was_given or moment <= then else then - CLOCK_SLACK
