"""`sluice pipeline`."""

import datetime
import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import click

from sluicegate.cli.terminal import Terminal, pass_terminal
from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.core.outcomes import now
from sluicegate.history.runs import Run, find_runs
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.backfill import Backfill
from sluicegate.pipelines.runtime.launcher import find_resumable, find_run, launch
from sluicegate.pipelines.runtime.planner import RunPlan, plan_resume, plan_run, plan_single_step
from sluicegate.pipelines.runtime.run_state import as_it_stands, seconds_worked
from sluicegate.pipelines.runtime.summary import format_seconds, without_steps
from sluicegate.pipelines.schedules import doubts_about, is_scheduler_running
from sluicegate.pipelines.spec.dead_links import dead_links
from sluicegate.pipelines.spec.definition import Pipeline, pipeline_files, read_pipeline
from sluicegate.pipelines.spec.validation import NotPassed, find_faults, passed_variables
from sluicegate.workspace.documents import parse_yaml
from sluicegate.workspace.folder import Workspace

Variables = dict[str, Any]


def _mapping(context: click.Context, option: click.Parameter, text: str) -> Variables:
    given = parse_yaml(text, "--vars", strict=True)
    if not isinstance(given, dict) or not all(isinstance(name, str) for name in given):
        raise UsageError("--vars takes a YAML mapping, such as '{name: value}'.")
    return dict(given)


def _date(context: click.Context, option: click.Parameter, text: str | None) -> object:
    try:
        return text and datetime.date.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(f"'{text}' is not a date such as 2025-01-31.") from None


with_target = click.option("--target", "-t", help="The target of every step.")
with_vars = click.option(
    "--vars", "variables", default="{}", callback=_mapping, help="Variables, as a YAML mapping."
)


