"""Column lineage. It is worked out from the project's SQL, and the warehouse is not asked."""

from sluicegate.project.lineage.graph import ColumnLineage
from sluicegate.project.lineage.last_catalog import last_catalog
from sluicegate.project.lineage.links import ColumnId
from sluicegate.server.api import Routes
from sluicegate.server.health.column_paths import ColumnPath, path_of
from sluicegate.server.refusals import NotFound
from sluicegate.server.site import RequestContext

routes = Routes()


@routes("GET /api/tables/{id}/column-path")
def read_column_path(context: RequestContext, id: str, column: str) -> ColumnPath:
    """Where a column comes from, and all that it feeds or filters."""
    node, project, name = context.node(id), context.project, column.lower()
    lineage = ColumnLineage(project.manifest, project.invocation, last_catalog(project.target_path))
    is_table = node.is_refable or node.source_name
    if not (is_table and name and lineage.traced(node).columns.column(name)):
        raise NotFound(f"the code of {node.shown_name} gives no column '{column}'.")
    return path_of(ColumnId(id, name), lineage)
