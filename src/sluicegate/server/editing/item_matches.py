"""Which entries of a mapping or list were kept, renamed, added or removed."""

import json
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from operator import ne
from typing import Any, NamedTuple

from sluicegate.server.editing.values import same


class Match(NamedTuple):
    entry: int | None
    """Its number in the file. None for one that is added."""
    key: Any
    """The key or position in the new value. None for an entry that is removed."""


def match_keys(
    written: Sequence[str | None], old: dict[str, Any], new: dict[str, Any]
) -> list[Match]:
    """Match old keys to new, in the file's order, each new key after its predecessor in `new`."""
    matches = [Match(index, key if key in new else None) for index, key in enumerate(written)]
    position = {key: index for index, key in enumerate(written)}
    behind: dict[int, list[Match]] = {}
    last = -1
    for key in new:
        if key in position:
            last = position[key]
        elif key in old and same(old[key], new[key]):
            continue  # It comes from a `<<`, and still may.
        elif last + 1 < len(written) and _is_gone(written[last + 1], old, new):
            last += 1
            matches[last] = Match(last, key)
        else:
            behind.setdefault(last, []).append(Match(None, key))
    ordered = behind.get(-1, [])
    for index, match in enumerate(matches):
        ordered += [match, *behind.get(index, [])]
    return ordered


def _is_gone(key: str | None, old: dict[str, Any], new: dict[str, Any]) -> bool:
    return key in old and key not in new


def match_items(old: list[Any], new: list[Any]) -> Iterator[Match]:
    before, after = _comparable(old), _comparable(new)
    if len(old) == len(new) and sum(map(ne, before, after)) == 1:  # It may now equal a neighbour.
        yield from (Match(index, index) for index in range(len(old)))
        return
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        yield from map(Match._make, zip_longest(range(start, end), range(new_start, new_end)))


def _comparable(items: list[Any]) -> list[str]:
    return [json.dumps(item, sort_keys=True) for item in items]
