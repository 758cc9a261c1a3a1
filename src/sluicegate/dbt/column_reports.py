"""Column lineage in words, for `lineage` and `check`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sluicegate.core.graph import reachable
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.request import Request
from sluicegate.dbt.summary import counted
from sluicegate.project.lineage.graph import ColumnLineage
from sluicegate.project.lineage.last_catalog import last_catalog
from sluicegate.project.lineage.links import ColumnId, Link, feeding
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.sql.lineage.trails import ALL, ROWS


def column_lineage(request: Request, project: RunContext) -> ColumnLineage:
    catalog = last_catalog(project.target_path, request.path(request.options.state))
    return ColumnLineage(project.manifest, project.invocation, catalog)


def shown(column: ColumnId, nodes: Mapping[str, Node]) -> str:
    table = nodes[column.node].shown_name
    return f"the rows of {table}" if column.column == ROWS else f"{table}.{column.column}"


def change_lines(lineage: ColumnLineage, state: Path) -> Iterator[str]:
    """Yield each column that differs from the earlier manifest's, and then what reads it."""
    from sluicegate.project.lineage.changed_columns import changed_columns

    changes, manifest = changed_columns(lineage, state), lineage.manifest
    if not changes:
        yield f"No column is removed or changed since {state.name}."
        return
    yield f"{counted(len(changes), 'change')} since {state.name}:"
    for node, column, what, links in changes:
        start = ColumnId(node.unique_id, column)
        subject = node.shown_name if column == ALL else shown(start, {node.unique_id: node})
        yield f"{node.place.file}: {subject} {what}."
        readers = list(_readers(start, links, manifest))
        yield from readers or ["  Nothing reads it."]


def _readers(start: ColumnId, links: list[Link], manifest: Manifest) -> Iterator[str]:
    nodes, fed = manifest.nodes, feeding(links, start, down=True)
    certain = {link.target for link in links if not link.doubt}
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for target in (link.target for link in links if link.target.node in nodes):
        if target == start or not nodes[target.node].is_refable:
            continue
        is_whole = target.column in (ALL, ROWS) or target not in certain
        name = nodes[target.node].shown_name if is_whole else shown(target, nodes)
        verb = "feeds" if target in fed else "filters" if target in certain else "may reach"
        groups[verb][name] = None
    groups["may reach"] |= dict.fromkeys(beyond_lost_trails(links, manifest))
    yield from (f"  {verb}: {', '.join(names)}" for verb, names in sorted(groups.items()) if names)
    yield from (f"  {line}" for line in onlookers(start, links, manifest))


def onlookers(start: ColumnId, links: list[Link], manifest: Manifest) -> Iterator[str]:
    """Yield a line for the tests that read what `start` feeds, and one for the exposures."""
    nodes, fed = manifest.nodes, feeding(links, start, down=True)
    judging = (link for link in links if link.target.column == ROWS or start.column == ALL)
    testing = (link.target.node for link in judging if link.source in fed)
    tables = {start.node, *(link.target.node for link in links)} & nodes.keys()
    tables |= _below_lost_trails(links, manifest)
    showing = (child for id in tables for child in manifest.children[id])
    for title, ids, kind in (("tests", testing, "test"), ("exposures", showing, "exposure")):
        if names := _names(ids, kind, nodes):
            yield f"{title}: {', '.join(names)}"


def beyond_lost_trails(links: list[Link], manifest: Manifest) -> list[str]:
    """Return the models below those in which a trail is lost."""
    below = map(manifest.nodes.__getitem__, _below_lost_trails(links, manifest))
    return sorted(node.shown_name for node in below if node.is_refable)


def _below_lost_trails(links: list[Link], manifest: Manifest) -> set[str]:
    return reachable((link.target.node for link in links if link.doubt), manifest.children)


def _names(ids: Iterable[str], kind: str, nodes: Mapping[str, Node]) -> list[str]:
    return sorted({nodes[id].name for id in ids if id in nodes and nodes[id].resource_type == kind})
