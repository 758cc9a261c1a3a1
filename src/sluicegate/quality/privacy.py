"""Keep the values of a column with `samples: false` out of everything that shows data."""

from collections.abc import Iterable
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sluicegate.core.errors import QueryError, SluiceError
from sluicegate.core.graph import reachable
from sluicegate.core.outcomes import Outcome
from sluicegate.engines.base.relations import Column
from sluicegate.project.compiler import Compiler
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.quality.error_words import without_quoted_values, without_values
from sluicegate.sql.lineage.trails import ALL, ROWS, Edge

if TYPE_CHECKING:
    from sluicegate.project.lineage.graph import ColumnLineage
    from sluicegate.quality.written_words import WrittenWords

HIDDEN_NAME = "…"
_HIDDEN_SQL = "-- Not shown, since it may have hidden values. It is in run_results.json."


class Privacy:
    """Says which values may be shown, by following hidden columns down their lineage.

    Where a trail is lost, whatever it may lead to counts. The catalog is never used, since an old
    one could lead a trail past a hidden column.
    """

    def __init__(self, manifest: Manifest, invocation: Invocation) -> None:
        self._manifest, self._invocation = manifest, invocation
        self._may_have_values: dict[str, bool] = {}

    @cached_property
    def _lineage(self) -> "ColumnLineage":
        from sluicegate.project.lineage.graph import ColumnLineage

        return ColumnLineage(self._manifest, self._invocation)

    @cached_property
    def _words(self) -> "WrittenWords":
        from sluicegate.quality.written_words import WrittenWords

        return WrittenWords(self._manifest)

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

    def shows_name(self, node: Node, name: str) -> bool:
        """Whether a column's name is no hidden value, as one that a pivot gives may be."""
        return self.shows_text(node, name) or self.shows_column(node, name)

    def shown_name(self, node: Node, name: str) -> str:
        return name if self.shows_name(node, name) else HIDDEN_NAME

    def nameable(self, node: Node, columns: Iterable[Column]) -> list[Column]:
        return [column for column in columns if self.shows_name(node, column.name)]

    def shown_outcome(self, outcome: Outcome) -> Outcome:
        """Return it without its SQL, if a template may have pasted hidden values into that."""
        node = self._manifest.nodes.get(outcome.id)
        if not (node and outcome.sql) or self.shows_text(node, outcome.sql):
            return outcome
        found = outcome.findings and replace(outcome.findings, rows_query=None, shown_columns=None)
        return replace(outcome, sql=_HIDDEN_SQL, findings=found)

    def shown_message(self, error: SluiceError, reader: Node) -> str:
        """Return the error's message without any value that it may quote from a hidden column."""
        if self.hides_nothing or not is_near_hidden(reader, self._manifest):
            return error.message
        is_safe = partial(self.shows_text, reader)
        if isinstance(error, QueryError):
            return without_values(error.message, error.sql, is_safe)
        return without_quoted_values(error.message, is_safe)

    def shows_text(self, node: Node, text: str) -> bool:
        """`text` is from the node's SQL, or from the names of its columns."""
        if self.hides_nothing:
            return True
        if (id := node.unique_id) not in self._may_have_values:
            is_near = id in self._manifest.nodes and is_near_hidden(node, self._manifest)
            self._may_have_values[id] = is_near and self._words.may_have_values(node)
        return not self._may_have_values[id] or self._words.has_all_of(node, text)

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
            twins = self._lineage.names.same_table(node) if node.resource_type == "source" else []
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
