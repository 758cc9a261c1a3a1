"""The gate for loads: a source's tests, and those of the views on it, judge the staged rows."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter

from sluicegate.core.errors import SluiceError, UsageError, did_you_mean
from sluicegate.core.events import Finished, Note
from sluicegate.core.graph import reachable
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.gate import Gate, Subject
from sluicegate.dbt.gate.held_batches import good_rows
from sluicegate.dbt.gate.missed_runs import note_missed_runs
from sluicegate.dbt.gate.scope import GateScope, is_gateable
from sluicegate.dbt.gate.sieve import Sieve, quarantining_tests
from sluicegate.dbt.job import Job
from sluicegate.dbt.reporter import outcome_of
from sluicegate.dbt.summary import summarize
from sluicegate.dbt.tasks import views_above
from sluicegate.engines.base.session import Session
from sluicegate.ingest.staged_load import Retention, StagedLoad, clear_staged
from sluicegate.project.nodes import Node
from sluicegate.publish.holds import Hold, holds_of
from sluicegate.publish.quarantine import Quarantine, find_quarantine
from sluicegate.quality.privacy import privacy_of


def publish_audited(
    project: RunContext, name: str, load: StagedLoad, session: Session, *, is_retry: bool = False
) -> list[Outcome]:
    """Publish a load into the source `name`, or hold it and raise `SluiceError`."""
    source, tester, invocation = _source(project, name), project.tester, project.invocation
    id, subjects = source.unique_id, _subjects(project, source, load, session)
    tests = [test for subject in subjects.values() for test in subject.tests]
    if not tests:
        invocation.emit(
            Note(f"The source {name} has no tests, so the audit proves nothing.", "warn")
        )
    for failures in filter(None, map(tester.failures_relation, tests)):
        session.create_schema(failures.database, failures.schema or session.engine.schema)
    load.good_rows = partial(good_rows, project, load.target)
    gate = Gate(project, session, GateScope(is_on=True), subjects, {id: load.target})
    sifted = quarantining_tests(project, source)
    if sifted or find_quarantine(session, load.target):
        load.quarantine = Quarantine(session, load.candidate, load.staged, is_whole=is_retry)
    if sifted and load.quarantine:
        sieve = gate.sieves[id] = Sieve(project, session, source, sifted, has_ceiling=not is_retry)
        sieve.split(load.quarantine, {}, lambda good, select: session.create(good, "table", select))
        load.candidate.strategy.check(session, load.candidate.staged)
    with ExitStack() as stack, gate.spools:
        views = (
            Job(project, each.node, session) for each in subjects.values() if each.node.is_view
        )
        for view in sorted(views, key=lambda job: str(job.target)):
            stack.enter_context(view.locked())
        results = gate.decide({id: load.candidate})
        gate.store_failures(results)
    result, audit = results[id], gate.audits[id]
    if result.error:
        raise result.error
    if result.is_published and not audit.blocking:
        result.outcomes = audit.run({}, [id])
    shown = privacy_of(project.compiler).shown_outcome
    outcomes = [shown(outcome) for each in results.values() for outcome in each.outcomes]
    for outcome in outcomes:
        if outcome.failed and not tester.blocks(project.manifest.nodes[outcome.id]):
            outcome.status = "warn"
        invocation.emit(Finished(outcome))
    if result.is_published:
        for relation, _ in (each for each in holds_of(session, load.target) if each.hold.load):
            kept = f"Held rows that this load did not replace are still kept in {relation}."
            invocation.emit(Note(f"{kept} Release or discard {name}.", "warn"))
        return outcomes
    failed = [
        *dict.fromkeys(each.name for each in [*result.failed_tests, *outcomes] if each.failed)
    ]
    if is_retry:
        raise SluiceError(
            f"no row was published, and all stay quarantined: {', '.join(failed)} would fail."
        )
    held = load.hold(Hold(node_id=id, holding="batch", tests=failed))
    candidate = replace(load.candidate, staged=held)
    gate.point_at({id: candidate.strategy.overlay(session, candidate) or held}, results)
    note_missed_runs(project, (), [id], ())
    verdict = outcome_of(
        source, "error", message=f"held: {', '.join(failed)} failed", held_in=str(held)
    )
    verdict.name = name
    verdict.remarks += [each.objection for each in gate.sieves.values() if each.objection]
    raise SluiceError(f"the audit of {name} failed.\n{summarize([*outcomes, verdict])}")


def retry_quarantine(project: RunContext, name: str, source: Node) -> list[Outcome]:
    table = project.compiler.relation(source)
    with project.session() as session, project.warehouse.building(session, table):
        try:
            load = StagedLoad.of_quarantine(session, table)
            invocation = project.invocation
            load.retention = Retention.of(invocation.workspace.settings, invocation.id)
            return publish_audited(project, name, load, session, is_retry=True)
        finally:
            clear_staged(session, table)


def _source(project: RunContext, name: str) -> Node:
    nodes = project.manifest.nodes.values()
    sources = {f"{n.source_name}.{n.name}": n for n in nodes if n.resource_type == "source"}
    if name not in sources:
        raise UsageError(f"audit: the project has no source '{name}'.{did_you_mean(name, sources)}")
    return sources[name]


def _subjects(
    project: RunContext, source: Node, load: StagedLoad, session: Session
) -> dict[str, Subject]:
    """Return the source, and the views that exist on it, parents first."""
    manifest, relation, key = project.manifest, project.compiler.relation, session.engine.key
    is_its_table = key(str(relation(source))) == key(str(load.target))
    views = views_above(manifest, [source.unique_id] if is_its_table else [])
    ids = {source.unique_id, *(id for id in views if session.find(relation(manifest.nodes[id])))}
    above = {id: frozenset(reachable([id], manifest.parents) & ids) for id in sorted(ids)}
    subjects = {}
    for id in TopologicalSorter(above).static_order():
        node = manifest.nodes[id]
        tests = [test for test in manifest.tests_by_subject[id] if test.resource_type == "test"]
        subjects[id] = Subject(
            node, above[id], tests if node is source or is_gateable(node) else []
        )
    return subjects
