"""`sluice monitor`: look at each selected table, and turn its alarms into incidents."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from sluicegate.core.errors import Cancelled, SluiceError, Unreachable
from sluicegate.core.events import Finished, Planned, Started
from sluicegate.core.graph import run_graph
from sluicegate.core.outcomes import Outcome, now
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.summary import counted
from sluicegate.engines.base.relations import Column
from sluicegate.history import runs
from sluicegate.history.incidents import Incident, Signal
from sluicegate.history.metrics import (
    MONITOR,
    Alarm,
    all_watches,
    forget_watch,
    load_state,
    save_state,
)
from sluicegate.monitors.options import Options, options_of
from sluicegate.monitors.tables import TableMonitor
from sluicegate.monitors.watches import Subject
from sluicegate.observability.incidents import signals
from sluicegate.observability.incidents.observer import Send, opens_incidents, record
from sluicegate.observability.incidents.register import is_removed
from sluicegate.observability.incidents.routing import check_routes
from sluicegate.observability.incidents.withheld import held_load, withheld_tables
from sluicegate.observability.subjects import shown
from sluicegate.project.locations import MONITOR_PREFIX
from sluicegate.project.nodes import Node
from sluicegate.project.selection.selector import Criteria, choose
from sluicegate.quality.privacy import privacy_of

_SERIES_A_COLUMN = 3


@dataclass
class TableCheck:
    node: Node
    options: Options
    outcome: Outcome
    columns: list[Column] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)


@dataclass(frozen=True)
class MonitorResult:
    checks: list[TableCheck]
    incidents: list[Incident]
    """Those that are open on the tables that were looked at."""

    @property
    def failed(self) -> bool:
        return any(check.outcome.failed for check in self.checks)

    @property
    def summary(self) -> str:
        blocks = []
        for check in self.checks:
            outcome = check.outcome
            lines = [outcome.message] if outcome.failed else signals.first_of(check.alarms, 20)
            label = "ERROR" if outcome.failed else "WARN" if check.alarms else "NOTE"
            if lines or outcome.remarks:
                blocks.append("\n  ".join([f"{label} {outcome.name}", *lines, *outcome.remarks]))
        watched = sum(check.outcome.status in ("pass", "warn") for check in self.checks)
        odd = sum(bool(check.alarms) for check in self.checks)
        tally = f"Watched {counted(watched, 'table')}: {odd:,} with anomalies"
        return "\n\n".join([*blocks, f"{tally}, {counted(len(self.incidents), 'open incident')}."])


def monitor(
    project: RunContext,
    criteria: Criteria,
    *,
    at: datetime | None = None,
    send: Send | None = None,
    parent_id: str | None = None,
) -> MonitorResult:
    """Monitor the selected tables and update the incidents. `at` replaces the current time."""
    invocation, manifest, moment = project.invocation, project.manifest, at or now()
    check_routes(invocation.workspace, project.history.target)
    chosen = choose(manifest, criteria, invocation)
    nodes = [node for id, node in manifest.nodes.items() if id in chosen and _is_table(node)]
    _clear_removed_alarms(project)
    with project.history.unsynced():  # Each table commits its readings.
        checks = _check_tables(project, nodes, moment)
    project.cancellation.check()
    incidents = []
    if opens_incidents(invocation):
        checked, found = _signals(project, nodes, checks, moment)
        incidents = record(
            project.history, manifest, invocation, checked, found, moment, send, project.warehouse
        )
    result = MonitorResult(checks, [incident for incident in incidents if not incident.resolved_at])
    _save_run(project, result, parent_id)
    return result


def _is_table(node: Node) -> bool:
    return node.is_refable or node.resource_type == "source"


def _clear_removed_alarms(project: RunContext) -> None:
    """Clear the alarms of tables and tests that have left the project."""
    history, manifest = project.history, project.manifest
    for node_id, watch in all_watches(history):
        if is_removed(watch.partition(" by ")[0] or node_id, manifest):
            state = load_state(history, node_id, watch)
            save_state(history, node_id, watch, replace(state, alarms=[]))


def _check_tables(project: RunContext, nodes: Sequence[Node], moment: datetime) -> list[TableCheck]:
    invocation, checks = project.invocation, []
    withheld = withheld_tables(project.history, project.manifest)
    for node in nodes:
        if options := options_of(node, invocation.workspace.settings.monitors):
            outcome = Outcome(id=node.unique_id, name=shown(node), kind="monitor", status="pass")
            outcome.relation, outcome.place = str(project.compiler.relation(node)), node.place
            if reason := withheld.get(node.unique_id):
                outcome.status, outcome.message = "skipped", reason
            checks.append(TableCheck(node, options, outcome))
        else:
            forget_watch(project.history, node.unique_id, MONITOR)
    invocation.emit(Planned(len(checks)))
    with project.warehouse.session(project.cancellation, project.catalog) as session:
        for check in checks:
            with _recording_errors(check, project):
                stored = session.columns(project.compiler.relation(check.node))
                check.columns = privacy_of(project.compiler).nameable(check.node, stored)
    totals = len(checks), _SERIES_A_COLUMN * sum(len(check.columns) for check in checks)

    def work(index: int) -> None:
        check, started = checks[index], time.perf_counter()
        invocation.emit(Started(check.outcome.id, check.outcome.name, "monitor"))
        with _recording_errors(check, project):
            _measure(project, check, moment, totals)
        check.outcome.seconds = time.perf_counter() - started
        invocation.emit(Finished(check.outcome))

    run_graph(dict.fromkeys(range(len(checks)), ()), work, max(1, invocation.engine.threads))
    return checks


def _measure(
    project: RunContext, check: TableCheck, moment: datetime, totals: tuple[int, int]
) -> None:
    outcome, history = check.outcome, project.history
    if outcome.status != "pass":
        return
    if not check.columns and not load_state(history, outcome.id, MONITOR).columns:
        outcome.status, outcome.message = "skipped", "it does not exist yet"
        return
    with project.warehouse.session(project.cancellation, project.catalog) as session:
        table = f"{outcome.relation} as watched"
        subject = Subject(check.node, table, check.columns, project.compiler, session)
        watching = TableMonitor(subject, check.options, history, moment, totals)
        state = watching.run()
    check.alarms, outcome.remarks = state.alarms, watching.remarks
    outcome.status = "warn" if state.alarms else "pass"
    by = {"bucket": f"by {state.timestamp}", "batch": "by its new rows", "whole": "as a whole"}
    outcome.message = state.alarms[0].reason if state.alarms else by[state.pace]


@contextmanager
def _recording_errors(check: TableCheck, project: RunContext) -> Iterator[None]:
    """Record an error in the block as this table's outcome, so that other tables go on."""
    try:
        yield
    except (Cancelled, Unreachable):
        raise
    except SluiceError as error:
        error.message = privacy_of(project.compiler).shown_message(error, check.node)
        check.outcome.status, check.outcome.message = "error", str(error.at(check.node.place))


