"""The parts of a manifest.json entry that count as a change.

Each aspect takes an entry, old or new, and the new one, whose kind and settings decide what counts.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

from sluicegate.project.nodes import Node

Entry = dict[str, Any]

NONE: Any = object()
"""The aspect does not apply to this kind of node."""

_UNSAID: tuple[Any, ...] = (None, "", [], {})
_UNSAID_OR_OFF = (*_UNSAID, False)
_BUILT = ("model", "seed", "snapshot", "test", "analysis", "operation", "function")
_NOT_COMPARED = ("alias", "schema", "database", "tags", "group")
_TEST_CONFIGS = (
    *("severity", "where", "limit", "fail_calc", "warn_if", "error_if"),
    *("store_failures", "store_failures_as"),
)
_PROPERTIES = {
    "model": ("fqn", "latest_version", "access"),
    "source": ("fqn", "quoting", "freshness", "loaded_at_field", "external"),
    "exposure": ("fqn", "type", "owner", "maturity", "url", "description", "label"),
    "metric": ("type", "description", "label"),
    "semantic_model": (
        *("model", "description", "defaults", "entities", "dimensions", "measures"),
        *("primary_entity", "group"),
    ),
    "saved_query": ("query_params", "description", "label", "group", "tags"),
    "unit_test": ("model",),
    "function": ("fqn", "arguments", "returns"),
}


def body(entry: Entry, new: Entry) -> Any:
    if new["resource_type"] == "seed":
        return new["checksum"] if is_unhashed(entry) else entry.get("checksum")
    if new["resource_type"] not in _BUILT:
        return NONE
    # A generic test has no code of its own, and its arguments are part of its unique id.
    return "" if "test_metadata" in new else code(entry.get("raw_code", ""))


def is_unhashed(entry: Entry) -> bool:
    """Whether the entry is a seed over 1 MB, of which dbt records only the path."""
    return entry.get("resource_type") == "seed" and entry["checksum"]["name"] == "path"


def code(text: str) -> str:
    """Normalize code's line endings and outer white space, for comparison."""
    return text.replace("\r\n", "\n").strip()


def configs(entry: Entry, new: Entry) -> Any:
    written = entry.get("unrendered_config") or {}
    match new["resource_type"]:
        case "unit_test":
            return NONE
        case "test":
            return {key: written[key] for key in _TEST_CONFIGS if key in written}
        case "semantic_model" | "saved_query":
            return said(entry.get("config"), _UNSAID_OR_OFF)
        case "source" | "exposure":
            return said(written)
    return {key: value for key, value in written.items() if key not in _NOT_COMPARED}


def take_as_written(new: Entry, old: Entry, node: Node) -> None:
    """Give `new` the old values of what is written as before, however it renders here."""
    for part in ("database", "schema") if node.resource_type == "source" else ():
        if (key := f"unrendered_{part}") in old and old[key] == new[key]:
            new[part] = old[part]
    if node.inline_keys and not node.test_metadata and body(old, new) == body(new, new):
        inline = {*node.inline_keys, *(key.replace("-", "_") for key in node.inline_keys)}
        written = old.get("unrendered_config") or {}
        new["unrendered_config"] = {
            **{key: value for key, value in new["unrendered_config"].items() if key not in inline},
            **{key: value for key, value in written.items() if key in inline},
        }


def relation(entry: Entry, new: Entry) -> Any:
    if new["resource_type"] == "source":
        return _pick(entry, ("database", "schema", "identifier"))
    written = entry.get("unrendered_config") or {}
    return (
        _pick(written, ("database", "schema", "alias")) if new["resource_type"] in _BUILT else NONE
    )


def persisted_descriptions(entry: Entry, new: Entry) -> Any:
    if new["resource_type"] not in _BUILT:
        return NONE
    persisted = new["config"].get("persist_docs") or {}
    columns = {name: column.get("description") for name, column in _columns(entry).items()}
    return persisted.get("relation") and entry.get("description"), persisted.get(
        "columns"
    ) and columns


def contract(entry: Entry, new: Entry) -> Any:
    if new["resource_type"] not in _BUILT:
        return NONE
    if not _is_enforced(entry):
        return None
    columns = {
        name: _pick(column, ("data_type", "constraints"))
        for name, column in _columns(entry).items()
    }
    return columns, _has_constraints(entry) and (
        _materialized(entry),
        said(entry.get("constraints")),
    )


