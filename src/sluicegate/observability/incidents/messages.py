"""An incident in words."""

import sys
import textwrap
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sluicegate.history.incidents import Incident
from sluicegate.monitors.assessment import SETTLES
from sluicegate.notify.message import Message

_MOST_LISTED = 10


def account(incident: Incident, *, whole: bool = False) -> str:
    return "\n".join(_lines(incident, sys.maxsize if whole else _MOST_LISTED))


def message_of(
    incidents: Sequence[Incident], merged: Sequence[Incident], target: str, public_url: str | None
) -> Message:
    """Return the message for one incident's opening, change or end, or a digest of several.

    `merged` are the incidents that have become part of these, whose alerts are to be resolved.
    """
    # Another workspace, or a new history, has the same numbers.
    alerts = {
        f"sluice/{each.opened_at:%Y%m%dT%H%M%S.%f}/{each.id}": (
            None if each.resolved_at else _message([each], target, public_url)
        )
        for each in (*incidents, *merged)
    }
    return replace(_message(incidents, target, public_url), alerts=alerts)


def _message(incidents: Sequence[Incident], target: str, public_url: str | None) -> Message:
    first, base = incidents[0], public_url and f"{public_url.rstrip('/')}/incidents"
    standing = [incident for incident in incidents if not incident.resolved_at]
    is_error = any(incident.severity == "error" for incident in standing)
    data: dict[str, object]
    if len(incidents) == 1:
        title, text = headline(first), account(first)
        data = {"incident": first.id, "status": first.status, "cause": first.cause_id}
    else:
        title = f"Incidents: {len(standing)} open, {len(incidents) - len(standing)} resolved"
        text = "\n\n".join(
            headline(each)
            + ("" if each.resolved_at else "\n" + textwrap.indent(account(each), "  "))
            for each in incidents
        )
        data = {"incidents": [incident.id for incident in incidents]}
    return Message(
        title=title,
        text=text,
        data=data | {"target": target},
        url=f"{base}/{first.id}" if base and len(incidents) == 1 else base,
        severity="error" if is_error else "warn" if standing else "info",
        owners=sorted({owner for incident in standing for owner in incident.owners}),
    )


def headline(incident: Incident) -> str:
    if incident.resolved_at and incident.resolution != "merged":
        return f"Incident {incident.id} is resolved: {incident.cause}"
    return f"Incident {incident.id}: {incident.title}"


def _how_it_ended(incident: Incident) -> str | None:
    if incident.resolution == "recovered" and incident.resolved_at and incident.signals:
        cause = incident.signals[0]
        lasted = incident.resolved_at - (cause.began or cause.since)
        if cause.kind == "anomaly" and lasted >= SETTLES:
            return (
                f"after {SETTLES.days} days a change counts as normal, so it may not have recovered"
            )
    return incident.resolution


def _lines(incident: Incident, most: int) -> Iterator[str]:
    if incident.resolved_at and incident.resolution != "merged":
        ended = f"{incident.resolved_at:%Y-%m-%d %H:%M}"
        yield f"It ended at {ended} UTC ({_how_it_ended(incident)}). What was wrong:"
    elif incident.change:
        yield incident.change
    signals = incident.standing or incident.signals
    for signal in signals[:most]:
        yield from (f"{signal.node}: {line}" for line in signal.message.splitlines())
    if len(signals) > most:
        yield f"And {len(signals) - most:,} more: sluice incidents show {incident.id}"
    if incident.preceded_by and (most > _MOST_LISTED or not incident.resolved_at):
        yield "What changed just before:"
        yield from (f"- {sentence}" for sentence in incident.preceded_by)
    subscribers = sorted({name for signal in incident.signals for name in signal.subscribers})
    for label, names in {
        "Models affected": [id.split(".", 2)[2] for id in incident.affected],
        "Exposures affected": [id.split(".", 2)[2] for id in incident.exposures],
        "Includes incidents": list(map(str, incident.merged)),
        "Owners": incident.owners,
        "Subscribers": subscribers,
    }.items():
        if names:
            rest = len(names) - most
            yield f"{label}: {', '.join(names[:most])}" + (f" and {rest:,} more" * (rest > 0))
    if incident.note:
        yield f"Note: {incident.note}"
