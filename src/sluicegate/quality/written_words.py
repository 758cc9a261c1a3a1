"""Tell the words that a project's authors wrote from those that may have come out of its data.

Values become SQL, or names of columns, where a template runs a query, where SQL pivots, and in a
Python model. What is done to them on the way is not known, so they cannot be searched for.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from sluicegate.core.graph import reachable
from sluicegate.engines.base.relations import ASIDE
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.project.selection.indirect_changes import Uses, templates_of

_WORD = re.compile(r"[^\W_]+")
_OUR_NAME = re.compile(rf"{ASIDE}\w*|__dbt__cte__")
_OUR_WORDS = "select from where with as count dbt subquery"
"""Those of the SQL that sluice puts around a node's own."""


class WrittenWords:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._uses = manifest, Uses(manifest)
        self._code = cache(self._code_of)
        self._own = cache(self._own_words)
        self._known = cache(self._known_words)
        self._reads = cache(self._reads_values)

    def may_have_values(self, node: Node) -> bool:
        """Whether its SQL or its columns' names may be made of values, by it or an ancestor."""
        return any(map(self._reads, self._line(node.unique_id)))

    def has_all_of(self, node: Node, text: str) -> bool:
        """Whether each word of `text` is written in the node, its ancestors or its children."""
        return _words(_OUR_NAME.sub(" ", text.lower())) <= self._known(node.unique_id)

    def _line(self, id: str) -> set[str]:
        return reachable([id], self._manifest.parents) | {id}

    def _code_of(self, id: str) -> str:
        node = self._manifest.nodes[id]
        macros = (macro.macro_sql for macro in self._uses.macros_reached_by(node))
        return "\n".join([templates_of(node), *macros]).lower()

    def _reads_values(self, id: str) -> bool:
        code = self._code(id).replace("unpivot", "")
        is_python = self._manifest.nodes[id].language == "python"
        # `run_query` and `statement` are macros that end in `adapter.execute`.
        return is_python or "adapter.execute" in code or "pivot" in code

    def _own_words(self, id: str) -> set[str]:
        node = self._manifest.nodes[id]
        names = [node.name, node.relation_name, *node.columns, node.column_name]
        return _words(f"{self._code(id)} {_joined(names)}")

    def _known_words(self, id: str) -> set[str]:
        return _words(_joined(self._beside(id))).union(*map(self._own, self._line(id)))

    def _beside(self, id: str) -> Iterator[object]:
        nodes = self._manifest.nodes
        yield _OUR_WORDS
        yield self._manifest.variables(nodes[id].package_name)
        yield from (templates_of(nodes[child]) for child in self._manifest.children[id])


def _joined(parts: Iterable[object]) -> str:
    return " ".join(map(str, filter(None, parts)))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
