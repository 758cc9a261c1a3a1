"""What a release, a discard or a rollback means for the incidents of a table's tests and holds."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from sluicegate.dbt.request import Report, Settlement
from sluicegate.history.incidents import Incident, Signal
from sluicegate.history.results import published_outcomes
from sluicegate.history.store import History
from sluicegate.observability.incidents.signals import of_result
from sluicegate.project.manifest import Manifest


def of_settlement(
    settled: Settlement, standing: Iterable[Signal], manifest: Manifest
) -> tuple[set[str], list[Signal]]:
    """Return the keys of the signals that were about the settled rows, and those that still hold.

    Failures that readers see outlast a discard, as do those that another batch has too.
    """
    left = [each.hold for each in settled.remaining.values()]
    hidden = (h for h in settled.holds.values() if not h.is_exposed and h.state != "leftover")
    failed = {name for hold in hidden for name in hold.tests}
    failed.difference_update(*(hold.tests for hold in left))
    checked, signals = set(), []
    for signal in standing:
        test = manifest.nodes.get(signal.subject)
        if signal.kind == "test" and test and test.name in failed:
            checked.add(signal.key)
        elif signal.kind == "held" and signal.node_id in settled.holds:
            checked.add(signal.key)
            if held := settled.remaining.get(signal.node_id):
                said = f"The batch of {held.hold.at:%F %R} UTC is still held, in {held.relation}."
                signals.append(replace(signal, message=said))
    return checked, signals


def of_published_rows(
    report: Report, ending: Collection[str], history: History, manifest: Manifest, moment: datetime
) -> list[Signal]:
    """Return the signals of those tests, of the `ending`, that the published rows still fail.

    A pass on rows that were kept back ends none, and nor does their discard. A release does, since
    a person has accepted the failures.
    """
    if report.settled and report.settled.how == "released":
        return []
    answered = {o.id for o in report.outcomes if o.ran_on_published_rows}
    tests = (manifest.nodes[id] for id in (manifest.nodes.keys() & ending) - answered)
    ids = [test.unique_id for test in tests if test.resource_type == "test"]
    known = published_outcomes(history, ids).values()
    return [signal for outcome in known if (signal := of_result(outcome, manifest, moment))]


def note_settlement(settled: Settlement, incidents: Sequence[Incident]) -> None:
    """Say in the hold's incidents what a person decided, and why."""
    for incident in incidents:
        if any(signal.node_id in settled.holds for signal in incident.signals):
            decision = ": ".join(filter(None, [settled.how.capitalize(), settled.reason]))
            incident.note = "\n".join(filter(None, [incident.note, decision]))
            if incident.resolved_at:
                incident.resolution = settled.how
