"""Decide what a command's gate covers: its nodes, the views on them, and what is still held."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from sluicegate.core.graph import reachable
from sluicegate.dbt.builder import Goal
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.held import hold_site, holds_by_node
from sluicegate.dbt.tasks import views_above, with_views
from sluicegate.project.nodes import Node

ATOMIC = "the atomic run"


@dataclass(frozen=True)
class GateScope:
    is_on: bool = False
    gated: Collection[str] = ()
    """The selected nodes whose tests must pass before they are published."""
    guards: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For each view whose tests gate tables, those tables."""
    required_tests: Collection[str] = ()
    """Tests that were not selected and must pass, because their node is held."""
    guard_tests: Collection[str] = ()
    """Tests that were not selected, and only keep the tables beneath a view from harming it."""
    marked: Collection[str] = ()
    """Sources and views that are held."""
    together: Mapping[str, str] = field(default_factory=dict)
    """For each node that is published with others or not at all, its group's name."""
    overruled: Collection[str] = ()
    """The names of tests whose present failures a person has just released."""
    accepted: Collection[str] = ()
    """The tests of a released node and the views on it. The release tests them again at its end."""


def gate_scope(
    project: RunContext, *, gates_all: bool, may_add: Callable[[Node, str], bool], goal: Goal
) -> GateScope:
    """Without `gates_all`, as in `run`, only what is held is gated."""
    manifest, selected, tester = project.manifest, project.selected, project.tester
    nodes = manifest.nodes
    built = [nodes[id] for id in selected if nodes[id].is_built]
    above = reachable(selected, manifest.parents).difference(selected, project.deferred)
    unbuilt = [nodes[id] for id in above if nodes[id].is_view]
    unbuilt += [nodes[id] for id in {*above, *selected} if nodes[id].resource_type == "source"]
    with project.session() as session:
        held = holds_by_node(
            project, session, [(n, hold_site(project, n)) for n in built + unbuilt]
        )

    def blocking(id: str) -> list[Node]:
        tests = manifest.tests_by_subject[id]
        return [test for test in tests if test.resource_type == "test" and tester.blocks(test)]

    gated = {n.unique_id for n in built if is_gateable(n) and (gates_all or n.unique_id in held)}
    required = {
        t.unique_id
        for id in (gated & {goal.node_id, *goal.companions} if gates_all else gated)
        for t in blocking(id)
    }
    marked = {}
    for node in (each for each in unbuilt if not goal.released):
        records = (
            each.hold
            for each in held.get(node.unique_id, ())
            if each.hold.is_exposed or node.is_view
        )
        if names := {name for hold in records for name in hold.tests}:
            marked[node.unique_id] = [
                t.unique_id for t in blocking(node.unique_id) if t.name in names
            ]
    required.update(*marked.values())
    guards, guard_tests = {}, set()
    for view, tables in views_above(
        manifest, [id for id in gated if not nodes[id].is_view]
    ).items():
        tests = [t.unique_id for t in blocking(view) if t.unique_id in selected or may_add(t, view)]
        if tests and is_gateable(nodes[view]) and view not in project.deferred:
            guards[view] = tables
            guard_tests.update(tests)
    released = with_views(manifest, [goal.node_id]) if goal.released else ()
    return GateScope(
        is_on=True,
        gated=gated,
        guards=guards,
        required_tests=required.difference(selected),
        guard_tests=guard_tests.difference(selected, required),
        marked=marked,
        overruled=goal.released.tests if goal.released and goal.released.is_at_fault else (),
        accepted={test.unique_id for id in released for test in manifest.tests_by_subject[id]},
    )


def publish_groups(project: RunContext, goal: Goal, *, atomic: bool) -> dict[str, str]:
    """Return the group of each selected node that has one. An atomic run is a single group."""
    nodes = [project.manifest.nodes[id] for id in project.selected]
    if atomic or (goal.released and goal.released.group == ATOMIC):
        # Whatever has tests of its own between the models, such as an ephemeral one, is part of it.
        return {n.unique_id: ATOMIC for n in nodes if n.is_refable or n.resource_type == "test"}
    named = (node for node in nodes if node.is_built and node.sluice.get("publish_group"))
    return {node.unique_id: f"the group {node.sluice['publish_group']}" for node in named}


def is_gateable(node: Node) -> bool:
    return node.sluice.get("gate") is not False
