"""Starting, watching, cancelling and resuming runs."""

import datetime
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Query

from sluicegate.core.names import Name
from sluicegate.history.runs import RunStatus
from sluicegate.pipelines.runtime.launcher import find_resumable
from sluicegate.pipelines.runtime.planner import RunPlan, plan_resume, plan_run, plan_single_step
from sluicegate.pipelines.runtime.run_state import root_of
from sluicegate.server.api import Done, Routes
from sluicegate.server.drafts import PipelineFile
from sluicegate.server.past_runs import RunLine, list_runs, list_whole_runs, open_run
from sluicegate.server.refusals import Conflict
from sluicegate.server.run_progress import Progress, progress_of
from sluicegate.server.site import RequestContext

routes = Routes()


@routes("GET /api/runs")
def list_past_runs(
    context: RequestContext,
    name: str | None = None,
    kind: Literal["command", "pipeline"] | None = None,
    status: RunStatus | None = None,
    before: datetime.datetime | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    is_whole: bool = False,
) -> list[RunLine]:
    """`is_whole` leaves out the runs of one step alone."""
    listed = list_whole_runs if is_whole else list_runs
    return listed(context, limit=limit, before=before, name=name, kind=kind, status=status)


@routes("GET /api/runs/{id}")
def read_run(context: RequestContext, id: str, after: Annotated[int, Query(ge=0)] = 0) -> Progress:
    """Ask again, with `after` raised by the events given, for as long as it is running."""
    run, history = open_run(context, id)
    return progress_of(run, history, context.workspace, after)


@dataclass
class Start:
    vars: dict[str, Any] = field(default_factory=dict)
    date: datetime.date | None = None
    step: str | None = None


class Launched(msgspec.Struct):
    id: Name
    url: str | None


@routes("POST /api/pipelines/{name}/runs")
def start_run(context: RequestContext, name: str, start: Start | None = None) -> Launched:
    """Checks the saved file and starts it, or only its `step`. It does not wait for the end."""
    start = start or Start()
    PipelineFile.read(context.workspace, name)  # Refuses a file outside the workspace.
    plan = plan_run(
        context.workspace,
        name,
        context.target,
        variables=start.vars,
        date=start.date,
        for_step=start.step,
    )
    if start.step:
        plan = plan_single_step(plan, start.step, context.history)
    return _launch(context, plan)


@routes("POST /api/runs/{id}/resume")
def resume_run(context: RequestContext, id: str) -> Launched:
    workspace, (_, history) = context.workspace, open_run(context, id)
    record = find_resumable(workspace, history, id)
    PipelineFile.read(workspace, record.name)
    plan = plan_resume(workspace, record, workspace.target(history.target), history)
    return _launch(context, plan)


def _launch(context: RequestContext, plan: RunPlan) -> Launched:
    context.site.launcher.start(plan)
    return Launched(plan.record.id, plan.url)


@routes("POST /api/runs/{id}/cancel")
def cancel_run(context: RequestContext, id: str) -> Done:
    run, history = open_run(context, id)
    if run.status != "running":
        raise Conflict("this run has already ended.")
    context.site.launcher.cancel(root_of(run, history))
    return Done("Cancelling the run.")
