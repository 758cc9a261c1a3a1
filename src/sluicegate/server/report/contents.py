"""Collects all that the report shows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from sluicegate.core.errors import Unreachable
from sluicegate.core.names import Name
from sluicegate.dbt.context import RunContext
from sluicegate.history.incidents import Incident, find_incidents
from sluicegate.history.store import History
from sluicegate.history.waivers import waivers_in_force
from sluicegate.observability.advice.advisor import Limits, advise, advise_briefly
from sluicegate.observability.advice.findings import Finding
from sluicegate.observability.charts import Chart, chart, series_of
from sluicegate.observability.usage.table_usage import Usage, recorded_usage
from sluicegate.project.artifacts import catalog
from sluicegate.server.health.details import Details, details_of, with_types
from sluicegate.server.health.holds import held_tables
from sluicegate.server.health.overview import survey
from sluicegate.server.health.records import HeldTable, Survey

Depth = Literal["none", "brief", "tables"]
"""How much the warehouse is asked. `tables` looks at each one, for the advice."""

_CHARTS = 3
"""Of one table. Its first series is drawn, and those that are anomalous."""


class Contents(msgspec.Struct, kw_only=True):
    target: Name
    survey: Survey
    incidents: list[Incident]
    advice: list[Finding]
    details: dict[Name, Details]
    charts: dict[Name, list[Chart]]
    usage: dict[Name, Usage]


def gather(project: RunContext, depth: Depth) -> Contents:
    """Collect the report's contents, without the warehouse if that cannot be reached."""
    history, manifest = project.history, project.manifest
    holds: list[HeldTable] = []
    advice: list[Finding] = []
    gaps = (
        [] if depth != "none" else ["Holds and advice are left out: the warehouse was not asked."]
    )
    try:
        if depth != "none":
            holds = held_tables(project)
            is_brief = depth == "brief"
            advice = (
                advise_briefly(project) if is_brief else advise(project, Limits(profile_rows=0))
            )
    except Unreachable as error:
        gaps.append(f"Holds and advice are left out: {error}")
    found = survey(project, holds, is_exact=not gaps)
    found.gaps += gaps
    waivers = waivers_in_force(history)
    ids = [table.id for table in found.tables]
    details = {id: details_of(project, manifest.nodes[id], waivers) for id in ids}
    for id, types in _catalogued(project.target_path / catalog.FILE).items():
        if id in details:
            details[id].columns = with_types(details[id].columns, types)
    return Contents(
        target=history.target,
        survey=found,
        incidents=find_incidents(history, only_open=True),
        advice=advice,
        details=details,
        charts={id: _charts(history, id) for id in ids},
        usage=recorded_usage(history, manifest),
    )


def _charts(history: History, id: str) -> list[Chart]:
    shown = [s for number, s in enumerate(series_of(history, id)) if s.anomalous or not number]
    drawn = (chart(history, id, series.watch, series.name) for series in shown[:_CHARTS])
    return [each for each in drawn if each.points]


class _Column(msgspec.Struct):
    type: str


class _Listed(msgspec.Struct):
    columns: dict[str, _Column]


class _Catalog(msgspec.Struct):
    nodes: dict[str, _Listed]
    sources: dict[str, _Listed]


def _catalogued(path: Path) -> Mapping[str, Mapping[str, str]]:
    """Column types as `docs generate` last found them, which saves a query for each table."""
    try:
        listed = msgspec.json.decode(path.read_bytes(), type=_Catalog)
    except (OSError, msgspec.DecodeError):
        return {}
    return {
        id: {name: column.type for name, column in table.columns.items()}
        for id, table in (listed.nodes | listed.sources).items()
    }
