"""Sorts tables into layers: sources, seeds, each top folder of models, and exposures."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from pathlib import PurePath
from statistics import fmean

from sluicegate.project.nodes import Node

_EDGE_LAYERS = {"sources": -2, "seeds": -1, "exposures": 1}


def layers_of(nodes: Mapping[str, Node], project: str) -> dict[str, str]:
    """Return each node's layer, with the layers that are nearer to the sources first."""
    depth = depths({id: [p for p in n.depends_on.nodes if p in nodes] for id, n in nodes.items()})
    members = defaultdict(list)
    for id in sorted(nodes, key=lambda id: (depth[id], id)):
        members[_layer_of(nodes[id], project)].append(id)

    def from_the_sources(layer: str) -> tuple[int, float, str]:
        return _EDGE_LAYERS.get(layer, 0), fmean(depth[id] for id in members[layer]), layer

    return {id: layer for layer in sorted(members, key=from_the_sources) for id in members[layer]}


def depths(parents: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Return the length of the longest chain of parents above each node."""
    depth: dict[str, int] = {}
    for id in TopologicalSorter(parents).static_order():
        depth[id] = max((depth[parent] + 1 for parent in parents[id]), default=0)
    return depth


def _layer_of(node: Node, project: str) -> str:
    """Return a node's layer. A model's is its top folder, such as staging."""
    if node.resource_type != "model":
        return f"{node.resource_type}s"
    if node.package_name != project:
        return node.package_name
    *folders, _ = PurePath(node.path).parts
    return folders[0] if folders else "models"
