"""Makes the standard library's ways to start a process say which step it is for.

A thread works for the step that started it, and a thread pool's task for the one that submitted it.
"""

import os
import signal
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import partial, wraps
from multiprocessing.pool import Pool
from multiprocessing.process import BaseProcess
from queue import Queue
from typing import Any, NamedTuple

from sluicegate.pipelines.runtime.child_processes import ChildProcesses

Call = Callable[..., Any]


class _Owner(NamedTuple):
    children: ChildProcesses
    is_indirect: bool


_owner: ContextVar[_Owner | None] = ContextVar("owner")


def adopt_from_this_thread(children: ChildProcesses) -> None:
    _owner.set(_Owner(children, is_indirect=False))


def _current_owner() -> _Owner | None:
    return _owner.get(getattr(threading.current_thread(), "_sluice_owner", None))


def _hook(holder: object, name: str) -> Callable[[Call], None]:
    """Replace a function, for steps alone, by one that also takes the owner and the original."""

    def install(replacement: Call) -> None:
        original = getattr(holder, name)

        @wraps(original)
        def hooked(*arguments: Any, **options: Any) -> Any:
            if owner := _current_owner():
                return replacement(owner, original, *arguments, **options)
            return original(*arguments, **options)

        setattr(holder, name, hooked)

    return install


@_hook(subprocess.Popen, "__init__")
def _start_program(owner: _Owner, start: Call, process: Any, /, *given: Any, **named: Any) -> None:
    if not named.get("preexec_fn") and named.get("process_group") is None:
        named.setdefault("start_new_session", True)
    with owner.children.starting(is_indirect=owner.is_indirect) as note:
        start(process, *given, **named)
        note(process)


@_hook(os, "system")
def _system(owner: _Owner, system: Call, command: Any) -> int:
    code = subprocess.call(os.fsdecode(command), shell=True)
    return code << 8 if code >= 0 else -code  # As wait(2) gives it.


@_hook(threading.Thread, "start")
def _start_thread(owner: _Owner, start: Call, thread: Any) -> None:
    thread._sluice_owner = owner._replace(is_indirect=True)
    start(thread)


@_hook(ThreadPoolExecutor, "submit")
def _submit(
    owner: _Owner, submit: Call, pool: Any, task: Call, /, *given: Any, **named: Any
) -> Any:
    def run() -> Any:
        token = _owner.set(owner)
        try:
            return task(*given, **named)
        finally:
            _owner.reset(token)

    token = _owner.set(None)  # The pool's threads are nobody's, since they may serve any step.
    try:
        return submit(pool, run)
    finally:
        _owner.reset(token)


@_hook(BaseProcess, "start")
def _start_worker(owner: _Owner, start: Call, process: Any) -> None:
    with owner.children.starting(is_indirect=True) as note:
        process.run = partial(_run_worker, process)
        try:
            start(process)
        finally:
            del process.run
        note(_Worker(process))


def _run_worker(process: BaseProcess) -> None:
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A fork has our handler, which ends nothing.
    type(process).run(process)


class _Worker:
    """A process of `multiprocessing`, with the interface of `subprocess`."""

    def __init__(self, process: BaseProcess) -> None:
        assert process.pid
        self._process, self.pid = process, process.pid

    @property
    def returncode(self) -> int | None:
        with suppress(ValueError):  # It has been closed.
            return self._process.exitcode
        return 0

    def poll(self) -> int | None:
        return self.returncode

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)


@_hook(Pool, "__init__")
def _open_pool(owner: _Owner, open_pool: Call, pool: Any, /, *given: Any, **named: Any) -> None:
    open_pool(pool, *given, **named)
    owner.children.pool_closers.append(pool.terminate)


def _feed(owner: _Owner, call: Call, queue: object, /, *given: Any, **named: Any) -> Any:
    owner.children.feeds(queue)
    return call(queue, *given, **named)


_hook(Queue, "put")(_feed)  # As each task of a `ProcessPoolExecutor` is.
for _name in (
    "apply_async",
    "imap",
    "imap_unordered",
    "map",
    "map_async",
    "starmap",
    "starmap_async",
):
    _hook(Pool, _name)(_feed)

# What a fork starts stays in its process group, and is stopped with it.
os.register_at_fork(after_in_child=lambda: _owner.set(None))
