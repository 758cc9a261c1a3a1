"""What a table keeps beside it: its quarantine, and its versions."""

from datetime import datetime

import msgspec

from sluicegate.core.names import Name
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.held import fingerprint
from sluicegate.project.nodes import Node
from sluicegate.publish.quarantine import find_quarantine
from sluicegate.publish.versions import Log, Versions


class Quarantined(msgspec.Struct):
    relation: Name
    rows: int
    can_retry: bool
    """A row returns to a view by itself."""


class KeptVersion(msgspec.Struct):
    number: int
    at: datetime | None
    run_id: Name
    rows: int | None


class KeptVersions(msgspec.Struct):
    id: Name
    """Changes with any publish or rollback."""
    current: int
    versions: list[KeptVersion]
    """Newest first. Those above `current` have been undone."""
    reason: str
    """Why it was last rolled back, if nothing has been published since."""


class Recovery(msgspec.Struct):
    quarantine: Quarantined | None = None
    kept: KeptVersions | None = None


def recovery_of(project: RunContext, node: Node) -> Recovery:
    found = Recovery()
    if not (node.is_built or node.resource_type == "source"):
        return found
    table = project.compiler.relation(node)
    with project.session(node) as session:
        quarantine = find_quarantine(session, table)
        if quarantine and (rows := session.count(quarantine.relation)):
            found.quarantine = Quarantined(str(quarantine.relation), rows, not node.is_view)
        if log := Versions(session, table).read():
            found.kept = _kept(log)
    return found


def _kept(log: Log) -> KeptVersions:
    versions = [KeptVersion(v.number, v.at, v.run, v.rows) for v in reversed(log.versions)]
    return KeptVersions(fingerprint(log), log.current, versions, log.reason)
