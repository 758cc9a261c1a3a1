"""Find the hooks that may change a table after its query has filled it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from sluicegate.core.errors import SluiceError
from sluicegate.project.compiler import NodeContext
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import HOOKS, Node
from sluicegate.sql.statements import changes_values


class Hook(NamedTuple):
    owner: Node
    sql: str | None
    """None if it cannot be rendered without a warehouse."""
    is_after_its_owner: bool


class Hooks:
    def __init__(self, manifest: Manifest, context_of: Callable[[Node], NodeContext]) -> None:
        self._manifest, self._context_of = manifest, context_of

    def changing(self, node: Node) -> list[Hook]:
        """Return those that may change it: its own post-hooks, and other hooks that name it."""
        name, dialect = (node.alias or node.name).lower(), self._manifest.engine.dialect
        own = (hook for hook in self._by_owner.get(node.unique_id, ()) if hook.is_after_its_owner)
        others = (hook for hook, text in self._texts if name in text and hook.owner is not node)
        return [h for h in (*own, *others) if h.sql is None or changes_values(h.sql, name, dialect)]

    @cached_property
    def _by_owner(self) -> dict[str, list[Hook]]:
        nodes = self._manifest.nodes.values()
        owners = (
            n for n in nodes if n.resource_type == "operation" or (n.is_built and n.hook_code)
        )
        return {node.unique_id: list(self._rendered(node)) for node in owners}

    @cached_property
    def _texts(self) -> list[tuple[Hook, str]]:
        every = (hook for hooks in self._by_owner.values() for hook in hooks)
        return [(hook, hook.sql.lower()) for hook in every if hook.sql]

    def _rendered(self, node: Node) -> Iterator[Hook]:
        context = self._context_of(node)
        written = [
            (hook["sql"], key == "post-hook") for key in HOOKS for hook in node.config.get(key, ())
        ]
        for template, is_after in (
            [(node.raw_code, False)] if node.resource_type == "operation" else written
        ):
            try:
                yield Hook(node, context.statement(template), is_after)
            except SluiceError:
                yield Hook(node, None, is_after)
