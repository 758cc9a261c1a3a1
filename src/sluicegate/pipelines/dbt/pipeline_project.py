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
from typing import TYPE_CHECKING, Any

from sluicegate.core.errors import UsageError
from sluicegate.dbt.request import Request
from sluicegate.history.runs import Run, find_runs
from sluicegate.history.store import History
from sluicegate.project.definition import FILE
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.masker import MASK
from sluicegate.workspace.profiles import Target

if TYPE_CHECKING:
    from sluicegate.pipelines.spec.definition import Pipeline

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
    """Return the project of the first pipeline by name, of those that have run if any has."""
    if not (pipelines := list(_pipelines_with_projects(workspace))):
        return None
    from sluicegate.engines.base.engine import engine_for
    from sluicegate.pipelines.runtime.planner import plan_draft
    from sluicegate.pipelines.steps.dbt import Dbt
    from sluicegate.pipelines.templates.settings_renderer import render_as

    have_run = (p for p in pipelines if find_runs(history, limit=1, kind="pipeline", name=p.name))
    pipeline = next(have_run, pipelines[0])
    written = pipeline.project_settings(workspace_is_project=False)
    first = next((step.settings for step in pipeline.steps.values() if step.kind == "dbt"), None)
    if first and first.get("connection"):
        written["connection"] = first["connection"]
    scope = plan_draft(workspace, pipeline, target).scope(engine_for(target))
    step = render_as(written, Dbt, scope, workspace.mask)
    runs = find_runs(history, limit=_RUNS_SEARCHED, kind="pipeline", name=pipeline.name)
    found = step.find_project(workspace, partial(_fetch, runs), lambda *_: written.place())
    target = replace(target, settings={**target.settings, **step.connection})
    return ProjectLocation(found.workspace, found.folder, target, found.variables, found.commit)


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
