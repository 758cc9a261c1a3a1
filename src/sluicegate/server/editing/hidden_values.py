"""Shows a file's values without its secrets, and puts them back when it is saved."""

import hmac
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from sluicegate.core.errors import UsageError
from sluicegate.pipelines.spec.passwords import WRITTEN_IN_TEXT, Keys
from sluicegate.server.editing.seals import designer_key
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.masker import MASK

_PLACEHOLDER = re.compile(rf"{re.escape(MASK)}[0-9a-f]{{8}}")
_STUMP = re.compile(rf"{re.escape(MASK)}[0-9a-f]|\*[0-9a-f]{{8}}")
"""What is left of a placeholder that was typed into."""


class HiddenValues:
    """Replaces each secret by a placeholder, which may be moved, and the text around it edited.

    A secret is what the workspace masks, a password within a text, or a value at `secret_keys`.
    `originals` are the secrets of earlier versions of the file, by their placeholders.
    `names` are not masked, since stars in the place of a name would give the secret away.
    """

    def __init__(
        self,
        values: dict[str, Any],
        workspace: Workspace,
        secret_keys: Collection[Keys] = (),
        originals: Mapping[str, Any] = {},
        names: Collection[str] = (),
    ) -> None:
        self._workspace, self._secret_keys, self._names = workspace, secret_keys, names
        self.originals = dict(originals)
        self._starred: set[str] = set()
        """Texts whose stars are their own."""
        self.shown: dict[str, Any] = mapped(values, self._hide)

    def restored(self, edited: dict[str, Any]) -> dict[str, Any]:
        return dict(mapped(edited, self._restore))

    def hidden_in(self, text: str) -> str:
        for pattern in WRITTEN_IN_TEXT:
            text = pattern.sub(lambda found: found[1] + self._placeholder(found[2]), text)
        pieces = _PLACEHOLDER.split(text)
        kept = [*_PLACEHOLDER.findall(text), ""]
        return "".join(self._masked(piece) + end for piece, end in zip(pieces, kept, strict=True))

    def _hide(self, value: Any, keys: Keys | None) -> Any:
        is_number = type(value) is int  # A password of digits, written without quotes.
        if keys in self._secret_keys or (is_number and self._workspace.mask(str(value)) == MASK):
            return self._placeholder(value)
        if not isinstance(value, str):
            return value
        if (shown := self.hidden_in(value)) != value:
            return shown
        if MASK in value:
            self._starred.add(value)
        return value

    def _masked(self, text: str) -> str:
        """Return the text with a placeholder wherever the workspace would put its mask."""
        if (masked := self._workspace.mask(text)) == text:
            return text
        first, *others = shown = masked.split(MASK)
        found = re.fullmatch("(.+?)".join(map(re.escape, shown)), text, re.DOTALL)
        if not found:
            return self._placeholder(text)
        hidden = (s if s in self._names else self._placeholder(s) for s in found.groups())
        return first + "".join(secret + after for secret, after in zip(hidden, others, strict=True))

    def _placeholder(self, secret: Any) -> str:
        if secret in self.originals:
            return str(secret)
        # Without a key, a guess at a secret could be checked against its tag.
        tag = hmac.digest(designer_key(self._workspace), repr(secret).encode(), "sha256")
        self.originals[placeholder := MASK + tag.hex()[:8]] = secret
        return placeholder

    def _restore(self, value: Any, keys: Keys | None) -> Any:
        if not isinstance(value, str) or value in self._starred:
            return value
        if value in self.originals:
            return self.originals[value]
        is_broken = self.originals and _STUMP.search(_PLACEHOLDER.sub("", value))
        if is_broken or set(_PLACEHOLDER.findall(value)) - self.originals.keys():
            field = f"`{'.'.join(map(str, keys))}`" if keys else "a name"
            why = "Its stars were typed into" if is_broken else "It is not copied between files"
            raise UsageError(
                f"{field} would be saved with {MASK} in place of a secret. {why}. "
                "Store it as a secret, and write {{ secret('name') }} instead."
            )
        if not _PLACEHOLDER.search(value):
            return value
        return _PLACEHOLDER.sub(lambda found: str(self.originals[found[0]]), value)


def mapped(value: Any, change: Callable[[Any, Keys | None], Any], keys: Keys = ()) -> Any:
    """Change each scalar, given the keys that lead to it, and each key, given None."""
    if isinstance(value, dict):
        return {change(k, None): mapped(item, change, (*keys, k)) for k, item in value.items()}
    if isinstance(value, list):
        return [mapped(item, change, (*keys, index)) for index, item in enumerate(value)]
    return change(value, keys)
