"""Run a selection on the graph runner, in dbt's order or behind the gate."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sluicegate.core.errors import SluiceError
from sluicegate.core.graph import run_graph
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.builder import Goal
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.lineage import Lineage
from sluicegate.dbt.gate.missed_runs import note_missed_runs
from sluicegate.dbt.gate.scope import GateScope
from sluicegate.dbt.group import Group
from sluicegate.dbt.progress import Progress
from sluicegate.dbt.reporter import Reporter, outcome_of
from sluicegate.dbt.tasks import plan_tasks
from sluicegate.project.nodes import Node
from sluicegate.quality.freshness import check_freshness, holds_back

if TYPE_CHECKING:
    from sluicegate.dbt.reuse.turn import Turn


def plan_run(project: RunContext, reporter: Reporter, scope: GateScope) -> Progress:
    """Raises `UsageError` if a publish group has a node that cannot wait for the others."""
    added = {*scope.required_tests, *scope.guard_tests}
    graph = plan_tasks(
        project.manifest, project.selected, scope.gated, scope.guards, added, scope.together
    )
    for ids in (group for group in graph.groups if group[1:] and scope.together.keys() & group):
        with project.session() as session:
            Lineage(project, session, graph, ids).refuse_what_cannot_wait()
    return Progress(project, reporter, graph, scope)


def run_nodes(progress: Progress, goal: Goal, threads: int, *, reuse: bool = False) -> None:
    project, graph, slots = progress.project, progress.graph, threading.Semaphore(threads)
    reuser = None
    if reuse:
        from sluicegate.dbt.reuse.reuser import Reuser

        reuser = Reuser(progress)

    def run_group(number: int) -> None:
        with slots:
            if not reuser:
                return _run_group(progress, graph.groups[number], goal, slots)
            with reuser.turn(graph.groups[number]) as turn:
                return _run_group(progress, turn.ids, goal, slots, turn) if turn.ids else None

    run_graph(graph.group_waits_for, run_group, threads)
    if reuser:
        reuser.recorder.save()
    # A release or a backfill is no run of its own, so nothing can miss it.
    if progress.scope.is_on and goal.action == "build" and not project.cancellation.reason:
        note_missed_runs(project, progress.skipped, progress.held, progress.failed)


def _run_group(
    progress: Progress,
    ids: Sequence[str],
    goal: Goal,
    slots: threading.Semaphore,
    turn: "Turn | None" = None,
) -> None:
    project, id = progress.project, ids[0]
    node, is_blocked = project.manifest.nodes[id], progress.is_blocked(id)
    if project.cancellation.reason:
        for each in ids:
            progress.skip(each, is_missed=False)
    elif not ids[1:] and (is_blocked or progress.reporter.stopped):
        progress.skip(id, is_missed=is_blocked)
    elif ids[1:] or (
        id in project.selected and (node.is_built or node.resource_type == "function")
    ):
        try:
            with project.session() as session:
                group = Group(progress, session, ids, goal, slots)
                group.use_sql(turn.rendered() if turn else {})
                group.run(turn.record if turn else None)
        except SluiceError as error:  # There is no connection.
            for each in (each for each in ids if each not in progress.done):
                progress.reporter.report(
                    outcome_of(project.manifest.nodes[each], "error", message=error.message)
                )
                progress.abandon(each)
    elif node.resource_type in ("exposure", "saved_query"):
        progress.reporter.report(*[outcome_of(node, "no-op")] * (id in project.selected))
    elif progress.passes_unit_tests(id):
        progress.finish(id, [*_freshness(project, node), *(turn.answered if turn else ())])
    else:
        progress.skip(id)


def _freshness(project: RunContext, node: Node) -> list[Outcome]:
    is_due = project.invocation.flags.get("which") == "build" and node.resource_type == "source"
    if not (is_due and holds_back(node, project.invocation.workspace.settings)):
        return []
    with project.session(node) as session:
        return [check_freshness(node, project.compiler, session)[0]]
