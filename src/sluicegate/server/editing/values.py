"""YAML values as a browser holds them, and their spelling when they go back into a file."""

import datetime
import re
from typing import Any

import msgspec
import yaml

from sluicegate.core.errors import UsageError
from sluicegate.server.editing.scalars import as_block, double_quoted
from sluicegate.workspace.documents import Map, Seq, parse_yaml

LINE = 80
"""The widest that a new mapping or list may be and still go on one line."""

_EXACT_IN_JAVASCRIPT = 2**53
_BARE = re.compile(r"[\w./$(+=-][^\n]*")
_BARE_IN_BRACKETS = re.compile(r"[\w./$(+=-][^\n,:?\[\]{}]*")


class Bare(str):
    """A number or a date, as it is spelled, such as 1.10. It is never put in quotes."""


def read_values(text: str, file: str, *, strict: bool) -> Any:
    """Parse YAML into values that JSON can carry. Others, such as a date or 1.10, are `Bare`."""
    return _as_json(parse_yaml(text, file, strict=strict))


def _as_json(value: Any, typed: str | None = None) -> Any:
    if isinstance(value, Map):
        return {str(key): _as_json(item, value.words.get(key)) for key, item in value.items()}
    if isinstance(value, Seq):
        return [_as_json(item, value.words.get(index)) for index, item in enumerate(value)]
    if typed:
        return typed if isinstance(value, bool) else Bare(typed)
    if isinstance(value, datetime.date):
        return Bare(msgspec.to_builtins(value))
    if isinstance(value, int | float) and not abs(value) < _EXACT_IN_JAVASCRIPT:
        return Bare(inline(value))
    return msgspec.to_builtins(value)


def same(left: Any, right: Any) -> bool:
    """Whether two values are equal and of one type. Unlike `==`, this tells 1 from true and 1.0."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if type(left) is type(right):
        return bool(left == right)
    are_bare = isinstance(left, Bare | int | float) and isinstance(right, Bare | int | float)
    return are_bare and inline(left) == inline(right)


def is_text(value: Any) -> bool:
    return isinstance(value, str) and not isinstance(value, Bare)


def inline(value: Any, *, in_brackets: bool = True) -> str:
    """Return a value as YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(k)}: {inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, Bare):
        return str(value)
    if isinstance(value, str):
        return value if _may_go_bare(value, in_brackets) else double_quoted(value)
    return yaml.safe_dump(value).partition("\n")[0]


def _may_go_bare(text: str, in_brackets: bool) -> bool:
    if not (text.isprintable() and (_BARE_IN_BRACKETS if in_brackets else _BARE).fullmatch(text)):
        return False
    try:
        read = parse_yaml(f"key: {text}", "")["key"]
    except UsageError:
        return False
    return isinstance(read, str) and read == text


def after_colon(value: Any, indent: int, *, spread: bool = False) -> str:
    """What follows the colon of a key in column `indent`. `spread` asks for a line a key."""
    inner = "\n" + " " * (indent + 2)
    if isinstance(value, str) and (block := as_block(value, indent)):
        return f" {block}"
    if not (isinstance(value, dict | list) and value) or (_suits_a_line(value) and not spread):
        return " " + inline(value, in_brackets=False)
    if isinstance(value, dict):
        return "".join(inner + pair(key, item, indent + 2) for key, item in value.items())
    return "".join(inner + bullet(item, indent + 2) for item in value)


def pair(key: str, value: Any, indent: int) -> str:
    return f"{inline(key)}:{after_colon(value, indent)}"


def bullet(value: Any, indent: int) -> str:
    spelled = after_colon(value, indent, spread=isinstance(value, dict))
    return "- " + spelled.lstrip()


def _suits_a_block(value: Any) -> bool:
    return isinstance(value, str) and as_block(value, 0) is not None


def _suits_a_line(collection: dict[str, Any] | list[Any]) -> bool:
    items = collection.values() if isinstance(collection, dict) else collection
    is_flat = not any(isinstance(item, dict) or _suits_a_block(item) for item in items)
    return is_flat and len(inline(collection)) <= LINE
