"""Put each signal under its furthest upstream cause, and resolve an incident with its cause."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import count

from msgspec.structs import replace

from sluicegate.core.graph import reachable
from sluicegate.history import incidents
from sluicegate.history.incidents import Incident, Signal, SignalKind
from sluicegate.history.store import History
from sluicegate.observability.incidents.causes import (
    Causes,
    fails_only_anomaly_tests,
    is_minor,
    with_new_topic,
)
from sluicegate.project.manifest import Manifest

_TITLES: dict[SignalKind, str] = {
    "gone": "{} is gone",
    "empty": "{} is empty",
    "schema": "The columns of {} have changed",
    "stale": "{} is late",
    "failed": "{} failed",
    "held": "{} is held",
    "rollback": "{} was rolled back",
    "undone": "{} has rows of a version that was rolled back",
    "gap": "{} has a gap",
    "anomaly": "{} has an anomaly",
    "test": "{} fails a test",
    "unwatched": "{} cannot be monitored",
}


class Register:
    """The active incidents, within one transaction of the history."""

    def __init__(self, history: History, manifest: Manifest, moment: datetime) -> None:
        self.incidents = incidents.active_incidents(history)
        self._earlier = incidents.find_incidents(history, limit=200)
        self._ids = count(incidents.next_id(history))
        self._history, self._manifest, self._moment = history, manifest, moment
        self._causes = Causes(manifest, partial(incidents.last_pass, history))

    def update(self, checked: Collection[str], signals: Sequence[Signal]) -> list[Incident]:
        """Returns the incidents that have a signal of one of these checks."""
        found, ongoing = {signal.key: signal for signal in signals}, self._unresolved()
        before = {i.id: replace(i, signals=list(map(replace, i.signals))) for i in ongoing}
        known = {signal.key for incident in ongoing for signal in incident.standing}
        homeless = [signal for signal in found.values() if signal.key not in known]
        for incident in ongoing:
            self._refresh(incident, checked, found)
            if _has_recovered(incident):
                homeless += self._close(incident, found)
        for signal in sorted(homeless, key=self._causes.rank):
            self._place(signal, homeless, before.keys())
        for incident in self._unresolved():
            self._describe(incident)
            if not (earlier := before.get(incident.id)):
                self._keep_quiet(incident)
                continue
            # Errors that end may be the start of a recovery, which the cause's next check tells.
            if earlier.severity == "error" and incident.signals[0].key not in checked:
                incident.severity = "error"
            _note_change(incident, earlier)
        if self._unresolved():
            incidents.save_passes(self._history, set(checked) - found.keys(), self._moment)
        ended = [incident for incident in ongoing if incident.resolution == "recovered"]
        return ended + [
            incident
            for incident in self._unresolved()
            if incident.id not in before or any(each.key in checked for each in incident.signals)
        ]

    def _unresolved(self) -> list[Incident]:
        return [incident for incident in self.incidents if not incident.resolved_at]

    def _refresh(
        self, incident: Incident, checked: Collection[str], found: dict[str, Signal]
    ) -> None:
        for index, signal in enumerate(incident.signals):
            if signal.ended_at or signal.since > self._moment:  # Or `--at` looks at the past.
                continue
            if again := found.get(signal.key):
                topics = sorted({*signal.topics, *again.topics})
                incident.signals[index] = replace(
                    again, since=signal.since, began=signal.began, topics=topics
                )
            elif signal.key in checked or is_removed(signal.subject, self._manifest):
                signal.ended_at = self._moment

    def _close(self, incident: Incident, found: Collection[str]) -> list[Signal]:
        """Resolve an incident, and return the signals that outlast its cause.

        What a monitor saw before the recovery says nothing of now. Its next run will.
        """
        for signal in incident.standing:
            if signal.is_of_monitor and signal.key not in found:
                signal.ended_at = self._moment
        left = incident.standing
        incident.signals = [signal for signal in incident.signals if signal.ended_at]
        resolve(incident, "recovered", self._moment)
        return left

    def _place(self, signal: Signal, others: Sequence[Signal], older: Collection[int]) -> None:
        explains, rank = self._causes.explains, self._causes.rank
        standing = [(each, home) for home in self._unresolved() for each in home.standing]
        if causes := [pair for pair in standing if explains(pair[0], signal)]:
            home = min(causes, key=lambda pair: rank(pair[0]))[1]
        elif effects := [
            incident
            for incident in self._unresolved()
            if incident.id in older and explains(signal, min(incident.standing, key=rank))
            if not _is_mere_lateness(signal, incident)
        ]:
            home = effects[0]
            for other in effects[1:]:
                self._merge(other, home)
        else:
            home = self._same_anomaly(signal, others, older) or self._open(signal)
        home.signals = [each for each in home.signals if each.key != signal.key] + [signal]

    def _same_anomaly(
        self, signal: Signal, others: Sequence[Signal], older: Collection[int]
    ) -> Incident | None:
        """Return the new incident of a table that has the same input, if both show an anomaly."""
        if not fails_only_anomaly_tests(signal.node_id, others):
            return None
        alike = (
            incident
            for incident in self._unresolved()
            if incident.id not in older and fails_only_anomaly_tests(incident.cause_id, others)
            if self._causes.share_a_parent(incident.signals[0], signal)
        )
        return next(alike, None)

    def _open(self, signal: Signal) -> Incident:
        incident = Incident(
            id=next(self._ids), cause_id=signal.node_id, cause=signal.node, opened_at=self._moment
        )
        self.incidents.append(incident)
        return incident

    def _keep_quiet(self, incident: Incident) -> None:
        """Mute a new incident within the `alert_suppression_interval` of one that was as grave."""
        quiet = timedelta(hours=incident.signals[0].quiet_hours)
        ends = [
            each.opened_at + quiet
            for each in self._earlier
            if each.cause_id == incident.cause_id and not each.muted_until
            if each.severity in ("error", incident.severity)
        ]
        if quiet and ends and max(ends) > self._moment:
            incident.status, incident.muted_until = "muted", max(ends)

    def _merge(self, other: Incident, home: Incident) -> None:
        home.signals += other.signals
        home.merged += [other.id, *other.merged]
        home.told = list(dict.fromkeys([*home.told, *other.told]))
        other.told, other.digests, other.note = [], {}, f"It is part of incident {home.id}."
        resolve(other, "merged", self._moment)

    def _describe(self, incident: Incident) -> None:
        incident.signals.sort(key=lambda each: (bool(each.ended_at), self._causes.rank(each)))
        cause, nodes = incident.signals[0], self._manifest.nodes
        incident.cause_id, incident.cause = cause.node_id, cause.node
        incident.title = _TITLES[cause.kind].format(cause.node)
        held = next((each for each in incident.standing if each.kind == "held"), None)
        if held and held is not cause and cause.is_of_monitor:
            incident.title += f", and {held.node} is held"
        is_error = any(signal.severity == "error" for signal in incident.standing)
        incident.severity = "error" if is_error else "warn"
        incident.owners = sorted({owner for each in incident.signals for owner in each.owners})
        incident.tags = sorted({tag for each in incident.signals for tag in each.tags})
        if cause.node_id in nodes:
            wrong = [each.node_id for each in incident.standing if each.node_id in nodes]
            below = sorted(reachable(wrong, self._manifest.children) - {cause.node_id})
            incident.affected = [id for id in below if nodes[id].is_refable]
            incident.exposures = [id for id in below if nodes[id].resource_type == "exposure"]


def is_removed(id: str, manifest: Manifest) -> bool:
    """Whether a node has left this project. Another project's, in a shared history, has not."""
    return id not in manifest.nodes and id.split(".")[1] in manifest.packages


