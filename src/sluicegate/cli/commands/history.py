"""`sluice history`."""

from collections import Counter
from datetime import datetime

import click

from sluicegate.cli.terminal import Terminal, pass_terminal
from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.core.outcomes import Outcome
from sluicegate.history.results import names_with_results, tallies
from sluicegate.history.runs import Run, find_runs, outcomes_of_node
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.run_state import (
    as_it_stands,
    events_of,
    seconds_worked,
    standing_outcomes,
)
from sluicegate.workspace.folder import Workspace

_SHORT_ID = 8
_RUNS_SEARCHED = 10_000


@click.command("history")
@click.argument("name", required=False)
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, help="How many to show.")
@click.option("--target", "-t", help="The profile's target.")
@click.option("--json", "as_json", is_flag=True, help="Print whole records as JSON.")
@pass_terminal
def command(
    terminal: Terminal, name: str | None, limit: int, target: str | None, as_json: bool
) -> None:
    """List the latest runs, or the results of NAME: a test, a model or a run's id."""
    workspace = terminal.workspace
    with History(workspace, workspace.target(target).name) as history:
        stored = [] if name else find_runs(history, limit=limit)
        runs = [as_it_stands(run, history, workspace) for run in stored]
        outcomes = _outcomes(history, workspace, name, limit) if name else []
        if as_json:
            terminal.say_json(runs or outcomes)
        elif runs:
            header = ["run", "started (UTC)", "what", "status", "seconds", "results"]
            terminal.table(header, [_run_row(history, workspace, run) for run in runs])
        elif outcomes:
            header = ["started (UTC)", "name", "status", "bad rows", "scope", "seconds", "how"]
            terminal.table(header, map(_outcome_row, outcomes))
        else:
            terminal.say("That run has no results." if name else "Nothing has run yet.")


def _outcomes(history: History, workspace: Workspace, typed: str, limit: int) -> list[Outcome]:
    names = names_with_results(history)
    if ids := [node_id for node_id, name in names.items() if typed in (node_id, name)]:
        found = [
            each for node_id in ids for each in outcomes_of_node(history, node_id, limit=limit)
        ]
        return sorted(found, key=lambda outcome: outcome.started_at, reverse=True)[:limit]
    for run in find_runs(history, limit=_RUNS_SEARCHED):
        if typed in (run.id, run.id[:_SHORT_ID]):
            return _outcomes_of(as_it_stands(run, history, workspace), history, workspace)
    raise UsageError(
        f"the history of '{history.target}' has nothing named '{typed}'."
        + did_you_mean(typed, names.values())
    )


def _outcomes_of(run: Run, history: History, workspace: Workspace) -> list[Outcome]:
    return standing_outcomes(run, history, events_of(run, history, workspace))


def _run_row(history: History, workspace: Workspace, run: Run) -> list[str]:
    counts = (
        Counter[str](sorted(step.status for step in _outcomes_of(run, history, workspace)))
        if run.kind == "pipeline"
        else tallies(history, run.id)
    )
    seconds = f"{seconds_worked(run):.1f}"
    results = ", ".join(f"{count} {status}" for status, count in counts.items())
    return [run.id[:_SHORT_ID], _time(run.started_at), run.name, run.status, seconds, results]


def _outcome_row(outcome: Outcome) -> list[str]:
    found = outcome.findings
    how = found.plan if found else outcome.message.partition("\n")[0]
    return [
        *(_time(outcome.started_at), outcome.name, "held" if outcome.held_in else outcome.status),
        *((f"{found.bad_rows:,}", found.scope) if found else ("", "")),
        f"{outcome.seconds:.2f}",
        f"{how}: {outcome.why_reused}" if outcome.why_reused else how,
    ]


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}"
