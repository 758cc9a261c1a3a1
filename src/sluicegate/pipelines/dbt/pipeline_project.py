"""The dbt project that a workspace's pipelines run, for commands and pages outside a run."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sluicegate.core.errors import UsageError
from sluicegate.dbt.request import Request
from sluicegate.history.runs import Run, find_runs, last_build, stamp
from sluicegate.history.store import History
from sluicegate.project.definition import FILE
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.masker import MASK
from sluicegate.workspace.profiles import Target

if TYPE_CHECKING:
    from sluicegate.pipelines.spec.definition import Pipeline
    from sluicegate.workspace.documents import Map

_KEPT_CHECKOUTS = 3
"""A command may still be reading an older one."""
_RUNS_SEARCHED = 50


@dataclass(frozen=True)
class ProjectLocation:
    workspace: Workspace
    """With the environment variables that the project needs."""
    folder: Path
    target: Target
    variables: Mapping[str, Any] = field(default_factory=dict)
    commit: str | None = None
    """Set if the folder is sluice's own checkout, in which an edit would be lost."""
    ref: str | None = None
    pipeline: str | None = None
    """Set if the project is as a pipeline's step has it."""


def with_project(request: Request) -> Request:
    """Point a request at the pipelines' project, if the workspace is none and none was named."""
    workspace, options = request.workspace, request.options
    if options.project_dir or (request.project_dir / FILE).exists():
        return request
    if not any(_pipelines_with_projects(workspace)):
        return request
    profiles_dir = request.here / options.profiles_dir if options.profiles_dir else None
    target = workspace.target(options.target, profile=options.profile, profiles_dir=profiles_dir)
    with History(workspace, target.name) as history:
        found = pipeline_project(workspace, target, history)
        assert found
        if options.which == "release":
            found = for_release(workspace, target, history, found, str(options.argument))
    return replace(
        request,
        workspace=found.workspace,
        project_dir=found.folder,
        given_target=found.target,
        project_vars=found.variables,
    )


def pipeline_project(
    workspace: Workspace, target: Target, history: History
) -> ProjectLocation | None:
    """Return the project of the step that last built tables, or else of the first pipeline."""
    if not (pipelines := {each.name: each for each in _pipelines_with_projects(workspace)}):
        return None
    origin = _origin(last_build(history, pipelines), pipelines, history)
    if not origin:
        have_run = (
            name for name in pipelines if find_runs(history, limit=1, kind="pipeline", name=name)
        )
        origin = _Origin(pipelines[next(have_run, next(iter(pipelines)))])
    return _located(workspace, target, history, origin)


def for_release(
    workspace: Workspace, target: Target, history: History, found: ProjectLocation, name: str
) -> ProjectLocation:
    """Return the project as the step that made a table's oldest hold had it.

    A release builds the tables below, and they must come out as that step would have made them.
    """
    from sluicegate.dbt.context import open_project
    from sluicegate.dbt.gate.held import all_holds, next_to_release, node_named
    from sluicegate.pipelines.runtime.planner import has_all_variables
    from sluicegate.pipelines.templates.sandbox import is_template
    from sluicegate.pipelines.templates.values import as_json

    with open_project(
        found.workspace, target=found.target, variables=found.variables, project_dir=found.folder
    ) as project:
        holds = all_holds(project)
        held = next_to_release(holds[node_named(project, name, holds, "is not held").unique_id])
    started_at = held and held.hold.started_at
    commands = (
        find_runs(history, kind="command", started_at=stamp(started_at)) if started_at else []
    )
    pipelines = {each.name: each for each in _pipelines_with_projects(workspace)}
    if not (origin := _origin(next(iter(commands), None), pipelines, history)):
        return found
    written = origin.settings
    is_fixed = not is_template(as_json([written.get("env"), written.get("connection")]))
    if origin.run and not (is_fixed or has_all_variables(origin.run)):
        raise UsageError(
            "this step's `env` or `connection` may rest on a variable that the held run did not "
            "record. Run the pipeline again, or release with --project-dir in that environment.",
            written.place(),
        )
    return _located(workspace, target, history, origin)