def resolve(incident: Incident, how: incidents.Resolution, moment: datetime) -> None:
    incident.status, incident.resolution, incident.resolved_at = "resolved", how, moment


def _is_mere_lateness(signal: Signal, incident: Incident) -> bool:
    """Whether a table is late, while the incident's hold is for rows that did come, and are bad."""
    is_held = any(each.kind == "held" for each in incident.standing)
    is_of_volume = fails_only_anomaly_tests(incident.cause_id, incident.standing)
    return signal.kind == "stale" and is_held and not is_of_volume


def _has_recovered(incident: Incident) -> bool:
    """Whether nothing that could be the cause is left on the table that was the cause."""
    was_minor = is_minor(incident.signals[0])
    return not any(
        signal.node_id == incident.cause_id and (was_minor or not is_minor(signal))
        for signal in incident.standing
    )


def _note_change(incident: Incident, before: Incident) -> None:
    """Have those who were told hear of a change. One for the worse ends a mute."""
    cause, former = incident.signals[0], before.signals[0]
    errors = {signal.key for signal in before.standing if signal.severity == "error"}
    has_moved = cause.node_id != former.node_id
    # A monitor that finds upstream what an anomaly test has reported brings no news.
    is_confirmed = (
        cause.kind in ("anomaly", "stale")
        and fails_only_anomaly_tests(former.node_id, before.standing)
        and incident.merged == before.merged
    )
    is_worse = True
    if (before.severity, incident.severity) == ("warn", "error"):
        change = "It was a warning, and is now an error."
    elif has_moved and not is_confirmed:
        change = f"Its cause is now {cause.node}. It was reported as: {before.title}."
    elif not has_moved and any(
        (signal.node_id, signal.severity) == (cause.node_id, "error") and signal.key not in errors
        for signal in incident.standing
    ):
        change = f"More is wrong with {cause.node}."
    elif other := with_new_topic(incident.standing, before.signals):
        change = f"More is wrong with {other.node}."
    elif before.severity != incident.severity:
        change, is_worse = "It was an error, and is now a warning.", False
    elif not has_moved and cause.kind != former.kind:
        change, is_worse = f"It was reported as: {before.title}.", False
    else:
        return
    incident.change, incident.outdated = change, list(incident.told)
    if is_worse:
        incident.status, incident.muted_until = "open", None
