"""Find out what is true of rows that a release or a rollback has published past their tests."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

import msgspec

from sluicegate.core.errors import SluiceError
from sluicegate.core.outcomes import Outcome, now
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.request import Report
from sluicegate.dbt.tasks import with_views
from sluicegate.history.runs import outcomes_of_run
from sluicegate.project.elementary import is_monitor
from sluicegate.project.nodes import Node
from sluicegate.publish.versions import Version


def retest(project: RunContext, report: Report, ids: Collection[str]) -> Report:
    """Test some tables, and the views on them. The results hold nothing and fail no command."""
    manifest = project.manifest
    answered = {o.id for o in report.outcomes if o.ran_on_published_rows}
    found: list[Outcome] = []
    with suppress(SluiceError), project.session() as session:
        for node in (manifest.nodes[id] for id in with_views(manifest, ids)):
            tests = [
                test
                for test in manifest.tests_by_subject[node.unique_id]
                if test.resource_type == "test" and not is_monitor(test)
                if test.unique_id not in answered
            ]
            if tests and (not node.is_built or project.exists(node, session)):
                found += project.tester.run(tests, session, subject=node, store=lambda *_: None)
    for findings in filter(None, (each.findings for each in found)):
        findings.failures_table = None
    return _reported(project, report, found)


def recall(project: RunContext, report: Report, versions: Iterable[tuple[Node, Version]]) -> Report:
    """Give restored versions the results that they had, since a rollback must read no rows."""
    earlier = (o for node, kept in versions for o in results_of(project, node, kept))
    found = [msgspec.structs.replace(each, started_at=now(), seconds=0.0) for each in earlier]
    return _reported(project, report, found)


def results_of(project: RunContext, node: Node, version: Version) -> list[Outcome]:
    """Return what the run that published a version found of it, as far as the history knows."""
    tests = [test.unique_id for test in project.manifest.tests_by_subject[node.unique_id]]
    outcomes = outcomes_of_run(project.history, version.run, among=tests) if tests else []
    return [each.as_verdict_on_rows() for each in outcomes if each.ran_on_published_rows]


def _reported(project: RunContext, report: Report, found: list[Outcome]) -> Report:
    project.save_outcomes(project.invocation.id, found)
    if failed := [each.name for each in found if each.failed]:
        project.say(still_failing(failed))
    return replace(report, retested=project.invocation.workspace.mask(found))


def still_failing(tests: Collection[str]) -> str:
    return f"The rows that are published now fail {', '.join(tests)}."
