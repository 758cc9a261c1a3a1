"""Trace the columns of a UNION, an INTERSECT or an EXCEPT."""

from dataclasses import replace

from sluicegate.sql.lineage.outline import Branch
from sluicegate.sql.lineage.trails import BY_POSITION, Columns, Rest, Trail, checksum, combined


def with_branch(left: Columns, right: Columns, branch: Branch) -> Columns:
    rows = [left.rows, right.rows]
    if branch.is_distinct or branch.operator != "union":
        rows += (side.whole_row.filtering() for side in (left, right))
    if branch.operator == "union":
        left = (_by_name if branch.by_name else _by_position)(left, right)
    return replace(left, rows=combined(rows, checksum(branch.operator)))


def _by_position(left: Columns, right: Columns) -> Columns:
    if left.rests or right.rests or len(left.listed) != len(right.listed):
        other = right.whole_row.doubted(BY_POSITION)
        listed = [(name, combined([trail, other])) for name, trail in left.listed]
        rests = [rest._replace(trail=combined([rest.trail, other])) for rest in left.rests]
        return replace(left, listed=listed, rests=rests)
    pairs = zip(left.listed, right.listed, strict=True)
    return replace(
        left, listed=[(name, combined([own, other])) for (name, own), (_, other) in pairs]
    )


def _by_name(left: Columns, right: Columns) -> Columns:
    def column(name: str) -> Trail:
        doubt = f"it is not known whether each side of a union has '{name}'"
        listed = [side.named[name] for side in (left, right) if name in side.named]
        others = (side.column(name) for side in (left, right) if name not in side.named)
        return combined([*listed, *(other.doubted(doubt) for other in others if other)])

    unnamed = [Rest(trail=t) for side in (left, right) for name, t in side.listed if not name]
    return replace(
        left,
        listed=[(name, column(name)) for name in left.named | right.named],
        rests=[*left.rests, *right.rests, *unnamed],
        caveat=left.caveat or right.caveat,
    )
