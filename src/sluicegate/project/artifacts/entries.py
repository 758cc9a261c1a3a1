"""A node as manifest.json has it."""

import posixpath
from typing import Any

import msgspec

from sluicegate.project.artifacts.digests import contract_digest, unit_test_digest
from sluicegate.project.node_mappings import as_mapping
from sluicegate.project.nodes import Node
from sluicegate.workspace.masker import Masker

_NAMES = frozenset(
    {"unique_id", "name", "fqn", "resource_type", "package_name", "path", "original_file_path"}
    | {"patch_path", "depends_on", "checksum", "language", "access", "refs", "sources"}
    | {"database", "schema", "alias", "identifier", "relation_name", "source_name"}
    | {"attached_node", "column_name", "file_key_name", "compiled_path"}
)
_FREE_TEXT = frozenset({"description", "raw_code", "compiled_code", "macro_sql", "block_contents"})


def entry_of(node: Node) -> dict[str, Any]:
    entry = as_mapping(node)
    if node.unit:
        entry["checksum"] = unit_test_digest(entry)
    elif node.resource_type == "model" and entry["contract"]["enforced"]:
        entry["contract"] = entry["contract"] | {"checksum": contract_digest(node)}
    elif node.resource_type in ("semantic_model", "saved_query"):
        entry["description"] = node.description or None
        for key in entry.keys() & {"entities", "dimensions", "measures"}:
            entry[key] = [{"config": {"meta": node.meta}} | part for part in entry[key]]
    return entry


def compiled_path(node: Node, folder: str = "compiled") -> str:
    """Return the path of a node's compiled SQL within the target folder."""
    path = f"{folder}/{node.package_name}/{node.original_file_path}"
    if node.resource_type == "unit_test":
        return f"{path}/{node.unique_id.rpartition('.')[2]}.sql"
    if node.resource_type == "snapshot" and node.checksum:  # A file may hold several.
        return f"{path}/{node.name}.sql"
    has_own_file = posixpath.basename(node.path) == posixpath.basename(path)
    return path if has_own_file else f"{path}/{node.path}"


def masked(entry: dict[str, Any], mask: Masker) -> dict[str, Any]:
    """Return `entry` with its secrets masked. Names stay whole, even if a password is one."""
    if not mask.has_secrets:
        return entry
    # One search through MessagePack, which escapes nothing, saves a visit to every value.
    text = msgspec.msgpack.encode(entry, enc_hook=str).decode(errors="replace")
    if not mask.may_be_in(text):
        return entry
    return entry | {
        key: mask(entry[key]) if key in _FREE_TEXT else mask.for_storage(entry[key])
        for key in entry.keys() - _NAMES
    }
