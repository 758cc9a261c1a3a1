"""Lays out the report's lineage in columns, each table to the right of all that it reads.

A line that skips a column crosses it in a lane of its own, so it never runs behind a table.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from sluicegate.server.health.layers import depths
from sluicegate.server.health.records import Table

BOX_WIDTH, BOX_HEIGHT = 168, 28
_GAP, _MARGIN = 56, 12
_BOX_ROOM, _LANE_ROOM = 38, 10
_SWEEPS = 3
_ARROWHEAD = "m-6 -4l6 4l-6 4"


class Box(NamedTuple):
    table: Table
    x: int
    y: int


class Lineage(NamedTuple):
    boxes: list[Box]
    lines: list[str]
    """SVG paths."""
    width: int
    height: int


class _Slot(NamedTuple):
    """A table in its own column or, in a later one, the lane of the lines that leave it."""

    id: str
    column: int
    is_lane: bool = False

    @property
    def x(self) -> int:
        return _MARGIN + self.column * (BOX_WIDTH + _GAP)

    @property
    def room(self) -> int:
        return _LANE_ROOM if self.is_lane else _BOX_ROOM


_Link = tuple[_Slot, _Slot]


def lineage_of(tables: Sequence[Table]) -> Lineage:
    slots = {id: _Slot(id, column) for id, column in _columns(tables).items()}
    links = list(dict.fromkeys(_links(tables, slots)))
    middle = _middles([*dict.fromkeys([*slots.values(), *(start for start, _ in links)])], links)
    boxes = [Box(t, slots[t.id].x, middle[slots[t.id]] - BOX_HEIGHT // 2) for t in tables]
    lines = [_line(start, end, middle) for start, end in links]
    width = max(box.x for box in boxes) + BOX_WIDTH + _MARGIN
    return Lineage(boxes, lines, width, max(middle.values()) + BOX_HEIGHT // 2 + _MARGIN)


def _columns(tables: Sequence[Table]) -> dict[str, int]:
    """A table that reads nothing stands next to its first reader, which spares a long line."""
    column = depths({table.id: table.parents for table in tables})
    readers = defaultdict(list)
    for table in tables:
        for parent in table.parents:
            readers[parent].append(column[table.id])
    return {t.id: column[t.id] or min(readers[t.id], default=1) - 1 for t in tables}


def _links(tables: Sequence[Table], slots: Mapping[str, _Slot]) -> Iterator[_Link]:
    """Yield each dependency as links between neighbouring columns."""
    for table in tables:
        for parent in table.parents:
            start, end = slots[parent], slots[table.id]
            lanes = (_Slot(parent, at, is_lane=True) for at in range(start.column + 1, end.column))
            yield from pairwise([start, *lanes, end])


def _middles(slots: Sequence[_Slot], links: Sequence[_Link]) -> dict[_Slot, int]:
    """Sweep to and fro, moving each slot towards its neighbours, so that few lines cross."""
    columns, before, after = defaultdict(list), defaultdict(list), defaultdict(list)
    for slot in sorted(slots, key=lambda slot: slot.column):
        columns[slot.column].append(slot)
    for start, end in links:
        before[end].append(start)
        after[start].append(end)
    y = dict.fromkeys(slots, 0)
    rightwards = [(column, before) for column in columns.values()]
    leftwards = [(column, after) for column in reversed(columns.values())]
    for column, neighbours in (rightwards + leftwards) * _SWEEPS + rightwards:
        y |= _stacked({slot: fmean([y[n] for n in neighbours[slot] or [slot]]) for slot in column})
    top = min(y.values()) - BOX_HEIGHT // 2 - _MARGIN
    return {slot: each - top for slot, each in y.items()}


def _stacked(wanted: Mapping[_Slot, float]) -> dict[_Slot, int]:
    """Stack a column's slots in the order of the heights that they want, and near to those."""
    y, bottom = {}, 0
    for slot in sorted(wanted, key=wanted.__getitem__):
        y[slot] = bottom + slot.room // 2
        bottom += slot.room
    shift = round(fmean(wanted[slot] - y[slot] for slot in y))
    return {slot: each + shift for slot, each in y.items()}


def _line(start: _Slot, end: _Slot, middle: Mapping[_Slot, int]) -> str:
    x, y, end_y = start.x + BOX_WIDTH, middle[start], middle[end]
    bend = x + _GAP // 2
    curve = f"M{x} {y}C{bend} {y} {bend} {end_y} {end.x - 8} {end_y}"
    return f"{curve}H{end.x + BOX_WIDTH}" if end.is_lane else f"{curve}H{end.x}{_ARROWHEAD}"
