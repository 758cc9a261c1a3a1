"""`discard`."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec

from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.held import (
    all_holds,
    all_missed_runs,
    held_with,
    name_of,
    next_blocking,
    next_to_settle,
    node_named,
    require_as_seen,
    require_batch_as_seen,
    settling,
)
from sluicegate.dbt.reporter import outcome_of
from sluicegate.dbt.request import Report, Request, Settlement
from sluicegate.dbt.run_record import conclude
from sluicegate.dbt.summary import counted
from sluicegate.project.nodes import Node
from sluicegate.publish.gaps import MissedRuns
from sluicegate.publish.holds import Held


def execute(request: Request) -> Report:
    with request.open() as project:
        holds, name = all_holds(project), str(request.options.argument)
        ids = [*holds, *all_missed_runs(project)]
        node = node_named(project, name, ids, "is not held", seen=request.seen)
        options = msgspec.structs.replace(request.options, argument=name_of(node.unique_id))
        request = replace(request, options=options)
        if held := next_to_settle(holds.get(node.unique_id, [])):
            return _drop(request, project, node, held, holds)
        return _give_up_gaps(request, project, node)


def _drop(
    request: Request, project: RunContext, node: Node, held: Held, holds: Mapping[str, list[Held]]
) -> Report:
    require_batch_as_seen(project, request.seen, held, node.name)
    # A run of a publish group goes whole. The one at fault goes last, in case of a kill.
    run = {**held_with(holds, held), node.unique_id: held}
    for id in sorted(run, key=lambda id: run[id].hold.is_at_fault):
        if id in project.manifest.nodes:
            with settling(project, project.manifest.nodes[id], run[id]) as session:
                session.drop(run[id].relation)
            request.say(f"Dropped what was held of {name_of(id)} on {held.hold.at:%Y-%m-%d}.")
    if held.hold.is_exposed:
        request.say("That changed no row: its readers still see the failing ones.")
    if more := len(holds[node.unique_id]) - 1:
        when = "is released" if held.hold.group else "is next built"
        request.say(
            f"It has {counted(more, 'more hold')}. "
            f"A batch that only waited goes through the gate when the model {when}."
        )
    dropped = {id: each.hold for id, each in run.items()}
    remaining = next_blocking(holds, but=run.values())
    settled = Settlement("discarded", request.options.reason or "", dropped, remaining)
    return replace(conclude(request, project, [], run_results=False), settled=settled)


def _give_up_gaps(request: Request, project: RunContext, node: Node) -> Report:
    table = project.compiler.relation(node)
    with project.session() as session, project.warehouse.building(session, table):
        missed = MissedRuns(session, table)
        require_as_seen(request.seen, missed.read(), node.name)
        missed.clear()
    request.say(f"{request.options.argument} has given up the runs that it missed.")
    given_up = outcome_of(node, "success", message="gave up its missed runs")
    return conclude(request, project, [given_up], run_results=False)
