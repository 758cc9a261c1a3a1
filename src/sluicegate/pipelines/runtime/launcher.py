"""Starts planned runs, and finds past ones. The command line and the scheduler come in here."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.core.events import Emit, ignore
from sluicegate.core.outcomes import now
from sluicegate.history.runs import Run, find_runs
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.alerts import Courier
from sluicegate.pipelines.runtime.planner import RunPlan
from sluicegate.pipelines.runtime.run_log import log_of, logging_to, make_folder
from sluicegate.pipelines.runtime.run_resources import DeferredMessage, open_resources
from sluicegate.pipelines.runtime.run_state import claiming_run
from sluicegate.pipelines.runtime.runner import PipelineRun
from sluicegate.pipelines.runtime.warehouse_lock import Turns
from sluicegate.pipelines.spec.definition import pipeline_files
from sluicegate.workspace.folder import Workspace


def launch(
    plan: RunPlan,
    emit: Emit = ignore,
    cancellation: Cancellation | None = None,
    *,
    turns: Turns | None = None,
    unsent: list[DeferredMessage] | None = None,
    clock: Callable[[], datetime] = now,
    on_end: Callable[[], None] = lambda: None,
) -> Run:
    """Run to the end. A failure is not raised: it is in the record, with `details["summary"]`.

    It returns once the alerts are delivered. The run is over before that, when `on_end` is called.
    """
    workspace, record = plan.workspace, plan.record
    folder = make_folder(workspace, record)
    with (
        logging_to(log_of(workspace, record, record), workspace, emit) as log,
        Courier() as courier,
    ):
        with (
            History(workspace, plan.target.name) as history,
            claiming_run(record, history, workspace) as is_free,
        ):
            _require_idle(record, history, is_free)
            turns = turns or Turns()
            # The run shows as ended only once the warehouse is free for a resume.
            with (
                ExitStack() as last,
                open_resources(plan, history, log, turns, courier, unsent, clock) as shared,
            ):
                run = PipelineRun(plan, shared, folder, log)
                run.execute(cancellation or Cancellation())
                last.callback(run.conclude, log)
        on_end()
    return record


def _require_idle(record: Run, history: History, is_free: bool) -> None:
    if not is_free:
        raise UsageError(f"the run {record.id[:8]} is still going. Wait for it, or stop it.")
    for stored in find_runs(history, id=record.id):
        if stored.details.get("resumes", 0) + 1 != record.details.get("resumes"):
            raise UsageError(f"the run {record.id[:8]} has just been resumed by someone else.")


def find_run(workspace: Workspace, history: History, wanted: str) -> Run:
    """A pipeline's latest whole run, or the run whose id starts with `wanted`."""
    names = pipeline_files(workspace)
    if wanted in names:
        runs = find_runs(history, kind="pipeline", name=wanted, limit=1000)
        for run in runs:
            if _is_whole(run):
                return run
        raise UsageError(f"'{wanted}' has not run on the target {history.target}.")
    rows = history.execute(
        "select id, target from runs where kind = 'pipeline' and substr(id, 1, ?) = ? limit 2",
        *(len(wanted), wanted),
    )
    if len(rows) != 1:
        hint = did_you_mean(wanted, names) or " `sluice pipeline runs` lists them."
        raise UsageError(f"'{wanted}' names {'several runs' if rows else 'no run'}.{hint}")
    ((run_id, target),) = rows
    if target != history.target:
        raise UsageError(f"that run was on the target {target}. Add --target {target}.")
    return find_runs(history, id=run_id)[0]


def _is_whole(run: Run) -> bool:
    return run.details["trigger"] not in ("step", "parent") and run.status != "missed"


def find_resumable(workspace: Workspace, history: History, wanted: str | None) -> Run:
    if wanted is None:
        runs = find_runs(history, kind="pipeline", limit=1000)
        wanted = next((run.id for run in filter(_is_whole, runs) if run.status != "success"), None)
        if wanted is None:
            raise UsageError(f"no run has failed on the target {history.target}.")
    run = find_run(workspace, history, wanted)
    obstacle = {
        "parent": f"It is part of the run {(run.parent_id or '')[:8]}: resume that.",
        "backfill": "It is part of a backfill: run that command again, and it goes on.",
        "step": "It was one step alone: run that again.",
    }.get(run.details["trigger"])
    if run.status == "success":
        obstacle = "It succeeded, so there is nothing to resume."
    if run.status == "missed":
        obstacle = "It was missed, so it never began. A backfill makes up for it."
    if obstacle:
        raise UsageError(f"the run {run.id[:8]} of {run.name} cannot be resumed. {obstacle}")
    return run
