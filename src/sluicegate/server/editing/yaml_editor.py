"""Gives a YAML text new values, and keeps every character that need not change."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from sluicegate.core.errors import Place, UsageError
from sluicegate.server.editing.item_matches import Match, match_items, match_keys
from sluicegate.server.editing.scalars import restyled, with_blocks_closed
from sluicegate.server.editing.spans import (
    Entry,
    Span,
    column_of,
    line_end,
    orphaned_alias,
    spans_of,
)
from sluicegate.server.editing.values import (
    after_colon,
    bullet,
    inline,
    is_text,
    pair,
    read_values,
    same,
)

_BOM = "\ufeff"
_PASSES = 5
"""The first leaves aliases alone, which may follow their anchors to the right value. The next
write out those that did not. The last puts in quotes a text that no block could hold in its place.
"""


def rewritten(text: str, wanted: dict[str, Any], file: str, *, strict: bool) -> str:
    """Return `text` edited to hold `wanted`. Raises if the result does not read back as that."""
    bom = _BOM if text.startswith(_BOM) else ""
    newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
    text = text.removeprefix(_BOM).replace(newline, "\n")
    values = read_values(text, file, strict=strict)
    for number in range(_PASSES):
        if same(values, wanted):
            break
        rewriter = _Rewriter(text, spares_aliases=number == 0, has_blocks=number < _PASSES - 1)
        try:
            edited = with_blocks_closed(rewriter.document(values, wanted))
            text = _with_anchors_moved(edited, text, strict)
            values = read_values(text, file, strict=strict)
        except (UsageError, yaml.YAMLError):
            break
    if same(values, wanted):
        return bom + text.replace("\n", newline)
    raise UsageError(
        "cannot take this edit without harm to its anchors or layout. Make it in a text editor.",
        Place(file),
    )


def _with_anchors_moved(edited: str, before: str, strict: bool) -> str:
    """Give each anchor that the edit removed, with its value, to the first of its aliases."""
    while orphan := orphaned_alias(edited):
        name, start, end = orphan
        value = read_values(f"{before}\n'*{name}': *{name}", "", strict=strict)[f"*{name}"]
        edited = f"{edited[:start]}&{name} {inline(value)}{edited[end:]}"
    return edited


@dataclass(frozen=True)
class _Rewriter:
    text: str
    spares_aliases: bool
    has_blocks: bool

    def document(self, old: Any, new: dict[str, Any]) -> str:
        text, span = self.text, spans_of(self.text)
        if span and _is_editable(span, new):
            return text[: span.start] + self._collection(span, old, new) + text[span.end :]
        pairs = "".join(pair(key, value, 0) + "\n" for key, value in new.items()) or "{}\n"
        head, tail = (text[: span.start], text[span.end :].lstrip()) if span else (text, "")
        return (head.rstrip() + "\n").lstrip("\n") + pairs + tail

    def _collection(self, span: Span, old: Any, new: Any) -> str:
        if span.kind == "mapping":
            written = [entry.key for entry in span.entries]
            if self.spares_aliases:  # What comes from a `<<` stays as it is.
                new = new | {key: old[key] for key in (old.keys() & new.keys()) - set(written)}
            elif old.keys() - new.keys() - set(written):  # A `<<` brings a key that must not be.
                old = {key: old[key] for key in old.keys() & set(written)} | {"<<": object()}
            matches = match_keys(written, old, new)
        else:
            matches = list(match_items(old, new))
        pieces = self._lines if span.is_block else self._bracketed
        opening = self.text[span.start : span.entries[0].lead]
        inner = "".join(pieces(span, matches, old, new)).lstrip()
        return opening + " " * (not span.is_block and inner.startswith("#")) + inner

    def _lines(self, span: Span, matches: list[Match], old: Any, new: Any) -> Iterator[str]:
        """Each entry, after the blank lines and comments above it."""
        indent = column_of(self.text, span.entries[0].start)
        margin = "\n" + " " * indent
        for match in matches:
            if match.entry is None:
                item = new[match.key]
                added = (
                    bullet(item, indent) if span.kind == "list" else pair(match.key, item, indent)
                )
                yield margin + added
                continue
            entry, gap = span.entries[match.entry], margin
            if match.entry:
                gap = self.text[span.entries[match.entry - 1].end : entry.lead]
            kept = self._entry(span, match, old, new)
            yield gap.rstrip() if kept is None else gap + self.text[entry.lead : entry.start] + kept

    def _bracketed(self, span: Span, matches: list[Match], old: Any, new: Any) -> Iterator[str]:
        """Each entry, after the comma and any line break before it."""
        is_first = True
        for match in matches:
            gap = ", "
            kept: str | None
            if match.entry is None:
                key = f"{inline(match.key)}: " if span.kind == "mapping" else ""
                kept = key + inline(new[match.key])
            else:
                kept = self._entry(span, match, old, new)
            if match.entry:
                before, entry = span.entries[match.entry - 1 : match.entry + 1]
                gap = self.text[before.end : entry.start]
            if kept is not None:
                yield (gap.replace(",", "", 1) if is_first else gap) + kept
                is_first = False
            elif "#" in gap:
                yield gap.replace(",", "", 1)
        yield self.text[span.entries[-1].end : span.end]

    def _entry(self, within: Span, match: Match, old: Any, new: Any) -> str | None:
        """An entry of the file as it should now read, or None if it goes."""
        assert match.entry is not None
        text, entry = self.text, within.entries[match.entry]
        if within.kind == "mapping" and entry.key not in old:  # Such as `<<`.
            return text[entry.start : entry.end]
        if match.key is None:
            return None
        key = text[entry.start : entry.key_end]
        if entry.key is not None and match.key != entry.key:
            key = restyled(key, entry.key, match.key, 0) or inline(match.key)
        was, value = old[entry.key if within.kind == "mapping" else match.entry], new[match.key]
        if same(was, value) or (self.spares_aliases and entry.value.kind == "alias"):
            return key + text[entry.key_end : entry.end]
        if (edited := self._in_its_style(within, entry, was, value)) is None:
            return key + self._replaced(within, entry, value)
        before, after = text[entry.key_end : entry.value.start], text[entry.value.end : entry.end]
        return key + before + edited + after

    def _in_its_style(self, within: Span, entry: Entry, was: Any, value: Any) -> str | None:
        span = entry.value
        if _is_editable(span, value):
            return self._collection(span, was, value)
        written = self.text[span.start : span.end]
        has_style = self.has_blocks if within.is_block else written.startswith(("'", '"'))
        if has_style and span.kind == "scalar" and is_text(was) and is_text(value):
            return restyled(written, was, value, column_of(self.text, entry.start))
        return None

    def _replaced(self, within: Span, entry: Entry, value: Any) -> str:
        """What follows the key or the dash."""
        text, old, is_mapping = self.text, entry.value, within.kind == "mapping"
        between = text[entry.key_end : old.start]
        if not within.is_block:
            return (between if old.start < old.end else ": " * is_mapping) + inline(value)
        indent = column_of(text, entry.start)
        spelled = after_colon(value, indent) if is_mapping else bullet(value, indent)[1:]
        if not self.has_blocks:
            spelled = f" {inline(value)}"
        end = line_end(text, old.end)
        comment, under = text[old.end : end], text[end : entry.end]
        if "\n" not in spelled and not old.is_block and old.start < old.end:
            return between + spelled.lstrip() + comment + under
        if old.is_block:
            comment = text[entry.key_end : old.end].partition("\n")[0] if is_mapping else ""
            comment = "  #" + comment.partition("#")[2] if "#" in comment else ""
        first, newline, rest = spelled.partition("\n")
        return ":" * is_mapping + first + comment + newline + rest + under


def _is_editable(span: Span, value: Any) -> bool:
    """Whether `value` can be reached by editing the entries that are there."""
    kind = dict if span.kind == "mapping" else list
    return bool(span.entries and value) and isinstance(value, kind)
