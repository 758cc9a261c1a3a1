"""Judge a watch's readings: each series by its own past, and in the light of the row count."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice
from statistics import median

import msgspec

from sluicegate.history.metrics import (
    EVENT_LAG,
    FRESHNESS,
    ROWS,
    TOTAL,
    UNDATED,
    Alarm,
    Readings,
    Series,
    WatchState,
)
from sluicegate.monitors import Judgement, Rules, judge, sentences
from sluicegate.monitors.calendars import Holiday
from sluicegate.monitors.measures import MEASURES, measure_of
from sluicegate.monitors.outages import split_at_pause, without_outages
from sluicegate.monitors.seasons import DAY, Point, memory, spacing

SETTLES = timedelta(days=7)
"""A change that lasts this long is the new normal."""

_SIZES = (ROWS.measure, "rows_added", TOTAL.measure)
_ONLY_RISES = (FRESHNESS.measure, EVENT_LAG.measure)
_LONG_TAILS = {
    "min": 3,
    "max": 3,
    "min_length": 1,
    "max_length": 1,
    FRESHNESS.measure: 1,
    EVENT_LAG.measure: 1,
}
"""Extremes set records by chance. Each may pass its past by this many times its past's reach."""
_FEW_UNDATED = 10
"""So many more rows without a timestamp are no anomaly, however small the buckets."""
_FEW_ROWS = 100
"""So few may well have a narrow range."""
_SPARSE = 10
"""The last of so few rows may well come early in its bucket."""


