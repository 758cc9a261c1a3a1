"""A few rows of a query, as text."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from sluicegate.core.excerpts import excerpt
from sluicegate.engines.base.relations import Column
from sluicegate.workspace.masker import Masker

ROWS = 100
_LONGEST_CELL = 1000


class Grid(msgspec.Struct):
    columns: list[str]
    types: list[str]
    rows: list[list[str | None]]
    sql: str
    note: str | None = None


def grid_of(
    columns: Sequence[Column], rows: Iterable[Sequence[Any]], sql: str, mask: Masker
) -> Grid:
    def cell(value: Any) -> str | None:
        if value is None:
            return None
        text = mask(str(value).lower() if isinstance(value, bool) else str(value))
        return excerpt(text, _LONGEST_CELL)

    cells = [list(map(cell, row)) for row in rows]
    return Grid([c.name for c in columns], [c.type for c in columns], cells, sql)
