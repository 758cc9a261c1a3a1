"""Any operation, with all that it reads, as one query."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sluicegate.core.errors import (
    Cancelled,
    Place,
    SluiceError,
    Unreachable,
    UsageError,
    did_you_mean,
)
from sluicegate.engines.base.relations import Column
from sluicegate.engines.base.session import Session
from sluicegate.ingest.names import column_named
from sluicegate.pipelines.transforms.operations import Operation
from sluicegate.pipelines.transforms.selects import Input, Selects
from sluicegate.sql.edits import with_ctes
from sluicegate.sql.fragments import formatted, with_tables_renamed
from sluicegate.sql.statements import first_word


class Compiler:
    """Looks only at the operation that is asked for and those before it, so the rest of a draft
    may be unfinished. It asks the warehouse for each one's columns, and so a fault is found at
    the operation that has it."""

    def __init__(
        self,
        operations: Mapping[str, Operation],
        session: Session,
        place_of: Callable[[str], Place | None] = lambda name: None,
        adapt: Callable[[str], str] = str,
    ) -> None:
        """`adapt` has the last word on each whole query."""
        self._adapt = adapt
        self._operations, self._session, self._place_of = operations, session, place_of
        self._selects = Selects(session.engine, self._input, self._rows)
        self._queries: dict[str, str] = {}
        self._columns: dict[str, list[Column]] = {}
        self._path: list[str] = []

    def sql(self, name: str) -> str:
        self.columns(name)
        return self._with_inputs(self._queries[name], name)

    def columns(self, name: str) -> list[Column]:
        if name not in self._operations:
            raise UsageError(
                f"there is no operation '{name}'.{did_you_mean(name, self._operations)}"
            )
        if name in self._path:
            circle = [*self._path[self._path.index(name) :], name]
            raise UsageError(f"operations read each other in a circle: {' -> '.join(circle)}.")
        if name not in self._columns:
            with self._working_on(name):
                operation = self._operations[name]
                query = getattr(self._selects, operation.kind)(getattr(operation, operation.kind))
                self._columns[name] = self._session.describe(self._with_inputs(query, name))
                self._queries[name] = query
        return self._columns[name]

    def rows(self, name: str, limit: int) -> Sequence[tuple[Any, ...]]:
        sql = self.sql(name)
        with self._working_on(name):
            return self._session.query(f"select * from (\n{sql}\n) as sampled limit {limit:d}").rows

    @contextmanager
    def _working_on(self, name: str) -> Iterator[None]:
        self._path.append(name)
        try:
            yield
        except (Cancelled, Unreachable, _InOperation):
            raise
        except SluiceError as error:
            raise _InOperation(f"in '{name}': {error.message}", self._place_of(name)) from None
        finally:
            self._path.pop()

    def _input(self, name: str) -> Input:
        engine = self._session.engine
        return Input(column_named(name, engine), self.columns(name), engine.quote)

    def _rows(self, query: str) -> Sequence[tuple[Any, ...]]:
        return self._session.query(self._with_inputs(query, self._path[-1])).rows

    def _with_inputs(self, query: str, name: str) -> str:
        """Return the query of the operation `name`, with a CTE for each operation that it reads."""
        engine = self._session.engine
        stored = {engine.key(column_named(other, engine)): other for other in self._operations}
        ctes: dict[str, str] = {}

        def linked(query: str, name: str) -> str:
            def cte_for(table: str, is_quoted: bool) -> str | None:
                other = stored.get(engine.key(table if is_quoted else engine.fold(table)))
                if not other or other == name:
                    return None
                if (cte := engine.quote(column_named(other, engine))) not in ctes:
                    self.columns(other)
                    ctes[cte] = linked(self._queries[other], other)
                return cte

            return with_tables_renamed(query, cte_for, engine.dialect)

        query = linked(query, name)
        if ctes and first_word(query, engine.dialect) == "with":
            query = f"select * from ({query}) as own"
        query = with_ctes(query, list(ctes.items()), engine.dialect)
        return formatted(self._adapt(query), engine.dialect)


class _InOperation(UsageError):
    """An error whose message already names its operation."""
