"""All of a watch's metrics, in one scan."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from sluicegate.core.errors import SluiceError
from sluicegate.engines.base.session import Session
from sluicegate.history.metrics import ROWS, Metrics, Series
from sluicegate.monitors.watches import Watch

MAX_SEGMENTS = 1000
_WIDEST = 1500
"""Postgres selects at most 1,664 expressions, so a wider table takes a second scan."""


@dataclass
class Scanned:
    """The metrics of one bucket, or of all the rows that were read."""

    metrics: dict[Series, float] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def named(self) -> Metrics:
        return {series.name: value for series, value in self.metrics.items()}


@dataclass(frozen=True)
class Scanner:
    watch: Watch
    session: Session
    mask: Callable[[str], str]

    def whole(self, condition: str | None = None, **extras: str) -> Scanned:
        return self.by(None, condition, **extras)[0]

    def buckets(self, ranges: Iterable[range]) -> dict[int, Scanned]:
        """Scan the buckets with these numbers. Each has the time of its `newest` row."""
        timestamp, span, engine = self.watch.timestamp, self.watch.span, self.session.engine
        assert timestamp
        time = timestamp.on_the_wall(engine)
        edges = ((span.start(each.start), span.start(each.stop)) for each in ranges)
        return self.by(
            span.numbering(time, self.watch.datediff, engine),
            " or ".join(f"({timestamp.within(*each, engine)})" for each in edges),
            newest=f"max({time})",
        )

    def by(self, bucket: str | None, condition: str | None, **extras: str) -> dict[int, Scanned]:
        """Scan, grouped by `bucket`. `extras` are more aggregates, whose values are left as is."""
        watch = self.watch
        measured = {ROWS: "count(*)"} | {s: sql for s, sql in watch.series.items() if sql}
        wanted: list[tuple[Series | str, str]] = [*measured.items(), *extras.items()]
        found: dict[int, Scanned] = defaultdict(Scanned)
        for first in range(0, len(wanted), _WIDEST):
            part = dict(wanted[first : first + _WIDEST])
            with self.session.savepoint():
                rows = self.session.scan(self._sql(bucket, condition, part)).rows
            for number, segment, values in self._split(rows, len(part)):
                self._keep(found[number], segment, dict(zip(part, values, strict=True)))
        return found

    def _sql(self, bucket: str | None, condition: str | None, wanted: Mapping[Any, str]) -> str:
        watch = self.watch
        named = [
            {f"sluice_by_{i}_{j}": sql for j, sql in enumerate(dimension)}
            for i, dimension in enumerate(watch.dimensions)
        ]
        keys = {"sluice_bucket": bucket or "0"} | {n: s for each in named for n, s in each.items()}
        where = " and ".join(f"({each}\n)" for each in (watch.where, condition) if each) or "1 = 1"
        computed = ", ".join(f"{sql}\n as {name}" for name, sql in keys.items())
        # An aggregate without `group by` gives a row even when there are none to read.
        first = ["sluice_bucket"] if bucket else []
        sets = ", ".join(f"({', '.join([*first, *each])})" for each in ({}, *named))
        grouping = f"grouping sets ({sets})" if named else "".join(first)
        selected = first or ["0"]
        for each in named:
            selected += [f"grouping({next(iter(each))})", *each]
        return (
            f"select {', '.join(selected)},\n" + "\n, ".join(wanted.values()) + "\n"
            f"from (select *, {computed} from {watch.table} where {where}) as monitored"
        ) + (grouping and f" group by {grouping}")

    def _split(
        self, rows: Sequence[tuple[Any, ...]], width: int
    ) -> Iterator[tuple[int, str | None, tuple[Any, ...]]]:
        seen: set[str | None] = set()
        for row in rows:
            keys, segment = iter(row[1:-width]), None
            for dimension in self.watch.dimensions:
                is_total, values = next(keys), [(sql, next(keys)) for sql in dimension]
                segment = segment if is_total else _spelled(values, self.mask)
            seen.add(segment)
            if len(seen) > MAX_SEGMENTS + 1:
                raise SluiceError(
                    f"the dimensions have over {MAX_SEGMENTS:,} values. Choose coarser ones."
                )
            yield int(row[0]), segment, row[-width:]

    def _keep(self, into: Scanned, segment: str | None, values: Mapping[Series | str, Any]) -> None:
        split = {ROWS, *self.watch.split}
        for series, value in values.items():
            if isinstance(series, str):
                into.extras |= {} if segment else {series: value}
            elif not isinstance(value, int | float | Decimal | None):
                raise SluiceError(f"the metric '{series.name}' must give a number. Cast it.")
            elif value is not None and math.isfinite(value) and (not segment or series in split):
                into.metrics[replace(series, segment=segment)] = float(value)


def _spelled(values: Sequence[tuple[str, Any]], mask: Callable[[str], str]) -> str:
    cut = ((sql, "null" if value is None else mask(str(value))[:200]) for sql, value in values)
    return ", ".join(f"{mask(sql)} = {value}" for sql, value in cut)
