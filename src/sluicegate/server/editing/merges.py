"""Joins two sets of changes to one text, line by line, as Git does."""

from difflib import SequenceMatcher
from typing import NamedTuple


class _Change(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]

    def overlaps(self, other: "_Change") -> bool:
        return self.start < other.end and other.start < self.end


def merged(base: str, mine: str, theirs: str) -> str | None:
    """Return `base` with the changes of both, or None if they change one line in two ways."""
    lines = base.splitlines(keepends=True)
    own, others = _changes(lines, mine), _changes(lines, theirs)
    if any(one.overlaps(other) for one in own - others for other in others - own):
        return None
    for change in sorted(own | others, reverse=True):
        lines[change.start : change.end] = change.lines
    return "".join(lines)


def _changes(base: list[str], text: str) -> set[_Change]:
    lines = text.splitlines(keepends=True)
    opcodes = SequenceMatcher(None, base, lines, autojunk=False).get_opcodes()
    return {
        _Change(start, end, tuple(lines[new_start:new_end]))
        for action, start, end, new_start, new_end in opcodes
        if action != "equal"
    }
