"""Columns and constraints, as properties files describe them."""

from collections.abc import Iterable
from typing import Any

from sluicegate.core.errors import UsageError
from sluicegate.project.entries import Entry
from sluicegate.project.nodes import ColumnInfo

_KNOWN = frozenset(
    {"name", "description", "data_type", "quote", "constraints", "meta", "tags", "config"}
    | {"granularity", "tests", "data_tests", "docs"}
)
_CONSTRAINTS = ("check", "not_null", "unique", "primary_key", "foreign_key", "custom")


def read_columns(entries: Iterable[Entry]) -> dict[str, ColumnInfo]:
    return {column.name: column for column in map(_column, entries)}


def column_tags(entry: Entry) -> list[str]:
    if "config" not in entry.data:
        return entry.words("tags")
    return list(dict.fromkeys(entry.words("tags") + entry.child("config").words("tags")))


def _column(entry: Entry) -> ColumnInfo:
    return ColumnInfo(
        name=entry.name,
        description=entry.description,
        data_type=entry.get("data_type", str),
        quote=entry.get("quote", bool),
        constraints=[_constraint(constraint) for constraint in entry.children("constraints")],
        meta=entry.get("meta", dict) | entry.child("config").get("meta", dict),
        tags=column_tags(entry),
        granularity=entry.get("granularity", str),
        extra={str(key): entry.get(key) for key in entry.data if key not in _KNOWN},
        place=entry.place,
    )


def read_constraints(model: Entry) -> list[dict[str, Any]]:
    entries = model.children("constraints")
    return [_constraint(entry) | {"columns": entry.words("columns")} for entry in entries]


def _constraint(entry: Entry) -> dict[str, Any]:
    kind = entry.required("type")
    if kind not in _CONSTRAINTS:
        message = f"there is no constraint '{kind}'. The types are: {', '.join(_CONSTRAINTS)}."
        raise UsageError(message, entry.place_of("type"))
    return {
        "type": kind,
        "name": entry.get("name", str),
        "expression": entry.get("expression", str),
        "warn_unenforced": entry.get("warn_unenforced", bool) is not False,
        "warn_unsupported": entry.get("warn_unsupported", bool) is not False,
        "to": entry.get("to", str),
        "to_columns": entry.words("to_columns"),
    }
