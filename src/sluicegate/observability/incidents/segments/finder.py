"""Ask of each of an incident's first findings which rows it is about, and put that in words."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import islice

from sluicegate.core.errors import QueryError
from sluicegate.core.excerpts import excerpt
from sluicegate.dbt.context import RunContext
from sluicegate.engines.base.relations import Column
from sluicegate.engines.base.session import Session
from sluicegate.history.incidents import Incident, Signal
from sluicegate.history.metrics import MONITOR, ROWS, Alarm, WatchState, load_readings, load_state
from sluicegate.history.results import past_outcomes
from sluicegate.monitors import elementary, elementary_watches, options
from sluicegate.monitors.watches import Subject, Watch
from sluicegate.observability.incidents.segments import verdicts
from sluicegate.observability.incidents.segments.counting import (
    MAX_COLUMNS,
    Question,
    Segment,
    count,
)
from sluicegate.observability.incidents.segments.tables import TestedTables
from sluicegate.observability.incidents.segments.verdicts import Count, Share
from sluicegate.project.nodes import Node
from sluicegate.quality.privacy import privacy_of
from sluicegate.sql.analysis.query_shape import ROW, SUBJECT, all_of
from sluicegate.sql.analysis.reader import read_shape
from sluicegate.sql.tokens import tokenize
from sluicegate.sql.types import family

_MOST_ASKED = 3
_COMPARED = 4
"""How many earlier buckets say what is usual. It takes three for a median to pass over one."""
_FAMILIES = ("text", "boolean", "integer", "date", "decimal", "other")
"""Those of the columns that are tried, the likeliest first."""

_Verdict = Callable[[Sequence[Count], Sequence[Count]], Share | None]


def which_rows(incident: Incident, project: RunContext) -> Iterator[str]:
    """Yield a sentence for each finding that one segment explains. Each takes one query."""
    with project.session() as session:
        finder = _Finder(incident, project, session)
        for signal in islice(findings(incident), _MOST_ASKED):
            if not (reader := project.manifest.nodes.get(signal.subject)):
                continue
            try:
                sentence = finder.explain(signal, reader)
            except QueryError as error:
                why = privacy_of(project.compiler).shown_message(error, reader).partition("\n")[0]
                sentence = f"The rows could not be read: {why}"
            if sentence:
                yield f"{reader.name if signal.kind == 'test' else signal.node}: {sentence}"


def findings(incident: Incident) -> list[Signal]:
    """Return the signals that are about rows. A held table's test passes on its published rows."""
    held = {signal.node_id for signal in incident.standing if signal.kind == "held"}
    return [
        signal
        for signal in incident.signals
        if signal.kind in ("test", "anomaly") and not incident.resolved_at
        if not signal.ended_at or (signal.kind == "test" and signal.node_id in held)
    ]


