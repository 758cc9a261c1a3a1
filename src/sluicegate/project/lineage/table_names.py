"""Find the node that a table's name means."""

from collections.abc import Mapping
from functools import cached_property

from sluicegate.core.graph import reachable
from sluicegate.engines.base.relations import Relation
from sluicegate.project.compiler import Compiler
from sluicegate.project.nodes import Node


class TableNames:
    def __init__(self, compiler: Compiler) -> None:
        self._compiler, self._manifest = compiler, compiler.manifest

    def same_table(self, node: Node) -> list[Node]:
        """Return the other nodes that name this one's relation, as two sources may."""
        relation = self._compiler.relation(node)
        named = self._by_name[relation.name.lower()]
        return [
            n for each, n in named if n is not node and str(each).lower() == str(relation).lower()
        ]

    @cached_property
    def _by_name(self) -> Mapping[str, list[tuple[Relation, Node]]]:
        found: dict[str, list[tuple[Relation, Node]]] = {}
        for node in self._manifest.nodes.values():
            if node.is_refable or node.resource_type == "source":
                relation = self._compiler.relation(node)
                if node.is_ephemeral:
                    name = self._compiler.stage.relations.add_ephemeral_prefix(relation.name)
                    relation = Relation(None, None, name)
                found.setdefault(relation.name.lower(), []).append((relation, node))
        return found

    def node_named(self, reader: Node, parts: tuple[str, ...]) -> Node | None:
        """Return the node whose relation this is. Of several, a parent of the reader is meant."""

        def is_meant(relation: Relation) -> bool:
            outer = [part.lower() for part in (relation.database, relation.schema) if part]
            return tuple(outer) == parts[:-1] or (len(parts) == 2 and outer[-1:] == [parts[0]])

        nodes = (node for each, node in self._by_name.get(parts[-1], ()) if is_meant(each))
        return min(nodes, key=lambda n: n.unique_id not in reader.depends_on.nodes, default=None)

    def is_settled(self, node: Node, reader: Node) -> bool:
        """Whether `node` is sure to be as its code says by the time that `reader` is built."""
        return (
            node.unique_id in reader.depends_on.nodes
            or node.resource_type == "source"
            or node.unique_id in reachable([reader.unique_id], self._manifest.parents)
        )
