"""`release`."""

from dataclasses import replace

import msgspec

from sluicegate.core.errors import UsageError
from sluicegate.dbt.builder import Goal
from sluicegate.dbt.commands.build import run_selection
from sluicegate.dbt.context import RunContext, with_secrets
from sluicegate.dbt.gate.held import (
    all_holds,
    held_with,
    name_of,
    next_blocking,
    next_to_release,
    node_named,
    require_batch_as_seen,
    settling,
    site_of,
)
from sluicegate.dbt.reporter import outcome_of
from sluicegate.dbt.request import Report, Request, Settlement
from sluicegate.dbt.retest import retest
from sluicegate.dbt.run_record import conclude
from sluicegate.history.metrics import accept_standing
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.publish.holds import Held


def execute(request: Request) -> Report:
    options = request.options
    if not (options.reason or "").strip():
        raise UsageError('say why these rows may be published, with --reason "...".')
    with request.open() as project:
        holds = all_holds(project)
        node = node_named(project, str(options.argument), holds, "is not held", seen=request.seen)
        id = node.unique_id
        if not (node.is_built or node.resource_type == "source"):
            raise UsageError(f"{node.name} is ephemeral now. Use `sluice discard {node.name}`.")
        held = next_to_release(holds[id])
        assert held
        require_batch_as_seen(project, request.seen, held, name_of(id))
        site_of(project, node, held)
    variables = with_secrets(held.hold.variables, request.variables) | options.vars
    resolved = msgspec.structs.replace(options, vars=variables, argument=name_of(id))
    again = replace(request, options=resolved)
    with again.open() as project:
        others = held_with(holds, held).items()
        companions = {other: hold for other, (_, hold) in others if other in project.manifest.nodes}
        skipped = {each for _, hold in holds[id] for each in hold.skipped}
        selected = _with_tests(project.manifest, skipped.union(companions) - {id}, but=id)
        if held.hold.load or held.hold.holding == "mark":
            _release_unbuilt(project, node, held)
            request.say(f"Released {options.argument}.")
        else:
            selected.add(id)
        accepted = [outcome_of(node, "success", message="released")]
        if selected:
            report = run_selection(
                again, project, selected, Goal("release", id, held.hold, companions)
            )
        else:
            report = conclude(again, project, accepted, run_results=False)
        if not any(each.id == id and each.failed for each in report.outcomes):
            accept_standing(project.history, id, tests_only=True)
        project.catalog.forget()
        left = {} if project.cancellation.reason else all_holds(project)
        if not report.manifest or held in left.get(id, ()):
            return report
        report = retest(project, report, [id])
    settled = Settlement("released", str(options.reason), {id: held.hold}, next_blocking(left))
    return replace(report, settled=settled)


def _release_unbuilt(project: RunContext, node: Node, held: Held) -> None:
    """Publish a rejected load, or end the hold on a source or view that has no rows to publish."""
    with settling(project, node, held) as session:
        if held.hold.load:
            from sluicegate.ingest.staged_load import Retention, StagedLoad

            load, invocation = StagedLoad.of_hold(session, held), project.invocation
            load.retention = Retention.of(invocation.workspace.settings, invocation.id)
            load.publish()
        else:
            session.drop(held.relation)


def _with_tests(manifest: Manifest, ids: set[str], but: str) -> set[str]:
    """Return those nodes that still exist, and their tests, `but` for those of one node."""
    nodes, ids = manifest.nodes, ids.intersection(manifest.nodes)
    return ids | {
        test
        for each in ids
        for test in manifest.children[each]
        if nodes[test].resource_type in ("test", "unit_test") and nodes[test].attached_node != but
    }
