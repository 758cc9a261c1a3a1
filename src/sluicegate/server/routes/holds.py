"""Deciding on bad data: held batches, gaps, quarantines and versions.

An action takes the `id` of what the page showed as `seen`, and is refused if that has changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Body, Query

from sluicegate.dbt.diff.records import TableDiff
from sluicegate.dbt.diff.release import diff_release
from sluicegate.dbt.diff.rollback import diff_rollback
from sluicegate.dbt.gate.held import all_holds, fingerprint, name_of
from sluicegate.project.elementary import is_monitor
from sluicegate.project.nodes import Node
from sluicegate.publish.holds import Held
from sluicegate.server.api import Routes
from sluicegate.server.commands import Ending, run_command
from sluicegate.server.grids import ROWS
from sluicegate.server.health.recovery import Recovery, recovery_of
from sluicegate.server.health.rows import MOST_ROWS, Excerpt, failing_rows, table_rows
from sluicegate.server.refusals import NotFound
from sluicegate.server.site import RequestContext

routes = Routes()

Limit = Annotated[int, Query(ge=1, le=MOST_ROWS)]
Seen = Annotated[str | None, Body(embed=True)]


@routes("GET /api/tests/{id}/rows")
def read_failing_rows(
    context: RequestContext, id: str, batch: str | None = None, limit: Limit = ROWS
) -> Excerpt:
    """The whole rows that fail a test: among the published rows, or in one held batch."""
    test = context.node(id)
    if test.resource_type != "test" or is_monitor(test):
        raise NotFound(f"'{test.name}' is not a test of rows.")
    with context.using_warehouse():
        held = _batch(context, batch) if batch else None
        has_rows = held and held.hold.holding != "mark"
        return failing_rows(context.project, test, held if has_rows else None, limit)


@routes("GET /api/holds/{id}/rows")
def read_held_rows(context: RequestContext, id: str, batch: str, limit: Limit = ROWS) -> Excerpt:
    node = context.node(id)
    with context.using_warehouse():
        return table_rows(context.project, node, _batch(context, batch, node).rows, limit)


@routes("GET /api/holds/{id}/changes")
def read_release_changes(context: RequestContext, id: str, batch: str) -> TableDiff:
    """What a release would change in the table, as long as that batch is held."""
    node = context.node(id)
    with context.using_warehouse():
        _batch(context, batch, node)
        return diff_release(context.project, node)


def _batch(context: RequestContext, id: str, node: Node | None = None) -> Held:
    holds = all_holds(context.project)
    among = [holds.get(node.unique_id, [])] if node else holds.values()
    # The rest of an id is that of its rows, which are read as they are now.
    found = next((h for theirs in among for h in theirs if id.startswith(fingerprint(h))), None)
    if not found:
        raise NotFound("that batch is no longer held as it was. Look at the table again.")
    return found


@dataclass
class Verdict:
    reason: str = ""
    seen: str | None = None


@routes("POST /api/holds/{id}/release")
def release_hold(context: RequestContext, id: str, verdict: Verdict) -> Ending:
    """Publishes a held batch, builds what was skipped, and answers when that has ended."""
    words = "release", context.node(id).unique_id, f"--reason={verdict.reason}"
    return _settle(context, words, verdict)


@routes("POST /api/holds/{id}/discard")
def discard_hold(context: RequestContext, id: str, verdict: Verdict | None = None) -> Ending:
    """Drops the oldest batch or, with none, gives up the table's missed runs."""
    verdict = verdict or Verdict()
    words = "discard", context.node(id).unique_id, f"--reason={verdict.reason}"
    return _settle(context, words, verdict)


def _settle(context: RequestContext, words: Sequence[str], verdict: Verdict) -> Ending:
    try:
        return run_command(context, *words, seen=verdict.seen)
    finally:
        context.site.holds.forget()  # A refusal ends no run, and may mean that rows were edited.


@routes("POST /api/holds/{id}/backfill")
def backfill(context: RequestContext, id: str, seen: Seen = None, dry_run: bool = False) -> Ending:
    """Runs the missed runs through the gate. A dry run only counts their rows."""
    flags = ["--dry-run" if dry_run else "--no-dry-run"]
    words = "backfill", context.node(id).unique_id, *flags
    return run_command(context, *words, seen=seen, done=f"Backfilled {name_of(id)}.")


@routes("GET /api/tables/{id}/recovery")
def read_recovery(context: RequestContext, id: str) -> Recovery:
    node = context.node(id)
    with context.using_warehouse():
        return recovery_of(context.project, node)


@routes("GET /api/tables/{id}/quarantine")
def read_quarantine(context: RequestContext, id: str, limit: Limit = ROWS) -> Excerpt:
    node = context.node(id)
    with context.using_warehouse():
        if not (found := recovery_of(context.project, node).quarantine):
            raise NotFound(f"no row of {node.name} is quarantined.")
        return table_rows(context.project, node, f"select * from {found.relation}", limit)


@routes("POST /api/tables/{id}/quarantine/retry")
def retry_quarantine(context: RequestContext, id: str, seen: Seen = None) -> Ending:
    words = "quarantine", context.node(id).unique_id, "--retry"
    return run_command(context, *words, seen=seen, done=f"Retried the quarantine of {name_of(id)}.")


@routes("GET /api/tables/{id}/rollback")
def read_rollback_changes(context: RequestContext, id: str, to: int) -> TableDiff:
    """What publishing a kept version would change."""
    node = context.node(id)
    with context.using_warehouse():
        return diff_rollback(context.project, node, to)


@dataclass
class Rollback:
    to: int
    reason: str
    seen: str | None = None


@routes("POST /api/tables/{id}/rollback")
def roll_back(context: RequestContext, id: str, rollback: Rollback) -> Ending:
    """Publishes a kept version of one table."""
    node = context.node(id)
    selector = f"fqn:{'.'.join(node.fqn)}" if node.is_built else name_of(id)
    flags = f"--select={selector}", f"--to={rollback.to}", f"--reason={rollback.reason}"
    done = f"Published version {rollback.to} of {name_of(id)}."
    return run_command(context, "rollback", *flags, seen=rollback.seen, done=done)
