"""Published results, laid out for a person at a terminal."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from recspark.errors import DataError
from recspark.features.words import normal_tag

Row = dict[str, Any]
_TAGS_OF_AN_ITEM = 3
_POSTS_SHOWN = 10
_WIDTH_IN_A_PIPE = 160
_COMPARED = ("ndcg", "precision", "recall", "map", "mrr", "hit_rate", "coverage")


class Results(Protocol):
    def named(self, table: str) -> list[str]: ...
    def rows(self, table: str, column: str, values: list[str]) -> list[Row]: ...
    def first(self, table: str, column: str) -> str | None: ...


def printable(text: str, keep_lines: bool = False) -> str:
    """Show control characters instead of letting users' text drive the terminal."""
    controls = r"[\x00-\x09\x0b-\x1f\x7f-\x9f]" if keep_lines else r"[\x00-\x1f\x7f-\x9f]"
    return re.sub(controls, lambda found: repr(found[0])[1:-1], text)


def _console() -> Console:
    console = Console()
    return console if console.is_terminal else Console(width=_WIDTH_IN_A_PIPE)


def _table(title: str, rows: Sequence[Mapping[str, object]]) -> Table:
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


def _print(parts: Iterable[Table | str]) -> None:
    console = _console()
    for part in parts:
        console.print()
        console.print(Text(printable(part)) if isinstance(part, str) else part)


def show(
    results: Results,
    user: str | None = None,
    item: str | None = None,
    tag: str | None = None,
    jobs: Sequence[str] = (),
) -> None:
    """Print what a folder holds about some subjects or, without any, about the first it finds."""
    view = _View(results, jobs)
    wanted = {"user": user, "item": item, "tag": tag and normal_tag(tag)}
    if not any(wanted.values()):
        wanted = view.any_subject()
    if user and item:
        wanted["item"] = None
    pages = {
        "user": lambda name: view.of_user(name, item),
        "item": view.of_item,
        "tag": view.of_tag,
    }
    for subject, name in wanted.items():
        if name is not None:
            if not (parts := list(pages[subject](name))):
                raise DataError(f"the published tables have nothing for {subject} {name}.")
            _print(parts)


class _View:
    def __init__(self, results: Results, jobs: Sequence[str]) -> None:
        self._results, self._jobs = results, jobs

    def any_subject(self) -> dict[str, str | None]:
        tables = {"recommendations": "user", "suggestions": "user", "similar_tags": "tag"}
        for name, subject in (tables | {"similar_items": "item", "user_tags": "user"}).items():
            for table in self._results.named(name):
                if first := self._results.first(table, subject):
                    return {subject: first}
        raise DataError("the published tables hold no lists to show.")

    def _lists(self, name: str, column: str, value: str) -> Iterator[tuple[str, list[Row]]]:
        for table in self._results.named(name):
            job = table.rpartition("/")[0]
            if (not self._jobs or job in self._jobs) and (
                rows := self._results.rows(table, column, [value])
            ):
                yield f" ({job})" if job else "", rows

    def _lookup(self, name: str, items: Iterable[str]) -> list[Row]:
        tables = self._results.named(name)
        return self._results.rows(tables[-1], "item", list(items)) if tables else []

    def _titles(self, items: Iterable[str]) -> dict[str, str]:
        return {row["item"]: row["title"] for row in self._lookup("titles", items) if row["title"]}

    def _items(self, rows: list[Row], column: str) -> list[Row]:
        items = [row[column] for row in rows]
        # Only the hybrid gives items as reasons; elsewhere a tag may be spelt like an id.
        cited = [
            reason for row in rows if row.get("source") == "hybrid" for reason in row["because"]
        ]
        titles, tags = self._titles(items + cited), defaultdict(list)
        for row in self._lookup("item_tags", items):
            tags[row["item"]].append(row["tag"])
        return [
            {
                "#": row["rank"],
                "item": row[column],
                "title": titles.get(row[column]),
                "score": row["score"],
                "because": ", ".join(
                    titles.get(r, r) if r in cited else r for r in row.get("because", [])
                )
                or ("(popular)" if row.get("source") == "popular" else ""),
                "top tags": ", ".join(tags[row[column]][:_TAGS_OF_AN_ITEM]),
            }
            for row in rows
        ]

    def _name(self, item: str) -> str:
        return f"{title} [{item}]" if (title := self._titles([item]).get(item)) else item

    def of_user(self, user: str, item: str | None) -> Iterator[Table | str]:
        for _, rows in self._lists("user_tags", "user", user):
            yield f"Top tags of {user}: " + ", ".join(f"{r['tag']} ({r['score']:g})" for r in rows)
        for _, rows in self._lists("profiles", "user", user):
            yield f"Top genres of {user}: " + ", ".join(
                f"{r['genre']} ({r['weight']:.0%})" for r in rows
            )
        for job, rows in self._lists("recommendations", "user", user):
            yield _table(f"Recommended to {user}{job}", self._items(rows, "item"))
        for job, rows in self._lists("suggestions", "user", user):
            yield from self._suggestions(job, [row for row in rows if item in (None, row["item"])])

    def of_item(self, item: str) -> Iterator[Table | str]:
        for _, rows in self._lists("item_tags", "item", item):
            yield f"Top tags of {self._name(item)}: " + ", ".join(
                f"{r['tag']} ({r['score']:g})" for r in rows
            )
        for job, rows in self._lists("similar_items", "item", item):
            yield _table(f"Similar to {self._name(item)}{job}", self._items(rows, "similar"))
        for job, rows in self._lists("suggestions", "item", item):
            yield from self._suggestions(job, rows)

    def of_tag(self, tag: str) -> Iterator[Table | str]:
        for job, rows in self._lists("similar_tags", "tag", tag):
            shown = [
                {"#": row["rank"], "tag": row["similar"], "score": row["score"]} for row in rows
            ]
            yield _table(f"Tags near {tag}{job}", shown)

    def _suggestions(self, job: str, rows: list[Row]) -> Iterator[str]:
        posts = defaultdict(list)
        for row in rows:
            posts[row["user"], row["item"]].append(row["tag"])
        for user, item in sorted(posts)[:_POSTS_SHOWN]:
            yield f"Tags suggested to {user} for {self._name(item)}{job}: " + ", ".join(
                posts[user, item]
            )


def print_runs(runs: Sequence[Row]) -> None:
    if not runs:
        raise DataError("the folder has no runs.")
    table = _table("Runs", runs)
    table.columns[0].no_wrap = True
    _print([table])


def print_comparison(measures: Sequence[Row], k: int, best_config: str) -> None:
    models: dict[str, Row] = defaultdict(lambda: dict.fromkeys(_COMPARED))
    for measure in measures:
        if (measure["segment"], measure["k"]) == ("all", k) and measure["metric"] in _COMPARED:
            models[measure["model"]][measure["metric"]] = measure["value"]
    _print(
        [
            _table(
                f"On held-out events, at {k}",
                [{"model": name, **row} for name, row in models.items()],
            )
        ]
    )
    if best_config:
        print(f"\n# The best settings on the validation split:\n{best_config}")
