"""A pipeline's file, or a draft of it: the text that the file would have, valid or not."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import unified_diff
from typing import Any, Self

import msgspec

from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.engines.base.engine import engine_for
from sluicegate.pipelines.spec.dead_links import dead_links
from sluicegate.pipelines.spec.definition import FOLDER, Pipeline, parse_pipeline, pipeline_files
from sluicegate.pipelines.spec.passwords import find_passwords
from sluicegate.pipelines.spec.validation import find_faults
from sluicegate.pipelines.transforms.wires import read_in_sql
from sluicegate.server.editing.files import TextFile, YamlFile
from sluicegate.server.editing.hidden_values import HiddenValues
from sluicegate.server.editing.marks import marked, unmarked
from sluicegate.server.editing.merges import is_merge, merged
from sluicegate.server.editing.seals import sealed, unsealed
from sluicegate.server.refusals import Conflict, NotFound
from sluicegate.server.renames import names_in, transforms_of
from sluicegate.workspace import settings
from sluicegate.workspace.documents import Map, parse_yaml
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.profiles import Target

Values = dict[str, Any]


class Fault(msgspec.Struct):
    keys: list[str | int]
    """The way to the field, as in a step's long form."""
    message: str
    is_warning: bool = False
    """Whether the pipeline runs all the same."""

    @property
    def gist(self) -> tuple[str | int, ...]:
        """Its field and first sentence. The rest is a hint, which changes with the other steps."""
        return (*self.keys, self.message.partition(". ")[0].removesuffix("."))


class _Sealed(msgspec.Struct):
    text: str
    secrets: Values
    """By placeholder. The page may still hold one that has left the text."""


class PipelineFile:
    def __init__(self, name: str, file: YamlFile, secrets: Mapping[str, Any] = {}) -> None:
        self.name, self.file, self.values = name, file, file.values()
        self._text = (file.content or b"").decode()
        passwords = find_passwords(self.values)
        for password in passwords.distinctive:  # Stars for any other would garble the file.
            file.workspace.mask.hide(password)
        names = names_in(self.values)
        file.workspace.mask.spare(names)
        self._hidden = HiddenValues(self.values, file.workspace, passwords.keys, secrets, names)

    @classmethod
    def read(cls, workspace: Workspace, name: str) -> Self:
        return cls(name, YamlFile.read(workspace, file_of(workspace, name)))

    @classmethod
    def create(cls, workspace: Workspace, name: str) -> Self:
        file = new_file(name, taken=pipeline_files(workspace))
        # Without this file, a command that is given --project-dir would leave the workspace.
        if (marker := TextFile.read(workspace, settings.FILE)).content is None:
            marker.write("# The settings of this workspace, such as its channels.\n")
        return cls(name, YamlFile.read(workspace, file).save({"steps": {}}))

    @classmethod
    def unseal(cls, workspace: Workspace, name: str, token: str) -> Self:
        draft = unsealed(token, _Sealed, workspace)
        file = YamlFile(workspace, file_of(workspace, name), draft.text.encode())
        return cls(name, file, unmarked(draft.secrets))

    def seal(self) -> str:
        return sealed(_Sealed(self._text, marked(self._hidden.originals)), self.file.workspace)

    @property
    def shown(self) -> Values:
        """The values as a page holds them."""
        return dict(marked(self._hidden.shown))

    def restored(self, shown: Values) -> Values:
        return self._hidden.restored(unmarked(shown))

    def with_values(self, values: Values) -> Self:
        return self._with_text(self.file.text_with(values))

    def merged_with(self, theirs: Self, base: Self, target: Target) -> Self:
        """Return the draft with the changes that `theirs` made to `base` as well.

        Raises `Conflict` if they overlap, or make a fault together that neither has alone.
        """
        both = self._joined_with(theirs, base)
        sides = [self.values, theirs.values]

        def faults_of(draft: Self) -> list[Fault]:
            return [*draft.faults(target), *_lost_operations(draft.values, sides, target)]

        if found := faults_of(both):
            known = {fault.gist for side in (self, theirs) for fault in faults_of(side)}
            if new := [fault.message for fault in found if fault.gist not in known]:
                raise Conflict(
                    f"{self.file.name} has changed on disk, and clashes with your edits: {new[0]}"
                )
        return both

    def _joined_with(self, theirs: Self, base: Self) -> Self:
        if (text := merged(base._text, self._text, theirs._text)) is not None:
            with suppress(UsageError):  # Such as when both added one key.
                both = self._with_text(text)
                if is_merge(both.values, base.values, self.values, theirs.values):
                    return both
        raise Conflict(f"{self.file.name} has changed on disk where you edited it.")

    def save(self, revision: str) -> None:
        """Write the draft, if the file is still at `revision`."""
        on_disk = TextFile.read(self.file.workspace, self.file.name)
        on_disk.require_revision(revision)
        on_disk.write(self._text)

    def changes_from(self, earlier: Self) -> list[str]:
        """Return the lines of a unified diff, without its heading."""
        return list(unified_diff(earlier._shown_lines(), self._shown_lines(), lineterm=""))[2:]

    def parse(self) -> Pipeline:
        return parse_pipeline(self.file.text, self.name, self.file.name)

    def faults(self, target: Target) -> list[Fault]:
        try:
            pipeline = self.parse()
        except UsageError as error:
            line = error.place.line if error.place else None
            written = parse_yaml(self.file.text, self.file.name, strict=True)
            return [Fault(_keys_at(written, line), error.message)]
        found = find_faults(pipeline, self.file.workspace, target)
        return [Fault(list(keys), error.message) for keys, error in found] + [
            Fault(["steps", step.id, "after"], reason, is_warning=True)
            for step, reason in dead_links(pipeline)
        ]

    def _with_text(self, text: str) -> Self:
        file = replace(self.file, content=text.encode())
        return type(self)(self.name, file, self._hidden.originals)

    def _shown_lines(self) -> list[str]:
        text = self.file.text_with(self._hidden.shown)
        return self._hidden.hidden_in(text).splitlines()  # Its comments may have secrets too.


