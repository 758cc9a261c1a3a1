"""How one piece of work ended: a model, a test, a freshness check or a pipeline step."""

import threading
from datetime import UTC, datetime
from typing import Literal

import msgspec

from sluicegate.core.errors import Place
from sluicegate.core.names import Name

Status = Literal["success", "pass", "warn", "fail", "error", "skipped", "no-op", "cancelled"]
Scope = Literal["full", "increment"]
QUARANTINED = "They were quarantined"
"""How a test's remark starts when its rows were set aside."""
FAILED_BEFORE = "It fails only by rows that were published or released before."
"""A test's remark when it only warns, since the new rows are not at fault."""


def now() -> datetime:
    return datetime.now(UTC)


class BadValue(msgspec.Struct, frozen=True):
    """One line of a failed test's sample. `value` is None for NULL."""

    value: str | None
    rows: int


class PublishedFailure(msgspec.Struct, kw_only=True):
    """What a test that held a batch found without that batch."""

    failures: int
    bad_rows: int
    is_sole_cause: bool
    """Whether the batch is proven to add no failing row."""


class Findings(msgspec.Struct, kw_only=True):
    """What a data test found."""

    failures: int
    """The number that thresholds judge, as dbt counts it: `unique` counts repeated values."""
    bad_rows: int = 0
    """How many of the table's rows are behind that number."""
    sample: list[BadValue] = []
    failures_table: Name | None = None
    rows_query: str | None = None
    """A query for the whole rows that fail, where they now are, if the test points at rows."""
    shown_columns: list[Name] | None = None
    """Where `samples: false` hides some of that query's columns, the others, quoted."""
    scope: Scope = "full"
    plan: str = ""
    """How it was answered and why: in a shared scan, alone, or from a stored state."""
    published: PublishedFailure | None = None


class Outcome(msgspec.Struct, kw_only=True):
    id: Name
    name: Name
    kind: Name
    """A dbt resource type, `freshness`, `operation` or `step`."""
    status: Status
    message: str = ""
    place: Place | None = None
    started_at: datetime = msgspec.field(default_factory=now)
    seconds: float = 0.0
    thread: Name = msgspec.field(default_factory=lambda: threading.current_thread().name)
    relation: Name | None = None
    """The table that was built, or the one that was tested."""
    sql: str | None = None
    """The compiled code. For a failed test, the query that shows its rows now."""
    rows_affected: int | None = None
    findings: Findings | None = None
    is_of_unpublished: bool = False
    """Whether a test read rows that the gate then kept back. It says nothing of the published."""
    held_in: Name | None = None
    """Where the rejected rows are, when the gate held this node."""
    can_release: bool = True
    exposed_to: str = ""
    """Who sees the failing rows all the same, in a sentence."""
    has_published: bool = False
    """Whether any of its batches was published, even if a later one was held."""
    passed_guards: list[Name] = []
    """The ids of tests of views on it that passed on its new rows, and have no outcome."""
    quarantined: int = 0
    """How many rows were set aside when the rest was published."""
    gap: str = ""
    """Which missed runs' rows the table lacks. It fails the command, though the node succeeded."""
    is_rolled_back: bool = False
    """Whether a rollback has left it at a version that is not its newest."""
    saved: float | None = None
    """If it was reused, the seconds that it took when it was last built or run."""
    why_reused: str = ""
    is_parents_fault: bool = False
    """Whether the error is that of an ephemeral parent, for which dbt counts a node as skipped."""
    remarks: list[str] = []
    """Sentences for the summary, such as why the gate could not hold a failure."""

    @property
    def failed(self) -> bool:
        return self.status in ("fail", "error")

    @property
    def ran_on_published_rows(self) -> bool:
        return self.status != "skipped" and not self.is_of_unpublished

    @property
    def is_excused(self) -> bool:
        """Whether it only warned because its bad rows were published before."""
        return FAILED_BEFORE in self.remarks

    def as_verdict_on_rows(self) -> "Outcome":
        """Return it as a failure if it is excused."""
        return msgspec.structs.replace(self, status="fail") if self.is_excused else self

    def without_its_batch(self) -> "Outcome":
        """Return what it found of the published rows, if it held a batch and they fail too."""
        if not (self.findings and (before := self.findings.published)):
            return self
        is_same = before.is_sole_cause and before.bad_rows == self.findings.bad_rows
        sample = self.findings.sample if is_same else []
        found = Findings(failures=before.failures, bad_rows=before.bad_rows, sample=sample)
        message = self.message if is_same else "the published rows fail it"
        return msgspec.structs.replace(
            self, findings=found, message=message, is_of_unpublished=False
        )

    def as_reported(self, stopped: str | None) -> "Outcome":
        """Return it as cancelled, if its only error is the reason that the command was stopped."""
        is_cancelled = self.status == "error" and self.message == stopped
        return msgspec.structs.replace(self, status="cancelled") if is_cancelled else self
