"""Finds the passwords that a pipeline file spells out, and should have taken from a secret."""

import re
from collections.abc import Iterator
from typing import Any

from sluicegate.pipelines.spec.kinds import action_of, kind_names
from sluicegate.pipelines.templates.sandbox import is_template
from sluicegate.pipelines.templates.setting_types import Shape
from sluicegate.server.editing.hidden_values import PASSWORD_IN_URL, Keys
from sluicegate.workspace.documents import keys_of
from sluicegate.workspace.masker import Masker

_SOUNDS_SECRET = re.compile(
    r"(?i)password|secret|authorization|heartbeat|(api|account).?key|_token$"
)
_SHORTEST = 8
"""A shorter text turns up by chance, and is seldom a key."""
_WORDS = re.compile(r"[a-z_]{,19}")


def find_passwords(values: dict[str, Any], mask: Masker) -> set[Keys]:
    """Return the keys of the settings that are passwords.

    One that cannot pass for a word or a name, as `postgres` can, is masked everywhere as well.
    """
    found, texts = set(), []
    for keys, value, shape in _leaves(values, (), Shape(Any)):
        text = str(value)
        sounds_so = isinstance(value, str) and _SOUNDS_SECRET.search(str(keys[-1]))
        is_secret = shape.holds == "secret" or (sounds_so and len(text) >= _SHORTEST)
        if is_secret and value and not is_template(value):
            found.add(keys)
            texts.append(text)
        texts += (password for _, password in PASSWORD_IN_URL.findall(text))
    for text in texts:
        if len(text) >= _SHORTEST and not _WORDS.fullmatch(text):
            mask.hide(text)
    return found


def _leaves(value: Any, keys: Keys, shape: Shape) -> Iterator[tuple[Keys, Any, Shape]]:
    if not isinstance(value, dict | list):
        yield keys, value, shape
        return
    for key in keys_of(value):
        is_action = key in kind_names() and shape == Shape(Any)
        inner = Shape(action_of(key)) if is_action else shape.inside(value, key)
        yield from _leaves(value[key], (*keys, key), inner)
