"""Where the tables go, and under which names."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from recspark.errors import ConfigError, unknown
from recspark.ingest.options import Location
from recspark.publish.tables import LIST_KEYS, kind_of, name_clashes, sql_name
from recspark.settings import Settings, flag, setting

# The tables that a site reads, with the columns that it looks their rows up by.
LOOKUP_KEYS = {**LIST_KEYS, "titles": ("item",), "fallback": ()}


@dataclass(frozen=True, kw_only=True)
class Export(Settings):
    url: str | None = setting(None, "the JDBC address of a database; ${NAME} is a variable")
    format: str | None = setting(
        None, "in place of a url: write catalog tables of this format, such as parquet or delta"
    )
    database: str | None = setting(None, "the catalog's database, or the schema under the url")
    option: dict[str, str] = setting(
        {}, "an option of the writer, such as user=recs; ${NAME} is read from the environment"
    )
    tables: tuple[str, ...] = setting((), "the tables to export; by default all lists, and titles")
    prefix: str = setting("", "text to put in front of each table's name")

    def conflicts(self) -> Iterator[str]:
        if bool(self.url) == bool(self.format):
            yield f"give either a database's {flag('url')}, or a catalog table's {flag('format')}."
        elif self.format and not self.database:
            yield f"say where in the catalog the tables go with {flag('database')}."
        else:
            try:
                options = self.writer_options()
            except ConfigError as error:
                yield from error.args
                return
            if self.url and not options["url"].startswith("jdbc:"):
                yield f"{flag('url')} must be like jdbc:postgresql://HOST/DATABASE."

    def writer_options(self) -> dict[str, str]:
        """Return the options, with the environment's variables filled in."""
        options = self.option | ({"url": self.url} if self.url else {})
        return Location(format="jdbc", option=options).spark_options() if options else {}

    def targets(self, published: Collection[str]) -> dict[str, str]:
        """Return the name that each table to be exported gets."""
        tables = self.tables or [table for table in published if kind_of(table) in LOOKUP_KEYS]
        problems = [
            unknown("table", table, published) for table in tables if table not in published
        ]
        problems += [
            f"{one} and {other} would be one table. Choose with {flag('tables')}."
            for one, other in name_clashes(tables)
        ]
        if not tables:
            problems.append(f"the folder has no lists. Name what to export with {flag('tables')}.")
        if problems:
            raise ConfigError(*problems)
        return {table: self.prefix + sql_name(table) for table in tables}
