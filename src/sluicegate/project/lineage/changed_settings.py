"""Find the nodes that a change to something other than their query may give other rows."""

from collections.abc import Iterator

import msgspec

from sluicegate.project.config_support import PASSED_OVER
from sluicegate.project.nodes import HOOKS, Node
from sluicegate.project.parsing.configs import SPELLINGS, default_config
from sluicegate.project.selection.aspects import Entry, said

_HARMLESS = {
    *("enabled", "tags", "meta", "docs", "persist_docs", "group", "access", "grants", "indexes"),
    *("freshness", "loaded_at_field", "loaded_at_query", "on_error"),
    *PASSED_OVER["any"].split(),
}
"""The configs that leave a table's name and rows alone. Any other counts, known or not."""
_RENDERED_AGAIN = {*HOOKS, *SPELLINGS}
"""Hooks are compared by the SQL that they give."""


def changed_settings(old: Entry, node: Node) -> list[str]:
    """Return the names of those that differ from the node's entry in an earlier manifest."""
    return [*_configs(old, node), *_properties(old, node)]


def _configs(old: Entry, node: Node) -> Iterator[str]:
    before, now = default_config(node.resource_type) | old["config"], node.config
    written = old.get("unrendered_config") or {}, node.unrendered_config
    for key in sorted((before.keys() | now.keys()) - _HARMLESS - _RENDERED_AGAIN):
        # What is written as before may still have been rendered for another target.
        is_as_written = all(key in each for each in written) and not _differ(*written, key)
        if _differ(before, now, key) and not is_as_written:
            yield key


def _properties(old: Entry, node: Node) -> Iterator[str]:
    if node.resource_type == "seed":
        if _differ(
            (old.get("meta") or {}).get("sluice") or {}, node.meta.get("sluice") or {}, "read"
        ):
            yield "read"
    elif node.resource_type == "source":
        for part in ("database", "schema"):
            if (key := f"unrendered_{part}") in old and _differ(old, node.details, key):
                yield part
    elif node.resource_type == "model" and node.contract["enforced"]:
        types = {name: each.get("data_type") for name, each in (old.get("columns") or {}).items()}
        if any(types.get(name, c.data_type) != c.data_type for name, c in node.columns.items()):
            yield "data_type"


def _differ(before: Entry, now: Entry, key: str) -> bool:
    old, new = (said({key: msgspec.to_builtins(e.get(key), enc_hook=str)}) for e in (before, now))
    return bool(old != new)
