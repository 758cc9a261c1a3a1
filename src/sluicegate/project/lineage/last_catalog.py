"""The columns that `docs generate` last found in the warehouse."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from sluicegate.engines.base.relations import Column
from sluicegate.project.nodes import Node

Catalog = Callable[[Node], list[Column] | None]
"""Gives the columns that the warehouse has for a node, if it has the node."""
STALE = "the catalog is out of date"


class _Column(msgspec.Struct):
    name: str
    type: str
    index: int


class _Metadata(msgspec.Struct):
    name: str


class _Table(msgspec.Struct):
    metadata: _Metadata
    columns: dict[str, _Column]


class _Document(msgspec.Struct):
    nodes: dict[str, _Table]
    sources: dict[str, _Table]

    def columns(self, node: Node) -> list[Column] | None:
        table = self.sources.get(node.unique_id) or self.nodes.get(node.unique_id)
        if not table or table.metadata.name.lower() != (node.alias or "").strip('"`').lower():
            return None
        ordered = sorted(table.columns.values(), key=lambda column: column.index)
        return [Column(column.name, column.type) for column in ordered]


def in_catalog(catalog: Catalog | None, node: Node) -> list[Column] | None:
    return catalog(node) if catalog else None


def last_catalog(*folders: Path | None) -> Catalog | None:
    """Return the catalog.json of the first folder that has one."""
    for path in (folder / "catalog.json" for folder in folders if folder):
        if path.exists():
            from sluicegate.project.selection.state import read_artifact

            return read_artifact(path, _Document).columns
    return None