@dataclass
class Assessor:
    readings: Readings
    """Oldest first."""
    state: WatchState
    accepted: Mapping[str, Collection[datetime]]
    ignored: Collection[datetime] = ()
    """Readings that are not learned from."""

    def __post_init__(self) -> None:
        self._volumes: dict[tuple[str, datetime], tuple[float, float]] = {}
        self.holidays: dict[date, Holiday] = {}
        """Those that have explained a value which would have raised an alarm."""

    def alarms(self, times: Iterable[datetime], *, gating: bool = False) -> list[Alarm]:
        """Return the alarms at `times`, and update the state's list of doubted points.

        When gating, a point stays doubted until a person accepts it.
        """
        alarms, doubted = [], self.state.doubted
        for at in times:
            for name in self.state.series:
                if name in (TOTAL.measure, UNDATED.measure) and at < max(self.readings):
                    continue  # Only the newest size can be put right.
                doubts = [time for time in doubted.pop(name, ()) if time != at]
                if gating or name == FRESHNESS.measure or (doubts and at - doubts[0] < SETTLES):
                    doubted[name] = doubts
                if alarm := self._alarm(name, at):
                    doubted[name] = sorted([*doubted.get(name, ()), at])[-100:]
                    alarms.append(alarm)
                elif not (gating and doubts):
                    doubted.pop(name, None)
        return alarms

    def value(self, name: str, at: datetime) -> float | None:
        metrics = self.readings[at]
        return metrics.get(name, self._when_absent(name) if ROWS.measure in metrics else None)

    def judgement(self, name: str, at: datetime, *, only_odd: bool = False) -> Judgement | None:
        """Judge one reading. With `only_odd`, return None for a value that is plainly normal."""
        series, value = self.state.series[name], self.value(name, at)
        if value is None:
            return None
        if name == TOTAL.measure:
            return self._judge_size(name, at, value)
        if name == UNDATED.measure:
            return self._judge_undated(at, value)
        least, most = _usual_range(series, self._past(name, at, 98), self._watched(series))
        if only_odd and least <= value <= most:
            return None
        accepted = self.accepted.get(name, ())
        found = judge(self._past(name, at), at, value, self._rules(series, at), accepted)
        if not found:
            return None
        low, high = min(found.low, least), max(found.high, most)
        if measure_of(series.measure).grows and series.measure != ROWS.measure:
            # Where the row count explains it, the row count's own alarm says so.
            share = self._volume(series, at)[0]
            low, high = min(low, low * share), max(high, high * share)
        if (
            name == ROWS.measure
            and self._has_only_grown(at)
            and (size := self._judge_size(name, at, value))
        ):
            low = max(low, size.low)
        if at in accepted or self._is_narrow_by_chance(series, at, value < low):
            low, high = min(low, value), max(high, value)
        if series.measure == FRESHNESS.measure:
            return found._replace(expected=max(found.expected, 0), low=0, high=high)
        return found._replace(low=low, high=high)

    def _judge_size(self, name: str, at: datetime, size: float) -> Judgement | None:
        """A table may not shrink. Whether it grows as it should is for its new rows to tell."""
        if not (past := self._past(name, at, 1)):
            return None
        before = past[0][1]
        low = math.ceil(before * (1 - self.state.tuning.min_drop))
        return Judgement(size, before, low, max(size, before), "")

    def _has_only_grown(self, at: datetime) -> bool:
        """Whether a table that is read whole, and whose size is watched, has not been shrinking."""
        if self.state.pace != "whole" or TOTAL.measure not in self.state.series:
            return False
        sizes = [size for _, size in self._past(ROWS.measure, at, 98)]
        return sizes == sorted(sizes)

    def _judge_undated(self, at: datetime, rows: float) -> Judgement | None:
        """Rows that no bucket holds may double, and gain a small part of a bucket besides."""
        if not (past := self._past(UNDATED.measure, at, 14)):
            return None
        bucket = median(count for _, count in self._past(ROWS.measure, at, 14) or [(at, 0)])
        slack = max(bucket * self.state.tuning.min_drop, _FEW_UNDATED)
        high = math.floor(2 * max(count for _, count in past) + slack)
        return Judgement(rows, past[-1][1], 0, high, "")

    def _is_narrow_by_chance(self, series: Series, at: datetime, is_low: bool) -> bool:
        if series.measure == FRESHNESS.measure and self.state.pace == "bucket":
            return 0 < self.readings[at][ROWS.measure] < _SPARSE
        is_narrow = series.measure.startswith("max" if is_low else "min")
        if not (series.column and is_narrow):
            return False
        share, rows = self._volume(series, at)
        return rows < _FEW_ROWS or share < 0.5

    def _alarm(self, name: str, at: datetime) -> Alarm | None:
        series, tuning, value = self.state.series[name], self.state.tuning, self.value(name, at)
        if value is None or at in self.accepted.get(name, ()):
            return None
        fact = partial(sentences.fact, series, self.state.pace, at, value)
        if tuning.fail_on_zero and value == 0:
            reason = f"{fact()} `fail_on_zero` is set."
            return Alarm(series=name, at=at, reason=reason, value=0)
        shown = value * 100 if measure_of(series.measure).quantity == "rate" else value
        if tuning.min_value is not None and shown < tuning.min_value:
            return None
        pause = self._pause(at) if name == FRESHNESS.measure else set()
        if not pause.isdisjoint(self.accepted.get(name, ())):
            return None
        found = self.judgement(name, at, only_odd=True)
        if found and found.holiday:
            self.holidays.setdefault(at.date(), found.holiday)
        if found and found.anomalous and not (pause and self._is_closed(at)):
            reason = sentences.anomaly(series, self.state.pace, at, found)
            return Alarm(
                series=name, at=at, reason=reason, value=value, low=found.low, high=found.high
            )
        is_still_late = not pause.isdisjoint(self.state.doubted.get(name, ()))
        return Alarm(series=name, at=at, reason=fact(), value=value) if is_still_late else None

    def _is_closed(self, at: datetime) -> bool:
        """Whether an empty bucket is a holiday on which no rows come."""
        found = self._judge_rows(ROWS.measure, at) if self.state.pace == "bucket" else None
        return bool(found and found.holiday)

    def _judge_rows(self, name: str, at: datetime) -> Judgement | None:
        rules = Rules(country=self.state.tuning.country)
        return judge(self._past(name, at), at, self.readings[at].get(name, 0), rules)

    def _is_empty(self, point: Point) -> bool:
        """Whether no data came at a point of the freshness series."""
        time, waited = point
        return not self.readings[time][ROWS.measure] if self.state.pace == "bucket" else waited > 0

    def _pause(self, at: datetime) -> set[datetime]:
        """Return the times up to `at` since data last came."""
        waits = [
            (time, each[FRESHNESS.measure]) for time, each in self.readings.items() if time <= at
        ]
        return {time for time, _ in split_at_pause(waits, self._is_empty)[1]}

    def _past(self, name: str, at: datetime, most: int | None = None) -> list[Point]:
        skipped = {*self.state.doubted.get(name, ()), *self.ignored}
        skipped.difference_update(self.accepted.get(name, ()))
        absent = self._when_absent(name)
        newest_first = (
            (time, value)
            for time, metrics in reversed(self.readings.items())
            if (value := metrics.get(name, absent if ROWS.measure in metrics else None)) is not None
            if time < at and time not in skipped
        )
        if name != FRESHNESS.measure:
            return list(islice(newest_first, most))[::-1]
        before, _ = split_at_pause(list(newest_first)[::-1], self._is_empty)
        recent = before[-(most or memory(self._step())) :]
        return without_outages(recent, self._is_empty, self.accepted.get(name, ()))

    def _step(self) -> timedelta:
        return spacing(list(self.readings)[-30:]) if len(self.readings) > 1 else DAY

    def _when_absent(self, name: str) -> float | None:
        """Return the value of a series that has no reading, such as 0 for an empty segment."""
        series = self.state.series.get(name)
        return 0 if series and series.segment and series.measure == ROWS.measure else None

    def _watched(self, series: Series) -> int:
        """Return how many like series are watched. Tables and columns are counted apart."""
        tuning = self.state.tuning
        return max(tuning.column_series if series.column or series.segment else tuning.tables, 1)

    def _rules(self, series: Series, at: datetime) -> Rules:
        tuning, measure = self.state.tuning, measure_of(series.measure)
        strictness = 1 + math.log(self._watched(series)) / 10
        rules = Rules(
            quantity=measure.quantity if series.measure in MEASURES else None,
            sensitivity=tuning.sensitivity * math.sqrt(strictness),
            min_drop=tuning.min_drop,
            min_rise=tuning.min_rise,
            direction="spike" if series.measure in _ONLY_RISES else tuning.direction,
            min_points=tuning.min_points,
            strictness=strictness,
            weighs_runs=not series.column,
            unit=self._unit(series, at),
            country=tuning.country,
        )
        if not series.column or measure.grows:
            return rules
        share, rows = self._volume(series, at)
        if measure.quantity == "rate":
            return replace(rules, sample=max(rows, 1))
        # Fewer rows make a noisier mean.
        return replace(rules, sensitivity=rules.sensitivity / math.sqrt(min(max(share, 0.01), 1)))

    def _unit(self, series: Series, at: datetime) -> float:
        if series.measure == FRESHNESS.measure:
            return self._step() / timedelta(hours=2) if self.state.pace == "bucket" else 12
        if series.measure in ("min", "max", "mean"):
            ends = (msgspec.structs.replace(series, measure=end).name for end in ("min", "max"))
            least, most = ([value for _, value in self._past(end, at, 28)] for end in ends)
            return (median(most) - median(least)) / 10 if least and most else 0
        return {EVENT_LAG.measure: 60, "distinct": 2}.get(series.measure, 0)

    def _volume(self, series: Series, at: datetime) -> tuple[float, float]:
        """The rows behind a series, as a share of those that were expected, and as a number."""
        name = Series(ROWS.measure, segment=series.segment).name
        if (name, at) not in self._volumes:
            rows = self.readings[at].get(name, 0)
            found = self._judge_rows(name, at)
            self._volumes[name, at] = rows / found.expected if found and found.expected else 1, rows
        return self._volumes[name, at]


def _usual_range(series: Series, past: list[Point], watched: int) -> tuple[float, float]:
    """Return the range of values that a column's metric has often had. Empty for sizes."""
    if not past or series.measure in _SIZES or series.measure not in MEASURES:
        return math.inf, -math.inf
    values, measure = sorted(value for _, value in past), series.measure
    rank = math.ceil(len(values) / 40) if measure in _LONG_TAILS else len(values) // 10
    rank = min(rank, (len(values) - 1) // 2)
    least, middle, most = values[rank], values[len(values) // 2], values[-1 - rank]
    reach = _LONG_TAILS.get(measure, 0 if MEASURES[measure].grows else 0.5)
    reach *= max(watched / 100, 1) ** 0.3  # A long tail outgrows any logarithm.
    return least - reach * (middle - least), most + reach * (most - middle)
