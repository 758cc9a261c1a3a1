"""Finds the passwords that a pipeline file spells out, and should have taken from a secret."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from sluicegate.core.errors import UsageError
from sluicegate.pipelines.spec.kinds import action_of, kind_names
from sluicegate.pipelines.templates.analysis import fallbacks_of, variables_given_whole
from sluicegate.pipelines.templates.sandbox import is_template
from sluicegate.pipelines.templates.setting_types import Shape
from sluicegate.workspace.documents import keys_of
from sluicegate.workspace.masker import SECRET_PREFIXES

Keys = tuple[str | int, ...]

_PLACES = [
    (r"://[^/\s:@]*:", r"[^/\s{]+", "(?=@)"),
    (r"(?<![\w.])(?:password|pwd)=", r"""[^\s&;'"{]+""", ""),
    (r"[?&](?:\w+_)?(?:token|secret|api_?key)=", r"""[^\s&'"{]+""", ""),
    (r"(?<![\w.'])password +'", r"[^'\n{]+", "(?=')"),
]
"""What comes before a password in a URL, a connection string or SQL, itself, and what follows."""
WRITTEN_IN_TEXT = [re.compile(f"(?i)({lead})({value}){end}") for lead, value, end in _PLACES]
_FILLED_INTO_TEXT = [re.compile(f"(?i){lead}({{{{.*?}}}}){end}") for lead, _, end in _PLACES]

_NAMES_ONE = re.compile(
    r"(?i)(pass(word|wd|phrase)|pwd|(^|db.?|pg)pass|secret|authorization|(api|account).?key"
    r"|(\b|(?<!page)(?<!next)_)token)$"
)
_MAY_NAME_ONE = re.compile(
    r"(?i)password|secret|authorization|heartbeat|(api|account).?key|_token$"
)
_SHORTEST = 8
"""A shorter text turns up by chance."""
_WORDS = re.compile(r"[a-z_]{,19}")


class Passwords(NamedTuple):
    keys: set[Keys]
    """The settings that are one, or may be."""
    texts: set[str]

    @property
    def distinctive(self) -> set[str]:
        """Those that cannot pass for a word or a name, as `postgres` can."""
        return set(filter(_is_distinctive, self.texts))


def find_passwords(values: Mapping[str, Any]) -> Passwords:
    found, leaves = Passwords(set(), set()), list(_leaves(values, (), Shape(Any)))
    written = {keys: value for keys, value, _ in leaves}

    def add(keys: Keys) -> None:
        value = written.get(keys)
        if is_template(value):
            follow(str(value), keys)
        elif value and not isinstance(value, bool):
            found.keys.add(keys)
            found.texts.add(str(value))

    def follow(template: str, keys: Keys) -> None:
        """Add what a password's template takes from the file."""
        written.pop(keys, None)  # Variables may read each other in a circle.
        with suppress(UsageError):  # It is unfinished.
            for name in variables_given_whole(template):
                add(("vars", name))
            if fallbacks := fallbacks_of(template):
                found.keys.add(keys)
                found.texts.update(fallbacks)

    for keys, value, shape in leaves:
        name, text = str(keys[-1]), str(value)
        is_column = shape.holds == "sql" or keys[-2:-1] == ("columns",)
        is_named = _NAMES_ONE.search(name) or name.startswith(SECRET_PREFIXES)
        if shape.holds == "secret" or (is_named and not is_column):
            add(keys)
        elif _MAY_NAME_ONE.search(name) and len(text) >= _SHORTEST and not is_template(value):
            found.keys.add(keys)
            found.texts.update(filter(_is_distinctive, [text]))
        for spelled, filled in zip(WRITTEN_IN_TEXT, _FILLED_INTO_TEXT, strict=True):
            found.texts.update(password for _, password in spelled.findall(text))
            for template in filled.findall(text):
                follow(template, keys)
    # An alias is the very object that its anchor is. So are any two texts of one character.
    anchors = {id(v) for k, v, _ in leaves if k in found.keys and isinstance(v, str) and v[1:]}
    found.keys.update(keys for keys, value, _ in leaves if id(value) in anchors)
    return found


def _is_distinctive(text: str) -> bool:
    return len(text) >= _SHORTEST and not _WORDS.fullmatch(text)


def _leaves(value: Any, keys: Keys, shape: Shape) -> Iterator[tuple[Keys, Any, Shape]]:
    if not isinstance(value, dict | list):
        yield keys, value, shape
        return
    for key in keys_of(value):
        is_action = key in kind_names() and shape == Shape(Any)
        inner = Shape(action_of(key)) if is_action else shape.inside(value, key)
        yield from _leaves(value[key], (*keys, key), inner)
