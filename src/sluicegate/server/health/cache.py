"""Caches warehouse answers while nothing changes, since waking one may be slow or billed."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from sluicegate.dbt.context import RunContext
from sluicegate.project.manifest import Manifest

T = TypeVar("T")

_FRESH_FOR = 300
"""Seconds. A machine with a history of its own may have changed the warehouse."""


class CachedAnswer(Generic[T]):
    """A cached answer, valid until a run ends or the project is edited."""

    def __init__(self, find: Callable[[RunContext], list[T]]) -> None:
        self._last: list[T] = []
        self._target: object = None
        self._find, self._turn = find, threading.Lock()
        self._manifest: Manifest | None = None
        self._runs: object = None
        self._until = 0.0

    def forget(self) -> None:
        self._until = 0.0

    def last(self, project: RunContext) -> list[T]:
        """Return the last answer, however old, unless it was about another schema."""
        return self._last if self._target == project.invocation.engine.target else []

    def current(self, project: RunContext) -> list[T]:
        counting = "select count(finished_at), max(finished_at) from runs where target = ?"
        with self._turn:
            runs = project.history.execute(counting, project.history.target)
            is_same = runs == self._runs and project.manifest is self._manifest
            if not is_same or time.monotonic() > self._until:
                self._last, self._target = self._find(project), project.invocation.engine.target
                self._manifest, self._runs = project.manifest, runs
                self._until = time.monotonic() + _FRESH_FOR
            return self._last
