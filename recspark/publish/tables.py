"""What the published tables are, and what they are called in a database."""

import re
from collections.abc import Iterable, Iterator

from recspark.frames import quoted

# The tables of ranked lists, with the columns that say whose list a row is in.
LIST_KEYS = {
    "recommendations": ("user",),
    "profiles": ("user",),
    "genre_lists": ("genre",),
    "similar_tags": ("tag",),
    "similar_items": ("item",),
    "bought_together": ("item",),
    "suggestions": ("user", "item"),
    "user_tags": ("user",),
    "item_tags": ("item",),
}
# The tables whose entries are items, with the column that holds them.
LISTED_ITEM = {"recommendations": "item", "similar_items": "similar", "bought_together": "similar"}


def job_of(table: str) -> str:
    return table.rpartition("/")[0]


def kind_of(table: str) -> str:
    """Return a table's name without its job's."""
    return table.rpartition("/")[2]


def sql_name(table: str) -> str:
    """`JOB/TABLE` becomes `JOB_TABLE`."""
    return re.sub(r"\W", "_", table)


def name_clashes(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the pairs of tables, or of jobs, that a database would take for one."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(sql_name(name).lower(), name)) != name:
            yield other, name


def catalog_name(database: str, *table: str) -> str:
    """Quote a database, which may have a catalog in front, and a table in it, for Spark SQL."""
    return ".".join(map(quoted, [*database.split("."), *table]))
