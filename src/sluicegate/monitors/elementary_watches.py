"""What each of Elementary's anomaly tests watches."""

import re
from datetime import timedelta

from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.core.outcomes import now
from sluicegate.history.metrics import EVENT_LAG, FRESHNESS, ROWS, Series, Tuning
from sluicegate.monitors.calendars import check_country
from sluicegate.monitors.elementary import MONITORS, Arguments, Length
from sluicegate.monitors.watches import Subject, Watch
from sluicegate.project.nodes import Node

_DEFAULT_MONITORS = """
    null_percent missing_percent zero_percent min_length max_length average_length min max average
    standard_deviation count_true count_false
"""
"""Without the counts and the variance, which would only repeat the percentages' alarms."""


def watch_of(test: Node, arguments: Arguments, subject: Subject) -> Watch:
    assert test.test_metadata
    kind, timestamp = test.test_metadata.name, arguments.timestamp_column
    if kind == "event_freshness_anomalies":
        timestamp = arguments.update_timestamp_column
    series = _series(kind, arguments, subject, timestamp)
    if FRESHNESS in series and not (timestamp := arguments.freshness_column or timestamp):
        raise UsageError(f"{kind} needs a `timestamp_column`.")
    by = [arguments.dimensions] if isinstance(arguments.dimensions, str) else arguments.dimensions
    if kind == "dimension_anomalies" and not by:
        raise UsageError("dimension_anomalies needs `dimensions`, a list of columns.")
    span = arguments.time_bucket.span
    training = (arguments.training_period or Length("day", arguments.days_back)).span.length
    where = [
        f"({each}\n)" for each in (arguments.where_expression, test.config.get("where")) if each
    ]
    country = subject.compiler.invocation.workspace.settings.monitors.country
    return Watch(
        node_id=subject.node.unique_id,
        name=test.unique_id,
        table=subject.table,
        datediff=subject.datediff,
        where=" and ".join(where) or None,
        series=series,
        dimensions=[subject.dimension(by)] if by else [],
        split=list(series),
        timestamp=subject.timestamp(timestamp) if timestamp else None,
        span=span,
        learn=max(training, span.length * arguments.min_training_set_size) + arguments.detection,
        lookback=arguments.detection,
        delay=arguments.detection_delay.span.length if arguments.detection_delay else timedelta(),
        holidays=subject.calendar.holidays,
        tuning=_tuning(arguments, len(series), country),
        settings=(
            str(subject.compiler.relation(subject.node)),
            arguments.column_anomalies,
            training,
        ),
    )


def _series(
    kind: str, arguments: Arguments, subject: Subject, timestamp: str | None
) -> dict[Series, str]:
    if kind.endswith(("column_anomalies", "columns_anomalies")):
        return _of_columns(kind, arguments, subject)
    usual = ["row_count", "freshness"] if timestamp else ["row_count"]
    monitors = {
        "table_anomalies": arguments.table_anomalies or usual,
        "freshness_anomalies": ["freshness"],
        "event_freshness_anomalies": ["event_freshness"],
    }.get(kind, ["row_count"])
    series = {
        s: "" for name, s in (("row_count", ROWS), ("freshness", FRESHNESS)) if name in monitors
    }
    if "event_freshness" in monitors:
        series[EVENT_LAG] = _event_lag(arguments, subject, timestamp)
    return series


def _event_lag(arguments: Arguments, subject: Subject, update: str | None) -> str:
    if not arguments.event_timestamp_column:
        raise UsageError("event freshness needs an `event_timestamp_column`.")
    engine = subject.session.engine
    event = subject.timestamp(arguments.event_timestamp_column).on_the_wall(engine)
    if update:
        loaded = subject.timestamp(update).on_the_wall(engine)
        return f"max({subject.datediff(event, loaded, 'second')})"
    clock = now().astimezone(subject.calendar.zone).replace(tzinfo=None)
    return subject.datediff(f"max({event})", engine.literal(clock), "second")


def _of_columns(kind: str, arguments: Arguments, subject: Subject) -> dict[Series, str]:
    monitors = arguments.column_anomalies or _DEFAULT_MONITORS.split()
    if kind == "all_columns_anomalies":
        columns = [column for column in subject.columns if not _is_excluded(column.name, arguments)]
    elif column := subject.column(arguments.column_name or ""):
        columns = [column]
    else:
        hint = did_you_mean(arguments.column_name or "", dict(subject.columns))
        raise UsageError(f"{subject.node.name} has no column '{arguments.column_name}'.{hint}")
    series = dict(subject.series(map(MONITORS.__getitem__, monitors), columns))
    if not series:
        raise UsageError(
            f"none of {', '.join(monitors)} suits a column here. Check the columns' types, and "
            "that `samples: false` does not hide them."
        )
    return series


def _is_excluded(name: str, arguments: Arguments) -> bool:
    prefix, pattern = arguments.exclude_prefix, arguments.exclude_regexp
    try:
        matches = pattern and re.match(pattern, name, re.IGNORECASE)
    except re.error as error:
        raise UsageError(f"`exclude_regexp` is not a regular expression: {error}.") from None
    return bool(matches or (prefix and name.lower().startswith(prefix.lower())))


def _tuning(arguments: Arguments, series: int, country: str | None) -> Tuning:
    usual, small = Tuning(), arguments.ignore_small_changes
    drop, rise = small.drop_failure_percent_threshold, small.spike_failure_percent_threshold
    return Tuning(
        sensitivity=arguments.sensitivity or arguments.anomaly_sensitivity,
        min_drop=usual.min_drop if drop is None else drop / 100,
        min_rise=usual.min_rise if rise is None else rise / 100,
        direction=arguments.anomaly_direction,
        min_points=arguments.min_training_set_size,
        fail_on_zero=arguments.fail_on_zero,
        min_value=arguments.min_value,
        country=country and check_country(country),
        column_series=series,
    )
