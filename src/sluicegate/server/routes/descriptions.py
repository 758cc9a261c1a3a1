"""What the project says of a table and its columns."""

import msgspec

from sluicegate.core.names import Name
from sluicegate.server.api import Routes
from sluicegate.server.descriptions import as_html
from sluicegate.server.site import RequestContext

routes = Routes()


class Descriptions(msgspec.Struct):
    """As HTML."""

    table: str
    columns: dict[Name, str]


@routes("GET /api/tables/{id}/descriptions", is_masked=False)
def read_descriptions(context: RequestContext, id: str) -> Descriptions:
    """Rendered from Markdown, after masking. Raw HTML in a description stays text."""
    node, mask = context.node(id), context.workspace.mask
    columns = {name: as_html(mask(column.description)) for name, column in node.columns.items()}
    return Descriptions(as_html(mask(node.description)), columns)
