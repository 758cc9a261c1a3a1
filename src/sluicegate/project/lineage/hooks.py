"""Find the hooks that may change a table after its query has filled it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from sluicegate.core.errors import SluiceError
from sluicegate.project.compiler import NodeContext
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import HOOKS, Node
from sluicegate.sql.statements import changes_values, effects
from sluicegate.sql.tokens import Untokenizable, tokenize


class Hook(NamedTuple):
    owner: Node
    sql: str | None
    """None if it cannot be rendered without a warehouse."""
    is_after_its_owner: bool
    template: str
    is_in_transaction: bool


class Hooks:
    def __init__(self, manifest: Manifest, context_of: Callable[[Node], NodeContext]) -> None:
        self._manifest, self._context_of = manifest, context_of

    def changing(self, node: Node) -> list[Hook]:
        """Return those that may change it: its own post-hooks, and other hooks that name it."""
        name, dialect = (node.alias or node.name).lower(), self._manifest.engine.dialect
        own = (hook for hook in self._by_owner.get(node.unique_id, ()) if hook.is_after_its_owner)
        others = (hook for hook, text in self._texts if name in text and hook.owner is not node)
        return [h for h in (*own, *others) if h.sql is None or changes_values(h.sql, name, dialect)]

    def code_around(self, node: Node) -> list[object]:
        """Return what is run around its query, and by other hooks on its table, without layout."""
        name, dialect = (node.alias or node.name).lower(), self._manifest.engine.dialect
        own = self._by_owner.get(node.unique_id, [])
        naming = (hook for hook, text in self._texts if name in text and hook.owner is not node)
        others = [hook for hook in naming if any(effects(hook.sql or "", name, dialect))]
        others.sort(key=lambda hook: hook.owner.unique_id)
        # The template has the branches that are not taken here, and the SQL what macros give.
        return [
            (
                h.is_after_its_owner,
                h.is_in_transaction,
                _words(h.template, dialect),
                _words(h.sql or "", dialect),
            )
            for h in (*own, *others)
        ]

    def are_known(self, node: Node) -> bool:
        """Whether all its own hooks can be rendered."""
        return all(hook.sql is not None for hook in self._by_owner.get(node.unique_id, ()))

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
        written = [(hook, key) for key in HOOKS for hook in node.config.get(key, ())]
        if node.resource_type == "operation":
            written = [({"sql": node.raw_code}, "")]
        for hook, key in written:
            try:
                sql = context.statement(hook["sql"])
            except SluiceError:
                sql = None
            yield Hook(node, sql, key == "post-hook", hook["sql"], hook.get("transaction", True))


def _words(sql: str, dialect: str) -> list[str]:
    try:
        return [token.code or sql[token.start : token.end] for token in tokenize(sql, dialect)]
    except Untokenizable:
        return [sql]
