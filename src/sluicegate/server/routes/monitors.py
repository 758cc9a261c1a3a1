"""Monitors' charts, usage and incidents."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

import msgspec
from fastapi import Body, Path

from sluicegate.core.outcomes import now
from sluicegate.history.incidents import Incident, find_incidents, get_incident
from sluicegate.observability.charts import Chart, Series, chart, series_of
from sluicegate.observability.incidents.actions import acknowledge, mark_expected, mute, unmute
from sluicegate.observability.incidents.routing import notify
from sluicegate.observability.usage.table_usage import Usage, recorded_usage
from sluicegate.server.api import Done, Routes
from sluicegate.server.site import RequestContext

routes = Routes()

IncidentId = Annotated[int, Path(ge=0, lt=2**31)]


class Watched(msgspec.Struct):
    series: list[Series]
    usage: Usage | None


@routes("GET /api/tables/{id}/monitors")
def read_monitors(context: RequestContext, id: str) -> Watched:
    usage = recorded_usage(context.history, context.project.manifest)
    return Watched(series_of(context.history, id), usage.get(id))


@routes("GET /api/tables/{id}/chart")
def read_chart(context: RequestContext, id: str, watch: str, name: str) -> Chart:
    """One series, with the range that was expected of each point."""
    return chart(context.history, id, watch, name)


@routes("GET /api/incidents")
def list_incidents(context: RequestContext) -> list[Incident]:
    """All that are not resolved, then the latest that are."""
    unresolved = find_incidents(context.history, only_open=True, limit=1000)
    return [*unresolved, *(i for i in find_incidents(context.history) if i.status == "resolved")]


@routes("GET /api/incidents/{id}")
def read_incident(context: RequestContext, id: IncidentId) -> Incident:
    return get_incident(context.history, id)


@dataclass
class Remark:
    note: str = ""


@routes("POST /api/incidents/{id}/acknowledge")
def acknowledge_incident(context: RequestContext, id: IncidentId, remark: Remark) -> Done:
    acknowledge(context.history, id, remark.note)
    return Done(f"Incident {id} is acknowledged.")


@routes("POST /api/incidents/{id}/expected")
def expect_incident(context: RequestContext, id: IncidentId, remark: Remark) -> Done:
    mark_expected(context.history, id, remark.note)
    notify(context.history, context.workspace, context.site.emit, now())
    return Done(f"The monitors take what incident {id} found as normal.")


@routes("POST /api/incidents/{id}/mute")
def mute_incident(
    context: RequestContext,
    id: IncidentId,
    days: Annotated[int, Body(ge=1, le=365)],
    note: Annotated[str, Body()] = "",
) -> Done:
    until = now() + timedelta(days=days)
    mute(context.history, id, until, note)
    return Done(f"Incident {id} is muted until {until:%Y-%m-%d}.")


@routes("POST /api/incidents/{id}/unmute")
def unmute_incident(context: RequestContext, id: IncidentId, remark: Remark) -> Done:
    unmute(context.history, id, remark.note)
    notify(context.history, context.workspace, context.site.emit, now())
    return Done(f"Incident {id} is no longer muted.")
