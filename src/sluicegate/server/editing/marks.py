"""Marks what JavaScript would change, so that a page gives it back as it was.

A key such as 2026 would move to the front of its object. A number such as 2.50 would lose its
spelling, 2.0 its type and a long one its digits, and a date would pass for text.
"""

import re
from typing import Any

from sluicegate.server.editing.values import Bare, inline, is_text, read_values

_MARK = "\u2060"
"""Has no width, so a page can show a key as it is. web/src/forms/json.ts has it too."""
_DIGITS = re.compile(rf"{_MARK}*[0-9]+")
_PLAIN = re.compile(r"-?[0-9]+\.[0-9]*[1-9]")
_WIRED = ("steps", "transform")
"""Their keys are named by other values, which must go on matching them."""


def marked(value: Any, parent: str = "") -> Any:
    if isinstance(value, dict):
        mark = "" if parent in _WIRED else _MARK
        return {mark * bool(_DIGITS.fullmatch(k)) + k: marked(v, k) for k, v in value.items()}
    if isinstance(value, Bare) or (isinstance(value, float) and not _PLAIN.fullmatch(str(value))):
        return _MARK + inline(value)
    if isinstance(value, str) and value.startswith(_MARK):
        return _MARK + value
    return list(map(marked, value)) if isinstance(value, list) else value


def unmarked(value: Any) -> Any:
    if isinstance(value, dict):
        keys = (key.removeprefix(_MARK) if _DIGITS.fullmatch(key) else key for key in value)
        return dict(zip(keys, map(unmarked, value.values()), strict=True))
    if isinstance(value, str) and value.startswith(_MARK):
        return value[1:] if value.startswith(_MARK, 1) else _read(value[1:])
    return list(map(unmarked, value)) if isinstance(value, list) else value


def _read(spelling: str) -> Any:
    value = read_values(f"- {spelling}", "", strict=True)[0]
    return Bare(spelling) if is_text(value) else value  # Only its tag makes it a number.
