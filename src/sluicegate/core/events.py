"""What work reports while it runs. The terminal, the log and the history all read these."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

import msgspec

from sluicegate.core.names import Name
from sluicegate.core.outcomes import Outcome


class _Event(msgspec.Struct, tag=str.lower, kw_only=True):
    step: Name | None = None
    """The pipeline step within which this happened."""
    time: datetime | None = None
    """Set when it is written to a log."""


class Planned(_Event):
    total: int


class Started(_Event):
    id: Name
    name: Name
    kind: Name


class Finished(_Event):
    outcome: Outcome


class Note(_Event):
    """A line for people. `output` is a command's result, such as a name that `ls` lists."""

    text: str
    level: Literal["debug", "info", "warn", "output"] = "info"


class Unlogged(Note, tag="note"):
    """A line that may have hidden values. It is for whoever asked for it, and is not kept."""


Event = Planned | Started | Finished | Note
Emit = Callable[[Event], None]


def ignore(event: Event) -> None:
    """An `Emit` for callers that want only the result."""
