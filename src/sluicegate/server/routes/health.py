"""The state of the data."""

from typing import Literal

from sluicegate.core.errors import SluiceError
from sluicegate.dbt.gate.held import name_of
from sluicegate.history.waivers import waivers_in_force
from sluicegate.observability.advice.advisor import Limits, advise, advise_briefly
from sluicegate.observability.advice.findings import Finding
from sluicegate.quality.privacy import privacy_of
from sluicegate.server.api import Routes
from sluicegate.server.health.decisions import Decision, decisions
from sluicegate.server.health.details import Details, TableColumn, details_of, with_types
from sluicegate.server.health.overview import origin_of, survey, survey_of_history
from sluicegate.server.health.records import Survey
from sluicegate.server.site import RequestContext

routes = Routes()


@routes("GET /api/health")
def read_health(context: RequestContext) -> Survey:
    """What cannot be found out is left to `gaps`, so that the rest is still shown."""
    try:
        if not (location := context.location):
            return survey_of_history(context.history)
        project = context.project
    except SluiceError as error:
        found = survey_of_history(context.history)
        found.gaps.append(f"The project cannot be read. {error}")
        return found
    kept, gaps = context.site.holds, []
    try:
        with context.using_warehouse():
            kept.current(project)
    except SluiceError as error:
        gaps.append(f"Holds may be out of date: {error}")
    found = survey(project, kept.last(project), is_exact=not gaps)
    found.commit, found.gaps = location.commit, gaps
    found.origin = origin_of(project, location)
    return found


@routes("GET /api/tables/{id}")
def read_table(context: RequestContext, id: str) -> Details:
    return details_of(context.project, context.node(id), waivers_in_force(context.history))


@routes("GET /api/tables/{id}/columns")
def list_columns(context: RequestContext, id: str) -> list[TableColumn]:
    """Unlike the table's own page, this asks the warehouse."""
    node = context.node(id)
    documented = [TableColumn(c.name, c.data_type, c.description) for c in node.columns.values()]
    if not node.relation_name:
        return documented
    with context.using_warehouse(), context.project.session() as session:
        relation = context.project.compiler.relation(node)
        stored = privacy_of(context.project.compiler).nameable(node, session.columns(relation))
        return with_types(documented, dict(stored))


@routes("GET /api/tables/{id}/decisions")
def list_decisions(context: RequestContext, id: str) -> list[Decision]:
    """Its releases and discards, newest first."""
    name = name_of(context.node(id).unique_id)
    return [each for each in decisions(context.history) if each.table == name]


@routes("GET /api/advice")
def read_advice(
    context: RequestContext, depth: Literal["brief", "tables", "rows"] = "tables"
) -> list[Finding]:
    """`tables` looks at each table's columns and SQL, and `rows` at its top rows too."""
    if not context.location:
        return []
    with context.using_warehouse(limit=None):
        if depth == "tables":
            return context.site.advice.current(context.project)
        return (
            advise(context.project, Limits())
            if depth == "rows"
            else advise_briefly(context.project)
        )
