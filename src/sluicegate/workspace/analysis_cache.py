"""Cache what is read from SQL on disk: importing sqlglot and parsing outlast a small query."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from sluicegate.workspace.folder import Workspace

MAX_BYTES = 20_000_000
"""A larger file is deleted. SQL that contains today's date adds lines every day."""

_ANALYSING_CODE = Path(__file__).parents[1] / "sql"

T = TypeVar("T")


class AnalysisCache(Generic[T]):
    """Returns what `analyse` gives for a text and the dialect, which is of the type `kind`."""

    def __init__(
        self,
        workspace: Workspace,
        dialect: str,
        name: str,
        kind: Any,
        analyse: Callable[[str, str], T],
    ) -> None:
        self._workspace, self._dialect, self._name = workspace, dialect, name
        self._kind, self._analyse = kind, analyse
        self._known: dict[str, T] = {}
        self._lock = threading.Lock()
        self.may_store = True
        """False once a text may have values that must not be kept."""

    def __call__(self, sql: str) -> T:
        if sql not in self._known:
            with self._lock:
                key = hashlib.sha256(self._salt + sql.encode()).hexdigest().encode()
                if sql not in self._known:
                    self._known[sql] = self._load(key, sql)
        return self._known[sql]

    @cached_property
    def _salt(self) -> bytes:
        """A digest of the analysing code, so that an upgrade invalidates the cache."""
        code = b"".join(path.read_bytes() for path in sorted(_ANALYSING_CODE.rglob("*.py")))
        return hashlib.sha256(code + self._dialect.encode()).digest()

    @cached_property
    def _path(self) -> Path:
        return self._workspace.state_dir / f"{self._name}.cache"

    @cached_property
    def _lines(self) -> dict[bytes, bytes]:
        with suppress(OSError):
            if self._path.stat().st_size <= MAX_BYTES:
                lines = (line.partition(b" ") for line in self._path.read_bytes().splitlines())
                return {key: stored for key, _, stored in lines}
            self._path.unlink()
        return {}

    def _load(self, key: bytes, sql: str) -> T:
        with suppress(KeyError, msgspec.DecodeError):
            stored: T = msgspec.json.decode(self._lines[key], type=self._kind)
            return stored
        found = self._analyse(sql, self._dialect)
        if self.may_store and self._workspace.mask(sql) == sql:
            with suppress(OSError), self._path.open("ab", buffering=0) as file:
                file.write(b"\n%s %s" % (key, msgspec.json.encode(found)))
        return found
