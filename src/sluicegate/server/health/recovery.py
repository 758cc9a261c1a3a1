"""What a table keeps beside it: its quarantine, and its versions."""

from datetime import datetime

import msgspec

from sluicegate.core.names import Name
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.held import fingerprint
from sluicegate.dbt.retest import results_of
from sluicegate.history.runs import find_runs
from sluicegate.project.nodes import Node
from sluicegate.publish.quarantine import find_quarantine
from sluicegate.publish.versions import Log, Version, Versions


class Quarantined(msgspec.Struct):
    id: Name
    """Changes whenever its rows do."""
    relation: Name
    rows: int
    can_retry: bool
    """A row returns to a view by itself."""


class KeptVersion(msgspec.Struct):
    number: int
    at: datetime | None
    run_id: Name
    rows: int | None
    caution: str
    """Which tests it failed when it was published, if the history knows of any."""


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
        if quarantine and (rows := (contents := session.checksum(quarantine.relation))[0]):
            id, name = fingerprint(contents), str(quarantine.relation)
            found.quarantine = Quarantined(id, name, rows, not node.is_view)
        if log := Versions(session, table).read():
            found.kept = _kept(project, node, log)
    return found


def _kept(project: RunContext, node: Node, log: Log) -> KeptVersions:
    versions = [
        KeptVersion(v.number, v.at, v.run, v.rows, _caution(project, node, v))
        for v in reversed(log.versions)
    ]
    return KeptVersions(fingerprint(log), log.current, versions, log.reason)


def _caution(project: RunContext, node: Node, version: Version) -> str:
    failed = [outcome.name for outcome in results_of(project, node, version) if outcome.failed]
    if not failed:
        return ""
    is_release = find_runs(project.history, id=version.run, name="release")
    how = "released" if is_release else "published"
    return f"Version {version.number} was {how} with failing tests: {', '.join(sorted(failed))}."
