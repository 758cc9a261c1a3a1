"""A watch: what to measure of one table, and how strictly to judge it."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

from sluicegate.core.errors import UsageError
from sluicegate.engines.base.relations import Column
from sluicegate.engines.base.session import Session
from sluicegate.history.metrics import Series, Tuning
from sluicegate.monitors.buckets import Datediff, Span, Timestamp
from sluicegate.monitors.measures import MEASURES, measuring
from sluicegate.project.compiler import Compiler
from sluicegate.project.nodes import Node
from sluicegate.quality.calendars import Calendar
from sluicegate.quality.privacy import privacy_of
from sluicegate.sql.types import family


@dataclass(frozen=True, kw_only=True)
class Watch:
    node_id: str
    name: str
    table: str
    """SQL that may follow `from`."""
    datediff: Datediff
    where: str | None
    series: Mapping[Series, str]
    """Those that are judged, with their aggregates. A derived one has none."""
    dimensions: Sequence[Sequence[str]] = ()
    """Each is a list of expressions, by whose values together the rows are split."""
    split: Collection[Series] = ()
    """The series that are judged for each value of a dimension."""
    timestamp: Timestamp | None = None
    span: Span
    learn: timedelta = timedelta(weeks=14)
    lookback: timedelta = timedelta(days=3)
    delay: timedelta = timedelta()
    holidays: Collection[date] = ()
    tuning: Tuning = field(default_factory=Tuning)
    settings: object = None
    """Whatever else makes earlier readings useless when it changes."""

    @property
    def definition(self) -> str:
        parts = (self.where, self.dimensions, self.timestamp, self.span, self.settings)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Subject:
    """A table with its current columns, from which watches are made."""

    node: Node
    table: str
    columns: list[Column]
    compiler: Compiler
    session: Session

    @property
    def calendar(self) -> Calendar:
        return Calendar.of(self.compiler.invocation.workspace.settings.freshness)

    @property
    def datediff(self) -> Datediff:
        macro = self.compiler.context(self.node, None).macro("dbt.datediff")
        assert macro
        return macro

    def nameable(self, earlier: Mapping[str, str] | None) -> dict[str, str]:
        """Return the columns that it once had, less those whose names are hidden by now."""
        columns = map(Column._make, (earlier or {}).items())
        return dict(privacy_of(self.compiler).nameable(self.node, columns))

    def column(self, written: str) -> Column | None:
        bare = written.strip('"`')
        exact = (column for column in self.columns if column.name == bare)
        near = (column for column in self.columns if column.name.lower() == bare.lower())
        return next(exact, None) or next(near, None)

    def expression(self, written: str) -> str:
        column = self.column(written)
        return self.session.engine.quote(column.name) if column else f"({written}\n)"

    def timestamp(self, written: str) -> Timestamp:
        sql, column = self.expression(written), self.column(written)
        with self.session.savepoint():
            column = column or self.session.describe(f"select {sql} as t from {self.table}")[0]
        return Timestamp.of(sql, family(column.type), str(self.calendar.zone), self.session.engine)

    def series(
        self, measures: Iterable[str], columns: Iterable[Column]
    ) -> Iterator[tuple[Series, str]]:
        """Yield each series and its SQL, if it suits its column and shows no hidden value."""
        measures, privacy = list(measures), privacy_of(self.compiler)
        for column in columns:
            for name in measures:
                sql = measuring(name, column, self.session.engine)
                if sql and (
                    not MEASURES[name].reveals or privacy.shows_column(self.node, column.name)
                ):
                    yield Series(name, column.name), sql

    def dimension(self, expressions: Sequence[str]) -> list[str]:
        return [self.shown(written, f"the dimension '{written}'") for written in expressions]

    def shown(self, sql: str, what: str) -> str:
        """Return SQL whose values will be stored and sent. Refuse it if they are hidden."""
        if not privacy_of(self.compiler).shows_expression(self.node, sql):
            raise UsageError(
                f"{what} would show values that `samples: false` hides. Choose another."
            )
        return sql
