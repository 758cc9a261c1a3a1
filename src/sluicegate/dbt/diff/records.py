"""What a diff finds. Values that `samples: false` hides are never in these records."""

import math
from decimal import Decimal
from typing import Literal

import msgspec

from sluicegate.core.names import Name

Status = Literal["failed", "changed", "removed", "new", "skipped", "same"]
"""A `failed` or `skipped` table was not compared, and its notes say why."""


class SchemaChange(msgspec.Struct):
    """A column that was added, removed or retyped. Its type is None where it does not exist."""

    name: Name
    before: str | None
    after: str | None


class RowCounts(msgspec.Struct):
    before: int
    after: int
    added: int
    changed: int
    removed: int


class Profile(msgspec.Struct):
    """A column over all the rows of one side."""

    nulls: int
    sum: Decimal | None = None
    """None if it is no number, is hidden, has no values, or overflows."""
    overflows: bool = False


class Example(msgspec.Struct):
    key: list[str | None] | None
    """The values of the key's parts. None if one of them is hidden."""
    before: str | None
    after: str | None


class ColumnDiff(msgspec.Struct):
    name: Name
    differing: int | None
    """In how many matched rows it differs. None if it differs only in rows that have no match."""
    before: Profile
    after: Profile
    examples: list[Example] = []
    is_hidden: bool = False

    @property
    def sum_change(self) -> float:
        """How far the sum has moved, as a multiple of the smaller of the two."""
        old, new = (float(each.sum or 0) for each in (self.before, self.after))
        change = abs(new - old) / (min(abs(old), abs(new)) or abs(new - old) or 1)
        return 0 if math.isnan(change) else change


class TableDiff(msgspec.Struct, kw_only=True):
    name: Name
    status: Status
    unique_id: Name = ""
    """Empty for a loaded table that is no source."""
    key: list[Name] = []
    """The columns or expressions by which rows were matched. With none, they were matched whole."""
    rows: RowCounts | None = None
    schema_changes: list[SchemaChange] = []
    columns: list[ColumnDiff] = []
    """Those that both sides have and whose values differ, biggest change first."""
    notes: list[str] = []
    exposures: list[Name] = []
    """Those that the change may reach."""

    @property
    def size(self) -> tuple[float, int]:
        """The share of rows that differ or, if it is more, the move of a sum. Then those rows."""
        rows = self.rows or RowCounts(0, 0, 0, 0, 0)
        touched = rows.changed + max(rows.added, rows.removed)
        share = touched / (max(rows.before, rows.after) or 1)
        breaks = self.status == "removed" or any(each.before for each in self.schema_changes)
        return max(share, float(breaks), *(each.sum_change for each in self.columns)), touched
