"""Keeps a key such as 2026 in its place. JavaScript would move it to the front of its object."""

import re
from typing import Any

_MARK = "\u2060"
"""Has no width, so a page can show a key as it is. web/src/forms/json.ts has it too."""
_DIGITS = re.compile(rf"{_MARK}*[0-9]+")
_WIRED = ("steps", "transform")
"""Their keys are named by other values, which must go on matching them."""


def marked(value: Any, parent: str = "") -> Any:
    if isinstance(value, dict):
        mark = "" if parent in _WIRED else _MARK
        return {mark * bool(_DIGITS.fullmatch(k)) + k: marked(v, k) for k, v in value.items()}
    return list(map(marked, value)) if isinstance(value, list) else value


def unmarked(value: Any) -> Any:
    if isinstance(value, dict):
        keys = (key.removeprefix(_MARK) if _DIGITS.fullmatch(key) else key for key in value)
        return dict(zip(keys, map(unmarked, value.values()), strict=True))
    return list(map(unmarked, value)) if isinstance(value, list) else value