def file_of(workspace: Workspace, name: str) -> str:
    files = pipeline_files(workspace)
    if name not in files:
        raise NotFound(f"there is no pipeline '{name}'.{did_you_mean(name, files)}")
    return files[name]


def new_file(name: str, *, taken: Iterable[str]) -> str:
    """Return a new pipeline's path. Raise if the name is taken, in any letter case."""
    if not re.fullmatch(r"\w[\w-]{0,99}", name, re.ASCII):
        raise UsageError("a pipeline's name has only letters, digits, _ and -.")
    if name.lower() in map(str.lower, taken):
        raise Conflict(f"there is already a pipeline '{name}'.")
    return f"{FOLDER}/{name}.yml"


def _lost_operations(values: Values, others: list[Values], target: Target) -> Iterator[Fault]:
    """Yield the SQL that names an operation which only other drafts have.

    No check finds it, since the name then means a table in the warehouse.
    """
    for step, own in transforms_of(values).items():
        lost = {name for other in others for name in transforms_of(other).get(step, ())} - {*own}
        reads = read_in_sql(dict.fromkeys(lost) | own, engine_for(target).dialect)
        for reader, names in reads.items():
            for name in lost.intersection(names):
                message = f"'{reader}' would read a table '{name}', and not the operation."
                yield Fault(["steps", step, "transform", "operations", reader], message)


def _keys_at(written: Any, line: int | None) -> list[str | int]:
    """Return the keys that lead to a line, as far as they are unambiguous."""
    if not isinstance(written, Map) or line is None:
        return []
    above = [key for key, start in written.lines.items() if start <= line]
    if not above or [written.lines[key] for key in above].count(written.lines[above[-1]]) > 1:
        return []
    return [str(above[-1]), *_keys_at(written[above[-1]], line)]
