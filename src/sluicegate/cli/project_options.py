"""The flags with which sluice's own commands find a project."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sluicegate.cli.terminal import Terminal, pass_terminal
from sluicegate.core.cancellation import Cancellation
from sluicegate.dbt.options import Options, read_mapping
from sluicegate.dbt.request import Request

if TYPE_CHECKING:
    from sluicegate.dbt.context import RunContext

Opener = Callable[[], AbstractContextManager["RunContext"]]


def pass_project(function: Callable[..., None]) -> Callable[..., None]:
    """Call `function` with the terminal and the open project."""

    @pass_opener
    @wraps(function)
    def opened(terminal: Terminal, _: str | None, opener: Opener, /, **rest: Any) -> None:
        with opener() as project:
            function(terminal, project, **rest)

    return opened


def pass_opener(function: Callable[..., None]) -> Callable[..., None]:
    """Call `function` with the terminal, the target's name if given, and what opens the project."""

    @click.option("--target", "-t", help="The profile's target.")
    @click.option("--vars", "variables", default="", help="Variables, as a YAML mapping.")
    @click.option(
        "--project-dir",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        help="Where dbt_project.yml is, if not at the top of the workspace.",
    )
    @pass_terminal
    @wraps(function)
    def located(
        terminal: Terminal,
        /,
        target: str | None,
        variables: str,
        project_dir: Path | None,
        **rest: Any,
    ) -> None:
        terminal.enter_project(project_dir)
        function(terminal, target, partial(_open, terminal, target, variables, project_dir), **rest)

    return located


@contextmanager
def _open(
    terminal: Terminal, target: str | None, variables: str, project_dir: Path | None
) -> Iterator["RunContext"]:
    from sluicegate.dbt.context import open_project
    from sluicegate.pipelines.dbt.pipeline_project import with_project

    workspace, given = terminal.workspace, read_mapping(variables, "--vars")
    named = str(project_dir) if project_dir else None
    options = Options(which="", target=target, vars=given, project_dir=named)
    with terminal.reporting() as emit:
        # The profile is found as `build` finds it, so both reach the same warehouse.
        folder = project_dir or workspace.root
        request = Request(options, workspace, folder, Path.cwd(), emit, Cancellation())
        request = with_project(request)
        with open_project(
            request.workspace,
            target=request.target,
            variables=request.variables,
            project_dir=request.project_dir,
            emit=emit,
        ) as project:
            yield project
