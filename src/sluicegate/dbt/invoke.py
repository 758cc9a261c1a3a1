"""Run any dbt command, given as the words that a user would type."""

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.events import Emit, ignore
from sluicegate.dbt.options import Options, parse_options
from sluicegate.dbt.request import Report, Request
from sluicegate.engines.base.pool import Warehouses
from sluicegate.workspace.dotenv_file import unset_variables
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.profiles import Target

__all__ = ["Report", "check_words", "execute", "invoke"]

_SHARED_MODULES = dict.fromkeys(["run", "test", "seed", "snapshot"], "build")


def check_words(words: Sequence[str]) -> Options:
    return parse_options(words, {})


def invoke(
    words: Sequence[str],
    workspace: Workspace,
    *,
    project_dir: Path | None = None,
    target: Target | None = None,
    variables: Mapping[str, Any] | None = None,
    emit: Emit = ignore,
    cancellation: Cancellation | None = None,
    warehouses: Warehouses | None = None,
    parent_id: str | None = None,
    step_id: str | None = None,
    project_vars: Mapping[str, Any] | None = None,
    seen: str | None = None,
) -> Report:
    """`target` takes the place of the project's profile. `--vars` beats `variables`."""
    if project_dir:
        workspace = workspace.with_environment(unset_variables(project_dir, workspace.environ))
    options = parse_options(words, workspace.environ)
    return execute(
        Request(
            options=msgspec.structs.replace(options, vars={**(variables or {}), **options.vars}),
            workspace=workspace,
            project_dir=(project_dir or workspace.root) / (options.project_dir or ""),
            here=workspace.root,
            emit=emit,
            cancellation=cancellation or Cancellation(),
            given_target=target,
            warehouses=warehouses,
            parent_id=parent_id,
            step_id=step_id,
            project_vars=project_vars or {},
            seen=seen,
        )
    )


def execute(request: Request) -> Report:
    which = request.options.which
    module = _SHARED_MODULES.get(which) or which.replace("-", "_").replace(" ", "_")
    report: Report = importlib.import_module(f"sluicegate.dbt.commands.{module}").execute(request)
    return report
