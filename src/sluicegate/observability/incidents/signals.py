"""From outcomes and alarms to signals, each with whom it concerns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from sluicegate.core.excerpts import excerpt
from sluicegate.core.outcomes import QUARANTINED, Outcome
from sluicegate.history.incidents import OF_MONITORS, Severity, Signal, SignalKind
from sluicegate.history.metrics import EMPTY, FRESHNESS, GONE, ROWS, TOTAL, UNDATED, Alarm
from sluicegate.observability.subjects import shown, subject_of
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.publish.holds import Held


def of_outcomes(
    outcomes: Iterable[Outcome], manifest: Manifest, invocation: Invocation, moment: datetime
) -> tuple[set[str], list[Signal]]:
    """The keys of the checks that ran, and what they found."""
    checked, signals = set(), []
    which = invocation.flags.get("which")
    for outcome in outcomes:
        node = manifest.nodes.get(outcome.id)
        if not node or outcome.status in ("skipped", "no-op"):
            continue
        if which == "quarantine" and node.is_refable:
            continue  # A retry is no build: holds, gaps and rollbacks stand.
        # A rollback stands until the node is published again. It looks for nothing else.
        if not outcome.failed and which != "discard" and outcome.kind != "freshness":
            checked.add(key := f"rollback:{outcome.id}")
            if outcome.is_rolled_back:
                said = _said(outcome)
                signals.append(_signal(key, node, manifest, "rollback", "warn", said, moment))
            elif which == "rollback" and outcome.status == "warn":
                said = outcome.message
                signals.append(_signal(key, node, manifest, "undone", "warn", said, moment))
        if which == "rollback":
            continue
        if node.is_built and not outcome.failed:  # A load reports to no incident.
            checked |= {
                f"rollback:{id}" for id in node.depends_on.nodes if id.startswith("source.")
            }
        # A held or failed build has not looked for gaps, and a discard looks for nothing else.
        if node.is_incremental and not outcome.failed:
            checked.add(key := f"gap:{outcome.id}")
            if outcome.gap:
                said = f"The table has a gap: {outcome.gap}. Run `sluice backfill {outcome.name}`."
                signals.append(_signal(key, node, manifest, "gap", "error", said, moment))
        if which == "discard":
            continue
        checked.add(f"run:{outcome.id}")
        if signal := of_result(outcome, manifest, moment):
            signals.append(signal)
        elif which == "release" and node.is_refable:
            # What its tests found before was about other rows, or has been accepted.
            children = map(manifest.nodes.__getitem__, manifest.children[outcome.id])
            checked |= {f"run:{t.unique_id}" for t in children if subject_of(t, manifest) is node}
    return checked, signals


def of_result(outcome: Outcome, manifest: Manifest, moment: datetime) -> Signal | None:
    """Return the signal of a build, test or check that failed or warned."""
    if not (outcome.failed or outcome.status == "warn"):
        return None
    key, node = f"run:{outcome.id}", manifest.nodes[outcome.id]
    severity: Severity = "error" if outcome.failed or outcome.is_excused else "warn"
    return _signal(key, node, manifest, _kind(outcome), severity, _said(outcome), moment)


def monitor_keys(node_id: str) -> list[str]:
    return [f"{kind}:{node_id}" for kind in OF_MONITORS]


def of_monitor(
    node: Node,
    alarms: Sequence[Alarm],
    fault: str | None,
    held: Held | None,
    manifest: Manifest,
    moment: datetime,
) -> Iterator[Signal]:
    """`held` is a rejected load, which is reported in place of the lateness that it causes."""
    anomalies = [alarm for alarm in alarms if alarm.series not in (EMPTY, "schema", FRESHNESS.name)]
    told: dict[SignalKind, list[str]] = {
        "empty": first_of([alarm for alarm in alarms if alarm.series == EMPTY]),
        "schema": first_of([alarm for alarm in alarms if alarm.series == "schema"]),
        "stale": first_of([alarm for alarm in alarms if alarm.series == FRESHNESS.name]),
        "anomaly": first_of(anomalies),
        "unwatched": [fault] if fault else [],
    }
    if held and (told.pop("stale") or anomalies):
        tests = ", ".join(held.hold.tests)
        said = f"A load was not published: {tests} failed. The rows are in {held.relation}."
        yield _signal(f"stale:{node.unique_id}", node, manifest, "held", "error", said, moment)
    for kind, lines in told.items():
        if lines:
            key = f"{kind}:{node.unique_id}"
            signal = _signal(key, node, manifest, kind, "warn", "\n".join(lines), moment)
            signal.topics = sorted(set(map(_topic, anomalies))) if kind == "anomaly" else [kind]
            if lines == [GONE]:
                signal.kind = "gone"
            if kind == "anomaly":
                signal.began = min((a.at for a in anomalies if a.at < moment), default=None)
            yield signal


def _topic(alarm: Alarm) -> str:
    measure = alarm.series.partition("(")[0].partition(" ")[0]
    topics = dict.fromkeys((ROWS.measure, TOTAL.measure, UNDATED.measure), "volume")
    topics |= dict.fromkeys(("null_rate", "nan_rate"), "nulls")
    return measure if measure == "restated" else topics.get(measure, "values")


def first_of(alarms: Sequence[Alarm], most: int = 5) -> list[str]:
    rest = [f"And {len(alarms) - most:,} more."] if len(alarms) > most else []
    return [*(alarm.reason for alarm in alarms[:most]), *rest]


def _kind(outcome: Outcome) -> SignalKind:
    if outcome.kind == "freshness":
        return "stale"
    return "test" if outcome.kind.endswith("test") else "held" if outcome.held_in else "failed"


def _said(outcome: Outcome) -> str:
    """Samples stay out, since a channel has more readers than the warehouse."""
    message = excerpt(outcome.message.removeprefix("held: ").partition("\n")[0], 1000).rstrip(".")
    if outcome.exposed_to:
        return f"{outcome.exposed_to} {outcome.name}: {message}."
    if outcome.held_in:
        return f"It was not published: {message}. The rows are in {outcome.held_in}."
    if outcome.kind.endswith("test"):
        quarantined = (each for each in outcome.remarks if each.startswith(QUARANTINED))
        return " ".join([f"{outcome.name}: {message}.", *quarantined])
    return f"{message[:1].upper()}{message[1:]}."


def _signal(
    key: str,
    node: Node,
    manifest: Manifest,
    kind: SignalKind,
    severity: Severity,
    message: str,
    moment: datetime,
) -> Signal:
    subject = subject_of(node, manifest)
    metas = [_meta(node), _meta(subject)]
    group = next((g for g in manifest.groups.values() if g.name == subject.group), None)

    def everyones(name: str) -> list[str]:
        return list(dict.fromkeys(word for meta in metas for word in _words(meta.get(name))))

    def nearest(name: str) -> Any:
        return next((meta[name] for meta in metas if meta.get(name) is not None), None)

    signal = Signal(
        key=key,
        node_id=subject.unique_id,
        node=shown(subject),
        kind=kind,
        severity=severity,
        message=message,
        since=moment,
        owners=everyones("owner") or _words(group and [group.name, group.owner]),
        subscribers=everyones("subscribers"),
        tags=sorted({*node.tags, *subject.tags, *everyones("tags")}),
        channels=_words(nearest("channel")),
    )
    with suppress(TypeError, ValueError):
        signal.quiet_hours = min(float(nearest("alert_suppression_interval")), 24 * 365)
    return signal


def _meta(node: Node) -> dict[str, Any]:
    nested = node.meta.get("alerts_config")
    return node.meta | (nested if isinstance(nested, dict) else {})


def _words(given: Any) -> list[str]:
    """One name, several with commas, a list, or an owner's `name` and `email`."""
    if isinstance(given, dict):
        return _words([given.get("name"), given.get("email")])
    if isinstance(given, list):
        return [word for each in given for word in _words(each)]
    return list(filter(None, re.split(r"\s*,\s*", str(given or "").strip())))
