"""Where each value lies in the text of a YAML file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import yaml

_UP_TO_A_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*-")
_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+)*")


class Entry(NamedTuple):
    """A key and its value, or one item of a list."""

    lead: int
    """The start of the comment lines directly above it, which are about it."""
    start: int
    """Of the key, the dash or, in brackets, the item."""
    key: str | None
    key_end: int
    value: "Span"
    end: int
    """Outside brackets, the end of its last line, or of the comments indented under it."""


@dataclass
class Span:
    kind: Literal["mapping", "list", "scalar", "alias"]
    start: int
    """For a scalar, past its anchor and tag."""
    end: int
    is_block: bool = False
    """Whether indentation ends it, rather than a bracket, a quote or the end of its line."""
    entries: list[Entry] = field(default_factory=list)


def spans_of(text: str) -> Span | None:
    """Return the spans of a file's values, or None if it has only comments."""
    events = yaml.parse(text, yaml.CSafeLoader)
    first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    return _span(first, events, text, is_root=True) if first else None


def orphaned_alias(text: str) -> tuple[str, int, int] | None:
    """Return the name, start and end of the first alias that has no anchor above it."""
    anchors = set()
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
            return str(event.anchor), *_marks(event)
        anchors.add(getattr(event, "anchor", None))
    return None


def count_comments(text: str) -> int:
    """Count the comments between a file's tokens, which leaves out a `#` in a value."""
    text = text.removeprefix("\ufeff")
    marks = [_marks(token) for token in yaml.scan(text, yaml.CSafeLoader)]
    gaps = (text[end:start] for (_, end), (start, _) in pairwise(marks))
    return sum("#" in line for gap in gaps for line in gap.splitlines())


def column_of(text: str, index: int) -> int:
    return index - text.rfind("\n", 0, index) - 1


def line_end(text: str, index: int) -> int:
    found = text.find("\n", index)
    return found if found >= 0 else len(text)


def _span(event: Any, events: Iterator[Any], text: str, *, is_root: bool = False) -> Span:
    start, end = _marks(event)
    if isinstance(event, yaml.AliasEvent):
        return Span("alias", start, end)
    if isinstance(event, yaml.ScalarEvent):
        return _scalar(event, text)
    is_mapping = isinstance(event, yaml.MappingStartEvent)
    span = Span("mapping" if is_mapping else "list", start, start, not event.flow_style)
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            break
        start = key_end = _marks(event)[0]
        value, key = _span(event, events, text), None
        if is_mapping:
            key, key_end = getattr(event, "value", None), value.end
            value = _span(next(events), events, text)
        elif dash := span.is_block and _UP_TO_A_DASH.match(text, span.end):
            start, key_end = dash.end() - 1, dash.end()
        lead, end = start, value.end
        if span.is_block:
            end = _past_comments_under(text, start, value.end)
            if span.entries or not is_root:  # The comments at the top are about the file.
                lead = _first_comment_above(text, start, span.end if span.entries else 0)
        span.entries.append(Entry(lead, start, key, key_end, value, end))
        span.start, span.end = min(span.start, lead), end
    if not span.is_block:
        span.end = _marks(event)[1]
    return span


def _scalar(event: Any, text: str) -> Span:
    start, end = _marks(event)
    end = start + len(text[start:end].rstrip(" \t\r\n"))
    if event.value and (before := _ANCHOR_AND_TAG.match(text, start, end)):
        start = before.end()
    if event.style not in ("|", ">"):
        return Span("scalar", start, end)
    end, lines = line_end(text, end), event.value.removesuffix("\n")
    for _ in range(lines[len(lines.rstrip(" \t\n")) :].count("\n")):  # Its own blank lines.
        end = line_end(text, min(end + 1, len(text)))
    return Span("scalar", start, end, is_block=True)


def _first_comment_above(text: str, start: int, earliest: int) -> int:
    column = column_of(text, start)
    margin = " " * column
    while start > column and text.startswith(margin, start - column):
        above = text.rfind("\n", 0, start - column - 1) + 1
        if above < earliest or not text.startswith(f"{margin}#", above):
            break
        start = above + column
    return start


def _past_comments_under(text: str, start: int, end: int) -> int:
    under = re.compile(rf".*(?:\n {{{column_of(text, start) + 1},}}#.*)*").match(text, end)
    assert under
    return under.end()


def _marks(event: Any) -> tuple[int, int]:
    return event.start_mark.index, event.end_mark.index
