"""Where a finished command meets the incidents. After one that passed, this is a single query."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sluicegate.core.errors import Unreachable
from sluicegate.core.events import Note
from sluicegate.core.outcomes import now
from sluicegate.dbt.request import Report, Settlement
from sluicegate.engines.base.pool import Warehouse, Warehouses
from sluicegate.history.incidents import (
    Incident,
    Signal,
    active_incidents,
    get_incident,
    save_incidents,
)
from sluicegate.history.store import History
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest

if TYPE_CHECKING:
    from sluicegate.notify.message import Message

Send = Callable[[str, "Message"], str]

_OBSERVED = (
    "build",
    "run",
    "test",
    "seed",
    "snapshot",
    "retry",
    "release",
    "backfill",
    "quarantine",
    "discard",
    "rollback",
    "source freshness",
)


def observe(report: Report, send: Send | None = None, warehouses: Warehouses | None = None) -> None:
    """Open, extend and resolve incidents by a dbt command's outcomes, without failing it.

    With `warehouses`, a new incident also says which columns of its sources have changed.
    """
    manifest, invocation = report.manifest, report.invocation
    if not (manifest and invocation and opens_incidents(invocation)):
        return
    if invocation.flags.get("which") not in _OBSERVED or invocation.flags.get("empty"):
        return
    try:
        with History(invocation.workspace, invocation.engine.target.name) as history:
            is_quiet = not any(
                each.failed or each.gap or each.is_rolled_back or each.status == "warn"
                for each in [*report.outcomes, *report.retested]
            )
            if is_quiet and not active_incidents(history):
                return
            from sluicegate.observability.incidents.settlements import (
                of_published_rows,
                of_settlement,
            )
            from sluicegate.observability.incidents.signals import of_outcomes

            moment = now()
            checked, signals = of_outcomes(report.outcomes, manifest, invocation, moment)
            standing = [s for each in active_incidents(history) for s in each.standing]
            if settled := report.settled:
                unchecked = (signal for signal in standing if signal.key not in checked)
                ended, still = of_settlement(settled, unchecked, manifest)
                checked, signals = checked | ended, signals + still
            retested = {each.id for each in report.retested}
            checked |= {f"run:{id}" for id in retested}
            unfound = checked.difference(signal.key for signal in signals)
            ending = {s.subject for s in standing if s.kind == "test" and s.key in unfound}
            signals += of_published_rows(report, ending | retested, history, manifest, moment)
            warehouse = warehouses[invocation.engine.target] if warehouses else None
            record(
                history, manifest, invocation, checked, signals, moment, send, warehouse, settled
            )
    except Unreachable as error:
        invocation.emit(Note(f"Incidents were not updated: {error}", "warn"))


def observe_removal(
    test_id: str, history: History, manifest: Manifest, invocation: Invocation
) -> None:
    """End the signal of a test that has just been removed, without waiting for a command."""
    standing = (signal for incident in active_incidents(history) for signal in incident.standing)
    if keys := {signal.key for signal in standing if signal.subject == test_id}:
        record(history, manifest, invocation, keys, [], now(), None, None)


def opens_incidents(invocation: Invocation) -> bool:
    targets = invocation.workspace.settings.incidents.targets
    is_on = invocation.flags.get("incidents", True)
    return bool(is_on) and (targets is None or invocation.engine.target.name in targets)


def record(
    history: History,
    manifest: Manifest,
    invocation: Invocation,
    checked: Collection[str],
    signals: Sequence[Signal],
    moment: datetime,
    send: Send | None,
    warehouse: Warehouse | None,
    settled: Settlement | None = None,
) -> list[Incident]:
    """`checked` has the keys of all checks that ran. Returns the incidents that they bear on."""
    from sluicegate.observability.incidents.register import Register
    from sluicegate.observability.incidents.routing import notify
    from sluicegate.observability.incidents.settlements import note_settlement

    with history.transaction():
        register = Register(history, manifest, moment)
        causes = {incident.id: incident.cause_id for incident in register.incidents}
        touched = register.update(checked, signals)
        if settled:
            note_settlement(settled, touched)
        save_incidents(history, register.incidents)
    if new := [incident for incident in touched if causes.get(incident.id) != incident.cause_id]:
        from sluicegate.observability.incidents.changes import Changes

        changes = Changes(history, manifest, invocation, warehouse, moment)
        for incident in new:
            preceded_by = changes.before(incident)  # Too slow for a transaction.
            with history.transaction():
                stored = get_incident(history, incident.id)
                save_incidents(history, [replace(stored, preceded_by=preceded_by)])
    for incident in touched:
        if incident.resolved_at or incident.opened_at == moment:
            state = "is resolved" if incident.resolved_at else "is open"
            invocation.emit(Note(f"Incident {incident.id} {state}: {incident.title}."))
    notify(history, invocation.workspace, invocation.emit, moment, send)
    return touched
