"""Stored monitor metrics, and the active alarms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal

import msgspec

from sluicegate.history.runs import stamp
from sluicegate.history.store import History, as_json

Metrics = dict[str, float]
"""By the name of their series."""
Readings = dict[datetime, Metrics]
Pace = Literal["bucket", "batch", "whole"]
"""What a reading covers: a span of time, the rows since the reading before, or the whole table."""

MONITOR = ""
"""The name of the watch that `sluice monitor` keeps."""
EMPTY = "no rows"
"""The series of the alarm which says that a table with other alarms is empty."""
GONE = "The table is gone."
"""The reason of the alarm about a schema that has no columns left."""


class Alarm(msgspec.Struct, frozen=True, kw_only=True):
    series: str
    at: datetime
    reason: str
    value: float | None = None
    """None for a change of schema, or of old buckets."""
    low: float | None = None
    high: float | None = None


class Series(msgspec.Struct, frozen=True, omit_defaults=True):
    measure: str
    column: str | None = None
    segment: str | None = None
    """A dimension's value, as `name = value`."""

    @property
    def name(self) -> str:
        name = f"{self.measure}({self.column})" if self.column else self.measure
        return f"{name} where {self.segment}" if self.segment else name


ROWS, TOTAL, FRESHNESS = Series("rows"), Series("total_rows"), Series("freshness")
UNDATED, EVENT_LAG = Series("undated_rows"), Series("event_lag")


class Tuning(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    sensitivity: float = 3.0
    min_drop: float = 0.25
    min_rise: float = 1 / 3
    direction: Literal["both", "drop", "spike"] = "both"
    min_points: int = 7
    fail_on_zero: bool = False
    min_value: float | None = None
    """Smaller values raise no alarm."""
    country: str | None = None
    tables: int = 1
    column_series: int = 1
    """How many tables, and series of columns, are watched together."""


class WatchState(msgspec.Struct, kw_only=True):
    definition: str = ""
    """A digest of what is measured. When it changes, the readings are dropped."""
    pace: Pace = "whole"
    series: dict[str, Series] = {}
    tuning: Tuning = Tuning()
    timestamp: str | None = None
    cursor: tuple[str, int, int] | None = None
    """A key that only grows, its greatest value, and how many rows there were."""
    judged_from: datetime | None = None
    doubted: dict[str, list[datetime]] = {}
    """By series, the points of a run of anomalies, which are not learned from."""
    columns: dict[str, str] | None = None
    """The schema that counts as right."""
    changed: tuple[datetime, dict[str, str]] | None = None
    """Another schema, and since when it has been seen."""
    build: str = ""
    """Which build of the table the old buckets were last compared with."""
    restated_since: datetime | None = None
    """Since when old buckets have differed from their readings."""
    alarms: list[Alarm] = []


def load_state(history: History, node_id: str, watch: str) -> WatchState:
    rows = history.execute(
        "select state from watches where target = ? and node_id = ? and name = ?",
        *(history.target, node_id, watch),
    )
    return msgspec.json.decode(rows[0][0], type=WatchState) if rows else WatchState()


def states_of(history: History, node_id: str) -> dict[str, WatchState]:
    rows = history.execute(
        "select name, state from watches where target = ? and node_id = ? order by name",
        *(history.target, node_id),
    )
    return {name: msgspec.json.decode(state, type=WatchState) for name, state in rows}


def save_state(history: History, node_id: str, watch: str, state: WatchState) -> None:
    history.execute(
        "insert into watches values (?, ?, ?, ?, ?) on conflict (target, node_id, name)"
        " do update set state = excluded.state, alarms = excluded.alarms",
        *(history.target, node_id, watch, as_json(state), as_json(state.alarms)),
    )


def load_readings(history: History, node_id: str, watch: str, limit: int = 1000) -> Readings:
    """Return the newest `limit` readings, oldest first."""
    rows = history.execute(
        "select at, metrics from readings where target = ? and node_id = ? and watch = ?"
        " order by at desc limit ?",
        *(history.target, node_id, watch, limit),
    )
    decode = msgspec.json.Decoder(Metrics).decode
    return {datetime.fromisoformat(at): decode(metrics) for at, metrics in reversed(rows)}


def save_readings(
    history: History, node_id: str, watch: str, readings: Mapping[datetime, Metrics]
) -> None:
    history.execute_many(
        "insert into readings values (?, ?, ?, ?, ?) on conflict (target, node_id, watch, at)"
        " do update set metrics = excluded.metrics",
        ((history.target, node_id, watch, stamp(at), as_json(m)) for at, m in readings.items()),
    )


def drop_readings(history: History, node_id: str, watch: str, before: datetime | None) -> None:
    """Delete a watch's readings: all, or those `before` a time."""
    history.execute(
        "delete from readings where target = ? and node_id = ? and watch = ? and at < ?",
        *(history.target, node_id, watch, stamp(before) if before else "9999"),
    )


def forget_watch(history: History, node_id: str, watch: str) -> None:
    with history.transaction():
        drop_readings(history, node_id, watch, None)
        history.execute(
            "delete from watches where target = ? and node_id = ? and name = ?",
            *(history.target, node_id, watch),
        )


def all_watches(history: History) -> list[tuple[str, str]]:
    """Return the node id and the name of every watch."""
    listing = "select node_id, name from watches where target = ? order by 1, 2"
    return history.execute(listing, history.target)


def standing_alarms(history: History) -> dict[str, list[Alarm]]:
    """Return the active alarms of `sluice monitor` and of anomaly tests, by node id."""
    listing = "select node_id, alarms from watches where target = ? and length(alarms) > 2"
    alarms: dict[str, list[Alarm]] = defaultdict(list)
    for node_id, stored in history.execute(listing, history.target):
        alarms[node_id] += msgspec.json.decode(stored, type=list[Alarm])
    return dict(alarms)


def accepted_points(history: History, node_id: str) -> dict[str, set[datetime]]:
    """Return the times of the anomalies that were marked as expected, by series."""
    listing = "select series, at from accepted where target = ? and node_id = ?"
    points = defaultdict(set)
    for series, at in history.execute(listing, history.target, node_id):
        points[series].add(datetime.fromisoformat(at))
    return dict(points)


def accept_standing(history: History, node_id: str, *, tests_only: bool = False) -> None:
    """Accept the values behind a table's active alarms as its new normal."""
    with history.transaction():
        for watch, state in states_of(history, node_id).items():
            if state.alarms and not (tests_only and watch == MONITOR):
                _accept(history, node_id, state.alarms)
                state.columns = state.changed[1] if state.changed else state.columns
                state.alarms, state.changed = [], None
                save_state(history, node_id, watch, state)


def _accept(history: History, node_id: str, alarms: Iterable[Alarm]) -> None:
    history.execute_many(
        "insert into accepted values (?, ?, ?, ?) on conflict do nothing",
        ((history.target, node_id, alarm.series, stamp(alarm.at)) for alarm in alarms),
    )
