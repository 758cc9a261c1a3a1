"""Watch what lies before the lookback: the table's total size, and the old buckets."""

import random
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from statistics import median

from sluicegate.history.metrics import ROWS, TOTAL, UNDATED, Alarm, Readings, Series
from sluicegate.monitors.assessment import SETTLES
from sluicegate.monitors.restatements import changes, comparable, restatement
from sluicegate.monitors.scan import Scanner
from sluicegate.monitors.tracker import Tracker

_SAMPLED = 2
"""How many old buckets each run reads again, to notice a change that nothing else gives away."""


class Audit:
    """Make it before the tracker scans up to the bucket `end`, and `run` it afterwards."""

    def __init__(self, tracker: Tracker, end: int) -> None:
        self._tracker, self._watch, self._end = tracker, tracker.watch, end
        self._last = tracker.watch.span.start(end - 1)
        self._stored = {at: dict(metrics) for at, metrics in tracker.readings.items()}
        self._series = comparable(tracker.watch.series)
        self.shrunk: list[datetime] = []
        """Buckets of the lookback that have lost rows. They are treated as old ones."""

    def sample(self) -> list[int]:
        """Return the numbers of a few old buckets, others each time that a bucket ends."""
        edge = self._last - self._watch.lookback
        old = [at for at, metrics in self._stored.items() if at < edge and metrics["rows"]]
        chosen = random.Random(self._end).sample(old, min(_SAMPLED, len(old)))
        return [self._watch.span.number(at) for at in chosen if self._series]

    def run(self, build: str, moment: datetime, accepted: Collection[datetime]) -> list[Alarm]:
        """Count the table, and compare its old buckets if there is a sign that they changed."""
        tracker, state = self._tracker, self._tracker.state
        if not tracker.readings or max(tracker.readings) > self._last:
            return []
        self._keep_shrunk()
        has_moved = TOTAL in self._watch.series and self._count()
        is_rebuilt, state.build = build != state.build, build
        since, state.restated_since = state.restated_since, None
        if since or is_rebuilt or self._has_other_values():
            series = self._series
        else:
            series = [ROWS] if has_moved or self.shrunk else []
        old = [at for at in self._stored if at not in tracker.fresh]
        if not (series and old):
            return []
        found = self._read(series, old)
        least = self._watch.tuning.min_drop
        changed = {each: list(changes(each, self._stored, found, least)) for each in series}
        if not (since and (since in accepted or moment - since >= SETTLES)):
            since = since or moment
            alarms = [restatement(each, changed[each], self._stored, since) for each in series]
            if any(alarms):
                state.restated_since = since
                return list(filter(None, alarms))
        tracker.revise(found)
        if times := [change.at for each in changed.values() for change in each]:
            tracker.scan_buckets(self._end, self._watch.span.number(min(times)))
        return []

    def _keep_shrunk(self) -> None:
        """Put back the readings of buckets that have lost rows. The lookback is for late ones."""
        tracker = self._tracker
        if ROWS in self._series:
            moved = changes(ROWS, self._stored, tracker.readings, self._watch.tuning.min_drop)
            self.shrunk = [change.at for change in moved if change.now < change.before]
            tracker.readings |= {at: dict(self._stored[at]) for at in self.shrunk}
            tracker.fresh.difference_update(self.shrunk)

    def _count(self) -> bool:
        """Store the table's size. Return whether the buckets just read fail to explain it."""
        tracker, watch, readings = self._tracker, self._watch, self._tracker.readings
        assert watch.timestamp
        condition = watch.timestamp.before(watch.span.start(self._end), tracker.engine)
        is_undated = f"{watch.timestamp.sql} is null"
        found = self._scanning([]).whole(
            f"{condition} or {is_undated}", undated=f"count(case when {is_undated} then 1 end)"
        )
        undated = float(found.extras["undated"])
        total = found.metrics[ROWS] - undated
        counted = [
            metrics[TOTAL.name] for metrics in self._stored.values() if TOTAL.name in metrics
        ]
        tracker.revise({self._last: {TOTAL.name: total, UNDATED.name: undated}})
        if not counted:
            # The buckets tell what the size has been, so that it can be judged at once.
            for at, metrics in reversed(readings.items()):
                tracker.revise({at: {TOTAL.name: max(total, 0), UNDATED.name: undated}})
                total -= metrics["rows"]
            return False
        gained = sum(
            m["rows"] - self._stored.get(t, {}).get("rows", 0) for t, m in readings.items()
        )
        bucket = median([m["rows"] for m in self._stored.values() if m["rows"]] or [0])
        return abs(total - counted[-1] - gained) > watch.tuning.min_drop * bucket

    def _has_other_values(self) -> bool:
        """Whether a bucket that was read again has other values, which no late rows explain."""
        tracker, least = self._tracker, self._watch.tuning.min_drop
        again = tracker.sampled | {
            at: metrics
            for at, metrics in tracker.readings.items()
            if at in tracker.fresh and self._stored.get(at, {}).get("rows") == metrics["rows"]
        }
        return any(any(changes(each, self._stored, again, least)) for each in self._series)

    def _read(self, series: list[Series], old: list[datetime]) -> Readings:
        """Read the `old` buckets again, from the oldest that still has rows.

        Tables often shed their oldest rows. The total size tells when too many have gone.
        """
        span = self._watch.span
        numbers = range(span.number(old[0]), span.number(old[-1]) + 1)
        found = self._scanning(series).buckets([numbers])
        return {
            at: found[number].named if number in found else {ROWS.name: 0}
            for number in range(min(found, default=numbers.stop), numbers.stop)
            if (at := span.start(number)) in old
        }

    def _scanning(self, series: list[Series]) -> Scanner:
        wanted = {each: self._watch.series[each] for each in series}
        watch = replace(self._watch, series=wanted, dimensions=())
        return replace(self._tracker.scanner, watch=watch)
