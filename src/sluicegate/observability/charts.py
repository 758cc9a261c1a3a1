"""A table's metrics over time, with the range that was expected. It reads only the history."""

from datetime import datetime

import msgspec

from sluicegate.core.errors import UsageError
from sluicegate.core.names import Name
from sluicegate.history import metrics
from sluicegate.history.metrics import WatchState
from sluicegate.history.store import History
from sluicegate.monitors.assessment import Assessor
from sluicegate.monitors.measures import measure_of
from sluicegate.monitors.sentences import anomaly, label


class Series(msgspec.Struct, kw_only=True):
    watch: Name
    """Empty for `sluice monitor`. Otherwise it begins with the id of an anomaly test."""
    name: Name
    column: Name | None
    measure: Name
    label: str
    is_rate: bool
    """Its values are shares, from 0 to 1."""
    anomalous: bool


class ChartPoint(msgspec.Struct, kw_only=True):
    at: datetime
    value: float
    expected: float | None = None
    """None, like the range, while there was too little to learn from."""
    low: float | None = None
    high: float | None = None
    anomalous: bool = False
    reason: str = ""


class Chart(msgspec.Struct):
    series: Series
    points: list[ChartPoint]
    is_by_bucket: bool
    """Whether each point stands for a span of the table's own timestamps, and not for a moment."""


def series_of(history: History, node_id: str) -> list[Series]:
    """Return a node's series, those of the table before those of its columns."""
    found = []
    for watch, state in metrics.states_of(history, node_id).items():
        measured = set().union(*metrics.load_readings(history, node_id, watch, 14).values())
        found += [_series(watch, name, state) for name in state.series if name in measured]
    return sorted(found, key=lambda series: series.column is not None)


def chart(history: History, node_id: str, watch: str, name: str, points: int = 60) -> Chart:
    """The newest points, each judged by those before it as they stand now."""
    state = metrics.load_state(history, node_id, watch)
    if name not in state.series:
        raise UsageError(f"{node_id} has no metric '{name}'.")
    readings = metrics.load_readings(history, node_id, watch)
    accepted = metrics.accepted_points(history, node_id)
    assessor = Assessor(readings, state, accepted)
    values = [(at, value) for at in readings if (value := assessor.value(name, at)) is not None]
    drawn = [ChartPoint(at=at, value=value) for at, value in values[-points:]]
    is_expected = False
    for point in reversed(drawn):
        if found := assessor.judgement(name, point.at):
            point.expected, point.low, point.high = found.expected, found.low, found.high
            # Whoever expects a point has expected the run of anomalies that led up to it.
            is_expected = point.at in accepted.get(name, ()) or (is_expected and found.anomalous)
            if found.anomalous and not is_expected:
                point.anomalous = True
                point.reason = anomaly(state.series[name], state.pace, point.at, found)
    return Chart(_series(watch, name, state), drawn, state.pace == "bucket")


def _series(watch: str, name: str, state: WatchState) -> Series:
    series = state.series[name]
    return Series(
        watch=watch,
        name=name,
        column=series.column,
        measure=series.measure,
        label=label(series),
        is_rate=measure_of(series.measure).quantity == "rate",
        anomalous=any(alarm.series == name for alarm in state.alarms),
    )
