"""Masks secrets in the free text that is shown or stored."""

import re
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from sluicegate.core.excerpts import CUT_MARK
from sluicegate.core.names import Name
from sluicegate.workspace.spellings import DISTINCTIVE, private_parts, spellings_of

T = TypeVar("T")

MASK = "*****"
SECRET_PREFIXES = ("DBT_ENV_SECRET_", "SLUICE_SECRET_", "SLUICE_KEY")

_REVEALING = 5
"""A shorter secret turns up by chance in other values, as 2024 does in a date."""
_CUT = re.compile(rf"{CUT_MARK}|\.\.\.")
"""Warehouses cut the values and the SQL that their errors quote, before we can mask them."""
_WORD = re.compile(r"\w+", re.ASCII)
_WORD_START = r"(?:(?<!\w)|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt])|(?<=\dm)|(?<=\W-\w))"
"""A word also starts after an escape (%3D, \\n), a colour code, or an option such as -p."""
_ID_OR_NUMBER = (
    r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d|\d\d(?::\d\d)+|\d+\.\d+)"
)

Span = tuple[int, int]


class _Search:
    """Finds secrets in text. The likelier one is to occur by chance, the more it must stand out."""

    def __init__(self, spellings: Collection[str]) -> None:
        self._common = {each for each in spellings if _is_common(each)}
        self._anywhere = re.compile(_any_of(set(spellings) - self._common))
        longer = {each for each in self._common if len(each) > 1}
        numbers = set(filter(str.isdigit, longer))
        character = _any_of(self._common - longer)
        alone = (
            rf"{_WORD_START}{_any_of(longer - numbers)}(?!\w)",
            _ID_OR_NUMBER,  # Matched whole, so that no secret is found within it.
            rf"{_WORD_START}{_any_of(numbers)}(?!\w)",
            rf"""^{character}$|(?<=['"]){character}(?=['"])|(?<=[=:]){character}(?![\w.])""",
        )
        self._alone = re.compile("|".join(alone), re.ASCII | re.MULTILINE)

    def spans(self, text: str) -> list[Span]:
        spans = [found.span() for found in self._anywhere.finditer(text)]
        if any(each in text for each in self._common):
            spans += [f.span() for f in self._alone.finditer(text) if f[0] in self._common]
        return spans


