"""Answer an anomaly or schema test. In a build, it judges the rows that are arriving."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

import msgspec

from sluicegate.core.errors import UsageError
from sluicegate.core.outcomes import Findings, now
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.history.metrics import FRESHNESS, ROWS, Alarm
from sluicegate.history.store import History
from sluicegate.monitors import elementary
from sluicegate.monitors.buckets import as_wall_time
from sluicegate.monitors.elementary_watches import watch_of
from sluicegate.monitors.scan import Scanner
from sluicegate.monitors.schema_tests import from_baseline, since_last_time
from sluicegate.monitors.tracker import Tracker
from sluicegate.monitors.watches import Subject, Watch
from sluicegate.project.compiler import Compiler
from sluicegate.project.nodes import Node
from sluicegate.quality.judge import Judged
from sluicegate.quality.monitor_hook import Arrival, RefOverrides
from sluicegate.quality.options import options_of
from sluicegate.quality.privacy import privacy_of
from sluicegate.quality.thresholds import Thresholds

_MOST_LISTED = 200
_MOST_TOLD = 5


def answer(
    compiler: Compiler,
    history: History,
    test: Node,
    session: Session,
    ref_overrides: RefOverrides,
    arrival: Arrival | None,
) -> tuple[str, Judged]:
    """Run an anomaly or schema test. Return a query for its anomalies, and the verdict."""
    arguments = elementary.arguments_of(test, compiler)
    ref_override = ref_overrides.get(test.attached_node or "")
    subject = _subject(test, compiler, session, ref_override)
    flags = compiler.invocation.flags
    alarms: list[Alarm]
    if flags.get("empty") or flags.get("sample"):
        alarms, plan = [], "not judged, as the build reads only part of the data"
    else:
        arrival = arrival or (Arrival(None) if ref_override else None)
        alarms, plan = _AnomalyTest(test, arguments, subject, history, arrival).run()
    return _judged(test, alarms, plan, session)


def rehearse(compiler: Compiler, test: Node, session: Session) -> None:
    """Measure what a test would, and record nothing. Raises where the test could not run."""
    assert test.test_metadata
    arguments, subject = elementary.arguments_of(test, compiler), _subject(test, compiler, session)
    if test.test_metadata.name == "schema_changes_from_baseline":
        from_baseline(subject, arguments)
    elif test.test_metadata.name != "schema_changes":
        watch = watch_of(test, arguments, subject)
        time = watch.timestamp.on_the_wall(session.engine) if watch.timestamp else "1"
        Scanner(watch, session, compiler.invocation.workspace.mask).whole(newest=f"max({time})")


def _subject(
    test: Node, compiler: Compiler, session: Session, ref_override: Relation | str | None = None
) -> Subject:
    node = compiler.manifest.nodes[test.attached_node or ""]
    relation = compiler.deferred.get(node.unique_id) or compiler.relation(node)
    table = f"{ref_override or relation} as watched"
    with session.savepoint():
        columns = session.describe(f"select * from {table}")
    return Subject(node, table, privacy_of(compiler).nameable(node, columns), compiler, session)


@dataclass
class _AnomalyTest:
    test: Node
    arguments: elementary.Arguments
    subject: Subject
    history: History
    arrival: Arrival | None

    def __post_init__(self) -> None:
        self._session, self._engine = self.subject.session, self.subject.session.engine
        self._at = now()
        can_hold = Thresholds.of(self.test.config).error_if and options_of(self.test).gate
        self._gating = bool(self.arrival and can_hold)

    def run(self) -> tuple[list[Alarm], str]:
        assert self.test.test_metadata
        if self.test.test_metadata.name == "schema_changes":
            found = since_last_time(self.test, self.subject, self.history, gating=self._gating)
            return found, "against the columns that it last had"
        if self.test.test_metadata.name == "schema_changes_from_baseline":
            found = from_baseline(self.subject, self.arguments)
            return found, "against the columns in its properties"
        watch = watch_of(self.test, self.arguments, self.subject)
        if watch.timestamp:
            tracker = self._tracker(watch)
            times = self._buckets(tracker)
            alarms = tracker.judge(times, gating=self._gating, ignored=self._excluded(tracker))
            tracker.save()
            if times or not self.arrival:
                return alarms, _described(tracker, "buckets")
        return self._by_reading(watch)

    def _tracker(self, watch: Watch) -> Tracker:
        return Tracker(
            watch, self._session, self.history, self.subject.compiler.invocation.workspace.mask
        )

    def _buckets(self, tracker: Tracker) -> list[datetime]:
        """Return the buckets to judge: the latest complete ones, or the latest with batch rows."""
        span, end = tracker.watch.span, tracker.open_bucket(self._at)
        oldest, latest = None, max(tracker.readings, default=None)
        if self.arrival and self.arrival.batch:
            if not (reach := self._reach(tracker.watch, end)):
                return []
            oldest, end = reach[0], reach[1] + 1
        first = min(end - 1, span.number(span.start(end) - self.arguments.detection))
        if oldest is not None:
            first = max(oldest, min(first, span.number(latest) + 1 if latest else first))
        tracker.scan_buckets(end, first)
        start = span.start(first)
        tracker.readings = {
            at: each for at, each in tracker.readings.items() if at >= start - tracker.watch.learn
        }
        return [at for at in tracker.readings if start <= at < span.start(end)]

    def _reach(self, watch: Watch, end: int) -> tuple[int, int] | None:
        """The first and the last bucket that are over and have rows of the batch."""
        assert watch.timestamp and self.arrival
        time = watch.timestamp.on_the_wall(self._engine)
        over = f"{time} < {self._engine.literal(watch.span.start(end).replace(tzinfo=None))}"
        with self._session.savepoint():
            ((first, last),) = self._session.query(
                f"select min({time}), max({time}) from {self.arrival.batch} where {over}"
            ).rows
        return first and (
            watch.span.number(as_wall_time(first)),
            watch.span.number(as_wall_time(last)),
        )

    def _by_reading(self, watch: Watch) -> tuple[list[Alarm], str]:
        """Judge a batch against earlier batches, or else the whole table against its past."""
        batch = self.arrival and self.arrival.batch
        if watch.timestamp:
            # No bucket could be judged. Catching up on a missed run makes a large batch.
            tuning = watch.tuning
            if ROWS in watch.series and tuning.direction == "both":
                tuning = msgspec.structs.replace(tuning, direction="drop")
            series = {s: sql for s, sql in watch.series.items() if s != FRESHNESS}
            watch = replace(watch, timestamp=None, tuning=tuning, series=series)
        table = f"{batch} as watched" if batch else watch.table
        name = f"{watch.name} by {'batch' if batch else 'table'}"
        tracker = self._tracker(replace(watch, name=name, table=table))
        tracker.state.pace = "batch" if batch else "whole"
        found = tracker.scanner.whole().metrics
        if batch and not found[ROWS] and not watch.tuning.fail_on_zero:
            return [], "not judged, as the batch is empty"
        tracker.add_reading(self._at, found)
        alarms = tracker.judge([self._at], gating=self._gating, ignored=self._excluded(tracker))
        tracker.save()
        return alarms, _described(tracker, "batches" if batch else "states of the table")

    def _excluded(self, tracker: Tracker) -> list[datetime]:
        condition, literal = self.arguments.anomaly_exclude_metrics, self._engine.literal
        times = list(tracker.readings)
        if not (condition and times):
            return []
        listing = " union all ".join(
            f"select {index} as n, {literal(at.date())} as metric_date,"
            f" {literal(at.replace(tzinfo=None))} as metric_time_bucket"
            for index, at in enumerate(times)
        )
        with self._session.savepoint():
            rows = self._session.query(f"select n from ({listing}) as m where {condition}").rows
        return [times[index] for (index,) in rows]


def _described(tracker: Tracker, what: str) -> str:
    earlier = max(len(tracker.readings) - 1, 0)
    if earlier < (needed := tracker.watch.tuning.min_points):
        return f"still learning: it has {earlier} of the {needed} earlier {what} that it needs"
    return f"against {earlier} earlier {what}"


def _judged(test: Node, alarms: Sequence[Alarm], plan: str, session: Session) -> tuple[str, Judged]:
    def percent(count: Decimal) -> Decimal:
        raise UsageError("an anomaly test counts anomalies, so its thresholds take no percent.")

    sql = _listing(alarms[:_MOST_LISTED], session.engine)
    with session.savepoint():
        verdict = Thresholds.of(test.config).judge(
            sql, not alarms, lambda query: session.query(query).rows, percent
        )
    told = [alarm.reason for alarm in alarms[:_MOST_TOLD]]
    verdict = replace(verdict, reason=" ".join(told).rstrip(".") or verdict.reason)
    failures = 0 if verdict.status == "pass" else verdict.failures
    return sql, Judged(verdict, Findings(failures=failures, plan=f"by a monitor, {plan}"))


def _listing(alarms: Sequence[Alarm], engine: Engine) -> str:
    kinds = {"series": "text", "measured_at": "timestamp", "reason": "text"}
    kinds |= dict.fromkeys(["metric_value", "low", "high"], "float")

    def row(*values: object) -> str:
        return "select " + ", ".join(
            f"cast({engine.literal(value)} as {engine.types[kind]}) as {name}"
            for value, (name, kind) in zip(values, kinds.items(), strict=True)
        )

    rows = [
        row(a.series, a.at.replace(tzinfo=None), a.reason, a.value, a.low, a.high) for a in alarms
    ]
    return "\nunion all ".join(rows) or f"{row(*[None] * len(kinds))} limit 0"
