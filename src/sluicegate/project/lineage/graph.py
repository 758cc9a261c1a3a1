"""Trace the columns of a project's nodes to those of their parents."""

import graphlib
import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from sluicegate.core.errors import SluiceError
from sluicegate.core.events import ignore
from sluicegate.project.compiler import Compiler, NodeContext
from sluicegate.project.invocation import Invocation
from sluicegate.project.lineage.hooks import Hooks
from sluicegate.project.lineage.last_catalog import STALE, Catalog, in_catalog
from sluicegate.project.lineage.offline_adapter import OfflineAdapter
from sluicegate.project.lineage.stored_columns import (
    INPUT,
    as_stored,
    columns_of_seed,
    either,
    snapshot_query,
)
from sluicegate.project.lineage.table_names import TableNames
from sluicegate.project.lineage.template_answers import TemplateAnswers
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.sql.lineage.tracer import Tables, Traced, trace
from sluicegate.sql.lineage.trails import CONSTANT, Columns, Rest


class ColumnLineage:
    """A node is traced when it is first asked for. Threads may share it."""

    def __init__(
        self, manifest: Manifest, invocation: Invocation, catalog: Catalog | None = None
    ) -> None:
        self.manifest, self.invocation, self._catalog = manifest, invocation, catalog
        self._engine, self._analyses = invocation.engine, invocation.analyses
        # A template may ask which command runs it, and it is a build that makes the tables.
        flags = {**invocation.flags, "which": "build", "empty": False, "sample": None}
        building = replace(invocation, flags=flags, emit=ignore)
        self._compiler = Compiler(manifest, building, selected=manifest.nodes)
        self.hooks = Hooks(manifest, self._hook_context)
        self._traced: dict[str, Traced] = {}
        self._tables: dict[str, Columns] = {}
        self._lock = threading.RLock()
        self.sql: dict[str, list[str]] = {}
        """The SQL of the nodes traced so far. An incremental model has two queries."""
        self.names = TableNames(self._compiler)
        self._answers = TemplateAnswers(
            self._compiler, self.names, catalog, table=self.table, traced=self._traced, sql=self.sql
        )

    def of_project(self, manifest: Manifest) -> "ColumnLineage":
        """Return the lineage of another form of the project, such as an earlier one."""
        return ColumnLineage(manifest, self.invocation, self._catalog)

    def traced(self, node: Node) -> Traced:
        """Return a node's columns, with edges to those of the nodes that it reads."""
        if node.unique_id not in self._traced:
            with self._lock:
                for each in self.in_order([node.unique_id]):
                    if each.unique_id not in self._traced:
                        self._traced[each.unique_id] = self._trace(each)
        return self._traced[node.unique_id]

    def in_order(self, ids: Iterable[str]) -> list[Node]:
        """Return these nodes and their untraced ancestors, each after its parents."""
        waits_for, unseen = dict[str, list[str]](), sorted(ids, reverse=True)
        while unseen:
            if (id := unseen.pop()) not in waits_for:
                waits_for[id] = self.manifest.parents[id]
                unseen += (parent for parent in waits_for[id] if parent not in self._traced)
        order = graphlib.TopologicalSorter(waits_for).static_order()
        return [self.manifest.nodes[id] for id in order if id in waits_for]

    def table(self, node: Node) -> Columns:
        """Return a node's columns as its children see them."""
        if node.unique_id not in self._tables:
            columns = self.traced(node).columns
            self._tables[node.unique_id] = columns.as_table(node.unique_id, node.shown_name)
        return self._tables[node.unique_id]

    def query(self, sql: str, columns: Columns) -> Traced:
        """Trace a query that reads `columns` under the name INPUT."""
        return self._trace_sql(sql, lambda parts: columns if parts == (INPUT,) else None)

    def _trace_sql(self, sql: str, tables: Tables) -> Traced:
        return trace(self._analyses(sql).outline, tables, self._engine.dialect)

    def _trace(self, node: Node) -> Traced:
        try:
            if node.resource_type == "source":
                return Traced(self._source(node))
            if node.resource_type == "seed":
                return self._stored(node, Traced(_given(columns_of_seed(node, self.manifest))))
            if node.language != "sql":
                raise SluiceError(f"it is written in {node.language.title()}")
            return self._trace_code(node)
        except SluiceError as error:
            lost = Columns.lost(error.message.partition("\n")[0].removesuffix("."))
            if listed := in_catalog(self._catalog, node):
                names = [(column.name.lower(), lost.whole_row) for column in listed]
                lost = Columns(names, rows=lost.rows, caveat=STALE)
            return Traced(lost)

    def _source(self, node: Node) -> Columns:
        if listed := in_catalog(self._catalog, node):
            return replace(_given(column.name for column in listed), caveat=STALE)
        return replace(_given(name.strip('"`') for name in node.columns), rests=[Rest()])

    def _trace_code(self, node: Node) -> Traced:
        traced = self._trace_build(node, None)
        if node.is_incremental:
            own = traced.columns.as_table(node.unique_id, node.shown_name)
            traced = either(traced, self._trace_build(node, own))
        if node.resource_type == "snapshot":
            history = self.query(snapshot_query(node), traced.columns)
            traced = Traced(history.columns, [*traced.missing, *history.missing], traced.items)
        return self._stored(node, traced) if node.is_built else traced

    def _stored(self, node: Node, traced: Traced) -> Traced:
        custom = self.manifest.materialization(str(node.config.get("materialized")))
        hooks = self.hooks.changing(node)
        return traced._replace(
            columns=as_stored(traced.columns, node, hooks, is_custom=bool(custom))
        )

    def _trace_build(self, node: Node, own: Columns | None) -> Traced:
        """`own` are the columns of the node's table, in a build that finds it there."""
        context, adapter = self._context(node, own)
        self.sql.setdefault(node.unique_id, []).append(sql := context.compile_alone())
        traced = self._trace_sql(sql, partial(self._table_named, node, own))
        if not (caveat := adapter.caveat):
            return traced
        missing = [each._replace(caveat=each.caveat or caveat) for each in traced.missing]
        return Traced(replace(traced.columns, caveat=caveat), missing, traced.items)

    def _context(self, node: Node, own: Columns | None) -> tuple[NodeContext, OfflineAdapter]:
        compiler, parents = self._compiler, map(self.manifest.nodes.get, node.depends_on.nodes)
        sources = (each for each in parents if each and each.resource_type == "source")
        files = (each for each in sources if compiler.stage.relation(each).external)
        context = compiler.context(
            node,
            None,
            ref_overrides={source.unique_id: compiler.relation(source) for source in files},
            names={"is_incremental": lambda: bool(own)},
        )
        known = partial(self._answers.known, node, own)
        adapter = OfflineAdapter(context, known, bool(self._catalog))
        context.known["adapter"] = adapter
        return context, adapter

    def _hook_context(self, node: Node) -> NodeContext:
        return self._compiler.context(
            node, None, names={"is_incremental": lambda: node.is_incremental}
        )

    def _table_named(
        self, reader: Node, own: Columns | None, parts: tuple[str, ...]
    ) -> Columns | None:
        if not (node := self.names.node_named(reader, parts)):
            return None
        if node is reader and own:
            return own
        if self.names.is_settled(node, reader):
            return self.table(node)
        return Columns(rests=[Rest()]).as_table(node.unique_id, node.shown_name)


def _given(names: Iterable[str]) -> Columns:
    """Return the columns of a table at which trails end."""
    return Columns([(name.lower(), CONSTANT) for name in names])
