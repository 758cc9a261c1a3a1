"""What the health pages are made of."""

from datetime import datetime
from typing import Literal, get_args

import msgspec

from sluicegate.core.names import Name
from sluicegate.core.outcomes import now

Health = Literal["held", "failing", "stale", "anomalous", "warning", "healthy", "unknown"]

WORST_FIRST: tuple[Health, ...] = get_args(Health)


class Table(msgspec.Struct, kw_only=True):
    """A source, seed, snapshot, model or exposure."""

    id: Name
    name: Name
    kind: Name
    layer: Name
    status: Health
    parents: list[Name]
    summary: str
    tests: int
    built_at: datetime | None


class Problem(msgspec.Struct, kw_only=True):
    status: Health
    table_id: Name | None
    """None where only the history knows of it, as for a project in Git."""
    subject: Name
    title: str
    detail: str
    at: datetime


class HeldTable(msgspec.Struct, kw_only=True):
    table_id: Name
    name: Name
    at: datetime
    tests: list[Name]
    relations: list[Name]
    """Where the rejected rows are."""
    skipped: list[Name]
    """The tables that wait for it."""
    is_exposed: bool = False
    """Whether readers see the failing rows all the same, as through a view on a source."""


class Survey(msgspec.Struct, kw_only=True):
    """The state of all data, now."""

    project: Name | None = None
    tables: list[Table] = []
    """By layer, from the sources to the exposures."""
    healthy: int = 0
    """How many tables pass every check, even where the project is not there to list them."""
    problems: list[Problem] = []
    holds: list[HeldTable] = []
    gaps: list[str] = []
    """What could not be found out, and why."""
    at: datetime = msgspec.field(default_factory=now)
