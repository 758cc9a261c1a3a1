"""Stops the processes that a step's own code started, while those of other steps go on.

Steps are threads of one process, so `process_hooks` notes here which step each one is for.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import ClassVar, NamedTuple, Protocol, Self
from weakref import WeakSet

GRACE_SECONDS = 2
"""How long a program has to end by itself before it is killed."""


class Process(Protocol):
    @property
    def pid(self) -> int: ...
    @property
    def returncode(self) -> int | None: ...
    def poll(self) -> int | None: ...
    def send_signal(self, number: int, /) -> None: ...


class Stopped(NamedTuple):
    stopped: int
    spared: int
    """Those that may be working for another step."""


class ChildProcesses:
    """The processes of one step.

    An indirect one is a worker, or was started by a thread of the step. A pool that a module keeps
    serves every step that imports it, so these are spared while another step feeds the same queue.
    """

    _active: ClassVar[set["ChildProcesses"]] = set()
    _sharing: ClassVar = threading.RLock()

    def __init__(self) -> None:
        self._started: dict[Process, bool] = {}
        """Whether each is indirect."""
        self._queues: WeakSet[object] = WeakSet()
        self.pool_closers: list[Callable[[], None]] = []
        self._lock, self._is_stopped = threading.RLock(), False

    def __enter__(self) -> Self:
        with self._sharing:
            self._active.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        with self._sharing:
            self._active.discard(self)

    def feeds(self, queue: object) -> None:
        with self._sharing:
            self._queues.add(queue)

    @contextmanager
    def starting(self, *, is_indirect: bool) -> Iterator[Callable[[Process], None]]:
        """Give a way to note a process that the block starts. A stopped step starts no more."""
        with self._lock:
            if self._is_stopped and not (is_indirect and self._shares_a_queue()):
                raise SystemExit
            self._started = self._running()
            yield lambda process: self._started.update({process: is_indirect})

    @contextmanager
    def stopping(self) -> Iterator[Stopped]:
        """Stop the processes once the block has stopped the code that waits for them."""
        with self._lock:
            self._is_stopped, running, is_shared = True, self._running(), self._shares_a_queue()
        own = [each for each, is_indirect in running.items() if not (is_indirect and is_shared)]
        yield Stopped(len(own), len(running) - len(own))
        # A pool whose workers were killed behind its back would hang the interpreter's exit.
        for close in () if is_shared else self.pool_closers:
            threading.Thread(target=close, daemon=True).start()
        _stop(own)

    def _running(self) -> dict[Process, bool]:
        return {each: how for each, how in self._started.items() if each.returncode is None}

    def _shares_a_queue(self) -> bool:
        with self._sharing:
            return any(self._queues & other._queues for other in self._active - {self})


def _stop(processes: list[Process]) -> None:
    """End programs, and whatever they have started."""
    left = [process for process in processes if _signal(process, signal.SIGTERM)]
    deadline = time.monotonic() + GRACE_SECONDS
    while left and time.monotonic() < deadline:
        time.sleep(0.02)
        left = [process for process in left if _signal(process, 0)]
    for process in left:
        _signal(process, signal.SIGKILL)


def _signal(process: Process, number: int) -> bool:
    """Signal a program's process group, and return whether any of it was left."""
    is_running = process.poll() is None
    with suppress(OSError):
        os.killpg(process.pid, number)
        return True
    with suppress(OSError):  # Its caller chose to put it in another group.
        process.send_signal(number)
    return is_running
