"""Tells apart the copies of one node that are built into different schemas."""

import hashlib
from collections.abc import Iterable

from sluicegate.project.manifest import Manifest

MONITOR_PREFIX = "monitor."
"""What `sluice monitor` puts before a table's id, in its results."""


def locations_of(manifest: Manifest, ids: Iterable[str]) -> dict[str, str]:
    """Return, by a result's id, a digest of the relations that it builds, tests or monitors."""
    nodes, found = manifest.nodes, {}
    for id in ids:
        if node := nodes.get(id.removeprefix(MONITOR_PREFIX)):
            is_test = node.resource_type in ("test", "unit_test")
            about = [nodes[p] for p in node.depends_on.nodes if p in nodes] if is_test else [node]
            names = sorted(each.relation_name or each.schema or "" for each in about)
            found[id] = hashlib.sha256("\n".join(names).encode()).hexdigest()[:12]
    return found
