"""Files as the source of a load. They are known by their content, and followed when they move."""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sluicegate.core.errors import Place, SluiceError
from sluicegate.ingest.duplicates import count_known_rows
from sluicegate.ingest.formats.compression import LocalFile, unpacked
from sluicegate.ingest.formats.reader import Reader
from sluicegate.ingest.sources.cursors import digest
from sluicegate.ingest.sources.stores import Found, Store, is_pattern
from sluicegate.ingest.stage import Mark, Stage, Staged

_LONGEST_HEADER = 2**16
_PACKED = re.compile(r"\.(gz|bz2|xz|zip)$")


class Content(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a file held when it was loaded."""

    version: str | None
    digest: str
    rank: int | None = None
    """Its place in the order of loading, which it keeps when it moves or changes."""
    source: str = ""
    """A digest of the `from` that found it."""
    is_empty: bool = False


@dataclass(frozen=True)
class Files:
    store: Store
    location: str
    reader: Reader
    allow_empty: bool = False

    def __call__(self, stage: Stage) -> Staged:
        found = self.store.find(self.location)
        if not found and not (self.allow_empty and is_pattern(self.location)):
            advice = " If that is fine, set `allow_empty: true`." * is_pattern(self.location)
            raise SluiceError(f"there is no file at {self.location}.{advice}")
        plan = _Plan(self, stage, found)
        staged = self.reader.stage(stage, plan.to_read())
        if plan.may_repeat and count_known_rows(stage, staged):
            raise _changed(plan.may_repeat)
        for name in () if staged.row_count else plan.fresh:
            plan.now[name] = replace(plan.now[name], is_empty=True)
        news = (item for item in plan.now.items() if item[1] != plan.loaded.get(item[0]))
        return staged._replace(marks=[Mark(n, msgspec.json.encode(c).decode()) for n, c in news])


class _Plan:
    """Sets the files that are there now against those that were loaded."""

    def __init__(self, files: Files, stage: Stage, found: Sequence[Found]) -> None:
        self._files, self._stage = files, stage
        self._found = {file.name: file for file in found}
        self._source = digest(files.store.workspace.mask.as_key(files.location))
        self._local: dict[str, LocalFile] = {}
        self._ever: set[tuple[str, str]] = set()
        self.loaded = self._recall()
        self._digests = {digest for _, digest in self._ever}
        self.now = {file.name: self._content(file) for file in found}
        self.fresh: list[str] = []
        self.may_repeat = ""

    def _recall(self) -> dict[str, Content]:
        """Return the loaded files, each by the last name that it was seen under."""
        first: dict[str, int] = {}
        latest: dict[int | None, tuple[str, Content]] = {}
        for position, (name, value) in enumerate(self._stage.marks):
            with suppress(msgspec.DecodeError):  # Such as a cursor.
                content = msgspec.json.decode(value, type=Content)
                if content.rank is None:  # Format 1.
                    content = replace(content, rank=first.setdefault(name, position))
                latest.pop(content.rank, None)
                latest[content.rank] = name, content
                self._ever.add((name, content.digest))
        return dict(latest.values())

    def _content(self, file: Found) -> Content:
        known = self.loaded.get(file.name)
        if known and file.version and file.version == known.version:
            return known
        local = self._fetch(file.name)
        path, hashed = local.path, _digest_of(local.path)
        # Packing does not change what a file holds. Format 1 has the digests of the packed bytes.
        if hashed not in self._digests and local.packing():
            members = list(unpacked(local, self._stage.folder))
            if len(members) == 1:
                path, hashed = members[0].path, _digest_of(members[0].path)
                self._local[file.name] = local if members[0].packing() else members[0]
        if known and known.digest == hashed:
            return replace(known, version=file.version)
        return Content(file.version, hashed, None, self._source, self._is_bare_header(path))

    def _is_bare_header(self, path: Path) -> bool:
        if path.stat().st_size > _LONGEST_HEADER or self._files.reader.reading.header is False:
            return False
        text = path.read_bytes().decode("utf-8-sig", "surrogateescape").strip().replace("\t", " ")
        return text == "[]" or (text.isprintable() and not text.startswith(("[", "{")))

    def _fetch(self, name: str) -> LocalFile:
        if name not in self._local:
            self._stage.session.cancellation.check()
            into = self._stage.folder / str(len(self._local))
            self._local[name] = LocalFile(name, self._found[name].fetch(into))
        return self._local[name]

    def to_read(self) -> list[LocalFile]:
        """Return the files to read, in the order in which their rows count."""
        self._follow_moves()
        last = max([time.time_ns(), *(each.rank or 0 for each in self.loaded.values())])
        taken = {content.rank for content in self.now.values()}
        changed = []
        for rank, (name, content) in enumerate(self.now.items(), last + 1):
            if content.rank is not None:
                continue
            before = self.loaded.get(name)
            before = before if before and before.rank not in taken else None
            self.now[name] = replace(content, rank=before.rank if before else rank)
            is_known = (name, content.digest) in self._ever and not content.is_empty
            if is_known and self._stage.mode == "append":
                continue
            self.fresh.append(name)
            if before and not before.is_empty:
                changed.append(name)
        if changed and self._stage.mode == "append":
            self._refuse_change(changed[0])
        ranks = {name: content.rank or 0 for name, content in self.now.items()}
        again = self._loaded_after(min(changed, key=ranks.__getitem__)) if changed else []
        if self._stage.mode == "merge":
            self._warn_if_late([name for name in self.fresh if name not in changed])
        return [self._fetch(name) for name in sorted({*self.fresh, *again}, key=ranks.__getitem__)]

    def _warn_if_late(self, new: Sequence[str]) -> None:
        # Names need not sort by age, as jan and feb do not, so the file that came last still wins.
        loaded = [n for n, c in self.loaded.items() if n in self.now or c.source == self._source]
        if new and loaded and (late := min(new)) < (last := max(loaded)):
            self._stage.warn(
                f"{late} sorts before {last} but came after it, so its rows win. "
                "A load into an empty table applies the files in order of name."
            )

    def _follow_moves(self) -> None:
        """Give its old rank to each file whose content has left a name that it was loaded under."""
        holders = defaultdict(list)
        for name, content in self.loaded.items():
            holders[content.digest].append(name)
        for name, content in self.now.items():
            twins = holders[content.digest]
            if content.rank is not None or content.is_empty or not twins:
                continue
            if old := next((twin for twin in twins if self._has_moved(twin, name)), None):
                twins.remove(old)
                self.now[name] = replace(self.loaded[old], version=content.version)
                self._stage.warn(f"{name} was loaded as {old}, so it is not loaded again.")
            elif self._stage.mode == "append" and (name, content.digest) not in self._ever:
                self._stage.warn(f"{name} has the same content as {twins[0]}. Both are loaded.")

    def _has_moved(self, old: str, new: str) -> bool:
        if old in self.now:
            return self.now[old].digest != self.loaded[old].digest
        # The next file of a series may have the same rows, as when two days' sales are alike.
        one, other = (_PACKED.sub("", name) for name in (old, new))
        is_next = one != other and re.split(r"\d+", one) == re.split(r"\d+", other)
        return not is_next and not self._files.store.has(old, beside=new)

    def _refuse_change(self, name: str) -> None:
        # Another query may ask for other rows, or only be signed anew. Then the rows must say.
        is_query = name.startswith(("http:", "https:")) and "?" in self._files.location
        if not is_query or self.loaded[name].source == self._source:
            raise _changed(name)
        self.may_repeat = name

    def _loaded_after(self, changed: str) -> list[str]:
        """Return the files that a merge applies again, so that a changed one does not undo them."""
        rank, present = self.now[changed].rank or 0, {each.rank for each in self.now.values()}
        for name, content in self.loaded.items():
            is_gone = content.source == self._source and content.rank not in present
            if is_gone and (content.rank or 0) > rank and not content.is_empty:
                raise SluiceError(
                    f"has changed, and could undo {name}, which was loaded later and is gone. "
                    "Put that file back, or give this one a new name so that its rows win.",
                    Place(changed),
                )
        return [n for n, each in self.now.items() if (each.rank or 0) > rank and not each.is_empty]


def _digest_of(path: Path) -> str:
    with path.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _changed(name: str) -> SluiceError:
    return SluiceError(
        "has changed since it was loaded, so appending it could repeat rows or keep both their "
        "versions. Use `mode: merge` or `mode: replace`, or rename it if its rows are new.",
        Place(name),
    )