class _Finder:
    def __init__(self, incident: Incident, project: RunContext, session: Session) -> None:
        self._project, self._session, self._engine = project, session, session.engine
        self._tables = TestedTables(incident, project, session)

    def explain(self, signal: Signal, reader: Node) -> str | None:
        """`reader` is the test, or for a monitor's anomaly the table."""
        node = self._project.manifest.nodes[signal.node_id]
        if node.is_ephemeral or not (node.is_refable or node.resource_type == "source"):
            return None
        if signal.kind == "test" and not signal.is_anomaly_test:
            return self._of_test(reader, node) if reader.resource_type == "test" else None
        state = load_state(
            self._project.history, node.unique_id, MONITOR if reader is node else reader.unique_id
        )
        alarms = [alarm for alarm in state.alarms if _is_about_rows(alarm, state)]
        if not alarms:
            return None
        alarm = max(alarms, key=lambda each: (each.series == ROWS.name, each.at))
        return self._of_anomaly(reader, node, alarm, state)

    def _of_test(self, test: Node, node: Node) -> str | None:
        project, table = self._project, self._tables.name(node)
        overrides = self._tables.overrides | {node.unique_id: SUBJECT}
        sql = project.compiler.context(test, self._session, ref_overrides=overrides).compile()
        shape = read_shape(sql.strip(), self._engine.dialect)
        if isinstance(shape, str) or shape.table != SUBJECT or shape.kind == "total":
            return None
        rows, guards, copies = f"{table} as {ROW}", list(shape.guards), "1"
        if shape.kind == "orphans":
            rows += (
                f" left join (select distinct sluice_key from (\n{shape.parent_keys}\n)"
                f" as keyed (sluice_key)) as parent on {shape.child_key} = sluice_key"
            )
            guards.append("sluice_key is null")
        elif shape.kind == "repeats":
            is_tested = f"case when {all_of(shape.guards)} then 1 else 0 end"
            copies = f"count(*) over (partition by {', '.join([is_tested, *shape.guarded_keys])})"
            guards.append(f"{copies} > 1")
        # That the failing rows have the value that makes them fail explains nothing.
        terms = " ".join([*shape.guards, *shape.keys, shape.child_key])
        tested = {t.name.lower() for t in tokenize(terms, self._engine.dialect) if t.name}
        question = Question(
            rows=rows.replace(SUBJECT, table),
            columns=self._candidates(test, self._columns(table), tested),
            bad=all_of(tuple(guards)).replace(SUBJECT, table),
            copies=copies,
        )
        failures = reversed(past_outcomes(project.history, test.unique_id, 20))
        reported = next(
            (o.findings.bad_rows for o in failures if o.findings and o.findings.bad_rows), 0
        )

        def verdict(segment: Sequence[Count], whole: Sequence[Count]) -> Share | None:
            is_other = self._tables.has_batch and whole[0].bad != reported
            return None if is_other else verdicts.of_bad_rows(segment[0], whole[0])

        return self._ask(question, verdict, lambda _: "failing rows", is_exact=True)

    def _of_anomaly(self, reader: Node, node: Node, alarm: Alarm, state: WatchState) -> str | None:
        is_test = reader is not node
        table = self._tables.name(node) if is_test else str(self._project.compiler.relation(node))
        columns, compiler = self._columns(table), self._project.compiler
        # A timestamp's type is asked of the table by its name, which a query on held rows lacks.
        whole = f"({self._tables.ctes}select * from {table}) as watched"
        subject = Subject(node, whole, columns, compiler, self._session)
        if is_test:
            arguments = elementary.arguments_of(reader, compiler)
            watch = elementary_watches.watch_of(reader, arguments, subject)
        elif chosen := options.options_of(
            node, self._project.invocation.workspace.settings.monitors
        ):
            watch = options.watch_of(subject, chosen, state.timestamp)
        else:
            return None
        if len(periods := self._periods(watch, alarm)) < _COMPARED:
            return None
        column = state.series[alarm.series].column
        question = Question(
            rows=f"(select * from {table} as watched where {watch.where or '1 = 1'}\n) as watched",
            columns=self._candidates(reader, columns, [column.lower()] if column else []),
            periods=periods,
            bad=column and f"{self._engine.quote(column)} is null",
        )
        verdict = partial(self._of_alarm, alarm, state)
        if column:
            return self._ask(question, verdict, lambda _: f"extra nulls in {column}")
        return self._ask(question, verdict, lambda n: "missing rows" if n < 0 else "extra rows")

    def _of_alarm(
        self, alarm: Alarm, state: WatchState, segment: Sequence[Count], whole: Sequence[Count]
    ) -> Share | None:
        """Judge a segment, if the table still shows what the alarm saw."""
        now, measure = whole[0], state.series[alarm.series].measure
        values = {"rows": now.rows, "null_count": now.bad, "null_rate": now.bad / (now.rows or 1)}
        seen = alarm.value or 0
        if abs(values[measure] - seen) > (0 if self._tables.has_batch else 0.1 * seen) + 1e-6:
            return None
        judge = verdicts.of_volume if measure == "rows" else verdicts.of_extra_bad_rows
        return judge(segment, whole)

    def _periods(self, watch: Watch, alarm: Alarm) -> list[str]:
        """Return the conditions for an alarm's bucket, and for its like in the weeks before."""
        if not (timestamp := watch.timestamp):
            return []
        span, week = watch.span, timedelta(weeks=1)
        readings = load_readings(self._project.history, watch.node_id, watch.name)
        earlier = [at for at, each in readings.items() if at < alarm.at and each.get("rows")]
        alike = [at for at in earlier if not (alarm.at - at) % week]
        starts = [alarm.at, *(alike if len(alike) >= _COMPARED - 1 else earlier)[-_COMPARED:]]
        return [
            timestamp.within(start, span.start(span.number(start) + 1), self._engine)
            for start in starts
        ]

    def _columns(self, table: str) -> list[Column]:
        return self._session.describe(f"{self._tables.ctes}select * from {table}")

    def _candidates(
        self, reader: Node, columns: Sequence[Column], but: Collection[str]
    ) -> list[str]:
        privacy = privacy_of(self._project.compiler)
        names = (
            name
            for wanted in _FAMILIES
            for name, kind in columns
            if family(kind) == wanted and name.lower() not in but and _can_group(kind)
            if privacy.shows_in_rows(reader, name)
        )
        return list(islice(names, MAX_COLUMNS))

    def _ask(
        self,
        question: Question,
        verdict: _Verdict,
        noun: Callable[[float], str],
        *,
        is_exact: bool = False,
    ) -> str | None:
        if not question.columns:
            return None
        whole, segments = count(question, self._tables.ctes, self._session)
        found = [(share, each) for each in segments if (share := verdict(each.counts, whole))]
        if not found:
            return None
        (part, total), segment = min(found, key=lambda pair: _rank(pair[0], pair[1], question))
        what, having = f"{abs(total):,.0f} {noun(total)}", self._condition(segment)
        if part == total if is_exact else part / total > 0.995:
            return f"All {what} have {having}."
        return f"{'' if is_exact else 'About '}{abs(part):,.0f} of the {what} have {having}."

    def _condition(self, segment: Segment) -> str:
        if segment.value is None:
            return f"no {segment.column}"
        text = excerpt(self._project.invocation.workspace.mask(str(segment.value)), 100)
        if isinstance(segment.value, bool):
            text = text.lower()
        elif isinstance(segment.value, str):
            text = "'" + " ".join(text.splitlines()).replace("'", "''") + "'"
        return f"{segment.column} = {text}"


def _rank(share: Share, segment: Segment, question: Question) -> tuple[object, ...]:
    """Prefer a value to a null, then the segment that explains more, then the smaller one."""
    left = round(abs(1 - share.part / share.whole), 1)
    size = sum(each.rows for each in segment.counts)
    return segment.value is None, left, size, question.columns.index(segment.column)


def _is_about_rows(alarm: Alarm, state: WatchState) -> bool:
    """Whether an alarm is of a bucket's row count or nulls. A dimension's names its segment."""
    series = state.series.get(alarm.series)
    is_countable = series and series.measure in ("rows", "null_rate", "null_count")
    return bool(series and is_countable and not series.segment) and state.pace == "bucket"


def _can_group(type_name: str) -> bool:
    """Of the other types only enums are tried: some, such as Postgres's json, have no equality."""
    return family(type_name) != "other" or type_name.lower().startswith("enum")
