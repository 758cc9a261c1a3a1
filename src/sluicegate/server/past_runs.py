"""Runs as the pages list them. A schedule may name any target, so these span all targets."""

from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from sluicegate.core.names import Name
from sluicegate.history.runs import COLUMNS, Run, RunStatus, find_runs, run_from_row, stamp
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.run_state import as_it_stands, resumed_at, seconds_worked
from sluicegate.server.refusals import NotFound
from sluicegate.server.site import RequestContext

_MOST_RUNNING = 1000


class RunLine(msgspec.Struct, kw_only=True):
    id: Name
    kind: Literal["command", "pipeline"]
    name: Name
    target: Name
    status: RunStatus
    started_at: datetime
    finished_at: datetime | None
    trigger: Name
    resumed_at: datetime | None
    seconds: float
    """How long it has worked, so far and over all its resumes."""


def line_of(run: Run, target: str) -> RunLine:
    trigger = run.details.get("trigger") or ("parent" if run.parent_id else "manual")
    timing = {"resumed_at": resumed_at(run), "seconds": seconds_worked(run)}
    facts = msgspec.structs.asdict(run) | {"target": target, "trigger": trigger} | timing
    return msgspec.convert(facts, RunLine)


def list_runs(
    context: RequestContext,
    *,
    limit: int,
    before: datetime | None = None,
    status: RunStatus | None = None,
    **equal: str | None,
) -> list[RunLine]:
    """Return runs, newest first, without the commands that pipelines ran."""
    wanted = {f"{column} = ?": value for column, value in equal.items() if value}
    if before:
        wanted["started_at < ?"] = stamp(before.astimezone(UTC))
    if not status:
        return _lines(context, wanted, limit)
    # A run whose process has died is stored as running, and has failed.
    stored = {status, "running"} if status == "failed" else {status}
    lines = [
        line
        for each in stored
        for line in _lines(
            context, wanted | {"status = ?": each}, _MOST_RUNNING if each == "running" else limit
        )
        if line.status == status
    ]
    return sorted(lines, key=lambda line: line.started_at, reverse=True)[:limit]


def list_whole_runs(
    context: RequestContext, *, limit: int, before: datetime | None = None, **wanted: Any
) -> list[RunLine]:
    """Leave out the runs of one step alone, which say nothing of how a pipeline stands."""
    lines: list[RunLine] = []
    while len(lines) < limit and (more := list_runs(context, limit=limit, before=before, **wanted)):
        lines += (line for line in more if line.trigger != "step")
        before = more[-1].started_at
    return lines[:limit]


def _lines(context: RequestContext, wanted: dict[str, str], limit: int) -> list[RunLine]:
    conditions = " and ".join(["(kind = 'pipeline' or parent_id is null)", *wanted])
    rows = context.history.execute(
        f"select target, {', '.join(COLUMNS)} from runs where {conditions}"
        " order by started_at desc limit ?",
        *(*wanted.values(), limit),
    )
    runs = ((run_from_row(row), target) for target, *row in rows)
    return [
        line_of(open_run(context, run.id)[0] if run.status == "running" else run, target)
        for run, target in runs
    ]


def _target_of(history: History, run_id: str) -> str:
    for (target,) in history.execute("select target from runs where id = ?", run_id):
        return str(target)
    raise NotFound(f"there is no run '{run_id}'.")


def open_run(context: RequestContext, id: str) -> tuple[Run, History]:
    """Return a run and its history. A run whose process has died is given as failed."""
    history = context.history_of(_target_of(context.history, id))
    (run,) = find_runs(history, id=id)
    return as_it_stands(run, history, context.workspace), history
