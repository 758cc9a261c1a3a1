"""How a run stands now. The pages, the terminal and the scheduler's alerts all ask here."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime

from sluicegate.core.events import Event, Finished, Started
from sluicegate.core.outcomes import Outcome, now
from sluicegate.history.runs import Run, find_runs, outcomes_of_run
from sluicegate.history.steps import claiming
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.run_log import log_of, read_events
from sluicegate.workspace.folder import Workspace

_DIED = "its process died"
_PROBING = threading.Lock()
"""To ask whether a run is alive is to take its lock, which nobody else must take for the run."""


def root_of(run: Run, history: History) -> Run:
    """Return the outermost run that `run` is part of, which is the one that holds the lock."""
    parents = find_runs(history, id=run.parent_id) if run.parent_id else []
    return root_of(parents[0], history) if parents else run


@contextmanager
def claiming_run(run: Run, history: History, workspace: Workspace) -> Iterator[bool]:
    """Hold the lock that shows a run to be alive, and say whether it was free."""
    with ExitStack() as held:
        with _PROBING:
            is_free = held.enter_context(claiming(history, workspace.state_dir, run.id))
        yield is_free


def as_it_stands(run: Run, history: History, workspace: Workspace) -> Run:
    """Return a run's record, as failed if its process has died. Nothing is stored."""
    if run.status != "running":
        return run
    with _PROBING, claiming(history, workspace.state_dir, root_of(run, history).id) as is_over:
        (run,) = find_runs(history, id=run.id)
    if is_over and run.status == "running":
        mark_lost(run, history, workspace)
    return run


def mark_lost(run: Run, history: History, workspace: Workspace) -> None:
    """Make the record of a run whose process died that of a failure, at its last sign of life."""
    events, root = events_of(run, history, workspace), root_of(run, history)
    steps = ", ".join(unfinished_steps(run, events))
    run.status, run.finished_at = "failed", _last_time(run, events)
    run.details["summary"] = (
        f"Pipeline {run.name} failed: {_DIED}.\n"
        f"Date {run.details.get('date')}, target {history.target}, run {run.id[:8]}.\n"
        + f"It was running: {steps}.\n"
        * bool(steps)
        + "\nIt is not started again by itself. "
        f"Go on with: sluice pipeline resume {root.id[:8]} --target {history.target}"
    )


def events_of(run: Run, history: History, workspace: Workspace) -> list[Event]:
    is_logged = run.kind == "pipeline"
    return read_events(log_of(workspace, run, root_of(run, history))) if is_logged else []


def resumed_at(run: Run) -> datetime | None:
    moment = run.details.get("resumed_at")
    return datetime.fromisoformat(moment) if moment else None


def seconds_worked(run: Run) -> float:
    """Return how long a run has taken so far, without the waits before it was resumed."""
    latest = (run.finished_at or now()) - _last_start(run)
    return float(run.details.get("earlier_seconds", 0)) + max(0, latest.total_seconds())


def unfinished_steps(run: Run, events: Sequence[Event]) -> dict[str, datetime]:
    """Return when each step began that has not ended, since the run last started."""
    start, begun = _last_start(run), {}
    for event in events:
        match event:
            case Started(kind="step", name=name) if event.step == name:
                begun[name] = event.time or run.started_at
            case Finished(Outcome(kind="step", name=name)) if event.step == name:
                begun.pop(name, None)
    return {name: moment for name, moment in begun.items() if moment >= start}


def standing_outcomes(run: Run, history: History, events: Sequence[Event]) -> list[Outcome]:
    """Return how each step or node has ended, without the results that a resume set aside."""
    stored = outcomes_of_run(history, run.id)
    if run.kind != "pipeline":
        return stored
    resumed, kept = resumed_at(run), run.details.get("kept", ())
    latest = {
        outcome.name: outcome
        for outcome in stored
        if not resumed or outcome.started_at >= resumed or outcome.name in kept
    }
    for name, began in unfinished_steps(run, events).items() if run.finished_at else ():
        lost = Outcome(
            id=f"step.{run.name}.{name}",
            name=name,
            kind="step",
            status="error",
            message=_DIED,
            started_at=began,
            seconds=(_last_time(run, events) - began).total_seconds(),
        )
        latest.setdefault(name, lost)
    return list(latest.values())


def _last_start(run: Run) -> datetime:
    return resumed_at(run) or run.started_at


def _last_time(run: Run, events: Sequence[Event]) -> datetime:
    return max([_last_start(run), *(event.time for event in events if event.time)])
