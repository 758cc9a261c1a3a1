"""The coordinates of the report's charts."""

from collections.abc import Sequence
from typing import NamedTuple

from sluicegate.observability.charts import Chart, ChartPoint

_LEFT, _RIGHT, _CEILING, _FLOOR = 64, 790, 10, 130


class Plot(NamedTuple):
    chart: Chart
    line: str
    band: str
    anomalies: list[tuple[str, str, ChartPoint]]
    least: float
    most: float


def plot_of(chart: Chart) -> Plot:
    points = chart.points
    # The band is wide while there is little to learn from, so only its later half sets the scale.
    edges = [edge for p in points[len(points) // 2 :] for edge in (p.low, p.high)]
    values = [value for value in (*edges, *(p.value for p in points)) if value is not None]
    least, most = min(values), max(values)

    def place(index: int, value: float) -> tuple[str, str]:
        height = (value - least) / (most - least) if most > least else 0.5
        x = _LEFT + (_RIGHT - _LEFT) * (index + 0.5) / len(points)
        y = _FLOOR - (_FLOOR - _CEILING) * min(max(height, 0), 1)
        return f"{x:.1f}", f"{y:.1f}"

    def through(series: Sequence[float | None]) -> list[str]:
        return [",".join(place(i, value)) for i, value in enumerate(series) if value is not None]

    band = [*through([p.high for p in points]), *reversed(through([p.low for p in points]))]
    anomalies = [(*place(i, p.value), p) for i, p in enumerate(points) if p.anomalous]
    line = through([p.value for p in points])
    return Plot(chart, " ".join(line), " ".join(band), anomalies, least, most)
