"""Whether a test has run on the rows that a table has now."""

from collections.abc import Iterable

from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.tasks import views_above
from sluicegate.history.results import last_writes


def last_changes(project: RunContext, ids: Iterable[str]) -> dict[str, Outcome]:
    """Return the build that last changed each table. For a view, it may be of one beneath it."""
    manifest = project.manifest
    writes = last_writes(project.history, [id for id in ids if manifest.nodes[id].is_built])
    return writes | {
        view: max((writes[id] for id in {view, *beneath} & writes.keys()), key=_start)
        for view, beneath in views_above(manifest, writes).items()
    }


def is_outdated(result: Outcome, change: Outcome | None) -> bool:
    """A pass is about the rows of its time. A failure stands until the test runs again."""
    if not change or result.kind != "test" or result.status != "pass":
        return False
    return result.started_at < change.started_at and result.id not in change.passed_guards


def _start(outcome: Outcome) -> float:
    return outcome.started_at.timestamp()
