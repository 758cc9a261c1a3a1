"""The state of the data."""

from typing import Literal

from sluicegate.core.errors import SluiceError
from sluicegate.history.results import latest_outcomes
from sluicegate.history.waivers import waivers_in_force
from sluicegate.observability.advice.advisor import Limits, advise, advise_briefly
from sluicegate.observability.advice.findings import Finding
from sluicegate.quality.privacy import is_near_hidden
from sluicegate.server.api import Routes
from sluicegate.server.grids import ROWS, Grid, grid_of
from sluicegate.server.health.details import Details, TableColumn, details_of, with_types
from sluicegate.server.health.overview import survey, survey_of_history
from sluicegate.server.health.records import Survey
from sluicegate.server.refusals import Forbidden, NotFound
from sluicegate.server.site import RequestContext

routes = Routes()


@routes("GET /api/health")
def read_health(context: RequestContext) -> Survey:
    """What cannot be found out is left to `gaps`, so that the rest is still shown."""
    if not context.project_dir:
        return survey_of_history(context.history)
    try:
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
    found = survey(project, kept.last)
    found.gaps += gaps
    return found


@routes("GET /api/tables/{id}")
def read_table(context: RequestContext, id: str) -> Details:
    node, tests = context.node(id), context.project.manifest.tests_by_subject[id]
    return details_of(node, tests, context.history, waivers_in_force(context.history))


@routes("GET /api/tables/{id}/columns")
def list_columns(context: RequestContext, id: str) -> list[TableColumn]:
    """Unlike the table's own page, this asks the warehouse."""
    node = context.node(id)
    documented = [TableColumn(c.name, c.data_type, c.description) for c in node.columns.values()]
    if not node.relation_name:
        return documented
    with context.session() as session:
        relation = context.project.compiler.relation(node)
        return with_types(documented, dict(session.columns(relation)))


@routes("GET /api/tests/{id}/rows")
def read_failing_rows(context: RequestContext, id: str) -> Grid:
    test, outcome = context.node(id), latest_outcomes(context.history, [id]).get(id)
    if test.resource_type != "test" or not (outcome and outcome.sql and outcome.findings):
        raise NotFound(f"'{test.name}' found no bad rows when it last ran.")
    if is_near_hidden(test, context.project.manifest):
        raise Forbidden("these rows may hold a column that has `samples: false`.")
    stored = outcome.findings.failures_table
    sql = f"select * from {stored}" if stored else outcome.sql.strip()
    with context.session() as session:
        rows = session.query(f"select * from (\n{sql}\n) as failing limit {ROWS}").rows
        return grid_of(session.describe(sql), rows, sql, context.workspace.mask)


@routes("GET /api/advice")
def read_advice(
    context: RequestContext, depth: Literal["brief", "tables", "rows"] = "tables"
) -> list[Finding]:
    """`tables` looks at each table's columns and SQL, and `rows` at its top rows too."""
    if not context.project_dir:
        return []
    with context.using_warehouse(limit=None):
        if depth == "tables":
            return context.site.advice.current(context.project)
        return (
            advise(context.project, Limits())
            if depth == "rows"
            else advise_briefly(context.project)
        )
