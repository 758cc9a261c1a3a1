"""The state of every table, from the project and its history."""

from collections.abc import Sequence

from sluicegate.core.graph import reachable
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.history.metrics import standing_alarms
from sluicegate.history.results import latest_outcomes, recently_run
from sluicegate.history.store import History
from sluicegate.history.waivers import waivers_in_force
from sluicegate.observability.subjects import shown
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.server.descriptions import first_line
from sluicegate.server.health.layers import layers_of
from sluicegate.server.health.problems import (
    problem_of_alarms,
    problem_of_hold,
    problem_of_outcome,
    worst_first,
)
from sluicegate.server.health.records import HeldTable, Survey, Table

_DRAWN = ("source", "seed", "snapshot", "model", "exposure")


def survey(project: RunContext, holds: Sequence[HeldTable]) -> Survey:
    manifest, history = project.manifest, project.history
    nodes = {id: node for id, node in manifest.nodes.items() if node.resource_type in _DRAWN}
    tests = manifest.tests_by_subject
    checks = {id: [id, *(test.unique_id for test in tests[id])] for id in nodes}
    latest = latest_outcomes(history, [each for ids in checks.values() for each in ids])
    waived, held = waivers_in_force(history), {hold.table_id for hold in holds}
    found = (
        problem_of_outcome(latest[check], id, name_of(nodes[id]), waived)
        for id in nodes.keys() - held
        for check in checks[id]
        if check in latest
    )
    unusual = (
        problem_of_alarms(alarms, id, name_of(nodes[id]))
        for id, alarms in standing_alarms(history).items()
        if id in nodes
    )
    problems = worst_first([*map(problem_of_hold, holds), *found, *unusual])
    worst = {problem.table_id: problem.status for problem in reversed(problems)}
    tables = [
        Table(
            id=id,
            name=name_of(node := nodes[id]),
            kind=node.config.get("materialized") or node.resource_type,
            layer=layer,
            status=worst.get(id) or ("healthy" if latest.keys() & checks[id] else "unknown"),
            parents=[parent for parent in node.depends_on.nodes if parent in nodes],
            summary=first_line(history.mask(node.description)),
            tests=len(tests[id]),
            built_at=latest[id].started_at if id in latest and node.is_refable else None,
        )
        for id, layer in layers_of(nodes, manifest.project.name).items()
    ]
    _judge_exposures(tables, manifest)
    healthy = sum(table.status == "healthy" for table in tables)
    return Survey(
        project=manifest.project.name,
        tables=tables,
        healthy=healthy,
        problems=problems,
        holds=[*holds],
    )


def _judge_exposures(tables: Sequence[Table], manifest: Manifest) -> None:
    """Set each exposure's status from those of the tables upstream of it."""
    status = {table.id: table.status for table in tables}
    for table in tables:
        if manifest.nodes[table.id].resource_type == "exposure":
            upstream = {status.get(id) for id in reachable([table.id], manifest.parents)}
            if upstream - {"healthy", "unknown", None}:
                table.status = "warning"
            else:
                table.status = "healthy" if "healthy" in upstream else "unknown"


def survey_of_history(history: History) -> Survey:
    """Return health from the history alone, for a workspace whose project is elsewhere."""
    waived = waivers_in_force(history)
    outcomes = latest_outcomes(history, recently_run(history)).values()
    problems = worst_first(problem_of_outcome(o, None, _table_of(o), waived) for o in outcomes)
    healthy = set(map(_table_of, outcomes)) - {"", *(problem.subject for problem in problems)}
    return Survey(healthy=len(healthy), problems=problems)


def _table_of(outcome: Outcome) -> str:
    return (outcome.relation or "").replace('"', "").replace("`", "")


def name_of(node: Node) -> str:
    return shown(node) if node.version is None else f"{node.name}.v{node.version}"
