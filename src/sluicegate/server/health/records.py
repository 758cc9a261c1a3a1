"""What the health pages are made of."""

from datetime import datetime
from typing import Literal, get_args

import msgspec

from sluicegate.core.names import Name
from sluicegate.core.outcomes import now

Health = Literal[
    "held", "failing", "stale", "anomalous", "warning", "skipped", "untested", "healthy", "unknown"
]

WORST_FIRST: tuple[Health, ...] = get_args(Health)


class Table(msgspec.Struct, kw_only=True):
    """A source, seed, snapshot, model or exposure."""

    id: Name
    name: Name
    kind: Name
    layer: Name
    status: Health
    reason: str = ""
    """Why it has that status, where no problem of its own says so."""
    parents: list[Name]
    summary: str
    tests: int
    built_at: datetime | None
    """When it was last published."""


class Problem(msgspec.Struct, kw_only=True):
    status: Health
    table_id: Name | None
    """None where only the history knows of it, as when the project cannot be read."""
    subject: Name
    title: str
    detail: str
    at: datetime


class PastRun(msgspec.Struct):
    at: datetime | None
    variables: str


class NamedTest(msgspec.Struct):
    id: Name
    name: Name
    has_rows: bool
    """A monitor points at none."""


class Batch(msgspec.Struct, kw_only=True):
    """What one run left held of a table."""

    id: Name
    """Changes whenever the hold or its rows do."""
    run: PastRun
    state: Literal["rejected", "waiting", "leftover"]
    why: str
    is_at_fault: bool
    """If not, it is held only because of another batch or table, or of published rows."""
    failed_before: list[Name]
    """The names of those of its tests that the published rows fail without it too."""
    is_new_definition: bool
    """Whether it is a view whose SQL differs from that of the published one."""
    tests: list[NamedTest]
    relation: Name | None
    """Where its rows are. None for a source or a view whose failed tests are only on record."""
    release: str | None
    discard: str | None
    """What each would do, if this batch is the one that it would act on."""


class Missed(msgspec.Struct, kw_only=True):
    id: Name
    is_gap: bool
    why: str
    runs: list[PastRun]


class HeldTable(msgspec.Struct, kw_only=True):
    """A table that has held batches, or has missed runs."""

    table_id: Name
    name: Name
    is_held: bool
    """Rows that are only left over hold nothing."""
    is_exposed: bool
    """Whether readers see the failing rows all the same, as through a view on a source."""
    readers: str
    """What they see now."""
    batches: list[Batch]
    """Oldest first."""
    skipped: list[Name]
    """The tables that wait for it."""
    built_without: list[Name]
    """Those that it kept back, and that have been built since. A release builds them again."""
    missed: Missed | None


class Origin(msgspec.Struct, kw_only=True):
    """Which build the pages show, of a project that only the pipelines name."""

    pipeline: Name
    schema: Name
    ref: str | None
    commit: Name | None
    elsewhere: int
    """How many tables have their latest results in another schema."""
    failing_elsewhere: list[Name]


class Survey(msgspec.Struct, kw_only=True):
    """The state of all data, now."""

    project: Name | None = None
    commit: Name | None = None
    """For a project that pipelines take from Git."""
    origin: Origin | None = None
    tables: list[Table] = []
    """By layer, from the sources to the exposures."""
    healthy: int = 0
    """How many tables pass every check, even where the project is not there to list them."""
    skipped: int = 0
    untested: int = 0
    problems: list[Problem] = []
    holds: list[HeldTable] = []
    gaps: list[str] = []
    """What could not be found out, and why."""
    at: datetime = msgspec.field(default_factory=now)
