"""Keep the values of a column with `samples: false` out of everything that shows data."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from sluicegate.core.errors import QueryError, SluiceError
from sluicegate.core.graph import reachable
from sluicegate.project.compiler import Compiler
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.quality.error_words import without_values
from sluicegate.sql.lineage.trails import ALL, ROWS, Edge

if TYPE_CHECKING:
    from sluicegate.project.lineage.graph import ColumnLineage


class Privacy:
    """Says which values may be shown, by following hidden columns down their lineage.

    Where a trail is lost, whatever it may lead to counts. The catalog is never used, since an old
    one could lead a trail past a hidden column.
    """

    def __init__(self, manifest: Manifest, invocation: Invocation) -> None:
        self._manifest, self._invocation = manifest, invocation

    @cached_property
    def _lineage(self) -> "ColumnLineage":
        from sluicegate.project.lineage.graph import ColumnLineage

        return ColumnLineage(self._manifest, self._invocation)

    @cached_property
    def hides_nothing(self) -> bool:
        return not any(map(_hides_any, self._manifest.nodes.values()))

    def shows_column(self, node: Node, name: str) -> bool:
        """`node` is a table, or a test for a column of its result."""
        return self.hides_nothing or not self._reaches_hidden(node, name.lower())

    def listed_columns(self, node: Node) -> list[str]:
        """Return the columns that a node's SQL is known to give."""
        return [*self._lineage.traced(node).columns.named]

    def shows_in_rows(self, reader: Node, name: str) -> bool:
        """`name` is a column of a table, and `reader` is that table or a test of it."""
        table = self._manifest.subject_of(reader) or reader
        return not _hides_all(reader) and self.shows_column(table, name)

    def shows_expression(self, node: Node, sql: str) -> bool:
        """`sql` is an expression on a table's columns."""
        if self.hides_nothing:
            return True
        from sluicegate.project.lineage.stored_columns import INPUT

        traced = self._lineage.query(f"select {sql}\nfrom {INPUT}", self._lineage.table(node))
        edges = traced.columns.whole_row.edges
        return self._shows_all(node, (edge for edge in edges if not edge.only_filters))

    def shows_what_it_tests(self, test: Node) -> bool:
        """Whether a test's own column may be shown, and each by which it picks or groups rows."""
        if self.hides_nothing:
            return True
        table = self._manifest.nodes.get(test.attached_node or "")
        if table and test.column_name and not self.shows_expression(table, test.column_name):
            return False
        edges = self._lineage.traced(test).columns.rows.edges
        return not _hides_all(test) and self._shows_all(test, edges)

    def _shows_all(self, reader: Node, edges: Iterable[Edge]) -> bool:
        nodes = self._manifest.nodes
        return not any(
            edge.column != ROWS and self._reaches_hidden(nodes[edge.table], edge.column)
            if edge.table
            else is_near_hidden(reader, self._manifest)
            for edge in edges
        )

    def _reaches_hidden(self, start: Node, name: str) -> bool:
        from sluicegate.project.lineage.links import ColumnId, Link, inputs

        unseen = [(ColumnId(start.unique_id, name), False)]
        seen = set(unseen)
        while unseen:
            column, is_vouched_for = unseen.pop()
            node = self._manifest.nodes[column.node]
            if _hides_any(node) if column.column == ALL else hides(node, column.column):
                return True
            is_vouched_for |= _settings(node).get(column.column, False)
            twins = self._lineage.same_table(node) if node.resource_type == "source" else []
            links = [
                Link(column._replace(node=twin.unique_id), column, False, "") for twin in twins
            ]
            for link in [*links, *inputs(self._lineage, column)]:
                if link.only_filters or link.source.column == ROWS:
                    continue
                if link.doubt and is_vouched_for:
                    continue
                if not link.source.node and _is_below_hidden(node, self._manifest):
                    return True
                if link.source.node and (onward := (link.source, is_vouched_for)) not in seen:
                    seen.add(onward)
                    unseen.append(onward)
        return False


@lru_cache(maxsize=2)
def privacy_of(compiler: Compiler) -> Privacy:
    """Return one for a whole command, so that each model is traced once."""
    return Privacy(compiler.manifest, compiler.invocation)


def is_near_hidden(node: Node, manifest: Manifest) -> bool:
    """Whether the node or any of its ancestors hides a column."""
    return _hides_any(node) or _is_below_hidden(node, manifest)


def _is_below_hidden(node: Node, manifest: Manifest) -> bool:
    parents = node.depends_on.nodes
    above = reachable(parents, manifest.parents).union(parents)
    return any(_hides_any(manifest.nodes[id]) for id in above)


def redacted_message(error: SluiceError, reader: Node, manifest: Manifest) -> str:
    """Return the error's message without any value that it may quote from a hidden column."""
    if not (isinstance(error, QueryError) and is_near_hidden(reader, manifest)):
        return error.message
    return without_values(error.message, error.sql)


def _settings(node: Node) -> dict[str, bool]:
    """Return what `samples` says of each column that has it, by the column's lower-case name."""
    ours = ((name, column.meta.get("sluice")) for name, column in node.columns.items())
    return {
        name.strip('"`').lower(): each["samples"] is True
        for name, each in ours
        if isinstance(each, dict) and "samples" in each
    }


def hides(node: Node, column: str) -> bool:
    """Whether the node itself says that a column of its own is hidden."""
    return _hides_all(node) or not _settings(node).get(column.lower(), True)


def _hides_all(node: Node) -> bool:
    return node.sluice.get("samples", True) is not True


def _hides_any(node: Node) -> bool:
    return _hides_all(node) or not all(_settings(node).values())
