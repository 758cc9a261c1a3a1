"""Find a package's files, leaving out what `.dbtignore` names."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from sluicegate.core.errors import Place, UsageError
from sluicegate.project.definition import Project
from sluicegate.workspace.documents import read_text

_JINJA_ENDINGS = (".j2", ".jinja", ".jinja2")


class File(NamedTuple):
    project: Project
    original: str
    """From the package's root."""
    relative: str
    """From the folder in which it was sought."""
    unsaved: str | None = None
    """Text that `read` gives in place of what is on disk."""

    @property
    def shown(self) -> str:
        return self.project.shown_root + self.original

    @property
    def stem(self) -> str:
        return _without_jinja_ending(self.relative).rpartition("/")[2].rpartition(".")[0]

    @property
    def folders(self) -> list[str]:
        return self.relative.split("/")[:-1]

    @property
    def path(self) -> Path:
        return self.project.root / self.original

    def read(self) -> str:
        return read_text(self.path, self.shown) if self.unsaved is None else self.unsaved

    def read_with_checksum(self) -> tuple[str, str]:
        """Return the text and its checksum. Line endings are kept, since dbt compares them."""
        content = self.read_bytes()
        try:
            return content.decode("utf-8-sig"), checksum(content)
        except UnicodeDecodeError:
            return self.read(), ""  # That says where the fault is.

    def read_bytes(self) -> bytes:
        try:
            return self.path.read_bytes()
        except OSError as error:
            raise UsageError(f"cannot be read: {error.strerror}.", Place(self.shown)) from None


def _without_jinja_ending(path: str) -> str:
    return path.rpartition(".")[0] if path.endswith(_JINJA_ENDINGS) else path


def checksum(content: bytes) -> str:
    return hashlib.sha256(content.strip()).hexdigest()


class Files:
    """Lists a package's files, walking each folder only once."""

    def __init__(
        self,
        project: Project,
        *,
        jinja_endings: bool = False,
        unsaved: Mapping[Path, str] | None = None,
    ) -> None:
        """With `jinja_endings`, `a.sql.j2` counts as `a.sql`, and likewise for `.md`."""
        self._project, self._unsaved = project, unsaved
        self._jinja_endings = _JINJA_ENDINGS if jinja_endings else ()
        self._is_ignored = _ignore_rule(project)
        self._listings: dict[str, list[File]] = {}

    def under(self, folders: Iterable[str], *endings: str) -> list[File]:
        found: dict[str, File] = {}
        endings += tuple(
            e + j for e in endings if e in (".sql", ".md") for j in self._jinja_endings
        )
        for folder in folders:
            if folder not in self._listings:
                self._listings[folder] = sorted(self._walk(folder), key=lambda file: file.relative)
            for file in self._listings[folder]:
                if file.relative.lower().endswith(endings):
                    found.setdefault(file.original, file)
        return list(found.values())

    def _walk(self, folder: str) -> Iterator[File]:
        top = self._project.root / folder
        for inside, _, names in os.walk(top):
            within = Path(inside).relative_to(top)
            relative, original = (_prefix(path) for path in (within, Path(folder) / within))
            unsaved = self._unsaved_in(inside)
            for name in {*names, *unsaved}:
                if not name.startswith((".", "#", "~")) and not self._is_ignored(original + name):
                    yield File(self._project, original + name, relative + name, unsaved.get(name))

    def _unsaved_in(self, folder: str) -> dict[str, str]:
        texts = (self._unsaved or {}).items()
        return {path.name: text for path, text in texts if path.parent.samefile(folder)}


def _prefix(folder: Path) -> str:
    return f"{folder.as_posix()}/" if folder.parts else ""


def _ignore_rule(project: Project) -> Callable[[str], bool]:
    path, shown = project.root / ".dbtignore", f"{project.shown_root}.dbtignore"
    if not path.is_file():
        return lambda file: False
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(read_text(path, shown).splitlines()).match_file
    except ValueError as error:
        raise UsageError(f"{error}. Write patterns as in .gitignore.", Place(shown)) from None
