"""Stops the programs that a step's own code started, while those of other steps go on.

Steps are threads of one process, so `subprocess` and `os.system` are made to note who asked.
"""

import os
import signal
import subprocess
import time
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

GRACE_SECONDS = 2
"""How long a program has to end by itself before it is killed."""

_owner: ContextVar["ChildProcesses | None"] = ContextVar("owner", default=None)


class ChildProcesses:
    def __init__(self) -> None:
        self._started: list[subprocess.Popen[Any]] = []

    def adopt_from_this_thread(self) -> None:
        _hook()
        _owner.set(self)

    def add(self, process: "subprocess.Popen[Any]") -> None:
        self._started = [*self.running(), process]

    def running(self) -> list["subprocess.Popen[Any]"]:
        return [process for process in self._started if process.returncode is None]


def stop(processes: list["subprocess.Popen[Any]"]) -> None:
    """End programs, and whatever they have started."""
    left = [process for process in processes if _signal(process, signal.SIGTERM)]
    deadline = time.monotonic() + GRACE_SECONDS
    while left and time.monotonic() < deadline:
        time.sleep(0.02)
        left = [process for process in left if _signal(process, 0)]
    for process in left:
        _signal(process, signal.SIGKILL)


def _signal(process: "subprocess.Popen[Any]", number: int) -> bool:
    """Signal a program's process group, and return whether any of it was left."""
    is_running = process.poll() is None
    with suppress(OSError):
        os.killpg(process.pid, number)
        return True
    with suppress(OSError):  # Its caller chose to put it in another group.
        process.send_signal(number)
    return is_running


@cache
def _hook() -> None:
    start, system = subprocess.Popen.__init__, os.system

    @wraps(start)
    def start_for_owner(process: Any, *arguments: Any, **options: Any) -> None:
        owner = _owner.get()
        if owner and not options.get("preexec_fn") and options.get("process_group") is None:
            options.setdefault("start_new_session", True)
        start(process, *arguments, **options)
        if owner:
            owner.add(process)

    @wraps(system)
    def system_for_owner(command: Any) -> int:
        if not _owner.get():
            return system(command)
        code = subprocess.call(os.fsdecode(command), shell=True)
        return code << 8 if code >= 0 else -code  # As wait(2) gives it.

    subprocess.Popen.__init__ = start_for_owner  # type: ignore[method-assign,assignment]
    os.system = system_for_owner
