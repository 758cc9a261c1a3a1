"""`versions`."""

from sluicegate.core.errors import SluiceError, UsageError, did_you_mean
from sluicegate.core.text_tables import as_table
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.held import name_of, node_named
from sluicegate.dbt.request import Report, Request
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.ingest.names import table_named
from sluicegate.project.nodes import Node
from sluicegate.publish.versions import Log, Version, Versions

SHORT_ID = 8
HOW_TO_KEEP = "To keep versions from its next publish on, put `versions: {keep: 3}` in sluice.yml"


def execute(request: Request) -> Report:
    name = str(request.options.argument)
    with request.open() as project, project.session() as session:
        target = loaded_table(project, session, name) or project.compiler.relation(
            stored_node(project, name)
        )
        log = Versions(session, target).read()
    if not log:
        request.say(f"No versions of {name} are kept. {HOW_TO_KEEP}.")
        return Report()
    header = ["version", "published (UTC)", "run", "rows", "kept as", "state"]
    request.say(as_table(header, [_row(log, each) for each in reversed(log.versions)]))
    if log.reason:
        request.say(
            f"Run {log.run[:SHORT_ID]} rolled it back from version {log.previous} "
            f"on {log.at:%F %R}: {log.reason}"
        )
    return Report()


def stored_nodes(project: RunContext) -> list[Node]:
    return [n for n in project.manifest.nodes.values() if n.is_built or n.resource_type == "source"]


def loaded_table(project: RunContext, session: Session, name: str) -> Relation | None:
    """Return the table that `name` spells, if it is a source, or has versions and is no node."""
    if named := [node for node in stored_nodes(project) if name == name_of(node.unique_id)]:
        return None if named[0].is_built else project.compiler.relation(named[0])
    try:
        table = table_named(name, session.engine)
        return table if Versions(session, table).read() else None
    except SluiceError:
        return None


def stored_node(project: RunContext, name: str) -> Node:
    ids = [node.unique_id for node in stored_nodes(project)]
    names = [*map(name_of, ids)]
    bare = name.removeprefix("source:")
    if name not in ids and not any(each == bare or each.startswith(f"{bare}.v") for each in names):
        hint = did_you_mean(name, names) or " `sluice ls` lists the project's nodes."
        raise UsageError(f"'{name}' is neither a node nor a table that has versions.{hint}")
    return node_named(project, name, ids, "is not in the project")


def _row(log: Log, version: Version) -> list[object]:
    number = version.number
    return [
        number,
        f"{version.at:%F %T}" if version.at else "",
        version.run[:SHORT_ID],
        "" if version.rows is None else f"{version.rows:,}",
        "view" if version.definition else "batch" if version.is_batch else "table",
        "published" if number == log.current else "undone" if number > log.current else "",
    ]
