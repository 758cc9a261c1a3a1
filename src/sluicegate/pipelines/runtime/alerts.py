"""Notifies `on_failure` channels and heartbeat URLs. A failure to do so never fails a run."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from sluicegate.core.errors import SluiceError
from sluicegate.core.events import Emit, Note
from sluicegate.engines.base.engine import engine_for
from sluicegate.pipelines.runtime.planner import RunPlan
from sluicegate.workspace.folder import Workspace

if TYPE_CHECKING:
    from sluicegate.notify.message import Message


def channels_of(plan: RunPlan) -> list[str]:
    return [*plan.workspace.settings.on_failure, *plan.pipeline.outline.on_failure]


class Courier:
    """Delivers on threads of its own, so that no run and no schedule waits for a channel."""

    def __init__(self) -> None:
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.wait()

    def start(self, delivery: Callable[[], object]) -> None:
        with self._lock:
            (thread := threading.Thread(target=delivery, name="courier")).start()
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def alert(
        self,
        workspace: Workspace,
        target_name: str,
        channels: Iterable[str],
        text: str,
        emit: Emit,
        data: Mapping[str, Any],
        url: str | None = None,
    ) -> None:
        """Send `text` to each channel, none of which waits for another."""
        for channel in dict.fromkeys(channels):
            message = alert_of(workspace.mask(text), {**data, "target": target_name}, url)
            self.start(partial(tell, workspace, target_name, channel, message, emit))

    def wait(self) -> None:
        while thread := next(filter(threading.Thread.is_alive, self._threads), None):
            thread.join()


def alert_of(text: str, data: Mapping[str, Any], url: str | None = None) -> "Message":
    """The first line of `text` is the title. `data` is for channels that programs read."""
    from sluicegate.notify.message import Message

    title = text.partition("\n")[0].rstrip(".")
    return Message(title=title, text=text, data=data, url=url, severity="error")


def tell(
    workspace: Workspace, target_name: str, channel: str, message: "Message", emit: Emit
) -> bool:
    """Deliver, log how that went, and return whether it worked."""
    from sluicegate.notify.delivery import send

    try:
        emit(Note(f"Told {channel}: {send(workspace, target_name, channel, message)}"))
    except SluiceError as error:
        emit(Note(f"The alert to {channel} was not delivered: {error}", "warn"))
        return False
    return True


def call_heartbeat(plan: RunPlan, template: str, emit: Emit) -> None:
    import httpx

    # Whoever knows the URL can hide an outage, so no message shows it.
    try:
        url = plan.scope(engine_for(plan.target)).render(template, "url").strip()
        status = httpx.get(url, timeout=10, follow_redirects=True).status_code
        trouble = f"the answer was HTTP {status}" if status >= 400 else None
    except SluiceError as error:
        trouble = error.message
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        trouble = type(error).__name__
    if trouble:
        emit(Note(f"The heartbeat was not delivered: {trouble}", "warn"))
