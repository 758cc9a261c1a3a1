"""What every kind of advice needs to know of the project, its warehouse and its history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sluicegate.dbt.context import RunContext
from sluicegate.engines.base.bare_names import needing_quotes
from sluicegate.engines.base.relations import Column, Relation
from sluicegate.engines.base.session import Session
from sluicegate.history.results import Cost
from sluicegate.project.nodes import Node
from sluicegate.quality.privacy import privacy_of


@dataclass
class ProjectFacts:
    project: RunContext
    session: Session
    costs: Mapping[str, Cost]
    days: int
    _columns: dict[str, list[Column]] = field(default_factory=dict)
    _is_quoted: dict[str, bool] = field(default_factory=dict)

    @property
    def nodes(self) -> Mapping[str, Node]:
        return self.project.manifest.nodes

    def own(self, *resource_types: str) -> Iterator[Node]:
        """Yield the root project's nodes of these types. A package's are not the user's to edit."""
        root = self.project.manifest.project.name
        nodes = self.nodes.values()
        return (n for n in nodes if n.resource_type in resource_types and n.package_name == root)

    def tests(self, node: Node) -> list[Node]:
        owned = self.project.manifest.tests_by_subject[node.unique_id]
        return [test for test in owned if test.resource_type == "test"]

    def tests_of(self, node: Node, column: str) -> list[Node]:
        return [test for test in self.tests(node) if bare(test.column_name or "") == bare(column)]

    def seconds(self, tests: Sequence[Node]) -> float | None:
        known = [self.costs[test.unique_id] for test in tests if test.unique_id in self.costs]
        return sum(cost.seconds for cost in known) if known else None

    def relation(self, node: Node) -> Relation | None:
        """Return the node's relation, or None if the warehouse does not have it."""
        relation = None if node.is_ephemeral else self.project.compiler.relation(node)
        return relation if relation and self.session.find(relation) else None

    def columns(self, node: Node) -> list[Column]:
        if node.unique_id not in self._columns:
            relation = self.relation(node)
            stored = self.session.columns(relation) if relation else []
            self._columns[node.unique_id] = privacy_of(self.project.compiler).nameable(node, stored)
        return self._columns[node.unique_id]

    def needing_quotes(self, columns: Sequence[str]) -> set[str]:
        """Return the columns that a test must quote. The warehouse is asked once of each name."""
        new = [name for name in columns if name not in self._is_quoted]
        found = needing_quotes(new, self.session)
        self._is_quoted |= {name: name in found for name in new}
        return {name for name in columns if self._is_quoted[name]}


def bare(column: str) -> str:
    return column.strip('"`').lower()


def generic_name(test: Node) -> str:
    """Return the name of the generic test that `test` uses. Empty for a singular test."""
    return test.test_metadata.name if test.test_metadata else ""
