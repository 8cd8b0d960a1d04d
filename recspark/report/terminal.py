"""Tables and text, laid out for a person at a terminal."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from recspark.errors import DataError

Row = dict[str, Any]
_WIDTH_IN_A_PIPE = 160
_COMPARED = ("ndcg", "precision", "recall", "map", "mrr", "hit_rate", "coverage")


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
    table = table_of("Runs", runs)
    table.columns[0].no_wrap = True
    print_all([table])


def print_comparison(measures: Sequence[Row], k: int, best_config: str) -> None:
    models: dict[str, Row] = defaultdict(lambda: dict.fromkeys(_COMPARED))
    for measure in measures:
        if (measure["segment"], measure["k"]) == ("all", k) and measure["metric"] in _COMPARED:
            models[measure["model"]][measure["metric"]] = measure["value"]
    print_all(
        [
            table_of(
                f"On held-out events, at {k}",
                [{"model": name, **row} for name, row in models.items()],
            )
        ]
    )
    if best_config:
        print(f"\n# The best settings on the validation split:\n{best_config}")
