"""`--reuse --explain`: why each node would be built or reused. Nothing is written."""

from collections.abc import Iterator
from graphlib import TopologicalSorter

from sluicegate.core.text_tables import as_table
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.job import Job
from sluicegate.dbt.reporter import versioned_name
from sluicegate.dbt.reuse.inputs import Unproven
from sluicegate.dbt.reuse.prover import HAS_PASSED, Prover, proving
from sluicegate.engines.base.session import Session


def explain(project: RunContext, session: Session) -> str:
    return as_table(["", "node", "why"], _rows(project, session))


def _rows(project: RunContext, session: Session) -> Iterator[tuple[str, str, str]]:
    prover, manifest = Prover(project), project.manifest
    prover.prefetch(session)
    awaits: dict[str, str] = {}
    """For each node whose rows may be about to change, the built node that is the cause."""
    for id in TopologicalSorter(manifest.parents).static_order():
        node = manifest.nodes[id]
        parent = next(filter(None, map(awaits.get, node.depends_on.nodes)), "")
        if id in project.selected and (node.is_built or node.resource_type == "test"):
            verdict, why = _verdict(prover, Job(project, node, session), parent)
            yield verdict, versioned_name(node), why
            if verdict == "build":
                awaits[id] = versioned_name(node)
        if parent and (id in project.selected or node.is_view or node.is_ephemeral):
            awaits.setdefault(id, parent)


def _verdict(prover: Prover, job: Job, parent: str) -> tuple[str, str]:
    node = job.node
    try:
        with proving():
            if node.is_built:
                why = prover.prove(job).why
            else:
                prover.prove_test(job.session, node)
                why = HAS_PASSED
    except Unproven as reason:
        return "build" if node.is_built else "run", str(reason)
    if parent and not prover.may_lag(job):
        return "maybe", f"it is reused if what it reads is the same once {parent} is built"
    return "reuse", why
