"""What a published folder holds about a user, an item or a tag."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from rich.table import Table

from recspark.errors import DataError
from recspark.ingest.words import normal_tag
from recspark.report.terminal import Row, print_all, table_of

_TAGS_OF_AN_ITEM = 3
_POSTS_SHOWN = 10


class Results(Protocol):
    def named(self, table: str) -> list[str]: ...
    def rows(self, table: str, column: str, values: list[str]) -> list[Row]: ...
    def first(self, table: str, column: str) -> str | None: ...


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
            yield _top_tags(user, rows)
        for _, rows in self._lists("profiles", "user", user):
            yield f"Top genres of {user}: " + ", ".join(
                f"{r['genre']} ({r['weight']:.0%})" for r in rows
            )
        for job, rows in self._lists("recommendations", "user", user):
            yield table_of(f"Recommended to {user}{job}", self._items(rows, "item"))
        for job, rows in self._lists("suggestions", "user", user):
            yield from self._suggestions(job, [row for row in rows if item in (None, row["item"])])

    def of_item(self, item: str) -> Iterator[Table | str]:
        for _, rows in self._lists("item_tags", "item", item):
            yield _top_tags(self._name(item), rows)
        for job, rows in self._lists("similar_items", "item", item):
            yield table_of(f"Similar to {self._name(item)}{job}", self._items(rows, "similar"))
        for job, rows in self._lists("suggestions", "item", item):
            yield from self._suggestions(job, rows)

    def of_tag(self, tag: str) -> Iterator[Table | str]:
        for job, rows in self._lists("similar_tags", "tag", tag):
            shown = [
                {"#": row["rank"], "tag": row["similar"], "score": row["score"]} for row in rows
            ]
            yield table_of(f"Tags near {tag}{job}", shown)

    def _suggestions(self, job: str, rows: list[Row]) -> Iterator[str]:
        posts = defaultdict(list)
        for row in rows:
            posts[row["user"], row["item"]].append(row["tag"])
        for user, item in sorted(posts)[:_POSTS_SHOWN]:
            yield f"Tags suggested to {user} for {self._name(item)}{job}: " + ", ".join(
                posts[user, item]
            )


def _top_tags(subject: str, rows: list[Row]) -> str:
    return f"Top tags of {subject}: " + ", ".join(f"{r['tag']} ({r['score']:g})" for r in rows)
