"""Find a project's holds and missed runs in the warehouse."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.dbt.context import RunContext
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node
from sluicegate.publish.gaps import MissedRuns, Note
from sluicegate.publish.holds import Held, among, holds_of


def hold_site(project: RunContext, node: Node) -> Relation:
    """Return the relation beside which a node's failed tests are recorded.

    A source's schema may be read-only, so its record is in the target's own.
    """
    if node.resource_type != "source":
        return project.compiler.relation(node)
    name = "".join(c if c.isalnum() else "_" for c in f"source_{node.source_name}_{node.name}")
    return project.invocation.engine.relation(None, None, name)


def holds_by_node(
    project: RunContext, session: Session, sites: Iterable[tuple[Node, Relation]]
) -> dict[str, list[Held]]:
    """Return the holds in the schemas of some relations, by their node's id, oldest first."""
    owners = {(site.aside("").schema, site.fingerprint): node.unique_id for node, site in sites}
    schemas = {(site.database, site.aside("").schema) for _, site in sites}
    found = defaultdict(list)
    for held in among({listed for schema in schemas for listed in session.relations(*schema)}):
        owner = owners.get((held.relation.schema, held.relation.name.rpartition("_")[2]))
        if id := held.hold.node_id or owner:
            found[id].append(held)
    return dict(found)


def all_holds(project: RunContext) -> dict[str, list[Held]]:
    nodes = project.manifest.nodes.values()
    sources = [node for node in nodes if node.resource_type == "source"]
    sites = [(node, hold_site(project, node)) for node in nodes if node.is_built or node in sources]
    with project.session() as session:
        for node in sources:  # Rejected loads are beside their tables.
            table = project.compiler.relation(node)
            if table.database == session.engine.database:
                sites.append((node, table))
        return holds_by_node(project, session, sites)


def all_missed_runs(project: RunContext) -> dict[str, list[Note]]:
    models = (node for node in project.manifest.nodes.values() if node.is_incremental)
    with project.session() as session:
        found = {
            n.unique_id: MissedRuns(session, project.compiler.relation(n)).read() for n in models
        }
    return {id: notes for id, notes in found.items() if notes}


def next_to_settle(held: Sequence[Held]) -> Held | None:
    """Return the hold that `release` and `discard` mean: the oldest, but a leftover last."""
    return min(held, key=lambda each: (each.hold.state == "leftover", each.hold.at), default=None)


def next_to_release(held: Sequence[Held]) -> Held | None:
    """A batch that only waits needs no release, so a rejected one behind it comes first."""
    rejected = [each for each in held if each.hold.state == "rejected" or each.hold.group]
    return next_to_settle(rejected or held)


def next_blocking(holds: Mapping[str, Sequence[Held]], but: Iterable[Held] = ()) -> dict[str, Held]:
    """Return, by node, the oldest hold that still keeps it held once some are settled."""
    settled = {each.relation for each in but}
    return {
        id: each
        for id, theirs in holds.items()
        for each in reversed(theirs)
        if each.relation not in settled and each.hold.state != "leftover"
    }


def fingerprint(record: object) -> str:
    """Return a short name for a hold, some missed runs or a log of versions, exactly as it is."""
    return hashlib.sha256(repr(record).encode()).hexdigest()[:16]


def require_as_seen(seen: str | None, record: object, name: str) -> None:
    """Refuse to act on anything but what a person has looked at, if a fingerprint says what."""
    if seen and seen != fingerprint(record):
        raise _changed(name)


def batch_id(session: Session, held: Held) -> str:
    """Return a hold's fingerprint, followed by one of its rows, which anyone may edit."""
    found = session.find(held.relation)
    rows = session.checksum(held.relation) if found and found.kind == "table" else None
    return fingerprint(held) + fingerprint(rows)


def require_batch_as_seen(project: RunContext, seen: str | None, held: Held, name: str) -> None:
    if seen:
        with project.session() as session:
            if seen != batch_id(session, held):
                raise _changed(name)


def _changed(name: str) -> UsageError:
    return UsageError(
        f"{name} has changed since you looked, so nothing was done. Look at it again."
    )


def held_with(holds: Mapping[str, Sequence[Held]], held: Held) -> dict[str, Held]:
    """Return, by node, the other holds of the same publish group and run."""
    group, run = held.hold.group, held.hold.group_run
    queued = {
        (id, each.hold.group_run): each
        for id, theirs in holds.items()
        for each in theirs
        if group and each.hold.group == group and each.hold.state != "leftover"
        if held.hold.state != "leftover" and id != held.hold.node_id
    }
    for (id, at), each in queued.items():
        if at and run and at < run and each.hold.holding != "whole":
            raise UsageError(f"{name_of(id)} has an earlier run of {group}. Settle that first.")
    return {id: each for (id, at), each in queued.items() if at == run}


def node_named(
    project: RunContext,
    name: str,
    ids: Iterable[str],
    otherwise: str,
    hint: str = " `sluice held` lists what is.",
    seen: str | None = None,
) -> Node:
    """Return the one of `ids` that a user means. `otherwise` completes the error if none is.

    With `seen`, it was one of them when the user looked.
    """
    names = {id: name_of(id) for id in ids}
    found = [id for id in names if name in (id, names[id], f"source:{names[id]}")]
    found = found or [id for id in names if names[id].startswith(f"{name}.v")]
    if len(found) > 1:
        raise UsageError(f"that may mean several. Name one: {', '.join(map(name_of, found))}.")
    if not found and seen:
        raise _changed(name_of(name) if name in project.manifest.nodes else name)
    if not found:
        hint = did_you_mean(name, names.values()) or hint
        raise UsageError(f"'{name}' {otherwise}.{hint}")
    if found[0] not in project.manifest.nodes:
        raise UsageError(f"'{name}' was removed since it was held. Drop its held table by hand.")
    return project.manifest.nodes[found[0]]


def site_of(project: RunContext, node: Node, held: Held) -> Relation:
    """Return the relation that a hold is beside."""
    table = held.hold.load.get("table")
    site = project.invocation.engine.relation(*table) if table else hold_site(project, node)
    if not held.relation.name.endswith(site.fingerprint):
        raise UsageError(
            f"'{node.name}' was renamed since it was held. Drop {held.relation} by hand."
        )
    return site


@contextmanager
def settling(project: RunContext, node: Node, held: Held) -> Iterator[Session]:
    """Give a session with the lock of a hold's relation, if the hold is still as it was seen."""
    site = site_of(project, node, held)
    with project.session() as session, project.warehouse.building(session, site):
        if held not in holds_of(session, site):
            raise UsageError(
                f"another run has just changed what is held of {node.name}. See `sluice held`."
            )
        yield session


def name_of(unique_id: str) -> str:
    return unique_id.split(".", 2)[2]
