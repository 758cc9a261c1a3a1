"""Listing, renaming and deleting pipelines."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from sluicegate.core.errors import UsageError
from sluicegate.core.names import Name
from sluicegate.core.outcomes import now
from sluicegate.pipelines.schedules import doubts_about, is_scheduler_running, read_scheduling
from sluicegate.pipelines.spec.declaration import Schedule
from sluicegate.pipelines.spec.definition import pipeline_files
from sluicegate.server.api import Done, Routes
from sluicegate.server.drafts import PipelineFile, file_of, new_file
from sluicegate.server.editing.files import YamlFile
from sluicegate.server.mentions import callers, redirected
from sluicegate.server.past_runs import RunLine, list_runs, list_whole_runs
from sluicegate.server.refusals import Conflict
from sluicegate.server.site import RequestContext

routes = Routes()

_RECENT_RUNS = 12


class PipelineLine(msgspec.Struct, kw_only=True):
    name: Name
    recent: list[RunLine]
    """Without the runs of one step alone."""
    description: str = ""
    steps: int = 0
    cron: Name | None = None
    timezone: Name | None = None
    next_run: datetime | None = None
    is_watched: bool = False
    """Whether a scheduler is running here, to start it at that time."""
    doubts: list[str] = []
    fault: str | None = None


@routes("GET /api/pipelines")
def list_pipelines(context: RequestContext) -> list[PipelineLine]:
    return [_line(context, name) for name in pipeline_files(context.workspace)]


def _line(context: RequestContext, name: str) -> PipelineLine:
    recent = list_whole_runs(context, limit=_RECENT_RUNS, kind="pipeline", name=name)
    line = PipelineLine(name=name, recent=recent)
    try:
        if scheduling := read_scheduling(context.workspace, name):
            _add_schedule(context, line, scheduling.schedule)
        outline = PipelineFile.read(context.workspace, name).parse().outline
    except UsageError as error:
        line.fault = str(error)
        return line
    line.description, line.steps = outline.description, len(outline.steps)
    return line


def _add_schedule(context: RequestContext, line: PipelineLine, schedule: Schedule) -> None:
    line.cron, line.timezone = schedule.cron, schedule.timezone
    line.next_run = next(schedule.times_after(now()))
    line.is_watched = is_scheduler_running(context.workspace)
    doubts = doubts_about(schedule, context.workspace, context.site.target_name)
    line.doubts = [doubt.message for doubt in doubts]


@dataclass
class NewName:
    name: str


@routes("POST /api/pipelines/{name}/rename")
def rename_pipeline(context: RequestContext, name: str, new: NewName) -> Done:
    """Steps that run it are given the new name. Its past runs keep the old one."""
    workspace, file = context.workspace, _idle_file(context, name)
    renamed = new_file(new.name, taken=pipeline_files(workspace).keys() - {name})
    edits = [(each, redirected(each, name, new.name)) for each in callers(workspace, name)]
    for caller, values in edits:
        caller.text_with(values)  # If one cannot take the edit, none is changed.
    for caller, values in edits:
        caller.save(values)
    YamlFile.read(workspace, file.name).rename(renamed)  # Read anew, since it may call itself.
    also = f", also in {', '.join(caller.name for caller, _ in edits)}" if edits else ""
    return Done(f"Renamed {name} to {new.name}{also}.")


@routes("DELETE /api/pipelines/{name}")
def delete_pipeline(context: RequestContext, name: str) -> Done:
    file = _idle_file(context, name)
    if others := [each.name for each in callers(context.workspace, name) if each.name != file.name]:
        raise Conflict(f"'{name}' is run by another. First take it out of {', '.join(others)}.")
    file.delete()
    return Done(f"Deleted {file.name}.")


def _idle_file(context: RequestContext, name: str) -> YamlFile:
    """Return a pipeline's file, which need not be valid. Raises if the pipeline is running."""
    file = YamlFile.read(context.workspace, file_of(context.workspace, name))
    begun = list_runs(context, limit=_RECENT_RUNS, kind="pipeline", name=name, status="running")
    if any(run.status == "running" for run in begun):
        raise Conflict(f"'{name}' is running. Wait for it, or cancel it.")
    return file