class _Origin(NamedTuple):
    pipeline: "Pipeline"
    run: Run | None = None
    step_id: str | None = None

    @property
    def settings(self) -> "Map":
        """Those of its step, or else of the pipeline's first dbt step."""
        steps = [id for id, step in self.pipeline.steps.items() if step.kind == "dbt"]
        if step_id := self.step_id if self.step_id in steps else next(iter(steps), None):
            return self.pipeline.project_settings_of(step_id)
        return self.pipeline.project_settings(workspace_is_project=False)


def _origin(
    command: Run | None, pipelines: Mapping[str, "Pipeline"], history: History
) -> _Origin | None:
    if not (command and command.parent_id):
        return None
    runs = (run for run in find_runs(history, id=command.parent_id) if run.name in pipelines)
    step_id = command.details.get("of_step")
    return next((_Origin(pipelines[run.name], run, step_id) for run in runs), None)


def _located(
    workspace: Workspace, target: Target, history: History, origin: _Origin
) -> ProjectLocation:
    from sluicegate.engines.base.engine import engine_for
    from sluicegate.pipelines.runtime.planner import plan_as_run, plan_draft
    from sluicegate.pipelines.steps.dbt import Dbt
    from sluicegate.pipelines.templates.settings_renderer import render_as

    pipeline, written = origin.pipeline, origin.settings
    if origin.run:
        plan = plan_as_run(workspace, pipeline, target, origin.run)
    else:
        plan = plan_draft(workspace, pipeline, target)
    step = render_as(written, Dbt, plan.scope(engine_for(target)), workspace.mask)
    runs = find_runs(history, limit=_RUNS_SEARCHED, kind="pipeline", name=pipeline.name)
    found = step.find_project(workspace, partial(_fetch, runs), lambda *_: written.place())
    target = replace(target, settings={**target.settings, **step.connection})
    source = found.commit, step.git.ref if step.git else None, pipeline.name
    return ProjectLocation(found.workspace, found.folder, target, found.variables, *source)


def _pipelines_with_projects(workspace: Workspace) -> Iterator["Pipeline"]:
    from sluicegate.pipelines.spec.definition import pipeline_files, read_pipeline

    for name in pipeline_files(workspace):
        with suppress(UsageError):  # Such as a draft.
            pipeline = read_pipeline(workspace, name)
            settings = pipeline.project_settings(workspace_is_project=False)
            if settings.get("git") or settings.get("project"):
                yield pipeline


def _fetch(
    runs: Sequence[Run],
    workspace: Workspace,
    url: str,
    ref: str,
    user: str | None,
    password: str | None,
) -> tuple[Path, str]:
    """Check out the commit that the newest of the runs had, unless that has been done before."""
    from sluicegate.project.packages.git import checkout
    from sluicegate.project.packages.requirements import without_login

    address = without_login(url)
    used = (each for run in runs for each in run.details.get("commits", {}).values())
    # An address that is a secret is not recorded.
    same = (each for each in used if MASK in each["url"] or without_login(each["url"]) == address)
    wanted = next((each["commit"] for each in same if each["ref"] == ref), ref)
    checkouts = workspace.state_dir / "projects"
    key = hashlib.sha256(f"{address}\n{wanted}".encode()).hexdigest()[:12]
    if not (kept := next(checkouts.glob(f"{key}-*"), None)):
        checkouts.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=workspace.state_dir) as scratch:
            new = Path(scratch, "checkout")
            commit = checkout(
                url, wanted, new, environ=workspace.environ, user=user, password=password
            )
            kept = checkouts / f"{key}-{commit}"
            with suppress(OSError):  # Another process has just done the same.
                new.rename(kept)
        for old in sorted(checkouts.iterdir(), key=os.path.getmtime)[:-_KEPT_CHECKOUTS]:
            shutil.rmtree(old, ignore_errors=True)
    return kept, kept.name.partition("-")[2]
