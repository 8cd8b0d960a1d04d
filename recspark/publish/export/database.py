"""A JDBC connection in Spark's JVM, and the little SQL that differs between databases."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from pyspark.sql import SparkSession

from recspark.errors import RecsparkError

# All readers queue behind a swap that waits. After a second, PostgreSQL also looks for deadlocks,
# and may end a reader that joins two of the tables. So the swap gives way sooner, and tries again.
_LOCK_MILLISECONDS = 500
_LOCK_ATTEMPTS = 60
_TIMED_OUT = "57014"


class Database:
    def __init__(self, spark: SparkSession, options: Mapping[str, str], schema: str | None) -> None:
        jvm: Any = spark._jvm
        sql = jvm.org.apache.spark.sql
        # Through Spark, which finds the driver among the job's jars as it does for its writer.
        given = jvm.PythonUtils.toScalaMap({**options, "dbtable": "none"})
        dialect = sql.jdbc.JdbcDialects.get(options["url"])
        connect = dialect.createConnectionFactory(sql.execution.datasources.jdbc.JDBCOptions(given))
        self._connection = connect.apply(-1)
        self._about = self._connection.getMetaData()
        self.product: str = self._about.getDatabaseProductName()
        self.schema: str | None = schema or self._connection.getSchema()
        self._quote: str = self._about.getIdentifierQuoteString()

    def close(self) -> None:
        self._connection.close()

    @property
    def is_postgresql(self) -> bool:
        return self.product == "PostgreSQL"

    def check_can_swap(self, table: str) -> None:
        if not self._about.supportsDataDefinitionAndDataManipulationTransactions():
            raise RecsparkError(
                f"{self.product} cannot replace a table inside a transaction, so a reader could "
                "see none, or half of one. Load the files that `recspark path` names instead."
            )
        if 0 < (longest := self._about.getMaxTableNameLength()) < len(table.encode()):
            raise RecsparkError(f"{self.product} would cut the name {table} to {longest} bytes.")

    def quoted(self, name: str) -> str:
        return self._quote + name.replace(self._quote, self._quote * 2) + self._quote

    def named(self, table: str) -> str:
        return ".".join(map(self.quoted, filter(None, [self.schema, table])))

    def execute(self, sql: str) -> None:
        with closing(self._connection.createStatement()) as statement:
            # Or the driver would look for its own {escapes} in the names.
            statement.setEscapeProcessing(False)
            statement.execute(sql)

    def count(self, table: str) -> int:
        with closing(self._connection.createStatement()) as statement:
            result = statement.executeQuery(f"SELECT COUNT(*) FROM {self.named(table)}")
            result.next()
            return int(result.getLong(1))

    def create_schema(self) -> None:
        if self.schema and (self.schema,) not in _rows(self._about.getSchemas(), "TABLE_SCHEM"):
            self.execute(f"CREATE SCHEMA {self.quoted(self.schema)}")

    def tables(self) -> list[str]:
        found = self._about.getTables(None, self.schema, "%", None)
        rows = _rows(found, "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE")
        # The schema is taken as a pattern, and PostgreSQL lists indexes as tables.
        return [name for at, name, kind in rows if at == self.schema and kind != "INDEX"]

    def indexes(self, table: str) -> list[str]:
        found = self._about.getIndexInfo(None, self.schema, table, False, True)
        return [name for (name,) in _rows(found, "INDEX_NAME") if name]

    def copy_grants(self, source: str, target: str) -> None:
        """Let whoever may read one table read the one that replaces it."""
        found = self._about.getTablePrivileges(None, self.schema, source)
        rows = _rows(found, "TABLE_SCHEM", "TABLE_NAME", "PRIVILEGE", "GRANTEE")
        for *what, grantee in rows:
            if what == [self.schema, source, "SELECT"]:
                who = grantee if grantee == "PUBLIC" else self.quoted(grantee)
                self.execute(f"GRANT SELECT ON {self.named(target)} TO {who}")

    def rename(self, table: str, name: str) -> None:
        if self.product == "Apache Derby":
            self.execute(f"RENAME TABLE {self.named(table)} TO {self.quoted(name)}")
        else:
            self.execute(f"ALTER TABLE {self.named(table)} RENAME TO {self.quoted(name)}")

    @contextmanager
    def transaction(self, replaced: Sequence[str]) -> Iterator[None]:
        self._connection.setAutoCommit(False)
        try:
            if self.is_postgresql and replaced:
                self._lock(replaced)
            yield
            self._connection.commit()
        finally:
            # A connection that is lost has been rolled back by the server.
            with suppress(Exception):
                self._connection.rollback()
                self._connection.setAutoCommit(True)

    def _lock(self, tables: Sequence[str]) -> None:
        for _ in range(_LOCK_ATTEMPTS):
            self.execute(f"SET LOCAL statement_timeout = {_LOCK_MILLISECONDS}")
            try:
                self.execute(f"LOCK TABLE {', '.join(map(self.named, tables))}")
            except Exception as error:
                cause = getattr(error, "java_exception", None)
                if cause is None or cause.getSQLState() != _TIMED_OUT:
                    raise
                self._connection.rollback()
                time.sleep(_LOCK_MILLISECONDS / 1000)
            else:
                self.execute("SET LOCAL statement_timeout TO DEFAULT")
                return
        raise RecsparkError(f"a long query or transaction keeps using {' or '.join(tables)}.")


def _rows(result: Any, *columns: str) -> list[tuple[str, ...]]:
    rows = []
    with closing(result):
        while result.next():
            rows.append(tuple(map(result.getString, columns)))
    return rows
