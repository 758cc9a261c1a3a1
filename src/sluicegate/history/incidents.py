"""Incidents: what is wrong, gathered under its cause, and who has been told."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec

from sluicegate.core.errors import UsageError
from sluicegate.core.names import Name
from sluicegate.history.runs import stamp
from sluicegate.history.store import History, as_json

Severity = Literal["warn", "error"]
Resolution = Literal["recovered", "expected", "merged", "released", "discarded"]
SignalKind = Literal[
    "gone",
    "empty",
    "schema",
    "stale",
    "failed",
    "held",
    "rollback",
    "undone",
    "gap",
    "anomaly",
    "test",
    "unwatched",
]
"""In the order in which they serve as an incident's title."""
OF_MONITORS: tuple[SignalKind, ...] = ("anomaly", "stale", "empty", "schema", "unwatched")


class Signal(msgspec.Struct, kw_only=True):
    """One thing that is wrong with one node."""

    key: Name
    """The check that found it, and that will say when it is over."""
    node_id: Name
    node: Name
    kind: SignalKind
    severity: Severity
    message: str
    since: datetime
    """When it was first seen."""
    began: datetime | None = None
    """The earliest that it can have begun, if the data tells: the start of an anomalous bucket."""
    ended_at: datetime | None = None
    topics: list[Name] = []
    """The kinds of trouble that a monitor has found under this signal so far."""
    owners: list[Name] = []
    subscribers: list[Name] = []
    tags: list[Name] = []
    channels: list[Name] = []
    """Those that its `meta` asks for."""
    quiet_hours: float = 0
    """For how long after one incident of this check another is not announced."""

    @property
    def subject(self) -> str:
        """The id of the test or table that was checked."""
        return self.key.partition(":")[2]

    @property
    def is_of_monitor(self) -> bool:
        return self.key.partition(":")[0] in OF_MONITORS

    @property
    def is_anomaly_test(self) -> bool:
        return self.kind == "test" and "elementary-tests" in self.tags


class Incident(msgspec.Struct, kw_only=True):
    id: int
    cause_id: Name
    cause: Name
    title: str = ""
    severity: Severity = "warn"
    status: Literal["open", "acknowledged", "muted", "resolved"] = "open"
    opened_at: datetime
    resolved_at: datetime | None = None
    resolution: Resolution | None = None
    muted_until: datetime | None = None
    note: str = ""
    change: str = ""
    """The last change of its cause or severity, in a sentence."""
    preceded_by: list[str] = []
    """What changed at or above its cause just before that was found, in sentences."""
    signals: list[Signal] = []
    """Its cause first."""
    merged: list[int] = []
    """The incidents that turned out to be part of this one."""
    affected: list[Name] = []
    """The ids of the models and snapshots downstream."""
    exposures: list[Name] = []
    owners: list[Name] = []
    tags: list[Name] = []
    told: list[Name] = []
    """Channels that have heard of its opening, and not yet of its end."""
    outdated: list[Name] = []
    """Those of them that have not heard of the last change."""
    digests: dict[Name, datetime] = {}
    """Channels whose next digest will have it, and when that is due."""

    @property
    def standing(self) -> list[Signal]:
        return [signal for signal in self.signals if not signal.ended_at]

    @property
    def state(self) -> str:
        """Its status for people. What became part of another incident has not ended."""
        return "merged" if self.resolution == "merged" else self.status


def active_incidents(history: History) -> list[Incident]:
    """Return the incidents that are unresolved or have a notification pending, oldest first."""
    return _found(history, "active = 1 order by id")


def find_incidents(
    history: History, *, only_open: bool = False, limit: int = 100
) -> list[Incident]:
    """Return incidents, newest first."""
    if only_open:
        return [i for i in reversed(active_incidents(history)) if not i.resolved_at][:limit]
    return _found(history, "true order by id desc limit ?", limit)


def get_incident(history: History, id: int) -> Incident:
    found = _found(history, "id = ?", id) if 0 < id < 2**31 else []
    if not found:
        raise UsageError(
            f"there is no incident {id} on {history.target}. `sluice incidents` lists them."
        )
    return found[0]


def next_id(history: History) -> int:
    """Return the next incident id. Call this in the transaction that saves the incident."""
    listing = "select coalesce(max(id), 0) + 1 from incidents where target = ?"
    return int(history.execute(listing, history.target)[0][0])


def save_incidents(history: History, incidents: Iterable[Incident]) -> None:
    def row(incident: Incident) -> tuple[object, ...]:
        active = bool(not incident.resolved_at or incident.told or incident.digests)
        return history.target, incident.id, int(active), as_json(history.mask(incident))

    history.execute_many(
        "insert into incidents values (?, ?, ?, ?) on conflict (target, id)"
        " do update set active = excluded.active, incident = excluded.incident",
        map(row, incidents),
    )


def save_passes(history: History, keys: Iterable[str], moment: datetime) -> None:
    history.execute_many(
        "insert into passed_checks values (?, ?, ?) on conflict (target, check_key)"
        " do update set passed_at = excluded.passed_at",
        ((history.target, key, stamp(moment)) for key in keys),
    )


def last_pass(history: History, key: str) -> datetime | None:
    """Return when a check last passed while an incident was open."""
    listing = "select passed_at from passed_checks where target = ? and check_key = ?"
    rows = history.execute(listing, history.target, key)
    return datetime.fromisoformat(rows[0][0]) if rows else None


def _found(history: History, condition: str, *parameters: object) -> list[Incident]:
    listing = f"select incident from incidents where target = ? and {condition}"
    rows = history.execute(listing, history.target, *parameters)
    return [msgspec.json.decode(stored, type=Incident) for (stored,) in rows]
