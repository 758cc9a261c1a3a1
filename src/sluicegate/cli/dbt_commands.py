"""The dbt commands on a terminal."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sluicegate.cli.terminal import Terminal, pass_terminal
from sluicegate.dbt.options import HelpWanted, parse_options

if TYPE_CHECKING:
    from sluicegate.dbt.request import Report

# These print their result and nothing else, unless something fails.
_WITHOUT_SUMMARY = ("compile", "docs generate", "run-operation")

_ABOUT_HOLDS = (
    "held",
    "diff",
    "release",
    "discard",
    "backfill",
    "quarantine",
    "versions",
    "rollback",
)


def dbt_command(words: list[str], help: str) -> click.Command:
    """Return a click command that passes its arguments on unparsed, for dbt's own syntax."""

    @pass_terminal
    def run(terminal: Terminal) -> None:
        click.get_current_context().exit(_run(terminal, words))

    return click.Command(None, callback=run, help=help, add_help_option=False)


def _run(terminal: Terminal, words: list[str]) -> int:
    from sluicegate.dbt.invoke import execute
    from sluicegate.dbt.request import Request
    from sluicegate.dbt.summary import summarize
    from sluicegate.engines.base.pool import Warehouses
    from sluicegate.observability.incidents.observer import observe

    started = time.monotonic()
    try:
        options = parse_options(words, os.environ)
    except HelpWanted as wanted:
        terminal.say(wanted.message)
        return 0
    is_quiet = options.quiet or options.json  # A warning among records would spoil them.
    level = "error" if is_quiet else "debug" if options.debug else options.log_level
    terminal.configure(level=level, as_json=options.log_format == "json", colour=options.use_colors)
    here = Path.cwd()
    named = here / Path(options.project_dir).expanduser() if options.project_dir else None
    terminal.enter_project(named)
    workspace = terminal.workspace
    with terminal.interruptible() as cancellation, terminal.reporting() as emit:
        project_dir = named.resolve() if named else workspace.root
        request = Request(options, workspace, project_dir, here, emit, cancellation)
        if options.which in _ABOUT_HOLDS:
            from sluicegate.pipelines.dbt.pipeline_project import with_project

            request = with_project(request)
        report = execute(request)
        with Warehouses() as warehouses:
            observe(report, warehouses=warehouses)
        if options.which == "docs generate":
            _write_docs_page(report, ask_warehouse=not options.empty_catalog)
    if report.outcomes and (report.exit_code or options.which not in _WITHOUT_SUMMARY):
        summary = f"{summarize(report.outcomes)} ({time.monotonic() - started:.1f}s)"
        terminal.conclude(summary, failed=bool(report.exit_code))
    return report.exit_code


def _write_docs_page(report: "Report", *, ask_warehouse: bool) -> None:
    from sluicegate.dbt.commands.docs_serve import PAGE
    from sluicegate.dbt.context import RunContext
    from sluicegate.server.report.page import write_report

    assert report.invocation
    with RunContext(report.invocation, manifest=report.manifest) as project:
        write_report(project, project.target_path / PAGE, "brief" if ask_warehouse else "none")
