"""The state of every table, from the project and its history."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import chain

from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.held import name_of as name_in
from sluicegate.dbt.summary import counted
from sluicegate.history.metrics import standing_alarms
from sluicegate.history.results import (
    last_published,
    last_run_elsewhere,
    last_skipped,
    last_writes,
    published_outcomes,
    recently_run,
)
from sluicegate.history.store import History
from sluicegate.history.waivers import waivers_in_force
from sluicegate.observability.subjects import shown
from sluicegate.pipelines.dbt.pipeline_project import ProjectLocation
from sluicegate.project.elementary import is_monitor
from sluicegate.project.locations import MONITOR_PREFIX
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.quality.privacy import privacy_of
from sluicegate.quality.samples import as_shown_now
from sluicegate.server.descriptions import first_line
from sluicegate.server.health.coverage import is_outdated, last_changes
from sluicegate.server.health.decisions import decisions
from sluicegate.server.health.layers import layers_of
from sluicegate.server.health.problems import (
    problem_of_alarms,
    problem_of_outcome,
    problems_of_hold,
    worst_first,
)
from sluicegate.server.health.records import WORST_FIRST, Health, HeldTable, Origin, Survey, Table

_DRAWN = ("source", "seed", "snapshot", "model", "exposure")
_SKIPPED = "The last build skipped it, so it may be out of date."
_CANCELLED = "The last build was cancelled before it had built it, so it may be out of date."
_TROUBLES: Mapping[Health, str] = {
    "held": "is held",
    "failing": "is failing",
    "stale": "is stale",
    "anomalous": "has an anomaly",
    "warning": "has a warning",
    "skipped": "was skipped",
    "untested": "is untested",
}


def survey(project: RunContext, holds: Sequence[HeldTable], *, is_exact: bool = True) -> Survey:
    """Unless the `holds` are exact, as the warehouse has them now, the history adds to them."""
    manifest, history = project.manifest, project.history
    nodes = {id: node for id, node in manifest.nodes.items() if node.resource_type in _DRAWN}
    tests = manifest.tests_by_subject
    checks = _checks(manifest)
    latest = published_outcomes(history, [each for ids in checks.values() for each in ids])
    for id in latest.keys() & manifest.nodes:
        latest[id] = as_shown_now(latest[id], manifest.nodes[id], privacy_of(project.compiler))
    waived, is_settled = waivers_in_force(history), _settled_since(history)
    held = {hold.table_id for hold in holds if hold.is_held}
    missed = {hold.table_id: hold.missed for hold in holds if hold.missed}

    def is_over(outcome: Outcome) -> bool:
        if not is_exact:
            return is_settled(outcome)
        # A gap that the warehouse has marked is reported with the holds.
        return bool(outcome.held_in) or outcome.id not in missed or missed[outcome.id].is_gap

    found = (
        problem_of_outcome(outcome, id, name_of(nodes[id]), waived, is_over=is_over(outcome))
        for id in checks.keys() - held
        for outcome in filter(None, map(latest.get, checks[id]))
    )
    unusual = (
        problem_of_alarms(alarms, id, name_of(nodes[id]))
        for id, alarms in standing_alarms(history).items()
        if id in nodes and not _was_measured_elsewhere(history, id, tests[id])
    )
    problems = worst_first(chain(*map(problems_of_hold, holds), found, unusual))
    built = [id for id, node in nodes.items() if node.is_built]
    skipped, published = last_skipped(history, built), last_published(history, built)

    changes = last_changes(project, built)
    worst = {problem.table_id: problem.status for problem in reversed(problems)}

    def status_of(id: str) -> tuple[Health, str]:
        if id in worst:
            return worst[id], ""
        if id in skipped:
            return "skipped", _CANCELLED if skipped[id] == "cancelled" else _SKIPPED
        if latest.keys().isdisjoint(checks.get(id, ())):
            return "unknown", ""
        own = (t.unique_id for t in tests[id] if t.resource_type == "test" and not is_monitor(t))
        if count := sum(t not in latest or is_outdated(latest[t], changes.get(id)) for t in own):
            return "untested", f"{counted(count, 'test')} did not run on the rows that it has now."
        return "healthy", ""

    statuses = {id: status_of(id) for id in nodes}
    tables = [
        Table(
            id=id,
            name=name_of(node := nodes[id]),
            kind=node.config.get("materialized") or node.resource_type,
            layer=layer,
            status=statuses[id][0],
            reason=statuses[id][1],
            parents=[parent for parent in node.depends_on.nodes if parent in nodes],
            summary=first_line(history.mask(node.description)),
            tests=len(tests[id]),
            built_at=published.get(id),
        )
        for id, layer in layers_of(nodes, manifest.project.name).items()
    ]
    _trace_upstream(tables, manifest)
    counts = Counter(table.status for table in tables)
    return Survey(
        project=manifest.project.name,
        tables=tables,
        healthy=counts["healthy"],
        skipped=counts["skipped"],
        untested=counts["untested"],
        problems=problems,
        holds=[*holds],
    )


def origin_of(project: RunContext, location: ProjectLocation) -> Origin | None:
    if not location.pipeline:
        return None
    checks, engine = _checks(project.manifest), project.invocation.engine
    found = last_run_elsewhere(project.history, list({*chain(*checks.values())}))
    statuses = {id: {found[each] for each in ids if each in found} for id, ids in checks.items()}
    failing = (project.manifest.nodes[id] for id in checks if statuses[id] & {"fail", "error"})
    return Origin(
        pipeline=location.pipeline,
        schema=".".join(filter(None, [engine.database, engine.schema])),
        ref=location.ref,
        commit=location.commit,
        elsewhere=sum(map(bool, statuses.values())),
        failing_elsewhere=sorted(map(name_of, failing)),
    )


def _checks(manifest: Manifest) -> dict[str, list[str]]:
    """Return the ids of the results that each table is judged by."""
    return {
        id: [id, MONITOR_PREFIX + id, *(test.unique_id for test in manifest.tests_by_subject[id])]
        for id, node in manifest.nodes.items()
        if node.resource_type in _DRAWN and node.resource_type != "exposure"
    }


def _was_measured_elsewhere(history: History, id: str, tests: Sequence[Node]) -> bool:
    """A table's alarms are those of its last measurement, in whichever schema that was."""
    monitors = [MONITOR_PREFIX + id, *(test.unique_id for test in tests if is_monitor(test))]
    return bool(history.locations and last_run_elsewhere(history, monitors))


