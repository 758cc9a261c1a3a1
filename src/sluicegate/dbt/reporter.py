"""Collects a command's outcomes, and tells of each as it comes."""

import time
from collections.abc import Callable
from typing import Any

from sluicegate.core.errors import Place, QueryError, SluiceError
from sluicegate.core.events import Emit, Finished, Started
from sluicegate.core.outcomes import Outcome, Status
from sluicegate.dbt.context import RunContext
from sluicegate.project.nodes import Node
from sluicegate.quality.privacy import privacy_of


class Reporter:
    def __init__(self, project: RunContext, emit: Emit, *, fail_fast: bool = False) -> None:
        self.outcomes: list[Outcome] = []
        self.by_id: dict[str, Outcome] = {}
        self._emit = emit
        self._cancellation = project.cancellation
        self._privacy = privacy_of(project.compiler)
        self._fail_fast = fail_fast
        self._failed = False

    @property
    def stopped(self) -> bool:
        """Nothing more should start."""
        return bool(self._cancellation.reason) or (self._fail_fast and self._failed)

    def report(self, *outcomes: Outcome) -> None:
        for outcome in outcomes:
            self._failed |= outcome.failed
            self.outcomes.append(outcome)
            self.by_id[outcome.id] = outcome
            shown = self._privacy.shown_outcome(outcome)
            self._emit(Finished(shown.as_reported(self._cancellation.reason)))

    def skip(self, *nodes: Node, why: str = "") -> None:
        self.report(*(outcome_of(node, "skipped", message=why) for node in nodes))

    def attempt(self, node: Node, work: Callable[[Outcome], None]) -> Outcome:
        """Time `work`, which fills in the outcome. Its errors become the outcome's."""
        self._emit(Started(node.unique_id, node.name, node.resource_type))
        outcome, started = outcome_of(node, "success"), time.monotonic()
        try:
            work(outcome)
        except SluiceError as error:
            reads_data = node.resource_type != "unit_test"
            outcome.status = "error"
            outcome.message = (
                self._privacy.shown_message(error, node) if reads_data else error.message
            )
            outcome.place = error.place or place_of(error, node)
        outcome.seconds = time.monotonic() - started
        return outcome


def versioned_name(node: Node) -> str:
    return node.name if node.version is None else f"{node.name}.v{node.version}"


def outcome_of(node: Node, status: Status, **details: Any) -> Outcome:
    return Outcome(
        id=node.unique_id,
        name=versioned_name(node),
        kind=node.resource_type,
        status=status,
        place=node.place,
        **details,
    )


def place_of(error: SluiceError, node: Node) -> Place:
    """The line of the user's file that is most like the one that the warehouse pointed at."""
    if not isinstance(error, QueryError) or error.offset is None or node.place.line:
        return node.place
    import difflib

    start = error.sql.rfind("\n", 0, error.offset) + 1
    sent = error.sql[start:].partition("\n")[0].strip()
    written = [line.strip() for line in node.raw_code.splitlines()]
    near = difflib.get_close_matches(sent, written, n=1, cutoff=0.4)
    return Place(node.place.file, written.index(near[0]) + 1) if near else node.place
