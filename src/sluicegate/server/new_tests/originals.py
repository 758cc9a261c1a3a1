"""Remembers a properties file as it was before tests were added to it from a page.

Removing them then takes out the entries that were made for them, and none that a person wrote.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

import msgspec

from sluicegate.core.atomic_files import write_atomically
from sluicegate.server.editing.files import DbtYamlFile


class _Record(msgspec.Struct):
    original: bytes | None
    revision: str | None
    """Of the file as it was last saved here. None once someone else has edited it."""


class Original:
    def __init__(self, current: DbtYamlFile) -> None:
        self._current = current
        digest = hashlib.sha256(current.name.encode()).hexdigest()[:16]
        self._path: Path = current.workspace.state_dir / "originals" / f"{digest}.json"
        record = _Record(current.content, current.revision)
        if self._path.exists():
            record = msgspec.json.decode(self._path.read_bytes(), type=_Record)
        self.file = replace(current, content=record.original)
        self.is_restorable = record.revision == current.revision
        """Whether the file has since changed only by tests that were added or removed here."""

    def renew(self) -> None:
        """Take the file as it is now for the original."""
        self.file, self.is_restorable = self._current, True

    def keep(self, saved: DbtYamlFile) -> None:
        record = _Record(self.file.content, saved.revision if self.is_restorable else None)
        write_atomically(self._path, msgspec.json.encode(record))

    def restore(self) -> None:
        self._current.revert_to(self.file)
        self._path.unlink(missing_ok=True)
