"""Ways to end work that is taking too long."""

import contextvars
import ctypes
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import Cancelled
from sluicegate.core.events import Emit, Note, ignore
from sluicegate.pipelines.runtime.child_processes import ChildProcesses
from sluicegate.workspace.declarations import Duration

T = TypeVar("T")


@contextmanager
def time_limit(limit: Duration | None, cancellation: Cancellation, what: str) -> Iterator[None]:
    if limit is None:
        yield
        return
    seconds = min(limit.seconds, threading.TIMEOUT_MAX)
    timer = threading.Timer(seconds, cancellation.cancel, [f"{what} timed out after {limit}"])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def until_cancelled(work: Callable[[], T], cancellation: Cancellation, emit: Emit = ignore) -> T:
    """Run code that knows nothing of cancellation. If that comes, stop it and its programs."""
    from sluicegate.pipelines.runtime.process_hooks import adopt_from_this_thread

    result: Future[T] = Future()
    over, children = threading.Event(), ChildProcesses()

    def serve() -> None:
        try:
            adopt_from_this_thread(children)
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)
        over.set()

    thread = threading.Thread(target=contextvars.copy_context().run, args=[serve], daemon=True)
    with children, cancellation.interrupting(over.set):
        thread.start()
        over.wait()
    if result.done():
        return result.result()
    with children.stopping() as (stopped, spared):
        # It gets the exception as soon as it runs Python again, so it does no more of its work.
        ident = ctypes.c_ulong(thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))
    thread.join(0.5)
    if stopped:
        emit(Note(f"Stopped {_programs(stopped)} that it had started."))
    if spared:
        why = "since it shares a pool or a queue with a step that is still going"
        emit(Note(f"Left {_programs(spared)} running, {why}.", "warn"))
    if thread.is_alive():
        left = "It is waiting in a call that cannot be interrupted, and ends when that returns."
        emit(Note(f"{left} Threads that it started may go on.", "warn"))
    raise Cancelled(str(cancellation.reason))


def _programs(count: int) -> str:
    return f"{count} program{'s' * (count > 1)}"
