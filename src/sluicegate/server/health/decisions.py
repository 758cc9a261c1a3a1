"""The releases and discards that people have made, with their reasons."""

from datetime import datetime

import msgspec

from sluicegate.core.names import Name
from sluicegate.history.runs import find_runs
from sluicegate.history.store import History

_SEARCHED = 500


class Decision(msgspec.Struct):
    run_id: Name
    command: Name
    table: Name
    reason: str
    at: datetime


def decisions(history: History) -> list[Decision]:
    """Newest first."""
    found = (
        Decision(run.id, name, run.details["model"], run.details.get("reason", ""), run.started_at)
        for name in ("release", "discard")
        for run in find_runs(history, limit=_SEARCHED, kind="command", name=name)
        if "model" in run.details
    )
    return sorted(found, key=lambda decision: decision.at, reverse=True)
