"""Make the project of an earlier manifest.json again, so that its models can be rendered."""

from collections.abc import Iterator

from msgspec.structs import replace

from sluicegate.core.errors import Place, UsageError
from sluicegate.jinja.macros import Macro, MacroIndex, read_macros
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import ColumnInfo, DependsOn, Node
from sluicegate.project.parsing.configs import default_config
from sluicegate.project.selection.aspects import Entry
from sluicegate.project.selection.changes import DAMAGED, OldManifest

_KINDS = ("model", "seed", "snapshot", "source", "operation")
_NAMES = (
    *("unique_id", "name", "fqn", "path", "original_file_path", "database", "schema"),
    *("source_name", "version", "latest_version"),
)
_SHAPING = (
    *("materialized", "pre-hook", "post-hook", "meta", "unique_key", "updated_at", "check_cols"),
    *("strategy", "hard_deletes", "snapshot_meta_column_names", "dbt_valid_to_current"),
)
"""The configs that bear on which columns a node has, and on what they hold."""


def earlier_project(old: OldManifest, now: Manifest) -> Manifest:
    """It has the old code, but today's variables and relation names, so that only code differs."""
    try:
        return _earlier_project(old, now)
    except (AttributeError, KeyError, TypeError):
        raise UsageError(DAMAGED) from None


def _earlier_project(old: OldManifest, now: Manifest) -> Manifest:
    entries = {id: e for id, e in (old.nodes | old.sources).items() if e["resource_type"] in _KINDS}
    index = now.macro_index
    macros = MacroIndex(
        _macros(old, now), list(now.packages), index.prefixes[:-1], now.project.search_orders
    )
    earlier = Manifest(now.project, now.packages, macros, now.engine)
    for id, entry in entries.items():
        node = now.nodes.get(id) or _removed_node(entry, now)
        parents = entry.get("depends_on", {}).get("nodes", [])
        earlier.nodes[id] = replace(
            node,
            raw_code=entry.get("raw_code", ""),
            meta=entry.get("meta") or {},
            columns=_columns(entry),
            language=entry.get("language", "sql"),
            depends_on=DependsOn([parent for parent in parents if parent in entries]),
            config=node.config | {k: v for k, v in entry["config"].items() if k in _SHAPING},
        )
    return earlier


def _columns(entry: Entry) -> dict[str, ColumnInfo]:
    listed = (entry.get("columns") or {}).items()
    return {name: ColumnInfo(name=name, meta=each.get("meta") or {}) for name, each in listed}


def _macros(old: OldManifest, now: Manifest) -> Iterator[Macro]:
    for entry in old.macros.values():
        if (package := entry["package_name"]) in now.packages:
            yield from read_macros(entry["macro_sql"], package, entry["original_file_path"], None)


def _removed_node(entry: Entry, now: Manifest) -> Node:
    kind, package = entry["resource_type"], entry["package_name"]
    return Node(
        **{key: entry[key] for key in _NAMES if key in entry},
        resource_type=kind,
        package_name=package if package in now.packages else now.project.name,
        place=Place(entry["original_file_path"]),
        alias=entry.get("identifier") or entry.get("alias"),
        config=default_config(kind),
    )
