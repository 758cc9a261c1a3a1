"""What `sluice monitor` watches of a table: `meta.sluice.monitor`, and guesses for the rest."""

import re
from datetime import timedelta
from typing import Any, get_args

import msgspec

from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.engines.base.relations import Column
from sluicegate.history.metrics import FRESHNESS, MONITOR, ROWS, TOTAL, UNDATED, Series, Tuning
from sluicegate.monitors.buckets import Span
from sluicegate.monitors.calendars import check_country
from sluicegate.monitors.elementary import inherited
from sluicegate.monitors.measures import MEASURES
from sluicegate.monitors.watches import Subject, Watch
from sluicegate.project.nodes import Node
from sluicegate.sql.types import TIMES, family
from sluicegate.workspace.declarations import convert
from sluicegate.workspace.monitor_settings import Check, MonitorSettings

_OF_TABLES = {
    "volume": [ROWS, Series("rows_added"), TOTAL, UNDATED],
    "freshness": [FRESHNESS],
}
_OF_COLUMNS = {
    "nulls": ["null_rate", "nan_rate"],
    "distinct": ["distinct"],
    "range": ["min", "max"],
    "mean": ["mean"],
}
_LEARN = {"hour": timedelta(weeks=5), "day": timedelta(weeks=57), "week": timedelta(weeks=104)}
"""Days reach back over a year, so that holidays are known."""

_KEY = re.compile(r"(^|_)(id|key)$", re.IGNORECASE)
_DATES_A_ROW = re.compile(r"event|creat|occur|insert|order|^(ts|time|timestamp|date|day|dt)$", re.I)
_DATES_SOMETHING_ELSE = re.compile(
    r"updat|modif|delet|birth|dob|expir|valid_|due|first_|last_|recent|(^|_)end", re.IGNORECASE
)


class Options(MonitorSettings, kw_only=True):
    timestamp: str | bool = True
    """True has sluice find one."""
    cursor: str | None = None
    where: str | None = None
    dimensions: list[str] = []
    metrics: dict[str, str] = {}

    def has(self, check: Check) -> bool:
        return self.checks is None or check in self.checks


def options_of(node: Node, usual: MonitorSettings) -> Options | None:
    """Return a node's monitor options, or None if it is not monitored."""
    written = node.sluice.get("monitor", node.resource_type != "seed")
    if written is False or node.is_ephemeral:
        return None
    own = Options() if written is True else convert(written, Options, node.place)
    for name in own.metrics:
        if name in (*MEASURES, "schema") or not name.isidentifier():
            raise UsageError(
                f"a metric cannot be named '{name}'. Choose a plain name of its own.", node.place
            )
    unset = (key for key in usual.__struct_fields__ if getattr(own, key) is None)
    return msgspec.structs.replace(own, **{key: getattr(usual, key) for key in unset})


def watch_of(subject: Subject, options: Options, timestamp: str | None) -> Watch:
    span = Span(options.bucket or "day")
    series: dict[Series, str] = {}
    for check in filter(options.has, get_args(Check)):
        series |= dict.fromkeys(_OF_TABLES.get(check, ()), "")
        # The size of a key means nothing.
        is_sized = check in ("range", "mean")
        columns = [c for c in subject.columns if not (is_sized and _KEY.search(c.name))]
        columns = [column for column in columns if _is_watched(subject.node, column)]
        series |= subject.series(_OF_COLUMNS.get(check, ()), columns)
    for name, sql in options.metrics.items():
        series[Series(name)] = subject.shown(sql, f"the metric '{name}'")
    return Watch(
        node_id=subject.node.unique_id,
        name=MONITOR,
        table=subject.table,
        datediff=subject.datediff,
        where=options.where,
        series=series,
        dimensions=[subject.dimension([written]) for written in options.dimensions],
        split=[ROWS, *map(Series, options.metrics)],
        timestamp=subject.timestamp(timestamp) if timestamp else None,
        span=span,
        learn=options.learn.delta if options.learn else _LEARN[span.period],
        lookback=options.lookback.delta if options.lookback else timedelta(days=3),
        delay=options.delay.delta if options.delay else timedelta(),
        holidays=subject.calendar.holidays,
        tuning=_tuning(options),
        settings=(subject.table, options.metrics, options.checks, options.cursor),
    )


def declared_timestamp(node: Node, options: Options) -> str | None:
    if options.timestamp is not True:
        return options.timestamp or None
    given = (
        node.sluice.get("timestamp"),
        inherited(node).get("timestamp_column"),
        node.config.get("event_time"),
    )
    return next((str(written) for written in given if written), None)


def guessed_timestamp(subject: Subject, earlier: str | None) -> str | None:
    """Guess the timestamp column, keeping the `earlier` choice while that column exists."""
    if earlier and subject.column(earlier):
        return earlier
    if loaded_at := subject.node.config.get("loaded_at_field"):
        return str(loaded_at)
    dated = [
        name
        for name, kind in subject.columns
        if family(kind) in TIMES and not _DATES_SOMETHING_ELSE.search(name)
    ]
    return next(filter(_DATES_A_ROW.search, dated), dated[0] if dated else None)


def cursor_of(subject: Subject, options: Options) -> str | None:
    """Return the key of an append-only model, which may tell new rows from old."""
    keys = [name for name, kind in subject.columns if family(kind) in ("integer", "decimal")]
    if options.cursor:
        column = subject.column(options.cursor)
        if not column or column.name not in keys:
            hint = did_you_mean(options.cursor, keys)
            raise UsageError(f"`cursor` must name a column of whole numbers.{hint}")
        return column.name
    config = subject.node.config
    appends = config.get("incremental_strategy") == "append" or not (
        config.get("incremental_strategy") or config.get("unique_key")
    )
    is_incremental = config.get("materialized") == "incremental"
    return next(filter(_KEY.search, keys), None) if is_incremental and appends else None


def _is_watched(node: Node, column: Column) -> bool:
    described = (c for name, c in node.columns.items() if name.lower() == column.name.lower())
    ours: Any = next((each.meta.get("sluice") for each in described), None)
    return not (isinstance(ours, dict) and ours.get("monitor") is False)


def _tuning(options: Options) -> Tuning:
    usual = Tuning()
    drop = usual.min_drop if options.min_change is None else options.min_change
    return Tuning(
        sensitivity=options.sensitivity or usual.sensitivity,
        min_drop=drop,
        min_rise=drop / (1 - drop),
        country=options.country and check_country(options.country),
    )
