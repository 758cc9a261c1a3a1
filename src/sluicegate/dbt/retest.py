"""Find out what is true of rows that a release or a rollback has published past their tests."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from sluicegate.core.errors import SluiceError
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.request import Report
from sluicegate.dbt.tasks import views_above
from sluicegate.history.runs import save_outcomes
from sluicegate.project.elementary import is_monitor


def retest(project: RunContext, report: Report, ids: Collection[str]) -> Report:
    """Test some tables, and the views on them. The results hold nothing and fail no command."""
    manifest = project.manifest
    answered = {o.id for o in report.outcomes if o.status != "skipped" and not o.is_of_unpublished}
    found: list[Outcome] = []
    with suppress(SluiceError), project.session() as session:
        for node in (manifest.nodes[id] for id in [*ids, *views_above(manifest, ids).keys() - ids]):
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
    save_outcomes(project.history, project.invocation.id, found)
    if failed := [each.name for each in found if each.failed]:
        project.say(still_failing(failed))
    return replace(report, retested=project.invocation.workspace.mask(found))


def still_failing(tests: Collection[str]) -> str:
    return f"The rows that are published now fail {', '.join(tests)}."
