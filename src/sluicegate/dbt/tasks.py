"""From a selection to tasks: which tests run with which node, and which nodes publish together.

A node's task runs its unit tests, builds it, and runs its own tests. A test that belongs to no
one node is a task by itself. Nothing here touches a database.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter

from sluicegate.core.graph import reachable, strongly_connected
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node

_TESTS = ("test", "unit_test")


@dataclass
class TaskGraph:
    needs: dict[str, list[str]]
    """For each task, the tasks whose failure skips it."""
    waits_for: dict[str, list[str]]
    """Those, and the nodes that its gating tests read."""
    guards: Mapping[str, Collection[str]]
    """For each view whose tests gate tables, those tables."""
    together: Mapping[str, str]
    """The publish group of each node that has one."""
    tests: dict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    unit_tests: dict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def groups(self) -> list[list[str]]:
        """The tasks that run as one, each after those that it waits for.

        A table waits for the tested views on it, and they wait for the table. So a group is a
        cycle: those tables and views, and whatever lies between them. So is a publish group.
        """
        if not (self.together or any(self.guards.values())):
            return [[id] for id in self.waits_for]
        edges = {id: list(others) for id, others in self.waits_for.items()}
        for view, tables in self.guards.items():
            for table in tables:
                edges[table].append(view)
        firsts: dict[str, str] = {}
        for id in (id for id in edges if id in self.together):
            edges[id].append(first := firsts.setdefault(self.together[id], id))
            edges[first].append(id)
        rank = {id: n for n, id in enumerate(TopologicalSorter(self.waits_for).static_order())}
        return [sorted(group, key=rank.__getitem__) for group in strongly_connected(edges)]

    @property
    def group_waits_for(self) -> dict[int, set[int]]:
        number = {id: n for n, group in enumerate(self.groups) for id in group}
        return {
            n: {number[other] for id in group for other in self.waits_for[id]} - {n}
            for n, group in enumerate(self.groups)
        }


def views_above(manifest: Manifest, tables: Collection[str]) -> dict[str, set[str]]:
    """For each view that shows rows of the `tables` through views and ephemerals, those tables."""
    nodes, found = manifest.nodes, defaultdict(set)
    passes_on = {
        id: [child for child in children if nodes[child].is_view or nodes[child].is_ephemeral]
        for id, children in manifest.children.items()
    }
    for table in tables:
        for id in reachable([table], passes_on):
            if nodes[id].is_view:
                found[id].add(table)
    return dict(found)


def with_views(manifest: Manifest, tables: Collection[str]) -> list[str]:
    """Return the `tables`, and then the views that show their rows."""
    return [*tables, *views_above(manifest, tables).keys() - tables]


def plan_tasks(
    manifest: Manifest,
    selected: Collection[str],
    gated: Collection[str],
    guards: Mapping[str, Collection[str]],
    added_tests: Collection[str],
    together: Mapping[str, str],
) -> TaskGraph:
    """`added_tests` were not selected. They run only if they gate."""
    nodes = manifest.nodes
    # Unselected nodes stay in the graph, since order and failure pass through them.
    wanted = {id for id in selected if nodes[id].resource_type not in (*_TESTS, "operation")}
    wanted |= reachable([*selected, *added_tests], manifest.parents)
    needs = {id: list(manifest.parents[id]) for id in nodes if id in wanted}
    graph = TaskGraph(
        needs, {id: parents.copy() for id, parents in needs.items()}, guards, together
    )
    loose = []
    for test in (node for id, node in nodes.items() if id in selected or id in added_tests):
        if test.resource_type == "unit_test" and test.unit:
            graph.unit_tests[test.unit["model"]].append(test)
        elif test.resource_type == "test":
            subject = manifest.subject_of(test)
            if subject and _can_run_with(test, subject.unique_id, graph, gated):
                graph.tests[subject.unique_id].append(test)
            elif test.unique_id in selected:
                loose.append(test)
    _add_loose_tests(graph, loose)
    return graph


def _can_run_with(test: Node, subject: str, graph: TaskGraph, gated: Collection[str]) -> bool:
    """Whether the subject's task can run the test. If so, it waits for the test's other parents."""
    parents = test.depends_on.nodes
    if parents == [subject]:
        return True
    if subject not in parents:
        return False
    above = reachable([subject], graph.needs) | {subject}
    others = [parent for parent in parents if parent not in above]
    if others:
        can_gate = test.attached_node and (subject in gated or subject in graph.guards)
        if not can_gate or subject in reachable(others, graph.waits_for):
            return False
        graph.waits_for[subject] += others
    return True


def _add_loose_tests(graph: TaskGraph, tests: list[Node]) -> None:
    """As in dbt, a loose test comes before the nodes that are downstream of all its parents."""
    children = defaultdict(list)
    for id, parents in graph.needs.items():
        for parent in parents:
            children[parent].append(id)
    for test in tests:
        parents = test.depends_on.nodes
        graph.needs[test.unique_id] = parents.copy()
        graph.waits_for[test.unique_id] = parents.copy()
        below = [reachable([parent], children) for parent in parents]
        below_all = set.intersection(*below) if below else set()
        nearest = [id for id in below_all if below_all.isdisjoint(graph.needs[id])]
        # A gating test's wait may already point the other way.
        above = reachable(parents, graph.waits_for) if nearest else set()
        for id in (id for id in nearest if id not in above):
            graph.needs[id].append(test.unique_id)
            graph.waits_for[id].append(test.unique_id)