class Masker:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._secrets: set[str] = set()
        self._read: frozenset[str] = frozenset()
        self._spellings: frozenset[str] = frozenset()
        self._revealing: frozenset[str] = frozenset()
        self._names: set[str] = set()
        self._lock = threading.Lock()
        self.add_environment(environ)

    @property
    def has_secrets(self) -> bool:
        return bool(self._spellings)

    def add_environment(self, environ: Mapping[str, str]) -> None:
        for name, value in environ.items():
            if name.startswith(SECRET_PREFIXES):
                self.add(value)

    def add(self, secret: str) -> str:
        """Mask a secret that the work at hand uses, however it is escaped or encoded."""
        if (bare := secret.strip()) and bare not in self._read:
            self.hide(bare)
            with self._lock:
                self._read |= {bare}
        return secret

    def hide(self, secret: str) -> None:
        """Mask a secret that the work may never use, and that must not change `as_key`."""
        with self._lock:
            for each in {secret.strip(), *private_parts(secret.strip())} - {""} - self._secrets:
                self._secrets.add(each)
                spellings = spellings_of(each)
                self._spellings |= spellings
                if len(each) >= _REVEALING:
                    self._revealing |= spellings

    def spare(self, names: Iterable[str]) -> None:
        """Leave these names whole in free text, if a secret is only a part of them."""
        self._names.update(names)

    def __call__(self, value: T) -> T:
        """Return a copy of text, a collection or a record, with the secrets in its text masked.

        A record's fields that are declared as a `Name` or a `Literal` stay as they are.
        """
        return self._masked(value, is_name=False) if self.has_secrets else value

    def reveals(self, value: object) -> bool:
        """Whether storing text, a number, a list or a mapping verbatim would store a secret."""
        if isinstance(value, Mapping):
            return any(map(self.reveals, value.items()))
        if isinstance(value, list | tuple):
            return any(map(self.reveals, value))
        if value is None or isinstance(value, bool):
            return False
        text = str(value)
        return text.strip() in self._secrets or bool(self._spans(text, self._revealing))

    def may_be_in(self, packed: str) -> bool:
        """Whether a secret may be in texts that were joined with nothing between them."""
        return any(each in packed for each in self._spellings) or self(packed) != packed

    def as_key(self, text: str) -> str:
        """Return `text` without its secrets, as a lasting key that outlives a change of password.

        Cursors and loaded files are stored under such keys, so this rule must never change.
        """
        return re.sub(_any_of(set().union(*map(spellings_of, self._read))), MASK, text)

    def for_storage(self, value: Any) -> Any:
        """Return a copy of data that is read back later. Only texts that `reveals` are masked."""
        if isinstance(value, dict):
            return {key: self.for_storage(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.for_storage, value))
        return self(value) if isinstance(value, str) and self.reveals(value) else value

    def _masked(self, value: Any, is_name: bool) -> Any:
        if isinstance(value, str):
            return value if is_name else self._masked_text(value)
        if isinstance(value, dict):
            return {self._masked(k, is_name): self._masked(v, is_name) for k, v in value.items()}
        if isinstance(value, list | tuple):
            items = [self._masked(item, is_name) for item in value]
            return items if isinstance(value, list) else tuple(items)
        if isinstance(value, msgspec.Struct):
            names = _name_fields(value.__class__)
            fields = msgspec.structs.asdict(value).items()
            masked = {field: self._masked(item, field in names) for field, item in fields}
            return msgspec.structs.replace(value, **masked)
        return value

    def _spans(self, text: str, spellings: frozenset[str]) -> list[Span]:
        if not any(each in text for each in spellings):
            return []
        names = [word.span() for word in _WORD.finditer(text) if word[0] in self._names]
        return [
            (start, end)
            for start, end in _search(spellings).spans(text)
            if not any(a <= start and end <= b and b - a > end - start for a, b in names)
        ]

    def _masked_text(self, text: str) -> str:
        spans = self._spans(text, self._spellings)
        for cut in _CUT.finditer(text):
            spans += self._cut_secrets(text, *cut.span())
        pieces, position = [], 0
        for start, end in sorted(spans):
            if start >= position:
                pieces += [text[position:start], MASK]
            position = max(position, end)
        return "".join([*pieces, text[position:]])

    def _cut_secrets(self, text: str, start: int, end: int) -> Iterator[Span]:
        """Yield the span of each secret's head before the cut mark, and of each tail after it."""
        last, first = text[max(0, start - _REVEALING) : start], text[end : end + _REVEALING]
        for secret in self._revealing:
            lengths = range(_REVEALING, len(secret))
            if last in secret:
                yield from (
                    (start - n, start) for n in lengths if text.endswith(secret[:n], 0, start)
                )
            if first in secret:
                yield from ((end, end + n) for n in lengths if text.startswith(secret[-n:], end))


_search = lru_cache(maxsize=16)(_Search)


def _is_common(spelling: str) -> bool:
    """Whether it is so short, or so plain a word or path, that it is part of unrelated ones."""
    if spelling.startswith("/") and spelling.replace("/", "").isalpha() and spelling.islower():
        return True
    is_word = spelling.isalpha() and (spelling[1:].islower() or spelling.isupper())
    return len(spelling) < (DISTINCTIVE if is_word else _REVEALING)


def _any_of(texts: Iterable[str]) -> str:
    longest_first = sorted(texts, key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})"


@cache
def _name_fields(record: type[msgspec.Struct]) -> set[str]:
    return {field.name for field in msgspec.structs.fields(record) if _is_name(field.type)}


def _is_name(annotation: object) -> bool:
    if annotation == Name or get_origin(annotation) is Literal:
        return True
    return any(map(_is_name, get_args(annotation)))
