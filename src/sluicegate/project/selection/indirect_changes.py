"""Nodes that are modified through something outside their own files: a macro or a variable."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from sluicegate.core.graph import reachable
from sluicegate.jinja.functions import md5
from sluicegate.jinja.macros import Macro
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.project.overrides import overrides_called

VARIABLES = "sluice_vars"
"""The key, in a manifest's `metadata.env`, of the digests of the project's variables."""

_VAR = re.compile(r"""\bvar\s*\(\s*\\?['"]([^'"\\]+)""")


def variable_digests(manifest: Manifest) -> dict[str, dict[str, str]]:
    """Return a digest of each variable that the projects' files set, for each package."""
    return {
        package: {
            str(name): md5(repr(_sorted(value)))[:12]
            for name, value in manifest.variables(package).items()
            if name not in manifest.packages
        }
        for package in manifest.packages
    }


def _sorted(value: object) -> object:
    if isinstance(value, dict):
        return sorted((str(key), _sorted(item)) for key, item in value.items())
    return list(map(_sorted, value)) if isinstance(value, list) else value


class Uses:
    """Reads the templates' text, so it finds what a branch that was not taken would use too."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._index = manifest, manifest.macro_index

    def of_macros(self, changed: Collection[str]) -> set[str]:
        """Return the nodes that use one of these macros, or a macro that does."""
        if not changed:
            return set()
        changed = reachable(changed, self._callers).union(changed)
        nodes = self._manifest.nodes
        return {id for id, node in nodes.items() if not changed.isdisjoint(self._macros_of(node))}

    def of_variables(self, recorded: str | None) -> set[str]:
        """Return the nodes that read a variable whose digest is no longer the `recorded` one."""
        manifest, found = self._manifest, set[str]()
        before = json.loads(recorded) if recorded else {}
        for package, digests in variable_digests(manifest).items():
            changed = {name for name, _ in digests.items() ^ before.get(package, digests).items()}
            if not changed:
                continue
            values = manifest.variables(package).items()
            readers = _inverted({name: _VAR.findall(repr(value)) for name, value in values})
            changed |= reachable(changed, readers)
            macros = manifest.macros.items()
            ids = self.of_macros([id for id, m in macros if changed & {*_VAR.findall(m.macro_sql)}])
            found.update(
                id
                for id, node in manifest.nodes.items()
                if node.package_name == package
                if id in ids or changed & node.variables.union(_VAR.findall(templates_of(node)))
            )
        return found

    def macros_reached_by(self, node: Node) -> list[Macro]:
        """Return the macros that a node uses, and those that they use."""
        own, macros = {*self._macros_of(node)}, self._manifest.macros
        return [macros[id] for id in reachable(own, self._callees) | own if id in macros]

    @cached_property
    def _callees(self) -> Mapping[str, list[str]]:
        return {
            id: _ids(self._index.named_in(macro.block.body, macro.package_name))
            for id, macro in self._manifest.macros.items()
        }

    @cached_property
    def _callers(self) -> Mapping[str, list[str]]:
        return _inverted(self._callees)

    def _macros_of(self, node: Node) -> Iterator[str]:
        yield from node.depends_on.macros
        yield from _ids(self._index.named_in(templates_of(node), node.package_name))
        yield from _ids(overrides_called(node, self._manifest))
        if node.is_built and (own := self._manifest.materialization(node.config["materialized"])):
            yield own.unique_id


def templates_of(node: Node) -> str:
    arguments = node.test_metadata.kwargs if node.test_metadata else ""
    overloads = node.details.get("overloads") or ""
    return "\n".join(
        map(str, [node.raw_code, *node.hook_code, node.unrendered_config, arguments, overloads])
    )


def _ids(macros: Iterable[Macro]) -> list[str]:
    return [macro.unique_id for macro in macros]


def _inverted(edges: Mapping[str, Iterable[str]]) -> Mapping[str, list[str]]:
    inverted = defaultdict(list)
    for start, ends in edges.items():
        for end in ends:
            inverted[end].append(start)
    return inverted
