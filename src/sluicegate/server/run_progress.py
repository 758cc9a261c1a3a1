"""One run, as its page shows it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec

from sluicegate.core.events import Event
from sluicegate.core.names import Name
from sluicegate.core.outcomes import Outcome, now
from sluicegate.history.runs import Run, find_runs, outcomes_of_run
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.run_log import KEPT_FOLDERS
from sluicegate.pipelines.runtime.run_state import events_of, standing_outcomes, unfinished_steps
from sluicegate.server.past_runs import RunLine, line_of
from sluicegate.workspace.folder import Workspace

_MOST_COMMANDS = 1000
_KEPT = "it had ended before the run was resumed, and no step above it had to run again"
_LOG_IS_GONE = (
    f"What this run printed is not here. Only the last {KEPT_FOLDERS} runs of a pipeline keep "
    "their log, on the machine that ran them."
)


class RunningStep(msgspec.Struct):
    name: Name
    started_at: datetime
    seconds: float


class Reused(msgspec.Struct):
    name: Name
    kind: Name
    why: str
    saved: float
    """The seconds that it took when it last ran."""


class Progress(msgspec.Struct, kw_only=True):
    run: RunLine
    parent_id: Name | None
    summary: str
    reason: str
    """What a person gave for a release, a discard or a rollback."""
    outcomes: list[Outcome]
    """Of each step or node that has ended."""
    running: list[RunningStep]
    reused: list[Reused]
    """The steps that a resume kept and, once the run has ended, the nodes that were not built."""
    events: list[Event]
    """The log, from the event numbered `after`."""
    why_no_log: str


def progress_of(run: Run, history: History, workspace: Workspace, after: int) -> Progress:
    events = events_of(run, history, workspace)
    outcomes = standing_outcomes(run, history, events)
    begun = unfinished_steps(run, events) if run.status == "running" else {}
    ended = {outcome.name for outcome in outcomes}
    return Progress(
        run=line_of(run, history.target),
        parent_id=run.parent_id,
        summary=run.details.get("summary", ""),
        reason=run.details.get("reason", ""),
        outcomes=outcomes,
        running=[
            RunningStep(name, start, (now() - start).total_seconds())
            for name, start in begun.items()
            if name not in ended
        ],
        reused=list(_reused(run, history, outcomes)),
        events=events[after:],
        why_no_log=_LOG_IS_GONE if run.kind == "pipeline" and outcomes and not events else "",
    )


def _reused(run: Run, history: History, outcomes: Sequence[Outcome]) -> Iterator[Reused]:
    for step in outcomes:
        if step.name in run.details.get("kept", ()) and step.status != "skipped":
            yield Reused(step.name, step.kind, _KEPT, step.seconds)
    has_commands = run.kind == "pipeline" and run.finished_at
    commands = find_runs(history, parent_id=run.id, limit=_MOST_COMMANDS) if has_commands else []
    within = [node for command in commands for node in outcomes_of_run(history, command.id)]
    for node in {each.id: each for each in [*outcomes, *reversed(within)]}.values():
        if node.saved is not None:
            yield Reused(node.name, node.kind, node.why_reused, node.saved)
