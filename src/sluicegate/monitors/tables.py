"""One run of `sluice monitor` on one table."""

from dataclasses import replace
from datetime import datetime

import msgspec

from sluicegate.core.errors import QueryError
from sluicegate.history import metrics
from sluicegate.history.metrics import EMPTY, FRESHNESS, MONITOR, ROWS, TOTAL, Alarm, WatchState
from sluicegate.history.results import latest_outcomes
from sluicegate.history.store import History
from sluicegate.monitors import options as choosing
from sluicegate.monitors.assessment import SETTLES
from sluicegate.monitors.audit import Audit
from sluicegate.monitors.buckets import wall_clock
from sluicegate.monitors.options import Options
from sluicegate.monitors.restatements import RESTATED
from sluicegate.monitors.schemas import SCHEMA, changes
from sluicegate.monitors.sentences import excused
from sluicegate.monitors.tracker import Tracker, per_row
from sluicegate.monitors.watches import Subject
from sluicegate.quality.privacy import privacy_of

_FEWEST_FILLED = 3
"""A guessed timestamp whose rows fill fewer buckets may only say when the table was rebuilt."""


class TableMonitor:
    def __init__(
        self,
        subject: Subject,
        options: Options,
        history: History,
        at: datetime,
        totals: tuple[int, int],
    ) -> None:
        """`totals` is how many tables, and series of columns, are watched in all."""
        self._subject, self._options, self._history = subject, options, history
        self._at, self._totals = at, totals
        self._session, self._engine = subject.session, subject.session.engine
        self.remarks: list[str] = []

    def run(self) -> WatchState:
        node_id = self._subject.node.unique_id
        state = metrics.load_state(self._history, node_id, MONITOR)
        of_schema = self._schema_alarms(state) if self._options.has("schema") else []
        try:
            tracker = self._measure(state) if self._subject.columns else None
        except QueryError as error:
            if not of_schema:
                raise
            tracker = None
            why = privacy_of(self._subject.compiler).shown_message(error, self._subject.node)
            self.remarks.append(f"It could not be measured: {why}")
        if tracker:
            is_guess = not self._options.country
            self.remarks += [excused(*each, is_guess) for each in tracker.holidays.items()]
            tracker.state.columns, tracker.state.changed = state.columns, state.changed
            tracker.state.alarms = of_schema + self._emptiness(tracker) + tracker.state.alarms
            tracker.save()
            return tracker.state
        state.alarms = of_schema + [a for a in state.alarms if a.series not in (SCHEMA, EMPTY)]
        metrics.save_state(self._history, node_id, MONITOR, state)
        return state

    def _schema_alarms(self, state: WatchState) -> list[Alarm]:
        """Return the alarms for a changed schema. A new column is only mentioned."""
        now = dict(self._subject.columns)
        found = list(changes(self._subject.nameable(state.columns) or now, now))
        harmful = [change for change in found if change.kind != "added"]
        since = state.changed[0] if state.changed and state.changed[1] == now else self._at
        if not harmful or self._at - since >= SETTLES:
            self.remarks += [change.sentence for change in found if not harmful]
            state.columns, state.changed = now, None
            return []
        state.changed = since, now
        return [change.alarm(since) for change in found]

    def _emptiness(self, tracker: Tracker) -> list[Alarm]:
        """A size of 0 leaves out some rows, such as today's, so the table itself is asked."""
        newest = next(reversed(tracker.readings.values()), {})
        if not tracker.state.alarms or newest.get(TOTAL.name, newest.get(ROWS.name)) != 0:
            return []
        if self._session.query(f"select 1 from {self._subject.table} limit 1").rows:
            return []
        return [Alarm(series=EMPTY, at=self._at, reason="The table is empty.")]

    def _measure(self, earlier: WatchState) -> Tracker:
        subject, options = self._subject, self._options
        if declared := choosing.declared_timestamp(subject.node, options):
            return self._by_bucket(declared)
        may_guess = options.timestamp is True and not options.cursor
        guess = choosing.guessed_timestamp(subject, earlier.timestamp) if may_guess else None
        if guess and (guess == earlier.timestamp or not earlier.definition):
            tracker = self._by_bucket(guess)
            filled = sum(bool(each["rows"]) for each in tracker.readings.values())
            if filled >= _FEWEST_FILLED or (earlier.pace == "bucket" and earlier.alarms):
                return tracker
        return self._by_reading(guess)

    def _tracker(self, timestamp: str | None) -> Tracker:
        watch = choosing.watch_of(self._subject, self._options, timestamp)
        tables, series = self._totals
        tuning = msgspec.structs.replace(watch.tuning, tables=tables, column_series=series)
        mask = self._subject.compiler.invocation.workspace.mask
        tracker = Tracker(replace(watch, tuning=tuning), self._session, self._history, mask)
        tracker.state.timestamp = timestamp
        return tracker

    def _by_bucket(self, timestamp: str) -> Tracker:
        """Scan and judge by time bucket. Alarms last until a later bucket is complete."""
        tracker = self._tracker(timestamp)
        state, span = tracker.state, tracker.watch.span
        end, latest = tracker.open_bucket(self._at), max(tracker.readings, default=None)
        standing = state.judged_from if state.alarms else None
        audit, node_id = Audit(tracker, end), self._subject.node.unique_id
        reach = span.number(standing) if standing else None
        moved = tracker.scan_buckets(end, reach, audit.sample())
        accepted = metrics.accepted_points(self._history, node_id).get(RESTATED, ())
        restated = audit.run(self._build(), self._at, accepted)
        moved = [at for at in moved if at not in audit.shrunk]
        last, was_corrected = span.start(end - 1), standing in moved
        if latest and last <= latest:
            moved += filter(None, [state.judged_from])
        state.judged_from = min([last, *moved]) if latest else last
        tracker.judge(at for at in tracker.readings if state.judged_from <= at <= last)
        # A table is not late for a pause that has ended. The row counts tell of that.
        filled = (at for at, each in tracker.readings.items() if each["rows"] and at <= last)
        newest = max(filled, default=state.judged_from)
        state.alarms = restated + [
            alarm for alarm in state.alarms if alarm.series != FRESHNESS.name or alarm.at >= newest
        ]
        if was_corrected and last != latest and any(alarm.at == last for alarm in state.alarms):
            self.remarks.append("Its rows came late last time too. If they always do, set `delay`.")
        return tracker

    def _build(self) -> str:
        """Return a value that changes with the node's code, and when a build rewrites its table."""
        node = self._subject.node
        if node.config.get("materialized") not in ("table", "seed"):
            return node.checksum
        built = latest_outcomes(self._history, [node.unique_id]).get(node.unique_id)
        is_reused = built and built.saved is not None
        return node.checksum if is_reused or not built else built.started_at.isoformat()

    def _by_reading(self, guess: str | None) -> Tracker:
        tracker = self._tracker(None)
        is_first = not tracker.state.cursor and not any(
            each["rows"] for each in tracker.readings.values()
        )
        cursor = choosing.cursor_of(self._subject, self._options) if is_first else None
        if not self._add_batch(tracker) and self._add_whole(tracker, guess, cursor):
            return self._by_bucket(str(guess))
        tracker.judge([self._at])
        return tracker

    def _add_batch(self, tracker: Tracker) -> bool:
        """Measure the rows past the cursor. Return False if there is no usable cursor."""
        if not tracker.state.cursor:
            return False
        name, greatest, rows = tracker.state.cursor
        key, where = self._engine.quote(name), tracker.watch.where or "1 = 1"
        if self._subject.column(name):
            ((total, top),) = self._session.query(
                f"select count(*), max({key}) from {tracker.watch.table} where {where}"
            ).rows
            top = greatest if top is None else top
            new = tracker.scanner.whole(f"{key} > {greatest} and {key} <= {top}").metrics
            # A loss may take the greatest keys with it, and its repair brings old keys back.
            has_shrunk = total < rows * (1 - tracker.watch.tuning.min_drop)
            had_shrunk = any(alarm.series == TOTAL.name for alarm in tracker.state.alarms)
            if has_shrunk or had_shrunk or (top >= greatest and total <= rows + new[ROWS]):
                tracker.add_reading(self._at, (new if new[ROWS] else {}) | {TOTAL: total})
                tracker.state.cursor = name, int(top), total
                return True
        self.remarks.append(
            f"{name} no longer tells its new rows, so it is read whole from now on."
        )
        tracker.start_over("whole")
        return False

    def _add_whole(self, tracker: Tracker, guess: str | None, cursor: str | None) -> bool:
        """Measure the whole table. Return whether the guessed timestamp has become usable."""
        engine, extras = self._engine, dict[str, str]()
        if cursor:
            key = engine.quote(cursor)
            extras |= {"top": f"max({key})", "keys": f"count(distinct {key})"}
        if guess:
            time, span = self._subject.timestamp(guess), tracker.watch.span
            end = span.start(span.number(wall_clock(self._at, time.zone)))
            bucket = span.numbering(time.on_the_wall(engine), tracker.watch.datediff, engine)
            recent = time.within(end - tracker.watch.learn, end, engine)
            extras["filled"] = f"count(distinct case when {recent} then {bucket} end)"
        found = tracker.scanner.whole(**extras)
        rows = int(found.metrics[ROWS])
        is_key = self._options.cursor or found.extras.get("keys") == rows
        if cursor and is_key and found.extras["top"] is not None:
            tracker.start_over("batch")
            tracker.state.cursor = cursor, int(found.extras["top"]), rows
            tracker.add_reading(self._at, per_row(found.metrics) | {TOTAL: rows})
        else:
            tracker.add_reading(self._at, found.metrics)
        return bool(found.extras.get("filled", 0) >= _FEWEST_FILLED)
