"""Work out what a template is told of a relation, from the nodes that are traced so far."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from sluicegate.core.graph import reachable
from sluicegate.engines.base.relations import Column, Relation
from sluicegate.project.compiler import Compiler
from sluicegate.project.lineage.last_catalog import STALE, Catalog, in_catalog
from sluicegate.project.lineage.offline_adapter import Known
from sluicegate.project.lineage.stored_columns import columns_of_seed
from sluicegate.project.lineage.table_names import TableNames
from sluicegate.project.nodes import Node
from sluicegate.sql.lineage.trails import Columns


class TemplateAnswers:
    def __init__(
        self,
        compiler: Compiler,
        names: TableNames,
        catalog: Catalog | None,
        *,
        table: Callable[[Node], Columns],
        traced: Iterable[str],
        sql: Mapping[str, Sequence[str]],
    ) -> None:
        """`traced` and `sql` grow as nodes are traced, each after its parents."""
        self._manifest, self._names, self._catalog = compiler.manifest, names, catalog
        self._engine, self._analyses = compiler.invocation.engine, compiler.invocation.analyses
        self._table, self._traced, self._sql = table, traced, sql

    def known(self, reader: Node, own: Columns | None, relation: Relation) -> Known | None:
        parts = (relation.database, relation.schema, relation.name)
        node = self._names.node_named(reader, tuple(part.lower() for part in parts if part))
        if not node:
            return None
        if node is reader:
            return self._described(node, own) if own else Known(None, [])
        if node.is_built and self._names.is_settled(node, reader):
            return self._described(node, self._table(node))
        listed = in_catalog(self._catalog, node)
        return (
            Known(_kind(node) if listed else None, listed or [], STALE) if self._catalog else None
        )

    def _described(self, node: Node, columns: Columns) -> Known:
        kind = _kind(node)
        last = {column.name.lower(): column for column in in_catalog(self._catalog, node) or ()}
        if columns.rests or not all(name for name, _ in columns.listed):
            return Known(kind, [*last.values()] or None, STALE)
        spelled = self._spellings(node)
        names = [spelled.get(name) or self._engine.fold(name) for name, _ in columns.listed]
        typed = (
            Column(name, last[name.lower()].type if name.lower() in last else "") for name in names
        )
        return Known(kind, list(typed), columns.caveat)

    def _spellings(self, node: Node) -> dict[str, str]:
        """Return the letter case in which names are stored, as it or the nearest ancestor says."""
        ancestors = reachable([node.unique_id], self._manifest.parents)
        above = (self._manifest.nodes[id] for id in self._traced if id in ancestors)
        names: list[str] = []
        for each in (*above, node):
            names += (column.name for column in in_catalog(self._catalog, each) or ())
            names += columns_of_seed(each, self._manifest) if each.resource_type == "seed" else ()
            for sql in self._sql.get(each.unique_id, ()):
                aliases = self._analyses(sql).spellings
                names += (text if quoted else self._engine.fold(text) for text, quoted in aliases)
        return {name.lower(): name for name in names}


def _kind(node: Node) -> str:
    return "view" if node.is_view else "table"
