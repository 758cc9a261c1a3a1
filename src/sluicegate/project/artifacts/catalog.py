"""catalog.json: the project's relations as the warehouse has them."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from sluicegate.engines.base.relations import Listed, Relation
from sluicegate.engines.base.session import Session
from sluicegate.project.artifacts.documents import header, write
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.workspace.masker import Masker

FILE = "catalog.json"

_TYPES = {"table": "BASE TABLE", "view": "VIEW", "materialized_view": "MATERIALIZED VIEW"}
_NO_STATISTICS = {
    "has_stats": {
        "id": "has_stats",
        "label": "Has statistics",
        "value": False,
        "include": False,
        "description": "Whether statistics were gathered.",
    }
}


def write_catalog(
    manifest: Manifest,
    invocation: Invocation,
    relations: Mapping[str, Relation],
    session: Session,
    folder: Path,
    shows_name: Callable[[Node, str], bool],
) -> None:
    """Write the catalog of `relations`, which is by unique id. Absent ones are left out."""
    sections: dict[str, dict[str, Any]] = {"nodes": {}, "sources": {}}
    comments, mask = cache(session.column_comments), invocation.workspace.mask
    owners = cache(session.owners)
    for unique_id, relation in relations.items():
        if found := session.find(relation):
            node, within = manifest.nodes[unique_id], found.relation.named("")
            is_source = node.resource_type == "source"
            table = _table(found, session, comments(within), mask)
            table["columns"] = {n: c for n, c in table["columns"].items() if shows_name(node, n)}
            table["metadata"]["owner"] = owners(within).get(found.relation.name)
            entry = table | {"unique_id": unique_id}
            sections["sources" if is_source else "nodes"][unique_id] = entry
    write({"metadata": header("catalog/v1", invocation), **sections, "errors": None}, folder / FILE)


def _table(
    found: Listed, session: Session, comments: Mapping[tuple[str, str], str], mask: Masker
) -> dict[str, Any]:
    relation = found.relation
    return {
        "metadata": {
            "type": _TYPES[found.kind],
            "database": relation.database,
            "schema": relation.schema,
            "name": relation.name,
            "comment": mask(found.comment),
        },
        "columns": {
            name: {
                "name": name,
                "type": kind,
                "index": index,
                "comment": mask(comments.get((relation.name, name))),
            }
            for index, (name, kind) in enumerate(session.columns(relation), 1)
        },
        "stats": _NO_STATISTICS,
    }
