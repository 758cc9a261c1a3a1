"""What a run shares with the pipelines that it starts."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.events import Emit, Note
from sluicegate.engines.base.pool import Warehouses
from sluicegate.history.runs import save_run
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.alerts import Courier
from sluicegate.pipelines.runtime.checkouts import Checkouts
from sluicegate.pipelines.runtime.planner import RunPlan
from sluicegate.pipelines.runtime.run_log import folder_of
from sluicegate.pipelines.runtime.timeouts import until_cancelled
from sluicegate.pipelines.runtime.warehouse_lock import Turns
from sluicegate.workspace.folder import Workspace

if TYPE_CHECKING:
    from sluicegate.notify.message import Message


class DeferredMessage(NamedTuple):
    target: str
    channel: str
    message: "Message"


@dataclass(frozen=True)
class RunResources:
    workspace: Workspace
    history: History
    warehouses: Warehouses
    turns: Turns
    checkouts: Checkouts
    courier: Courier
    unsent: list[DeferredMessage] | None
    """In a backfill, messages collect here instead of going out."""
    clock: Callable[[], datetime]

    def send(
        self, target: str, cancellation: Cancellation, channel: str, message: "Message"
    ) -> str:
        from sluicegate.notify.delivery import send

        if self.unsent is None:
            return until_cancelled(
                lambda: send(self.workspace, target, channel, message, cancellation), cancellation
            )
        self.unsent.append(DeferredMessage(target, channel, message))
        return "the backfill's summary"


@contextmanager
def open_resources(
    plan: RunPlan,
    history: History,
    emit: Emit,
    turns: Turns,
    courier: Courier,
    unsent: list[DeferredMessage] | None,
    clock: Callable[[], datetime],
) -> Iterator[RunResources]:
    workspace, record = plan.workspace, plan.record
    folder = folder_of(workspace, record) / ".git-checkouts"
    checkouts = Checkouts(folder, record.details["commits"], lambda: save_run(history, record))
    with closing(checkouts), turns.warehouses(lambda why: emit(Note(why, "warn"))) as warehouses:
        yield RunResources(workspace, history, warehouses, turns, checkouts, courier, unsent, clock)
