"""`build`, and its parts: `run`, `test`, `seed` and `snapshot`."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.events import Note, Planned
from sluicegate.core.graph import run_graph
from sluicegate.dbt.builder import Goal
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.scope import GateScope, gate_scope, publish_groups
from sluicegate.dbt.preflight import create_schemas, prepare
from sluicegate.dbt.progress import is_reported, run_tests
from sluicegate.dbt.reporter import Reporter
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.run_hooks import hooks_at, run_hooks, start_run
from sluicegate.dbt.run_record import conclude
from sluicegate.dbt.runner import plan_run, run_nodes
from sluicegate.project.nodes import Node

if TYPE_CHECKING:
    from sluicegate.dbt.reuse.retries import FailedRun

_BUILD = Goal()
_NOTHING_TO_EXPLAIN = "No test is selected, and without --reuse every selected node is built."
KINDS = {
    "build": (
        "model",
        "seed",
        "snapshot",
        "test",
        "unit_test",
        "source",
        "exposure",
        "saved_query",
        "function",
    ),
    "run": ("model",),
    "test": ("test", "unit_test"),
    "seed": ("seed",),
    "snapshot": ("snapshot",),
}


def execute(request: Request) -> Report:
    with request.open() as project:
        return run_selection(
            request, project, request.choose(project, KINDS[request.options.which])
        )


def run_selection(
    request: Request,
    project: RunContext,
    selected: Collection[str],
    goal: Goal = _BUILD,
    retried: "FailedRun | None" = None,
) -> Report:
    options, flags = request.options, project.invocation.flags
    prepare(request, project, selected)
    nodes = [n for id, n in project.manifest.nodes.items() if id in selected and is_reported(n)]
    reuse = _may_reuse(request, project, goal)
    if options.explain:
        return _explain(project, nodes, reuse=reuse)
    if not nodes:
        if flags["warn_error"]:
            raise UsageError("the selection has nothing to run, and --warn-error is set.")
        request.emit(Note("The selection has nothing to run.", "warn"))
        return conclude(request, project, [])
    reporter = Reporter(project, request.emit, fail_fast=flags["fail_fast"])
    is_build = options.which != "test"
    progress = plan_run(project, reporter, _scope(request, project, goal)) if is_build else None
    create_schemas(project)
    hooks = hooks_at(project, "on-run-start") + hooks_at(project, "on-run-end")
    request.emit(Planned(len(nodes) + len(hooks)))
    threads = max(1, options.threads or project.invocation.engine.threads)
    if not start_run(project, reporter):
        reporter.skip(*nodes)
    elif progress:
        run_nodes(progress, goal, threads, reuse=reuse)
    else:
        _test(project, reporter, nodes, threads)
    run_hooks(project, reporter, "on-run-end")
    if options.show:
        from sluicegate.dbt.commands.show import show_seeds

        show_seeds(project, reporter.outcomes)
    report = conclude(request, project, reporter.outcomes)
    can_be_retried = flags["write_json"] and not project.cancellation.reason
    if is_build and can_be_retried and any(each.failed for each in reporter.outcomes):
        from sluicegate.dbt.reuse.retries import FailedRun, note_failed_run

        with suppress(SluiceError):  # The connection may be what failed.
            note_failed_run(project, reporter.outcomes, retried or FailedRun())
    return report


def _may_reuse(request: Request, project: RunContext, goal: Goal) -> bool:
    options = request.options
    is_plain = goal.action == "build" and not project.invocation.is_trial
    if not (request.wants_reuse and is_plain and options.which in ("build", "run", "seed")):
        return False
    from sluicegate.dbt.reuse.rules import lag_tolerance

    for id in project.selected:
        lag_tolerance(project.manifest.nodes[id])  # It is refused before anything is written.
    return True


def _scope(request: Request, project: RunContext, goal: Goal) -> GateScope:
    options = request.options
    together = publish_groups(project, goal, atomic=options.atomic)
    if not options.gate:
        return GateScope(together=together)
    gates_all = options.which not in ("run", "seed", "snapshot")
    has_no_tests = gates_all and (
        "test" in options.exclude_resource_types
        or {"test", "all", "default"}.isdisjoint(options.resource_types or ["all"])
        or project.invocation.flags["indirect_selection"] == "empty"
    )
    excluded = request.excluded(project)

    def may_add(test: Node, view: str) -> bool:
        """Leaving a view to another job does not switch its tests off. Leaving them out does."""
        return not has_no_tests and (test.unique_id not in excluded or view in excluded)

    scope = gate_scope(project, gates_all=gates_all, may_add=may_add, goal=goal)
    return replace(scope, together=together)


def _test(project: RunContext, reporter: Reporter, tests: list[Node], threads: int) -> None:
    groups = project.tester.groups([test for test in tests if test.resource_type == "test"])
    groups += [[test] for test in tests if test.resource_type == "unit_test"]

    def run_group(number: int) -> None:
        group = groups[number]
        if reporter.stopped:
            reporter.skip(*group)
        elif group[0].resource_type == "test":
            reporter.report(*run_tests(project, group))
        else:
            from sluicegate.dbt.unit_tests import run_unit_test

            reporter.report(run_unit_test(project, reporter, group[0]))

    run_graph(dict.fromkeys(range(len(groups)), ()), run_group, threads)


def _explain(project: RunContext, nodes: list[Node], *, reuse: bool) -> Report:
    with project.session() as session:
        if reuse:
            from sluicegate.dbt.reuse.explanation import explain

            project.say(explain(project, session))
            return Report()
        tests = [node for node in nodes if node.resource_type == "test"]
        for line in project.tester.explain(tests, session) or [_NOTHING_TO_EXPLAIN]:
            project.say(line)
    return Report()
