"""A column's path through the project, from table to table, as the lineage page draws it."""

from collections import defaultdict
from typing import Literal

import msgspec

from sluicegate.core.names import Name
from sluicegate.project.lineage.graph import ColumnLineage
from sluicegate.project.lineage.links import ColumnId, Link, downstream, feeding, upstream
from sluicegate.sql.lineage.trails import ROWS

Role = Literal["value", "filter", "unsure"]
"""Whether the column's values pass there, or only decide which rows count, or may do either."""

_WEAKEST_FIRST: tuple[Role, ...] = ("filter", "unsure", "value")


class PathLink(msgspec.Struct):
    source: Name
    target: Name
    role: Role


class PathTable(msgspec.Struct):
    id: Name
    role: Role
    columns: list[Name]
    """Those that share values with the column."""


class ColumnPath(msgspec.Struct):
    tables: list[PathTable]
    links: list[PathLink]
    losses: list[str]
    """Where the trail is lost, and why."""


def path_of(start: ColumnId, lineage: ColumnLineage) -> ColumnPath:
    """Return the columns that feed `start`, and all that it feeds or filters."""
    nodes = lineage.manifest.nodes
    above = upstream(lineage, start)
    below = [link for link in downstream(lineage, start) if nodes[link.target.node].is_refable]
    sources, fed = feeding(above, start, down=False), feeding(below, start, down=True)
    above = [link for link in above if link.target in sources and not link.only_filters]
    roles = [
        *((link, link.source.node, _role(link, has_values=True)) for link in above),
        *((link, link.target.node, _role(link, has_values=link.source in fed)) for link in below),
    ]
    roles.sort(key=lambda each: _WEAKEST_FIRST.index(each[2]))
    columns = defaultdict(list)
    for id, name in sorted(each for each in sources | fed if each.column != ROWS):
        columns[id].append(name)
    tables: dict[str, Role] = {far: role for _, far, role in roles if far}
    tables[start.node] = "value"
    links = {(link.source.node, link.target.node): role for link, _, role in roles}
    losses = (
        f"The trail is lost in {nodes[link.target.node].shown_name}: {link.doubt}."
        for link, _, _ in roles
        if link.doubt
    )
    return ColumnPath(
        [PathTable(id, role, columns[id]) for id, role in tables.items()],
        [PathLink(a, b, role) for (a, b), role in links.items() if a and a != b],
        list(dict.fromkeys(losses)),
    )


def _role(link: Link, *, has_values: bool) -> Role:
    if link.doubt:
        return "unsure"
    return "value" if has_values and not link.only_filters else "filter"
