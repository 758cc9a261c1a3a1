"""A table as its project describes it: the keys that may match its rows, and what may be shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from sluicegate.core.errors import Cancelled, SluiceError, Unreachable
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.diff import snapshots
from sluicegate.dbt.diff.comparison import Comparison
from sluicegate.dbt.diff.records import RowCounts, Status, TableDiff
from sluicegate.dbt.gate.held import name_of
from sluicegate.dbt.job import Job
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node
from sluicegate.publish.history import meta_columns
from sluicegate.publish.matching import RowMatcher
from sluicegate.quality.privacy import HIDDEN_NAME, Privacy, privacy_of


@dataclass
class Subject:
    project: RunContext
    session: Session
    name: str
    table: Relation
    node: Node | None = None
    """None for a loaded table that is no source."""
    preferred_keys: Sequence[Sequence[str]] = ()
    earlier: tuple[Privacy, Node] | None = None
    """The node in the other side's manifest. What that hides stays hidden."""
    shares_history: bool = True
    """Whether both sides come from the same builds, so that a snapshot's versions can match."""

    @classmethod
    def of(cls, project: RunContext, session: Session, node: Node) -> Self:
        return cls(project, session, name_of(node.unique_id), project.compiler.relation(node), node)

    def attempt(self, work: Callable[[], TableDiff]) -> TableDiff:
        """Return the diff with its secrets masked or, after an error, a record of that."""
        try:
            diff = work()
        except (Cancelled, Unreachable):
            raise
        except SluiceError as error:
            privacy = privacy_of(self.project.compiler)
            message = privacy.shown_message(error, self.node) if self.node else error.message
            diff = self.record("failed", message)
        for change in diff.schema_changes:
            change.name = self._shown_name(change.name)
        for column in diff.columns:
            column.name = self._shown_name(column.name)
        diff.unique_id = self.node.unique_id if self.node else ""
        return self.project.invocation.workspace.mask(diff)

    def record(self, status: Status, *notes: str) -> TableDiff:
        return TableDiff(name=self.name, status=status, notes=list(notes))

    def comparison(self, before: str, after: str) -> Comparison:
        mask = self.project.invocation.workspace.mask
        return Comparison(self.session, before, after, cache(self._may_show), mask)

    def compare(self, before: str | None, after: str) -> TableDiff:
        """Compare two queries' rows. With no `before`, the table is new."""
        if before is None:
            rows = RowMatcher(self.session).count(after)
            return TableDiff(name=self.name, status="new", rows=RowCounts(0, rows, rows, 0, 0))
        keys = dict.fromkeys(tuple(key) for key in [*self.preferred_keys, *self._keys()] if key)
        whole, node = self.comparison(before, after), self.node
        if self.shares_history or not node or node.resource_type != "snapshot":
            return whole.run(self.name, keys)
        before = snapshots.current_rows(self.session, (self.earlier or (None, node))[1], before)
        after = snapshots.current_rows(self.session, node, after)
        diff = self.comparison(before, after).run(self.name, keys)
        diff.notes.insert(0, snapshots.NOTE)
        diff.schema_changes = whole.schema_changes()
        diff.status = "changed" if diff.schema_changes else diff.status
        return diff

    def _may_show(self, sql: str) -> bool:
        return all(privacy.shows_expression(node, sql) for privacy, node in self._sides())

    def _shown_name(self, name: str) -> str:
        is_shown = all(privacy.shows_name(node, name) for privacy, node in self._sides())
        return name if is_shown else HIDDEN_NAME

    def _sides(self) -> Iterator[tuple[Privacy, Node]]:
        if self.earlier:
            yield self.earlier
        if self.node:
            yield privacy_of(self.project.compiler), self.node

    def _keys(self) -> Iterator[Sequence[str]]:
        """Best first. None is trusted: a diff finds NULLs and repeats for itself."""
        if not (node := self.node):
            return
        job = Job(self.project, node, self.session)
        if node.resource_type == "snapshot":
            start = meta_columns(node.config)["dbt_valid_from"]
            yield [*job.unique_key, start] if self.shares_history else job.unique_key
            return
        yield job.unique_key
        for name, column in node.columns.items():
            if any(each.get("type") == "primary_key" for each in column.constraints):
                yield [name]
        for constraint in node.constraints:
            if constraint.get("type") == "primary_key":
                yield constraint.get("columns") or ()
        tests = self.project.manifest.tests_by_subject[node.unique_id]
        for test in sorted(tests, key=lambda t: str(t.config.get("severity")).lower() == "warn"):
            # With `where`, a test says nothing of the other rows.
            if (use := test.test_metadata) and not test.config.get("where"):
                argument = _KEY_ARGUMENTS.get(use.name)
                yield job.key_parts(use.kwargs.get(argument) or []) if argument else ()


_KEY_ARGUMENTS = {
    "unique": "column_name",
    "unique_combination_of_columns": "combination_of_columns",
    "expect_column_values_to_be_unique": "column_name",
    "expect_compound_columns_to_be_unique": "column_list",
}
"""By the name of a test of uniqueness, the argument that has its columns."""
