"""Tell a held batch's failures from those that the published rows have without it."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from sluicegate.core.errors import QueryError
from sluicegate.core.outcomes import Findings, Outcome, PublishedFailure
from sluicegate.dbt.materializations.change import Change
from sluicegate.publish.holds import holds_of, keep
from sluicegate.publish.matching import RowMatcher


def blame_published_rows(change: Change, failed: Sequence[Outcome]) -> str:
    """Note in a hold, and in the tests that caused it, which the published rows fail too.

    The tests' queries must read the held rows by now. Returns a remark, if there are any.
    """
    project, session = change.job.project, change.job.session
    blamed: dict[str, PublishedFailure] = {}
    for outcome in (each for each in failed if each.sql and each.id in project.manifest.nodes):
        test = project.manifest.nodes[outcome.id]
        subject = project.manifest.subject_of(test)
        (before,) = project.tester.run([test], session, subject=subject, store=lambda *_: None)
        if before.status == "fail" and before.findings and outcome.findings:
            blamed[outcome.name] = outcome.findings.published = PublishedFailure(
                failures=before.findings.failures,
                bad_rows=before.findings.bad_rows,
                is_sole_cause=_adds_nothing(change, outcome.findings, before.findings),
            )
    if not blamed:
        return ""
    hold = dict(holds_of(session, change.target))[change.staged]
    is_sound = all(name in blamed and blamed[name].is_sole_cause for name in hold.tests)
    hold = replace(hold, failed_before=list(blamed), adds_no_failure=is_sound)
    keep(session, change.staged, change.target, hold)
    return (
        f"Rows that are already published fail {', '.join(blamed)} too, and no new batch "
        "will fix them. Fix them in the table, or use --full-refresh."
        + (" This batch is not at fault: it adds no failing row." if is_sound else "")
    )


def _adds_nothing(change: Change, found: Findings, before: Findings) -> bool:
    """Whether every row that fails with the batch fails just so without it. Counts cannot tell."""
    rows, published = found.rows_query, before.rows_query
    if rows and published and str(change.staged) in rows and found.failures <= before.failures:
        matcher = RowMatcher(change.job.session)
        with suppress(QueryError):  # Then nothing is proven.
            return not matcher.count(matcher.different(rows, published))
    return False
