"""What a published folder holds about a user, an item or a tag."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

from rich.table import Table

from recspark.errors import DataError
from recspark.ingest.words import normal_tag
from recspark.report.terminal import Row, print_all, table_of

_TAGS_OF_AN_ITEM = 3
_POSTS_SHOWN = 10
# These reasons are about the listed item itself, so its name would add nothing.
_PHRASES = {"trending": "(trending)", "again": "(had it before)"}
# Where to look, in this order, when no subject is given.
_SUBJECTS = {
    "recommendations": "user",
    "suggestions": "user",
    "similar_tags": "tag",
    "similar_items": "item",
    "bought_together": "item",
    "user_tags": "user",
}


class Results(Protocol):
    def current(self, kind: str) -> dict[str, str]: ...
    def companion(self, kind: str, location: str) -> str | None: ...
    def rows(self, location: str, column: str, values: list[str]) -> list[Row]: ...
    def first(self, location: str, column: str) -> str | None: ...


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
            print_all(parts)


@dataclass(frozen=True)
class _List:
    """One subject's rows of one table, and what names their items."""

    results: Results
    job: str
    location: str
    rows: list[Row]

    def heading(self, text: str) -> str:
        return f"{text} ({self.job})" if self.job else text

    def name(self, item: str) -> str:
        return f"{title} [{item}]" if (title := self._titles([item]).get(item)) else item

    def items(self, column: str) -> list[Row]:
        """Return the rows as they are shown, with titles, reasons and top tags."""
        items = [row[column] for row in self.rows]
        cited = [name for row in self.rows for name, kind in _reasons(row) if kind == "item"]
        titles, tags = self._titles(items + cited), defaultdict(list)
        for row in self._lookup("item_tags", items):
            tags[row["item"]].append(row["tag"])
        return [
            {
                "#": row["rank"],
                "item": row[column],
                "title": titles.get(row[column]),
                "score": row["score"],
                "baskets": row.get("baskets"),
                "because": _because(row, titles),
                "top tags": ", ".join(tags[row[column]][:_TAGS_OF_AN_ITEM]),
            }
            for row in self.rows
        ]

    def _lookup(self, kind: str, items: Iterable[str]) -> list[Row]:
        location = self.results.companion(kind, self.location)
        return self.results.rows(location, "item", list(items)) if location else []

    def _titles(self, items: Iterable[str]) -> dict[str, str]:
        return {row["item"]: row["title"] for row in self._lookup("titles", items) if row["title"]}


def _reasons(row: Row) -> list[tuple[str, str | None]]:
    """Return a row's reasons, each with its kind. The first release recorded no kinds."""
    reasons = row.get("because") or []
    kinds = row.get("because_kinds") or [None] * len(reasons)
    return list(zip(reasons, kinds, strict=True))


def _because(row: Row, titles: Mapping[str, str]) -> str:
    words = [
        titles.get(reason, reason) if kind == "item" else _PHRASES.get(kind or "", reason)
        for reason, kind in _reasons(row)
    ]
    return ", ".join(words) or ("(popular)" if row.get("source") == "popular" else "")


class _View:
    def __init__(self, results: Results, jobs: Sequence[str]) -> None:
        self._results, self._jobs = results, jobs

    def any_subject(self) -> dict[str, str | None]:
        for kind, subject in _SUBJECTS.items():
            for location in self._results.current(kind).values():
                if first := self._results.first(location, subject):
                    return {subject: first}
        raise DataError("the published tables hold no lists to show.")

    def _lists(self, kind: str, column: str, value: str) -> Iterator[_List]:
        for job, location in self._results.current(kind).items():
            if (not self._jobs or job in self._jobs) and (
                rows := self._results.rows(location, column, [value])
            ):
                yield _List(self._results, job, location, rows)

    def of_user(self, user: str, item: str | None) -> Iterator[Table | str]:
        for found in self._lists("user_tags", "user", user):
            yield _top_tags(user, found.rows)
        for found in self._lists("profiles", "user", user):
            yield f"Top genres of {user}: " + ", ".join(
                f"{row['genre']} ({row['weight']:.0%})" for row in found.rows
            )
        for found in self._lists("recommendations", "user", user):
            pairs = zip(found.rows, found.items("item"), strict=True)
            for shelf, rows in groupby(pairs, lambda pair: pair[0].get("shelf")):
                heading = f"Recommended to {user}" + (f", on the shelf {shelf}" if shelf else "")
                yield table_of(found.heading(heading), [shown for _, shown in rows])
        for found in self._lists("suggestions", "user", user):
            yield from _suggestions(found, item)

    def of_item(self, item: str) -> Iterator[Table | str]:
        for found in self._lists("item_tags", "item", item):
            yield _top_tags(found.name(item), found.rows)
        for kind, words in (("similar_items", "Similar to"), ("bought_together", "Bought with")):
            for found in self._lists(kind, "item", item):
                yield table_of(found.heading(f"{words} {found.name(item)}"), found.items("similar"))
        for found in self._lists("suggestions", "item", item):
            yield from _suggestions(found, item)

    def of_tag(self, tag: str) -> Iterator[Table | str]:
        for found in self._lists("similar_tags", "tag", tag):
            shown = [{"#": r["rank"], "tag": r["similar"], "score": r["score"]} for r in found.rows]
            yield table_of(found.heading(f"Tags near {tag}"), shown)


def _suggestions(found: _List, only_item: str | None) -> Iterator[str]:
    posts = defaultdict(list)
    for row in found.rows:
        if only_item in (None, row["item"]):
            posts[row["user"], row["item"]].append(row["tag"])
    for user, item in sorted(posts)[:_POSTS_SHOWN]:
        heading = found.heading(f"Tags suggested to {user} for {found.name(item)}")
        yield f"{heading}: {', '.join(posts[user, item])}"


def _top_tags(subject: str, rows: list[Row]) -> str:
    return f"Top tags of {subject}: " + ", ".join(f"{r['tag']} ({r['score']:g})" for r in rows)
