"""What `rollback --to` would change."""

from collections.abc import Sequence

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.diff.records import TableDiff
from sluicegate.dbt.diff.subjects import Subject
from sluicegate.engines.base.relations import Relation
from sluicegate.project.nodes import Node
from sluicegate.publish.rollback import Restorer, Revert
from sluicegate.publish.versions import Versions


def diff_rollback(
    project: RunContext, node: Node | Relation, version: int, key: Sequence[str] = ()
) -> TableDiff:
    """Return what publishing a kept version would change. `UsageError` if it is not kept.

    A loaded table that is no source is given as a relation.
    """
    with project.session() as session:
        if isinstance(node, Node):
            subject = Subject.of(project, session, node)
        else:
            subject = Subject(project, session, f"{node.schema}.{node.name}", node)
        subject.preferred_keys, name = [key], subject.name
        versions = Versions(session, subject.table)
        if not ((log := versions.read()) and log.get(version)):
            raise UsageError(
                f"version {version} of {name} is not kept. `sluice versions {name}` lists those "
                "that are."
            )
        if version == log.current:
            raise UsageError(f"version {version} of {name} is the published one. Choose another.")
        revert = Revert(name, versions, log, version, "", "", Restorer())

        def compare() -> TableDiff:
            if refusal := revert.refusal():
                raise SluiceError(f"A rollback would be refused: {refusal}.")
            return subject.compare(f"select * from {subject.table}", revert.restored_rows())

        return subject.attempt(compare)