class _Verbs(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if (word := args[0]) not in self.commands and not ctx.resilient_parsing:
            hint = did_you_mean(word, self.commands) or f" To run it: sluice pipeline run {word}"
            ctx.fail(f"there is no command '{word}'.{hint}")
        return super().resolve_command(ctx, args)


@click.group("pipeline", cls=_Verbs)
def command() -> None:
    """Check, run and resume the pipelines in pipelines/."""


@command.command()
@click.argument("name")
@with_vars
@with_target
@click.option("--date", callback=_date, help="The run's date. Default: today.")
@click.option("--step", help="Run this step alone, with the outputs that its ancestors last had.")
@pass_terminal
def run(
    terminal: Terminal,
    name: str,
    variables: Variables,
    target: str | None,
    date: datetime.date | None,
    step: str | None,
) -> None:
    """Check the pipeline NAME, then run it."""
    workspace = terminal.workspace
    plan = plan_run(
        workspace, name, workspace.target(target), variables=variables, date=date, for_step=step
    )
    if step:
        with History(workspace, plan.target.name) as history:
            plan = plan_single_step(plan, step, history)
    _carry_out(plan, terminal)


@command.command()
@click.argument("wanted", metavar="[NAME|RUN_ID]", required=False)
@with_vars
@with_target
@pass_terminal
def resume(
    terminal: Terminal, wanted: str | None, variables: Variables, target: str | None
) -> None:
    """Go on from the failed steps of a run, by default the last that failed."""
    workspace = terminal.workspace
    chosen = workspace.target(target)
    with History(workspace, chosen.name) as history:
        record = find_resumable(workspace, history, wanted)
        plan = plan_resume(workspace, record, chosen, history, variables)
    _carry_out(plan, terminal)


def _carry_out(plan: RunPlan, terminal: Terminal) -> None:
    with terminal.interruptible() as cancellation, terminal.reporting() as emit:
        record = launch(plan, emit, cancellation)
    _conclude(terminal, record.details["summary"], record.status == "success")


def _conclude(terminal: Terminal, summary: str, succeeded: bool) -> None:
    terminal.conclude(without_steps(summary), failed=not succeeded)
    click.get_current_context().exit(0 if succeeded else 1)


@command.command()
@click.argument("name")
@click.option("--from", "first", required=True, callback=_date, help="The first date.")
@click.option("--to", "last", required=True, callback=_date, help="The last date, included.")
@click.option("--again", is_flag=True, help="Also run the dates that have succeeded.")
@with_vars
@with_target
@pass_terminal
def backfill(
    terminal: Terminal,
    name: str,
    first: datetime.date,
    last: datetime.date,
    again: bool,
    variables: Variables,
    target: str | None,
) -> None:
    """Run NAME for each date in order. The same command goes on from where it stopped."""
    workspace = terminal.workspace
    job = Backfill(workspace, name, workspace.target(target), first, last, variables)
    with terminal.interruptible() as cancellation, terminal.reporting() as emit:
        succeeded, summary = job.run(emit, cancellation, again=again)
    _conclude(terminal, summary, succeeded)


@command.command()
@click.argument("name", required=False)
@with_vars
@with_target
@pass_terminal
def check(terminal: Terminal, name: str | None, variables: Variables, target: str | None) -> None:
    """Validate NAME, or every pipeline, and run nothing."""
    workspace = terminal.workspace
    chosen, files = workspace.target(target), pipeline_files(workspace)
    if not files and not name:
        raise UsageError("there are no pipelines. Write one as pipelines/NAME.yml.")
    complaints: dict[str, UsageError] = {}
    others = _readable_pipelines(workspace)
    for each in [name] if name else files:
        try:
            pipeline = read_pipeline(workspace, each)
            given = _variables_given(each, variables, others.values())
            errors = [fault.error for fault in find_faults(pipeline, workspace, chosen, given)]
        except UsageError as error:
            errors = [error]
        faults = {str(error): error for error in errors if not isinstance(error, NotPassed)}
        complaints |= faults
        if not faults:
            terminal.say(f"{files[each]} is valid{', if its run is given --vars' * bool(errors)}.")
            for reminder in dict.fromkeys(map(str, errors)):
                terminal.say(f"  {reminder}")
            for step, reason in dead_links(pipeline):
                terminal.say(f"  {step.place}: {reason}")
            schedule = pipeline.outline.schedule
            for doubt in doubts_about(schedule, workspace, target) if schedule else ():
                terminal.say(f"  But {doubt.message}")
    for complaint in complaints.values():
        terminal.print_error(complaint)
    click.get_current_context().exit(2 if complaints else 0)


def _readable_pipelines(workspace: Workspace) -> dict[str, Pipeline]:
    found = {}
    for name in pipeline_files(workspace):
        with suppress(UsageError):
            found[name] = read_pipeline(workspace, name)
    return found


def _variables_given(
    name: str, variables: Variables, pipelines: Collection[Pipeline]
) -> set[str] | None:
    """Return the variables that `name` gets from --vars and its callers. None if unknown."""
    steps = (step for pipeline in pipelines for step in pipeline.steps.values())
    passed = [
        passed_variables(s) for s in steps if (s.kind, s.settings.get("name")) == ("pipeline", name)
    ]
    return None if None in passed else {*variables}.union(*filter(None, passed))


@command.command("list")
@with_target
@pass_terminal
def list_(terminal: Terminal, target: str | None) -> None:
    """List the pipelines, with their schedules and their last runs."""
    workspace = terminal.workspace
    readable = _readable_pipelines(workspace)
    rows = []
    with History(workspace, workspace.target(target).name) as history:
        for name in pipeline_files(workspace):
            stored = find_runs(history, kind="pipeline", name=name, limit=1000)
            whole = [run for run in stored if run.details["trigger"] != "step"]
            last = [as_it_stands(run, history, workspace) for run in whole[:1]]
            ending = f"{last[0].status}, {_time(last[0].started_at)}" if last else "never"
            rows.append([name, *_planned(readable.get(name)), ending])
    terminal.table(["pipeline", "steps", "schedule", "next run", "last run"], rows)
    is_scheduled = any(pipeline.outline.schedule for pipeline in readable.values())
    if is_scheduled and not is_scheduler_running(workspace):
        terminal.say("No scheduler is running here. `sluice scheduler` or `sluice ui` is one.")


def _planned(pipeline: Pipeline | None) -> list[object]:
    if pipeline is None:
        return ["invalid", "", ""]
    if not (schedule := pipeline.outline.schedule):
        return [len(pipeline.steps), "", ""]
    upcoming = next(schedule.times_after(now()))
    return [len(pipeline.steps), f"{schedule.cron} {schedule.timezone}", _time(upcoming)]


@command.command()
@click.argument("wanted", metavar="[NAME|RUN_ID]", required=False)
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, help="How many to list.")
@with_target
@pass_terminal
def runs(terminal: Terminal, wanted: str | None, limit: int, target: str | None) -> None:
    """List past runs, newest first, or print the summary of one."""
    workspace = terminal.workspace
    with History(workspace, workspace.target(target).name) as history:
        if wanted and wanted not in pipeline_files(workspace):
            record = as_it_stands(find_run(workspace, history, wanted), history, workspace)
            terminal.conclude(record.details.get("summary", "It has not ended."), failed=False)
            return
        named = {"name": wanted} if wanted else {}
        stored = find_runs(history, limit=limit, kind="pipeline", **named)
        found = [as_it_stands(run, history, workspace) for run in stored]
    header = ["run", "pipeline", "date", "status", "started", "took", "trigger", "commit"]
    terminal.table(header, map(_listed, found))


def _listed(run: Run) -> list[str]:
    took = format_seconds(seconds_worked(run))
    commits = " ".join(commit["commit"][:12] for commit in run.details["commits"].values())
    facts = [run.id[:8], run.name, run.details["date"], run.status, _time(run.started_at)]
    return [*facts, took, run.details["trigger"], commits]


def _time(moment: datetime.datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


@command.command()
def schema() -> None:
    """Print the JSON Schema of pipeline files, for an editor."""
    from sluicegate.pipelines.spec.json_schema import pipeline_schema

    click.echo(json.dumps(pipeline_schema(), indent=2))