def _signals(
    project: RunContext, nodes: Sequence[Node], checks: Sequence[TableCheck], moment: datetime
) -> tuple[set[str], list[Signal]]:
    """Return the checks that ran and their signals. An unreadable table's checks did not run."""
    unread = {
        check.node.unique_id for check in checks if check.outcome.status not in ("pass", "warn")
    }
    read = (node.unique_id for node in nodes if node.unique_id not in unread)
    checked = {key for id in read for key in signals.monitor_keys(id)}
    found: list[Signal] = []
    for check in checks:
        fault = check.outcome.message.partition("\n")[0] if check.outcome.failed else None
        held = held_load(project, check.node) if check.alarms else None
        found += signals.of_monitor(check.node, check.alarms, fault, held, project.manifest, moment)
    return checked | {signal.key for signal in found}, found


def _save_run(project: RunContext, result: MonitorResult, parent_id: str | None) -> None:
    """Save the run. Its outcomes get ids of their own, so that none is taken for a build."""
    run = runs.Run(
        id=project.invocation.id,
        kind="command",
        name="monitor",
        parent_id=parent_id,
        status="failed" if result.failed else "success",
        started_at=project.invocation.started_at,
        finished_at=now(),
    )
    outcomes = [
        replace(check.outcome, id=MONITOR_PREFIX + check.outcome.id) for check in result.checks
    ]
    with project.history.transaction():
        runs.save_run(project.history, run)
        project.save_outcomes(run.id, outcomes)
