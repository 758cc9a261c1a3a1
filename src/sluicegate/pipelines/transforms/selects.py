"""Each operation as a select."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import Column
from sluicegate.ingest.names import column_named, table_named
from sluicegate.pipelines.transforms import operations as ops
from sluicegate.sql import fragments

MAX_PIVOTED = 500

Projection = Iterable[tuple[str, str]]
"""Each column's name and its SQL."""


class Input(NamedTuple):
    """An operation, as the one that reads it sees it."""

    name: str
    columns: Sequence[Column]
    quote: Callable[[str], str]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def table(self) -> str:
        return self.quote(self.name)

    def find(self, written: str) -> str | None:
        alike = (name for name in self.names if name.lower() == written.lower())
        return written if written in self.names else next(alike, None)

    def stored(self, written: str) -> str:
        if name := self.find(written):
            return name
        hint = did_you_mean(written, self.names) or f" It has: {', '.join(self.names)}."
        raise UsageError(f"'{self.name}' has no column '{written}'.{hint}")

    def column(self, written: str) -> str:
        return f"{self.table}.{self.quote(self.stored(written))}"

    def kept(self, written: Iterable[str]) -> list[tuple[str, str]]:
        return [(self.stored(name), self.column(name)) for name in written]


class Selects:
    """Builds each kind of operation's select, with one method a kind."""

    def __init__(
        self,
        engine: Engine,
        input_named: Callable[[str], Input],
        run: Callable[[str], Sequence[tuple[Any, ...]]],
    ) -> None:
        self._engine, self._input, self._run = engine, input_named, run

    def read(self, table: str) -> str:
        return f"select * from {table_named(table, self._engine)}"

    def select(self, op: ops.Select) -> str:
        source = self._input(op.from_)
        dropped = set(map(source.stored, op.except_))
        names = op.columns or [name for name in source.names if name not in dropped]
        return self._select(source.kept(names), source)

    def rename(self, op: ops.Rename) -> str:
        source = self._input(op.from_)
        new = {source.stored(old): self._named(name) for old, name in op.columns.items()}
        return self._select(((new.get(n, n), source.column(n)) for n in source.names), source)

    def filter(self, op: ops.Filter) -> str:
        return f"select * from {self._input(op.from_).table} where {self._expression(op.where)}"

    def calculate(self, op: ops.Calculate) -> str:
        source = self._input(op.from_)
        new = {source.find(n) or self._named(n): self._expression(e) for n, e in op.columns.items()}
        return self._select((dict(source.kept(source.names)) | new).items(), source)

    def join(self, op: ops.Join) -> str:
        left, right = self._input(op.left), self._input(op.right)
        if left.name == right.name:
            raise UsageError("`left` and `right` are the same. Read the table a second time.")
        equal = (f"{left.column(name)} = {right.column(name)}" for name in op.using)
        match = " and ".join(equal) or (op.on and self._expression(op.on))
        columns = dict(left.kept(left.names))
        if op.how in ("semi", "anti"):
            found = f"exists (select 1 from {right.table} where {match or 'true'})"
            return (
                f"{self._select(columns.items(), left)} where {'not ' * (op.how == 'anti')}{found}"
            )
        for name in op.using if op.how in ("right", "full") else ():
            columns[left.stored(name)] = f"coalesce({left.column(name)}, {right.column(name)})"
        shared = set(map(right.stored, op.using))
        prefix = f"{op.right}_" if op.prefix is None else op.prefix
        others = [
            (self._named(prefix + name) if left.find(name) else name, right.column(name))
            for name in right.names
            if name not in shared
        ]
        select = self._select([*columns.items(), *others], left)
        return f"{select} {op.how} join {right.table}" + (f" on {match}" if match else "")

    def union(self, op: ops.Union) -> str:
        sources = list(map(self._input, op.from_))
        columns: dict[str, Column] = {}
        for column in (column for source in sources for column in source.columns):
            columns.setdefault(column.name.lower(), column)

        def value(source: Input, column: Column) -> str:
            if source.find(column.name):
                return source.column(column.name)
            return f"cast(null as {column.type})"

        parts = (
            self._select(((c.name, value(s, c)) for c in columns.values()), s) for s in sources
        )
        return (" union " if op.distinct else " union all ").join(parts)

    def aggregate(self, op: ops.Aggregate) -> str:
        measures = [(self._named(name), self._expression(sql)) for name, sql in op.columns.items()]
        return self._grouped(self._input(op.from_), op.by, measures)

    def distinct(self, op: ops.Distinct) -> str:
        source = self._input(op.from_)
        return self._select(source.kept(op.columns or source.names), source, distinct=True)

    def rank(self, op: ops.Rank) -> str:
        source, name = self._input(op.from_), self._named(op.name)
        partition = f"partition by {', '.join(map(source.column, op.by))} " if op.by else ""
        order = ", ".join(fragments.ordering(text, self._engine.dialect) for text in op.order)
        window = f"{op.method}() over ({partition}order by {order})"
        ranked = self._select([*source.kept(source.names), (name, window)], source)
        if op.top is None:
            return ranked
        return f"select * from ({ranked}) as ranked where {source.quote(name)} <= {op.top}"

    def pivot(self, op: ops.Pivot) -> str:
        source = self._input(op.from_)

        def measure(value: Any) -> tuple[str, str]:
            test = "is null" if value is None else f"= {self._engine.literal(value)}"
            name = "null" if value is None else str(value) or "empty"
            cell = f"case when {source.column(op.column)} {test} then {source.column(op.value)} end"
            return self._named(name), f"{op.function}({cell})"

        return self._grouped(
            source, op.by, list(map(measure, op.values or self._values(op, source)))
        )

    def _values(self, op: ops.Pivot, source: Input) -> list[Any]:
        listing = self._select(source.kept([op.column]), source, distinct=True)
        values = [value for (value,) in self._run(f"{listing} limit {MAX_PIVOTED + 1}")]
        if len(values) > MAX_PIVOTED:
            raise UsageError(f"'{op.column}' has over {MAX_PIVOTED} values. List some in `values`.")
        return sorted(values, key=lambda value: (value is None, value))

    def unpivot(self, op: ops.Unpivot) -> str:
        source = self._input(op.from_)
        turned = list(map(source.stored, op.columns))
        kept = [name for name in source.names if name not in turned]

        def part(name: str) -> str:
            label = (self._named(op.name), self._engine.text(name))
            value = (self._named(op.value), source.column(name))
            return self._select([*source.kept(kept), label, value], source)

        return " union all ".join(map(part, turned))

    def sql(self, text: str) -> str:
        return fragments.query(text, self._engine.dialect)

    def write(self, op: ops.Write) -> str:
        return f"select * from {self._input(op.from_).table}"

    def _named(self, written: str) -> str:
        return column_named(written, self._engine)

    def _select(self, projection: Projection, source: Input, *, distinct: bool = False) -> str:
        values: dict[str, str] = {}
        for name, value in projection:
            if self._engine.key(name) in values:
                raise UsageError(f"there would be two columns named '{name}'. Rename one.")
            quoted = source.quote(name)
            alias = "" if value == f"{source.table}.{quoted}" else f" as {quoted}"
            values[self._engine.key(name)] = value + alias
        if not values:
            raise UsageError("no column would be left.")
        return f"select {'distinct ' * distinct}{', '.join(values.values())} from {source.table}"

    def _grouped(self, source: Input, by: Sequence[str], measures: Projection) -> str:
        select = self._select([*source.kept(by), *measures], source)
        return f"{select} group by {', '.join(map(source.column, by))}" if by else select

    def _expression(self, text: str) -> str:
        return fragments.expression(text, self._engine.dialect)