NAMED: dict[str, Callable[[Entry, Entry], Any]] = {
    "body": body,
    "configs": configs,
    "relation": relation,
    "persisted_descriptions": persisted_descriptions,
    "contract": contract,
}


def contents(entry: Entry, new: Entry) -> Any:
    kind = new["resource_type"]
    if "test_metadata" in new:
        return configs(entry, new), entry.get("fqn")
    unsaid = _UNSAID_OR_OFF if kind == "semantic_model" else _UNSAID
    return (
        [aspect(entry, new) for aspect in NAMED.values()],
        said(_pick(entry, _PROPERTIES.get(kind, ["fqn"])), unsaid),
        _deprecated_at(entry),
        kind == "unit_test" and _unit_test(entry),
        kind == "exposure" and set(entry["depends_on"]["nodes"]),
        [
            _pick(each, ("arguments", "returns", "raw_body"))
            for each in entry.get("overloads") or []
        ],
        [export.get("name") for export in entry.get("exports") or []],
    )


def contract_breaks(old: Entry, new: Entry | None) -> list[str]:
    """Return the breaking changes between two versions of a model's contract."""
    if not _is_enforced(old):
        return []
    if new is None:
        retired_at = _deprecated_at(old)
        return [] if retired_at and retired_at < datetime.now(UTC) else ["the model is gone"]
    breaks = [] if _is_enforced(new) else ["it is no longer enforced"]
    for name, was in _columns(old).items():
        column = _columns(new).get(name)
        if column is None:
            breaks.append(f"the column {name} is gone")
        elif _base_type(was) != _base_type(column):
            breaks.append(f"{name} was {was.get('data_type')}, and is {column.get('data_type')}")
    lost = [text for text, rule in _constraints(old) if (text, rule) not in _constraints(new)]
    return breaks + [f"{text} is gone" for text in lost]


def _unit_test(entry: Entry) -> Any:
    """Return what counts of a unit test: its rows in any order, and its non-default overrides."""
    fixtures = [said(fixture) for fixture in (*entry["given"], entry["expect"])]
    for fixture in fixtures:
        if isinstance(fixture.get("rows"), list):
            fixture["rows"] = sorted(str(sorted(row.items())) for row in fixture["rows"])
    overrides = entry.get("overrides") or {}
    macros = {"is_incremental": False} | (overrides.get("macros") or {})
    return fixtures, said(overrides | {"macros": macros})


def _constraints(entry: Entry) -> list[tuple[str, Any]]:
    holders = {"the model": entry, **_columns(entry)} if _has_constraints(entry) else {}
    return [
        (f"the {rule.get('type')} constraint on {name}", said(rule))
        for name, holder in holders.items()
        for rule in holder.get("constraints") or []
    ]


def _base_type(column: Entry) -> str:
    """Return a column's type without length, precision or scale, which break no contract."""
    return str(column.get("data_type")).partition("(")[0].strip().lower()


def _columns(entry: Entry) -> dict[str, Entry]:
    return entry.get("columns") or {}


def _is_enforced(entry: Entry) -> bool:
    return entry.get("resource_type") == "model" and bool(entry.get("contract", {}).get("enforced"))


def _materialized(entry: Entry) -> Any:
    return entry.get("config", {}).get("materialized")


def _has_constraints(entry: Entry) -> bool:
    return _materialized(entry) in ("table", "incremental")


def _deprecated_at(entry: Entry) -> datetime | None:
    written = entry.get("deprecation_date")
    return datetime.fromisoformat(written).astimezone() if written else None


def _pick(entry: Entry, keys: Iterable[str]) -> Any:
    return said({key: entry.get(key) for key in keys})


def said(value: Any, unsaid: tuple[Any, ...] = _UNSAID) -> Any:
    """Drop null and empty values, which one writer includes and another omits."""
    if isinstance(value, dict):
        items = ((key, said(item, unsaid)) for key, item in value.items())
        return {key: item for key, item in items if item not in unsaid}
    return [said(item, unsaid) for item in value] if isinstance(value, list) else value
