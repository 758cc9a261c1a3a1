"""Samples an operation as a run would meet it: after the writes that come before it.

Nothing is written. A query for what each earlier write would leave takes the place of its table.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import msgspec

from sluicegate.core.errors import Cancelled, SluiceError, Unreachable
from sluicegate.engines.base.relations import ASIDE, Column, Relation
from sluicegate.engines.base.session import Session
from sluicegate.ingest.names import column_named, table_named
from sluicegate.pipelines.transforms.compiler import Compiler
from sluicegate.pipelines.transforms.operations import Operation, Write
from sluicegate.pipelines.transforms.wires import inputs_of
from sluicegate.publish.keys import Key
from sluicegate.sql.edits import with_ctes
from sluicegate.sql.references import Part, replacing_tables


class Sample(NamedTuple):
    columns: list[Column]
    rows: Sequence[tuple[Any, ...]]
    sql: str
    note: str | None
    """Why a run may get other rows."""


class _Write(NamedTuple):
    name: str
    settings: Write
    table: Relation


def sample_of(
    operations: Mapping[str, Operation], session: Session, name: str, limit: int
) -> Sample:
    return _Rehearsal(operations, session).sample(name, limit)


class _Rehearsal:
    """A `turn` is the number of writes that are done."""

    def __init__(self, operations: Mapping[str, Operation], session: Session) -> None:
        self._names, self._operations = list(operations), operations
        self._session, self._engine = session, session.engine
        self._writes: list[_Write] = []
        self._inputs: dict[str, set[str]] = {}
        for name in operations:
            with suppress(SluiceError):  # It is unfinished.
                written = msgspec.to_builtins(operations[name], enc_hook=str)
                self._inputs[name] = inputs_of(written, operations, self._engine.dialect) - {name}
                if write := operations[name].write:
                    self._writes.append(_Write(name, write, table_named(write.into, self._engine)))
        self._results: dict[int, str | None] = {}
        self._doubts: dict[str, None] = {}

    def sample(self, name: str, limit: int) -> Sample:
        first, *later = self._turns_of(name)
        compiler = self._compiler(first)
        rows, sql = compiler.rows(name, limit), compiler.sql(name)
        if later and self._changes(name, sql, later[-1]):
            self._doubt(
                f"These are the rows that '{self._writes[first].name}' gets. "
                f"'{self._writes[later[-1]].name}' may get others, since it comes after that write."
            )
        return Sample(compiler.columns(name), rows, sql, " ".join(self._doubts) or None)

    def _turns_of(self, name: str) -> list[int]:
        """Return when a run computes an operation: anew for each write that it leads to."""
        led_to = {name}
        while more := {other for other, read in self._inputs.items() if read & led_to} - led_to:
            led_to |= more
        turns = [turn for turn, write in enumerate(self._writes) if write.name in led_to]
        above = self._names[: self._names.index(name)] if name in self._names else []
        return turns or [sum(write.name in above for write in self._writes)]

    def _changes(self, name: str, sql: str, turn: int) -> bool:
        """Whether an operation has another query than `sql` at a later turn."""
        with suppress(SluiceError):
            return self._compiler(turn).sql(name) != sql
        return True

    def _compiler(self, turn: int) -> Compiler:
        return Compiler(self._operations, self._session, adapt=partial(self._at_turn, turn))

    def _at_turn(self, turn: int, sql: str) -> str:
        """Return a query that gives now what `sql` will give then."""
        ctes: dict[str, str] = {}

        def replacement_of(parts: list[Part]) -> str | None:
            table, earlier = self._relation(parts), self._writes[:turn]
            writers = [at for at, write in enumerate(earlier) if self._is_same(write.table, table)]
            if not writers:
                self._doubt_if_view(table, earlier)
            elif rows := self._result_of(writers[-1]):
                ctes[cte := self._engine.quote(f"{ASIDE}write_{writers[-1] + 1}")] = rows
                return cte
            return None

        query = replacing_tables(sql, self._engine.dialect, replacement_of) if turn else sql
        if not ctes:
            return sql
        outer = f"select * from (\n{query}\n) as rehearsed"  # Its own CTEs must capture no name.
        return with_ctes(outer, list(ctes.items()), self._engine.dialect)

    def _result_of(self, turn: int) -> str | None:
        """Return a query for a table's rows after a write, or None if only a run can tell."""
        if turn not in self._results:
            write = self._writes[turn]
            try:
                self._results[turn] = self._rows_after(write, turn)
            except (Cancelled, Unreachable):
                raise
            except SluiceError as error:
                if not self._session.find(write.table):
                    raise SluiceError(
                        f"{write.settings.into} does not exist until '{write.name}' writes it, "
                        f"and only a run can tell its rows: {error.message}"
                    ) from None
                self._results[turn] = None
                self._doubt(
                    f"This reads {write.settings.into} as it stands now, before '{write.name}' "
                    f"writes it. Only a run can tell its rows after that: {error.message}"
                )
        return self._results[turn]

    def _rows_after(self, write: _Write, turn: int) -> str:
        session, engine, settings = self._session, self._engine, write.settings
        if settings.audit:
            raise SluiceError("its tests may hold or quarantine some.")
        compiler = self._compiler(turn)
        rows = compiler.sql(write.name)
        if settings.mode == "replace":
            if not (settings.allow_empty or compiler.rows(write.name, 1)):
                raise SluiceError("there are no rows to write, so the run would fail.")
            return rows
        new, key = f"(\n{rows}\n) as batch", None
        if settings.mode == "merge":
            parts = [engine.quote(column_named(part, engine)) for part in settings.key]
            key = Key.of(session, parts, new)
            key.refuse_missing()
            key.refuse_repeats(session, new)
        whole = f"select * from {write.table}"
        before = self._at_turn(turn, whole)
        if before == whole and not session.find(write.table):
            return rows
        columns = session.describe(before)
        if set(columns) != set(compiler.columns(write.name)):
            raise SluiceError("the new rows have other columns or types than the table.")
        old, names = f"(\n{before}\n) as kept", ", ".join(engine.quote(c.name) for c in columns)
        kept = key.among(new).others_of(old) if key else old
        return f"select {names} from {kept} union all select {names} from {new}"

    def _doubt_if_view(self, table: Relation, earlier: Sequence[_Write]) -> None:
        if (found := self._session.find(table)) and found.kind == "view":
            written = ", ".join(dict.fromkeys(write.settings.into for write in earlier))
            self._doubt(
                f"This reads the view {table.name} as it stands now. If that reads {written}, "
                "a run may get other rows."
            )

    def _doubt(self, text: str) -> None:
        self._doubts[text] = None

    def _relation(self, parts: list[Part]) -> Relation:
        names = [part.text if part.is_quoted else self._engine.fold(part.text) for part in parts]
        *_, database, schema, name = None, None, *names
        return self._engine.relation(database, schema or self._current_schema, str(name))

    @cached_property
    def _current_schema(self) -> str | None:
        """Where SQL looks first for a table with no schema, which need not be the profile's."""
        schema: str | None = self._session.value("select current_schema()")
        return schema

    def _is_same(self, one: Relation, other: Relation) -> bool:
        return self._engine.key(str(one)) == self._engine.key(str(other))
