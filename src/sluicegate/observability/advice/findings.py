"""One piece of advice, and the YAML that goes with it."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
import yaml

from sluicegate.core.errors import Place
from sluicegate.core.names import Name
from sluicegate.project.nodes import Node


class Finding(msgspec.Struct, kw_only=True):
    kind: Literal[
        "costly",
        "repeated",
        "tested_in_full",
        "untested_key",
        "untested_source",
        "suggested",
        "unused",
        "used_untested",
    ]
    node_id: Name
    table_id: Name | None
    """The table that it is about: `node_id`, or the owner of that test."""
    title: str
    evidence: str
    remedy: str
    """What to do with `yaml`."""
    yaml: str
    place: Place
    seconds: float | None = None
    """What the tests in question have cost, where the history knows."""


def properties(node: Node, keys: Mapping[str, Any]) -> str:
    """Return properties YAML that sets `keys` on `node`, and not on its other versions."""
    # A version's `data_tests` would replace those that it inherits.
    if node.version is not None and "data_tests" not in keys:
        keys = {"versions": [{"v": node.version, **keys}]}
    return _yaml(node, keys)


def column_entry(node: Node, name: str, tests: list[Any], *, quoted: bool) -> dict[str, Any]:
    """Return a column's entry. A version's replaces the shared one, so it repeats the type."""
    entry: dict[str, Any] = {"name": name, **({"quote": True} if quoted else {})}
    if node.version is not None and (described := node.columns.get(name)):
        inherited = {"data_type": described.data_type, "description": described.description}
        entry |= {key: value for key, value in inherited.items() if value}
    return entry | {"data_tests": tests}


def _yaml(node: Node, keys: Mapping[str, Any]) -> str:
    """Its first line is a comment that names the file where it belongs."""
    file = node.place.file.removesuffix(node.original_file_path) + node.properties_path
    entry = {"name": node.name, **keys}
    if node.resource_type == "source":
        entry = {"name": node.source_name, "tables": [entry]}
    group = "data_tests" if node.resource_type == "test" else f"{node.resource_type}s"
    return f"# {file}\n" + yaml.safe_dump(
        {group: [entry]}, sort_keys=False, default_flow_style=None, allow_unicode=True
    )


def declaration(test: Node, subject: Node | None, config: Mapping[str, Any]) -> str:
    """Return properties YAML that sets `config` on `test`, where it is declared."""
    if not (test.test_metadata and subject):
        return properties(test, {"config": dict(config)})
    name = ".".join(filter(None, [test.test_metadata.namespace, test.test_metadata.name]))
    tests = {"data_tests": [{name: {"config": dict(config)}}]}
    column = test.column_name
    if column and column not in subject.columns:
        column = column.strip('"`')  # Its entry has `quote: true`.
    return _yaml(subject, {"columns": [{"name": column, **tests}]} if column else tests)
