"""Spells a text in YAML, in the style of the one that it replaces."""

import math
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

import yaml

from sluicegate.core.errors import UsageError
from sluicegate.workspace.documents import parse_yaml

_ENDS_HERE = "\0"
"""Follows a block that ends in blank lines, since it would take those after it for its own."""
_HEADER = re.compile(r"([|>])[-+]?(\d?)[-+]?(.*)")
_ESCAPES: dict[str, Callable[[str], str]] = {
    "": str,
    "'": lambda text: text.replace("'", "''"),
    '"': lambda text: double_quoted(text)[1:-1],
}


def double_quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', width=math.inf, allow_unicode=True).rstrip("\n")


def as_block(text: str, indent: int) -> str | None:
    """Return a text of several lines as a `|` block, if one can hold it."""
    return _block("|", "", text, indent) if "\n" in text else None


def restyled(written: str, old: str, new: str, indent: int) -> str | None:
    """Return `new` with the quotes, header and line breaks that `old` is `written` with.

    `indent` is the column of its key or dash. None if there is no style to keep, or it cannot be.
    """
    if written.startswith(("|", ">")):
        return _block(written, old, new, indent)
    quote = written[0] if written.startswith(("'", '"')) else ""
    inner, escaped = written.removeprefix(quote).removesuffix(quote), _ESCAPES[quote]
    if "\n" in inner:
        inner = _folded(inner, old, new, _margin_of(inner.partition("\n")[2]), escaped)
    elif quote and old and ("\n" in old or "\n" not in new):  # An empty text had no choice.
        inner = escaped(new)
    else:
        return None
    return spelled if _reads_as(spelled := quote + inner + quote, new, indent) else None


def with_blocks_closed(document: str) -> str:
    """Finish a document into which the blocks that were spelled here have been put."""
    return re.sub(rf"{_ENDS_HERE}(?:\n *(?=\n))*", "", document)


def _block(written: str, old: str, new: str, indent: int) -> str | None:
    first, _, body = written.partition("\n")
    if not (new.strip() and (header := _HEADER.match(first))):
        return None
    style, stated, comment = header.groups()
    margin = " " * (indent + int(stated)) if stated else _margin_of(body) or " " * (indent + 2)
    text = new.rstrip("\n")
    breaks = len(new) - len(text)
    depth = len(margin) - indent if stated or text.lstrip("\n")[0] in " \t" else ""
    chomping = {0: "-", 1: ""}.get(breaks, "+")

    def indented(line: str) -> str:
        return line and margin + line

    def spellings() -> Iterator[tuple[str, str]]:
        if style == ">":
            yield ">", margin + _folded(body.lstrip(), old.rstrip("\n"), text, margin, str)
        yield "|", "\n".join(_reusing(body, old, text, "\n", indented))
        yield "|", "\n".join(map(indented, text.split("\n")))

    for mark, lines in spellings():
        block = f"{mark}{depth}{chomping}{comment}\n{lines}" + "\n" * (breaks - 1)
        if _reads_as(block, new, indent):
            return block + _ENDS_HERE * (breaks > 1)
    return None


def _folded(written: str, old: str, new: str, margin: str, escaped: Callable[[str], str]) -> str:
    """Spell `new` for a style in which a line break reads as a space."""

    def spell(part: str) -> str:
        return "\n" * (part.count("\n") + 1) + margin if "\n" in part else escaped(part)

    return "".join(_reusing(written, old, new, r"([ \t\n]+)", spell))


def _reusing(
    written: str, old: str, new: str, divider: str, spell: Callable[[str], str]
) -> Iterator[str]:
    """Yield the parts of `new`, each as it is `written` if `old` has it too."""
    kept, before, after = (re.split(divider, text) for text in (written, old, new))
    matcher = SequenceMatcher(None, before, after)
    for action, start, end, new_start, new_end in matcher.get_opcodes():
        yield from kept[start:end] if action == "equal" else map(spell, after[new_start:new_end])


def _margin_of(lines: str) -> str:
    first = next((line for line in lines.split("\n") if line.strip(" ")), "")
    return first.removesuffix(first.lstrip(" "))


def _reads_as(spelled: str, text: str, indent: int) -> bool:
    try:
        return bool(parse_yaml(f"{' ' * indent}key: {spelled}\n", "") == {"key": text})
    except (UsageError, UnicodeError):
        return False
