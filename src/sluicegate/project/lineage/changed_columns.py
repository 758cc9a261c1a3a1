"""Find the columns that a change removes or works out in another way, and all that reads them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sluicegate.core.errors import UsageError
from sluicegate.core.graph import reachable
from sluicegate.project.lineage.changed_settings import changed_settings
from sluicegate.project.lineage.earlier_project import earlier_project
from sluicegate.project.lineage.graph import ColumnLineage
from sluicegate.project.lineage.links import ColumnId, Link, downstream
from sluicegate.project.nodes import Node
from sluicegate.project.selection.changes import DAMAGED, Changes, OldManifest
from sluicegate.project.selection.indirect_changes import VARIABLES, Uses
from sluicegate.project.selection.state import read_artifact
from sluicegate.sql.lineage.tracer import Traced
from sluicegate.sql.lineage.trails import ALL, ROWS, Columns


class ChangedColumn(NamedTuple):
    node: Node
    column: str
    """It may also be ROWS, or ALL where the columns cannot be told apart."""
    what: str
    """As in "is removed"."""
    links: list[Link]
    """To all that it reaches or, if it is removed, that it reached."""


def changed_columns(now: ColumnLineage, state: Path) -> list[ChangedColumn]:
    old = read_artifact(state / "manifest.json", OldManifest)
    project = earlier_project(old, now.manifest)
    tests = (node for node in now.manifest.nodes.values() if node.resource_type == "test")
    kept = {t.unique_id: t for t in tests if project.nodes.keys() >= {*t.depends_on.nodes}}
    before = now.of_project(replace(project, nodes=project.nodes | kept))
    try:
        unseen, around = _changed_unseen(old, now), _changed_around(old, before, now)
    except (AttributeError, KeyError, TypeError):
        raise UsageError(DAMAGED) from None
    changes, gone = list[ChangedColumn](), set[ColumnId]()
    for earlier in before.in_order(project.nodes):
        id = earlier.unique_id
        node = now.manifest.nodes.get(id)
        found = [(ALL, around[id])] if id in around else []
        if earlier.resource_type != "operation":
            found += _differences(before, now, earlier, node, unseen.get(id))
        for name, what in found:
            if (start := ColumnId(id, name)) not in gone:  # Or a star above has lost it.
                links = _links(before, now, start, is_removed=what == _REMOVED)
                gone.update(link.target for link in links if what == _REMOVED)
                changes.append(ChangedColumn(node or earlier, name, what, links))
    return changes


_REMOVED = "is removed"
_PICKED = "are picked in another way"


def _changed_unseen(old: OldManifest, now: ColumnLineage) -> dict[str, str]:
    """Return the nodes whose earlier form cannot be made again, each with what has changed."""
    nodes = now.manifest.nodes
    reading = Uses(now.manifest).of_variables(old.metadata.get("env", {}).get(VARIABLES))
    unseen = dict.fromkeys(reading, "may change, since it reads a variable that has changed")
    for id in old.nodes.keys() & nodes.keys():
        checksum, node = old.nodes[id].get("checksum", {}).get("checksum"), nodes[id]
        if node.resource_type == "seed" and checksum not in (node.checksum, node.dbt_checksum):
            unseen[id] = "may change, since its file has changed"
    for id in old.sources.keys() & nodes.keys():
        if old.sources[id]["identifier"] != nodes[id].alias:
            unseen[id] = "may change, since it names another table"
    return unseen


def _changed_around(old: OldManifest, before: ColumnLineage, now: ColumnLineage) -> dict[str, str]:
    """Return the nodes whose configs or hooks have changed, each with which."""
    found, entries = dict[str, str](), old.nodes | old.sources
    calling = cache(lambda: Changes(old, now.manifest, now.invocation).matching("modified.macros"))
    for id in before.manifest.nodes.keys() & now.manifest.nodes.keys():
        earlier, node = before.manifest.nodes[id], now.manifest.nodes[id]
        if node.resource_type == "test":
            continue
        names = [f"`{name}`" for name in changed_settings(entries[id], node)]
        if before.hooks.code_around(earlier) != now.hooks.code_around(node):
            names.append("SQL" if node.resource_type == "operation" else "hooks")
        if names:
            verb = "have" if names[1:] or names == ["hooks"] else "has"
            found[id] = f"may change, since its {' and '.join(names)} {verb} changed"
        elif not now.hooks.are_known(node) and id in calling():
            found[id] = "may change, since its hooks may call a macro that has changed"
    return found


def _differences(
    before: ColumnLineage, now: ColumnLineage, earlier: Node, node: Node | None, unseen: str | None
) -> Iterator[tuple[str, str]]:
    if not node:
        yield ALL, _REMOVED
        return
    traced = before.traced(earlier), now.traced(node)
    old, new = (each.columns for each in traced)
    is_edited = before.sql.get(node.unique_id) != now.sql.get(node.unique_id)
    is_edited |= earlier.raw_code != node.raw_code and node.unique_id not in now.sql
    if unseen:
        yield ALL, unseen
    elif is_edited and (_is_lost(old) or _is_lost(new)):
        yield ALL, "may change, since it is edited and its columns cannot be traced"
    else:
        differences = [*_column_differences(old, new, is_edited=is_edited)]
        yield from differences
        if is_edited and not differences and _has_stray_edit(*traced):
            yield ROWS, _PICKED


def _has_stray_edit(old: Traced, new: Traced) -> bool:
    """Whether an item that no column reads has changed. It may still make or merge rows."""
    earlier, later = {*old.items}, {*new.items}
    has_grown = _width(new.columns) > _width(old.columns)
    return not earlier <= later if has_grown else earlier != later


def _width(columns: Columns) -> int:
    return len(columns.listed) + len(columns.rests)


def _column_differences(
    old: Columns, new: Columns, *, is_edited: bool
) -> Iterator[tuple[str, str]]:
    for name in old.named | {name: None for name in new.named if old.rests}:
        earlier, later = old.column(name), new.column(name)
        if earlier and not later:
            yield name, _REMOVED
        elif earlier and later and earlier.digest != later.digest:
            yield name, "is worked out in another way"
    if is_edited and old.rests and list(old.rests) != list(new.rests):
        yield ALL, "may lose or change columns that a * passed on"
    if is_edited and not _unnamed(old) <= _unnamed(new):
        yield ALL, "loses or changes a column that has no name"
    kept = [name for name in old.named if name in new.named]
    if is_edited and kept != [name for name in new.named if name in old.named]:
        yield ALL, "has its columns in another order"
    if old.rows.digest != new.rows.digest:
        yield ROWS, _PICKED


def _unnamed(columns: Columns) -> set[int]:
    return {trail.digest for name, trail in columns.listed if not name}


def _is_lost(columns: Columns) -> bool:
    return any(not edge.table and edge.column == ROWS for edge in columns.rows.edges) and all(
        not edge.table for edge in columns.whole_row.edges
    )


def _links(
    before: ColumnLineage, now: ColumnLineage, start: ColumnId, *, is_removed: bool
) -> list[Link]:
    if start.column in (ALL, ROWS):
        lineage = now if start.node in now.manifest.nodes else before
        below = reachable([start.node], lineage.manifest.children)
        return [
            Link(start, ColumnId(id, start.column), start.column == ROWS, "")
            for id in sorted(below)
        ]
    return downstream(before if is_removed else now, start)
