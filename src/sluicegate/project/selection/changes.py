"""`state:modified` and its kin: how each node differs from its entry in an older manifest.json."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import msgspec

from sluicegate.core.errors import Place, UsageError
from sluicegate.project.artifacts.documents import encode
from sluicegate.project.artifacts.entries import entry_of, masked
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import SECTIONS
from sluicegate.project.selection import aspects
from sluicegate.project.selection.aspects import Entry
from sluicegate.project.selection.indirect_changes import VARIABLES, Uses
from sluicegate.project.selection.syntax import one_of

DAMAGED = "the manifest.json in --state is damaged. Write it again with `sluice parse`."
_COMPARISONS = (
    *("new", "old", "modified", "unmodified", "modified.macros"),
    *(f"modified.{name}" for name in aspects.NAMED),
)


class OldManifest(msgspec.Struct):
    nodes: dict[str, Entry]
    macros: dict[str, Entry]
    metadata: Entry = {}
    functions: dict[str, Entry] = {}
    sources: dict[str, Entry] = {}
    exposures: dict[str, Entry] = {}
    metrics: dict[str, Entry] = {}
    semantic_models: dict[str, Entry] = {}
    saved_queries: dict[str, Entry] = {}
    unit_tests: dict[str, Entry] = {}


class Changes:
    def __init__(self, old: OldManifest, manifest: Manifest, invocation: Invocation) -> None:
        self._manifest = manifest
        self._invocation = invocation
        self._old_macros = old.macros
        self._old_metadata = old.metadata
        self._old = old.nodes.copy()
        for section in SECTIONS.values():
            self._old |= getattr(old, section)

    def matching(self, comparison: str) -> set[str]:
        ids = self._manifest.nodes.keys()
        try:
            match one_of("state", comparison, _COMPARISONS):
                case "new":
                    return ids - self._old.keys()
                case "old":
                    return ids & self._old.keys()
                case "modified":
                    return self._modified
                case "unmodified":
                    return ids - self._modified
                case "modified.macros":
                    return self._using_changed_macros
                case "modified.contract":
                    self._check_contracts()
            return self._differing(aspects.NAMED[comparison.removeprefix("modified.")])
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UsageError(DAMAGED) from None

    @cached_property
    def _modified(self) -> set[str]:
        self._check_contracts()
        for unique_id, node in self._manifest.nodes.items():
            if aspects.is_unhashed(self._old.get(unique_id, {})):
                message = "dbt kept no checksum of this large seed, so it counts as unchanged."
                self._invocation.surroundings.warn(message, node.place)
        reading = Uses(self._manifest).of_variables(
            self._old_metadata.get("env", {}).get(VARIABLES)
        )
        return self._differing(aspects.contents) | self._using_changed_macros | reading

    def _differing(self, aspect: Callable[[Entry, Entry], Any]) -> set[str]:
        differing = set()
        for unique_id, new in self._new.items():
            ours, old = aspect(new, new), self._old.get(unique_id)
            if ours is not aspects.NONE and (old is None or ours != aspect(old, new)):
                differing.add(unique_id)
        return differing

    @cached_property
    def _new(self) -> dict[str, Entry]:
        """The current entries, as they would be read back, so that dates and secrets compare."""
        mask, nodes = self._invocation.workspace.mask, self._manifest.nodes
        self._old = {unique_id: masked(entry, mask) for unique_id, entry in self._old.items()}
        entries = {unique_id: masked(entry_of(node), mask) for unique_id, node in nodes.items()}
        new = msgspec.json.decode(encode(entries), type=dict[str, Entry])
        if self._manifest.project.flag("state_modified_compare_more_unrendered_values"):
            for unique_id in new.keys() & self._old.keys():
                aspects.take_as_written(new[unique_id], self._old[unique_id], nodes[unique_id])
        return new

    @cached_property
    def _using_changed_macros(self) -> set[str]:
        """The nodes that use a changed macro, other than a built-in one."""
        mask, macros = self._invocation.workspace.mask, self._manifest.macros
        before = {key: old.get("macro_sql", "") for key, old in self._old_macros.items()}
        changed = {
            unique_id
            for unique_id, macro in macros.items()
            if macro.package_name in self._manifest.packages
            and mask(aspects.code(macro.macro_sql)) != mask(aspects.code(before.get(unique_id, "")))
        }
        # A node that called a macro which is gone now calls another of that name.
        ours = (
            k for k, m in self._old_macros.items() if m["package_name"] in self._manifest.packages
        )
        gone = set(ours) - macros.keys()
        return Uses(self._manifest).of_macros(changed) | {
            unique_id
            for unique_id in self._old.keys() & self._manifest.nodes.keys()
            if gone.intersection(self._old[unique_id].get("depends_on", {}).get("macros", ()))
        }

    def _check_contracts(self) -> None:
        """Raise if a versioned model's contract is broken, and warn for any other model."""
        current: Mapping[str, Entry] = self._new
        for unique_id, old in self._old.items():
            if breaks := aspects.contract_breaks(old, current.get(unique_id)):
                message = f"this breaks the contract of {old.get('name')}: {'; '.join(breaks)}."
                node = self._manifest.nodes.get(unique_id)
                place = node.place if node else Place(str(old.get("original_file_path")))
                if old.get("version") is not None:
                    raise UsageError(f"{message} Make it a new version of the model.", place)
                self._invocation.surroundings.warn(message, place)
