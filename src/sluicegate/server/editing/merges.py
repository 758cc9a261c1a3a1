"""Joins two sets of changes to one text, line by line, as Git does, and checks what they mean."""

from difflib import SequenceMatcher
from typing import Any, NamedTuple

from sluicegate.server.editing.values import inline, is_text, same

_ABSENT = object()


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


def is_merge(both: Any, base: Any, mine: Any, theirs: Any) -> bool:
    """Whether the values `both` are those of `base` with the changes of each side, and no others.

    Lines that do not overlap may still clash: one added to a deleted step joins the step above.
    """
    if same(base, mine) or same(mine, theirs):
        return same(both, theirs)
    if same(base, theirs):
        return same(both, mine)
    sides = both, base, mine, theirs
    if all(isinstance(side, dict) for side in sides):
        keys = {key for side in sides for key in side}
        return all(is_merge(*(side.get(key, _ABSENT) for side in sides)) for key in keys)
    if all(isinstance(side, list) for side in sides):
        is_aligned = len(set(map(len, sides))) == 1 and all(map(is_merge, *sides))
        return is_aligned or is_merge(*("".join(f"{inline(i)}\n" for i in s) for s in sides))
    return all(map(is_text, sides)) and both == merged(base, mine, theirs)


def _changes(base: list[str], text: str) -> set[_Change]:
    lines = text.splitlines(keepends=True)
    opcodes = SequenceMatcher(None, base, lines, autojunk=False).get_opcodes()
    return {
        _Change(start, end, tuple(lines[new_start:new_end]))
        for action, start, end, new_start, new_end in opcodes
        if action != "equal"
    }
