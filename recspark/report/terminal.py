"""Tables and text, laid out for a person at a terminal."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from recspark.errors import DataError

Row = dict[str, Any]
_WIDTH_IN_A_PIPE = 160
_HEALTH = {"coverage": "coverage", "fill": "fill_share", "changed": "changed_share"}
_COMPARED = ("ndcg", "lift", "precision", "recall", "map", "mrr", "hit_rate", "coverage")


def printable(text: str, keep_lines: bool = False) -> str:
    """Show control characters instead of letting users' text drive the terminal."""
    controls = r"[\x00-\x09\x0b-\x1f\x7f-\x9f]" if keep_lines else r"[\x00-\x1f\x7f-\x9f]"
    return re.sub(controls, lambda found: repr(found[0])[1:-1], text)


def _console() -> Console:
    console = Console()
    return console if console.is_terminal else Console(width=_WIDTH_IN_A_PIPE)


def table_of(title: str, rows: Sequence[Mapping[str, object]]) -> Table:
    """Lay rows out, leaving out the columns that are empty throughout."""
    names = [name for name in rows[0] if any(row[name] not in ("", None) for row in rows)]
    table = Table(
        *names, title=Text(printable(title), "bold"), title_justify="left", box=box.SIMPLE_HEAD
    )
    table.show_edge, table.min_width = False, len(title)
    for row in rows:
        cells = (f"{row[n]:.4g}" if isinstance(row[n], float) else str(row[n] or "") for n in names)
        table.add_row(*(Text(printable(cell)) for cell in cells))
    return table


def print_all(parts: Iterable[Table | str]) -> None:
    console = _console()
    for part in parts:
        console.print()
        console.print(Text(printable(part)) if isinstance(part, str) else part)


def print_runs(runs: Sequence[Row]) -> None:
    if not runs:
        raise DataError("the folder has no runs.")
    table = table_of("Runs", [row for run in runs for row in _run_rows(run)])
    table.columns[0].no_wrap = True
    print_all([table])


def _run_rows(run: Row) -> Iterator[Row]:
    """Yield a row for each table of a run, with what is said of the run on the first."""
    heading = {"run": run["run"], "state": run["state"]}
    moments = {"as_of": run.get("as_of"), "newest event": run.get("newest_event")}
    # To the minute, and as_of only where it is not simply the newest event.
    heading |= {name: (moment or "")[:16] for name, moment in moments.items()}
    if heading["as_of"] == heading["newest event"]:
        heading["as_of"] = ""
    for name, facts in (run.get("tables") or {"": {}}).items():
        health = facts.get("health", {})
        shares = {
            title: "" if health.get(key) is None else f"{health[key]:.1%}"
            for title, key in _HEALTH.items()
        }
        yield {**heading, "table": name, "rows": name and f"{facts['rows']:,}", **shares}
        heading = dict.fromkeys(heading, "")


def print_comparison(verdict: str, measures: Sequence[Row], k: int, best_config: str) -> None:
    models: dict[str, Row] = defaultdict(lambda: dict.fromkeys(_COMPARED))
    for measure in measures:
        if (measure["segment"], measure["k"]) == ("all", k) and measure["metric"] in _COMPARED:
            shown = lift_text(measure) if measure["metric"] == "lift" else measure["value"]
            models[measure["model"]][measure["metric"]] = shown
    rows = [{"model": name, **row} for name, row in models.items()]
    print_all([*verdict.splitlines(), table_of(f"On held-out events, at {k}", rows)])
    if best_config:
        print(f"\n# The best settings on the validation split:\n{best_config}")


def lift_text(lift: Row) -> str:
    interval = "" if lift["low"] is None else f" ({lift['low']:+.0%} to {lift['high']:+.0%})"
    return f"{lift['value']:+.0%}{interval}"
