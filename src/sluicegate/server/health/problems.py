"""Turns holds and results into what is wrong now."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from sluicegate.core.outcomes import Outcome, now
from sluicegate.dbt.summary import counted
from sluicegate.history.metrics import Alarm
from sluicegate.server.health.records import WORST_FIRST, Health, HeldTable, PastRun, Problem

_GAP = "The table has a gap"


def problems_of_hold(hold: HeldTable) -> Iterator[Problem]:
    def problem(status: Health, title: str, detail: str, run: PastRun) -> Problem:
        about = {"title": title, "detail": detail, "subject": hold.name}
        return Problem(status=status, table_id=hold.table_id, at=run.at or now(), **about)

    if hold.is_held:
        first = next(batch for batch in hold.batches if batch.state != "leftover")
        tests = ", ".join(test.name for test in first.tests if first.is_at_fault)
        why = f"Failed: {first.why if first.failed_before else tests}"
        why = why if tests else _sentence(first.why)
        title = "Readers see failing rows" if hold.is_exposed else "New rows were not published"
        yield problem("held", title, f"{why}. {hold.readers}", first.run)
    elif hold.batches:
        detail = "A later batch lacked these failing rows. They stay until you decide."
        yield problem("warning", "Held rows are left over", detail, hold.batches[0].run)
    if (missed := hold.missed) and missed.is_gap:
        detail = "It lacks the rows of runs that it missed. A backfill adds them."
        yield problem("failing", _GAP, detail, missed.runs[0])


def problem_of_alarms(alarms: Sequence[Alarm], table_id: str | None, subject: str) -> Problem:
    return Problem(
        status="anomalous",
        table_id=table_id,
        subject=subject,
        title=f"Monitors raised {counted(len(alarms), 'alarm')}",
        detail=alarms[0].reason,
        at=alarms[0].at,
    )


def problem_of_outcome(
    outcome: Outcome, table_id: str | None, subject: str, waived: Collection[str], *, is_over: bool
) -> Problem | None:
    """`is_over` says that a hold or a gap which the outcome reports has been settled since."""
    status: Health = "failing" if outcome.failed and outcome.id not in waived else "warning"
    detail = outcome.message
    if outcome.held_in and is_over:
        if outcome.exposed_to:
            return None  # Nothing was kept from readers, and its tests say what they see.
        status, title = "warning", "Its new rows were dropped"
        detail = "The last build was rejected and is no longer held, so the table is out of date."
    elif outcome.held_in:
        status = "held"
        title = "Readers see failing rows" if outcome.exposed_to else "New rows were not published"
        detail = f"{_sentence(detail.removeprefix('held: '))}. {outcome.exposed_to}".rstrip()
    elif outcome.gap and not is_over:
        status, title, detail = "failing", _GAP, f"{_sentence(outcome.gap)}."
    elif outcome.is_rolled_back:
        title, detail = "It was rolled back", _sentence(detail)
    elif not (outcome.failed or outcome.status == "warn"):
        return None
    elif outcome.kind == "freshness":
        status, title, detail = "stale", "The source is not fresh", _sentence(detail)
    elif outcome.kind in ("test", "unit_test"):
        title, detail = outcome.name, _found_by(outcome)
    elif outcome.kind == "monitor":
        if not outcome.failed:
            return None  # Its alarms are read as they stand now.
        status, title = "warning", "It cannot be monitored"
    else:
        title = "The last build failed" if outcome.failed else "The last run left a warning"
    return Problem(
        status=status,
        table_id=table_id,
        subject=subject,
        title=title,
        detail=detail,
        at=outcome.started_at,
    )


def _sentence(text: str) -> str:
    return (text[:1].upper() + text[1:]).rstrip(".")


def _found_by(test: Outcome) -> str:
    """Describe what a test found: its bad rows and values, or else its message."""
    if not (found := test.findings) or not test.sql or test.status == "error":
        return test.message
    values = [f"{'null' if v.value is None else v.value} ({v.rows:,})" for v in found.sample]
    rows = counted(found.bad_rows or found.failures, "bad row")
    return f"{rows}: {', '.join(values)}" if values else rows


def worst_first(problems: Iterable[Problem | None]) -> list[Problem]:
    return sorted(
        filter(None, problems), key=lambda p: (WORST_FIRST.index(p.status), -p.at.timestamp())
    )
