"""A DuckDB session, which is a cursor on the open file."""

import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sluicegate.core.errors import QueryError
from sluicegate.engines.base.connection import MAX_ROWS, Reply, TransactionEnded
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import Column, Listed, Relation
from sluicegate.engines.base.replayed_savepoints import ReplayingSession
from sluicegate.engines.base.session import Restore
from sluicegate.sql.statements import is_read_only

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, Statement


class DuckDBSession(ReplayingSession):
    def __init__(
        self, engine: Engine, connection: "DuckDBPyConnection", schema_lock: threading.Lock
    ) -> None:
        super().__init__(engine)
        self._schema_lock = schema_lock
        self.connection = connection

    def _send(self, sql: str) -> Reply:
        import duckdb

        try:
            result = self.connection.execute(sent := self._outgoing(sql))
            if result is None or not result.description:
                return Reply()
            columns, rows = [c[0] for c in result.description], result.fetchmany(MAX_ROWS + 1)
        except duckdb.Error as error:
            raise _query_error(str(error), sent) from None
        if columns == ["Count"] and len(rows) <= 1 and not is_read_only(sql, "duckdb"):
            return Reply(columns, rows, rows[0][0] if rows else None)
        return Reply(columns, rows, None if columns == ["Success"] else len(rows))

    def _run_guarded(self, sql: str) -> Reply:
        for statement in self._parse(sql):
            if self._kind_of(statement) == "TRANSACTION":
                raise TransactionEnded(statement.query)
        return self.execute(sql)

    def _parse(self, sql: str) -> "list[Statement]":
        """Return no statements for SQL with a syntax error, of which DuckDB would run nothing."""
        import duckdb

        try:
            return self.connection.extract_statements(sql)
        except duckdb.ParserException:
            return []
        except duckdb.Error as error:
            raise _query_error(str(error), sql) from None

    def _kind_of(self, statement: "Statement") -> str:
        """Look inside an EXPLAIN, since `explain analyze commit` commits."""
        import duckdb

        if statement.type.name == "EXPLAIN":
            for start, _ in duckdb.tokenize(statement.query):
                for inner in self._parse(statement.query.encode()[start:].decode()):
                    if inner.type.name not in ("EXPLAIN", "ANALYZE", "VACUUM"):
                        return inner.type.name
        return statement.type.name

    @contextmanager
    def spool(self, select: str) -> Iterator[Restore]:
        # As text, because Parquet has no exact form for some types, such as hugeint.
        columns, quote = self.describe(select), self.engine.quote
        casts = ", ".join(f"cast({quote(n)} as {kind}) as {quote(n)}" for n, kind in columns)
        with tempfile.TemporaryDirectory(prefix="sluice") as folder:
            file = self.engine.text(f"{folder}/rows.parquet")
            self.query(f"copy (select columns(*)::varchar from (\n{select}\n)) to {file}")

            def restore(table: Relation) -> None:
                self.create(table, "table", f"select {casts} from read_parquet({file})")

            yield restore

    def _list(self, within: Relation, about: Relation | None = None) -> list[Listed]:
        here = self._within(within.database, within.schema)
        rows = self.query(
            f"select schema_name, table_name, 'table', comment from duckdb_tables() where {here}"
            " union all"
            f" select schema_name, view_name, 'view', comment from duckdb_views() where {here}"
        ).rows
        return [
            Listed(self.engine.relation(within.database, schema, name), *rest)
            for schema, name, *rest in rows
        ]

    def _within(self, database: str | None, schema: str | None = None) -> str:
        names = {"database_name": database or self.engine.database, "schema_name": schema}
        return " and ".join(
            f"lower({column}) = {self.engine.text(name.lower())}"
            for column, name in names.items()
            if name
        )

    def schemas(self, database: str | None) -> list[str]:
        listing = f"select schema_name from duckdb_schemas() where {self._within(database)}"
        return [name for (name,) in self.query(listing).rows]

    def create_schema(self, database: str | None, schema: str) -> None:
        with self._schema_lock:  # Two sessions that both pass `if not exists` would conflict.
            super().create_schema(database, schema)

    def columns(self, relation: Relation) -> list[Column]:
        # The catalog's own list of columns costs as much as all tables together.
        if self.find(relation):
            return self.describe(f"select * from {relation}")
        rows = self.query(
            "select column_name, data_type from duckdb_columns() where database_name = 'temp'"
            f" and lower(table_name) = {self.engine.text(relation.name.lower())}"
            " order by column_index"
        ).rows
        return [Column(*row) for row in rows]

    def column_comments(self, within: Relation) -> dict[tuple[str, str], str]:
        rows = self.query(
            "select table_name, column_name, comment from duckdb_columns()"
            f" where {self._within(within.database, within.schema)} and comment is not null"
        ).rows
        return {(table, column): comment for table, column, comment in rows}

    def describe(self, select: str) -> list[Column]:
        rows = self.query(f"describe select * from (\n{select}\n)").rows
        return [Column(name, kind) for name, kind, *_ in rows]

    def load_csv(self, table: Relation, path: Path, *, header: bool = False) -> int:
        text = self.engine.text
        reply = self.execute(
            f"copy {table} from {text(str(path))} (format csv, auto_detect false,"
            f" delimiter ',', header {header}, quote '\"', escape '\"',"
            " allow_quoted_nulls false, max_line_size 33554432, buffer_size 33554432)"
        )
        return reply.row_count or 0

    def _set_aside(self, table: Relation, to: Relation) -> None:
        for (name,) in self.query(
            f"select index_name from duckdb_indexes() where {self._is(table, 'table_name')}"
        ).rows:
            self.execute(f"drop index {table.named(name)}")
        self.rename(table, to)

    def _view_text(self, view: Relation) -> str:
        return str(
            self.value(f"select sql from duckdb_views() where {self._is(view, 'view_name')}")
        )

    def _is(self, relation: Relation, column: str) -> str:
        within = self._within(relation.database, relation.schema)
        return f"{within} and lower({column}) = lower({self.engine.text(relation.name)})"

    def python_session(self) -> Any:
        self.reusable = False
        return self.connection

    def frame(self, select: str) -> Any:
        return self.connection.sql(select)

    def select_of(self, frame: Any) -> str:
        self.python_session().register("sluice_frame", frame)
        return "select * from sluice_frame"

    def interrupt(self) -> None:
        self.connection.interrupt()

    def close(self) -> None:
        self.connection.close()


def _query_error(error_text: str, sql: str) -> QueryError:
    message, *excerpt = re.split(r"\n+LINE (\d+): ", error_text, maxsplit=1)
    if not excerpt:
        return QueryError(message.strip(), sql)
    lines_before = sql.splitlines(keepends=True)[: int(excerpt[0]) - 1]
    return QueryError(message.strip(), sql, sum(map(len, lines_before)))
