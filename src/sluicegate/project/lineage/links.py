"""Follow one column up to where it comes from, or down to all that it reaches."""

from collections import deque
from functools import cache
from typing import NamedTuple

from sluicegate.core.graph import reachable
from sluicegate.project.lineage.graph import ColumnLineage
from sluicegate.project.nodes import Node
from sluicegate.sql.lineage.trails import ALL, ROWS, Trail


class ColumnId(NamedTuple):
    node: str
    column: str
    """In lower case. It may also be ROWS or ALL."""


class Link(NamedTuple):
    source: ColumnId
    """Its node is empty where the trail is lost and nothing is known of what it leads to."""
    target: ColumnId
    only_filters: bool
    doubt: str
    """Why the trail is lost here. The source is then only one that the target may come from."""


def inputs(lineage: ColumnLineage, column: ColumnId) -> list[Link]:
    """Return the links that lead to a column from the tables that its node reads."""
    columns, name = lineage.traced(lineage.manifest.nodes[column.node]).columns, column.column
    trail = columns.rows if name == ROWS else columns.whole_row if name == ALL else None
    trail = trail or columns.column(name) or Trail.lost("it has no such column")
    edges = sorted(trail.edges)
    return [Link(ColumnId(e.table, e.column), column, e.only_filters, e.doubt) for e in edges]


def upstream(lineage: ColumnLineage, start: ColumnId) -> list[Link]:
    """Return the links by which columns feed `start` or decide its rows, the nearest first."""
    waiting = deque([start, start._replace(column=ROWS)])
    seen, links = set(waiting), []
    while waiting:
        for link in inputs(lineage, waiting.popleft()):
            links.append(link)
            if not link.doubt and link.source not in seen:
                seen.add(link.source)
                waiting.append(link.source)
    return links


def downstream(lineage: ColumnLineage, start: ColumnId) -> list[Link]:
    """Return the links by which `start` reaches columns and rows below, tests' included."""
    manifest = lineage.manifest
    below = reachable([start.node], manifest.children) | {start.node}
    reached: dict[str, set[str]] = {start.node: {start.column}}
    links: dict[Link, None] = {}
    for node in lineage.in_order(filter(lambda id: has_query(manifest.nodes[id]), below)):
        is_due = not reached.keys().isdisjoint([node.unique_id, *node.depends_on.nodes])
        while is_due and (found := [e for e in _into(lineage, node, reached) if e not in links]):
            is_due = node.is_incremental  # It may read its own columns, so a find may lead to more.
            links |= dict.fromkeys(found)
            for link in (each for each in found if not each.doubt):
                reached.setdefault(node.unique_id, set()).add(link.target.column)
    return list(links)


def _into(lineage: ColumnLineage, node: Node, reached: dict[str, set[str]]) -> list[Link]:
    """Return the links into `node` from columns that have been reached."""
    nodes, columns = lineage.manifest.nodes, lineage.traced(node).columns
    parents = [id for id in node.depends_on.nodes if id in reached]
    above = [ColumnId(id, name) for id in parents for name in sorted(reached[id])]
    passed = (name for _, name in above if name not in (ROWS, ALL) and columns.rests)
    trails = [(name, columns.column(name)) for name in dict.fromkeys([*columns.named, *passed])]
    trails += [(ROWS, columns.rows), *((ALL, rest.trail) for rest in columns.rests)]
    trails += ((ALL, trail) for name, trail in columns.listed if not name)

    @cache
    def meant(table: str, column: str) -> list[ColumnId]:
        """Return the reached columns that an edge may mean."""
        if not table:
            return [each for each in above if column in (ALL, ROWS, each.column)]
        own = reached.get(table, set())
        if column == ALL:
            return [ColumnId(table, name) for name in sorted(own - {ROWS})]
        if column in own:
            return [ColumnId(table, column)]
        if ALL not in own or column in (ROWS, *lineage.table(nodes[table]).named):
            return []
        return [ColumnId(table, ALL)]

    return [
        Link(source, ColumnId(node.unique_id, name), edge.only_filters, edge.doubt)
        for name, trail in trails
        for edge in sorted(trail.edges if trail else ())
        for source in meant(edge.table, edge.column)
    ]


def has_query(node: Node) -> bool:
    return node.resource_type in ("model", "snapshot", "test")


def feeding(links: list[Link], start: ColumnId, *, down: bool) -> set[ColumnId]:
    """Return the columns that share values with `start`, as opposed to only filtering."""
    edges: dict[ColumnId, list[ColumnId]] = {}
    for link in links:
        if not (link.only_filters or link.doubt):
            near, far = (link.source, link.target) if down else (link.target, link.source)
            edges.setdefault(near, []).append(far)
    return reachable([start], edges) | {start}
