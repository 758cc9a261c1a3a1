"""Take a watch's next readings, store them, and judge them."""

import math
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, timedelta

from sluicegate.engines.base.session import Session
from sluicegate.history import metrics
from sluicegate.history.metrics import (
    FRESHNESS,
    ROWS,
    TOTAL,
    UNDATED,
    Alarm,
    Metrics,
    Pace,
    Readings,
    Series,
)
from sluicegate.history.store import History
from sluicegate.monitors.assessment import Assessor
from sluicegate.monitors.buckets import as_wall_time, wall_clock
from sluicegate.monitors.calendars import Holiday
from sluicegate.monitors.measures import measure_of
from sluicegate.monitors.restatements import changes, comparable
from sluicegate.monitors.scan import Scanned, Scanner
from sluicegate.monitors.watches import Watch

_HOUR = timedelta(hours=1)
_KEPT = 1000
"""Readings of one watch."""
_DERIVED = ("freshness", "rows_added")


class Tracker:
    """Collects and judges one watch's readings. Nothing is stored until `save`."""

    def __init__(
        self, watch: Watch, session: Session, history: History, mask: Callable[[str], str]
    ) -> None:
        self.watch = watch
        self.scanner = Scanner(watch, session, mask)
        self.state = metrics.load_state(history, watch.node_id, watch.name)
        self.readings: Readings = {}
        self.fresh: set[datetime] = set()
        """The readings that this run has taken."""
        self.sampled: Readings = {}
        """Old buckets as they are now. They do not replace their readings."""
        self.holidays: dict[date, Holiday] = {}
        """Those that explained what was last judged."""
        self._history, self.engine = history, session.engine
        self._revised: set[datetime] = set()
        self._is_new = False
        if self.state.definition == watch.definition:
            self.readings = metrics.load_readings(history, watch.node_id, watch.name, _KEPT)
        else:
            self.start_over("bucket" if watch.timestamp else "whole")
        known = self.state.series.values()
        segments = [s for s in known if s.segment and Series(s.measure, s.column) in watch.split]
        self.state.series = {series.name: series for series in (*watch.series, *segments)}
        self.state.tuning, self.state.definition = watch.tuning, watch.definition

    def start_over(self, pace: Pace) -> None:
        state = self.state
        state.pace, state.cursor, state.judged_from, state.doubted = pace, None, None, {}
        state.restated_since = None
        state.series = {name: series for name, series in state.series.items() if not series.segment}
        self.readings, self.fresh, self._is_new = {}, set(), True

    def open_bucket(self, moment: datetime) -> int:
        """The number of the first bucket that is not over."""
        assert self.watch.timestamp
        clock = wall_clock(moment, self.watch.timestamp.zone)
        return self.watch.span.number(clock - self.watch.delay)

    def scan_buckets(
        self, end: int, reach: int | None = None, sample: Iterable[int] = ()
    ) -> list[datetime]:
        """Read new buckets before `end`, those that late rows may have changed, and from `reach`.

        Returns the buckets that are new, or in which a metric has moved by a tenth.
        """
        watch, span = self.watch, self.watch.span
        first = max(span.number(span.start(end - 1) - watch.learn), end - _KEPT)
        if self.readings:
            latest = min(span.number(max(self.readings)) + 1, end)
            again = span.number(span.start(latest) - watch.lookback)
            first = max(first, min(again, end if reach is None else reach))
        older = [number for number in sample if number < first]
        found = self.scanner.buckets([range(first, end), *(range(n, n + 1) for n in older)])
        self.sampled = {span.start(n): found.pop(n).named for n in older if n in found}
        before = dict(self.readings)
        begins = min([*found, *map(span.number, list(self.readings)[:1])], default=end)
        for number in range(max(first, begins), end):
            self._add_bucket(number, found.get(number))
        self.readings = dict(sorted(self.readings.items()))
        fresh = {at: self.readings[at] for at in self.fresh}
        compared = {ROWS, *comparable(watch.series)}
        moved = {change.at for each in compared for change in changes(each, before, fresh, 0.1)}
        return sorted(moved | (self.fresh - before.keys()))

    def revise(self, readings: Readings) -> None:
        """Replace some of the metrics of earlier readings."""
        for at, revised in readings.items():
            if not revised.items() <= self.readings[at].items():
                self.readings[at] = self.readings[at] | revised
                self._revised.add(at)

    def _add_bucket(self, number: int, found: Scanned | None) -> None:
        span = self.watch.span
        start, end = span.start(number), span.start(number + 1)
        if found and self.watch.timestamp:
            # A date stands for the whole of its day.
            day = timedelta(days=self.watch.timestamp.family == "date")
            age = max((end - as_wall_time(found.extras["newest"]) - day) / _HOUR, 0)
        else:
            earlier = self.readings.get(span.start(number - 1), {})
            age = earlier.get(FRESHNESS.name, 0) + (end - start) / _HOUR
        # The table's size at the time cannot be read again.
        stored = self.readings.get(start, {})
        kept = {size: stored[size.name] for size in (TOTAL, UNDATED) if size.name in stored}
        self._add(start, (found.metrics if found else {ROWS: 0}) | {FRESHNESS: age} | kept)

    def add_reading(self, at: datetime, measured: dict[Series, float]) -> None:
        """Add one complete reading, of the whole table or of its new rows."""
        before_at = max((time for time in self.readings if time < at), default=None)
        before = self.readings[before_at] if before_at else {}
        now = self._add(at, measured)
        is_batch = self.state.pace == "batch"
        is_same = "rows" not in now and "total_rows" in now if is_batch else _alike(before, now)
        waited = before.get("freshness", 0) + (at - (before_at or at)) / _HOUR
        now["freshness"] = waited if is_same else 0
        if not is_batch and now.get("rows", 0) > before.get("rows", math.inf):
            now["rows_added"] = now["rows"] - before["rows"]
        self.readings = dict(sorted(self.readings.items()))

    def _add(self, at: datetime, measured: dict[Series, float]) -> Metrics:
        for series in measured:
            if series.segment and Series(series.measure, series.column) in self.watch.split:
                self.state.series[series.name] = series
        self.readings[at] = {series.name: value for series, value in measured.items()}
        self.fresh.add(at)
        return self.readings[at]

    def judge(
        self, times: Iterable[datetime], *, gating: bool = False, ignored: Collection[datetime] = ()
    ) -> list[Alarm]:
        accepted = metrics.accepted_points(self._history, self.watch.node_id)
        assessor = Assessor(self.readings, self.state, accepted, ignored)
        workdays = (at for at in times if at.date() not in self.watch.holidays)
        self.state.alarms = assessor.alarms(workdays, gating=gating)
        self.holidays = assessor.holidays
        return self.state.alarms

    def save(self) -> None:
        history, key = self._history, (self.watch.node_id, self.watch.name)
        times = list(self.readings)
        with history.transaction():
            if self._is_new or len(times) > _KEPT:
                metrics.drop_readings(history, *key, None if self._is_new else times[-_KEPT])
            changed = {at: self.readings[at] for at in self.fresh | self._revised}
            metrics.save_readings(history, *key, changed)
            metrics.save_state(history, *key, self.state)


def per_row(measured: dict[Series, float]) -> dict[Series, float]:
    """The metrics of a whole table that can be compared with those of a batch."""
    return {s: v for s, v in measured.items() if s.column and not measure_of(s.measure).grows}


def _alike(before: Metrics, now: Metrics) -> bool:
    names = (before.keys() | now.keys()).difference(_DERIVED)
    return all(math.isclose(before.get(n, math.nan), now.get(n, math.nan)) for n in names)