def _settled_since(history: History) -> Callable[[Outcome], bool]:
    """Return a test of whether a table was released or discarded after an outcome."""
    last = {each.table: each.at for each in reversed(decisions(history))}

    def is_settled(outcome: Outcome) -> bool:
        at = (outcome.held_in or outcome.gap) and last.get(name_in(outcome.id))
        return bool(at and at > outcome.started_at)

    return is_settled


def _trace_upstream(tables: Sequence[Table], manifest: Manifest) -> None:
    """Judge exposures by the tables above them, and say what a skipped table waits for."""
    by_id = {table.id: table for table in tables}
    worst_above: dict[str, Table] = {}
    for id in TopologicalSorter({table.id: table.parents for table in tables}).static_order():
        table = by_id[id]
        above = [each for p in table.parents for each in (worst_above.get(p), by_id[p]) if each]
        if not above:
            continue
        worst = worst_above[id] = min(above, key=lambda each: WORST_FIRST.index(each.status))
        trouble = _TROUBLES.get(worst.status)
        if manifest.nodes[id].resource_type == "exposure":
            table.status = "warning" if trouble else worst.status
            table.reason = f"{worst.name}, which it depends on, {trouble}." if trouble else ""
        elif table.status == "skipped" and worst.status in ("held", "failing", "stale"):
            table.reason += f" {worst.name}, above it, {trouble}."


def survey_of_history(history: History) -> Survey:
    """Return health from the history alone, where the project cannot be read."""
    waived, is_settled = waivers_in_force(history), _settled_since(history)
    outcomes = published_outcomes(history, recently_run(history)).values()
    names = {o.relation: o.name for o in outcomes if o.relation and not o.kind.endswith("test")}
    rejected = {o.relation for o in outcomes if o.held_in and not is_settled(o)}
    found = (
        problem_of_outcome(
            o, None, names.get(o.relation or "", o.name), waived, is_over=is_settled(o)
        )
        for o in outcomes
        if not (o.kind == "test" and o.relation in rejected)
    )
    unusual = (
        problem_of_alarms(alarms, None, name_in(id))
        for id, alarms in standing_alarms(history).items()
    )
    problems = worst_first([*found, *unusual])
    ids = [outcome.id for outcome in outcomes if not outcome.kind.endswith("test")]
    left_out, writes = last_skipped(history, ids), last_writes(history, ids).values()
    changes = {write.relation: write for write in writes if write.relation in names}
    outdated = (o.relation for o in outcomes if is_outdated(o, changes.get(o.relation or "")))
    rest = set(names.values()).difference(problem.subject for problem in problems)
    skipped = rest.intersection(o.name for o in outcomes if o.id in left_out)
    untested = (rest - skipped).intersection(names.get(each or "") for each in outdated)
    return Survey(
        healthy=len(rest - skipped - untested),
        skipped=len(skipped),
        untested=len(untested),
        problems=problems,
    )


def name_of(node: Node) -> str:
    return shown(node) if node.version is None else f"{node.name}.v{node.version}"
