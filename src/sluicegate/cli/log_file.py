"""`.sluice/sluice.log`: the lines of every command, whatever the screen was told to show."""

import time
from contextlib import suppress
from typing import Self, TextIO

from sluicegate.workspace.folder import Workspace

MAX_BYTES = 10_000_000
"""A larger log becomes `sluice.log.1` when the next command starts."""


class LogFile:
    """A log that cannot be written does not stop the work."""

    def __init__(self, workspace: Workspace) -> None:
        self._file: TextIO | None = None
        is_workspace = any(workspace.root.glob("*.yml")) or (workspace.root / "pipelines").is_dir()
        with suppress(OSError):
            if is_workspace:
                path = workspace.state_dir / "sluice.log"
                if path.exists() and path.stat().st_size > MAX_BYTES:
                    path.replace(path.with_suffix(".log.1"))
                self._file = path.open("a", encoding="utf-8", errors="replace", buffering=1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            if self._file:
                self._file.close()

    def write(self, line: str) -> None:
        with suppress(OSError):
            if self._file:
                self._file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}\n")
