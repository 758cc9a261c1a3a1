"""Diffs as plain text, and as a section of a build's Markdown summary."""

import json
import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from sluicegate.dbt.diff.records import ColumnDiff, Profile, RowCounts, SchemaChange, TableDiff
from sluicegate.dbt.summary import counted, fenced

_MOST_COLUMNS = 20
_MOST_NAMES = 20
_MOST_MARKDOWN = 40_000
"""Characters. A comment on a pull request may have some 65,000."""
_WORDS = {"same": "unchanged", "skipped": "not compared", "failed": "could not be compared"}


def as_text(diffs: Sequence[TableDiff]) -> str:
    return "\n\n".join([*_details(diffs), *_closing(diffs)]) or "There is no table to compare."


def as_markdown(diffs: Sequence[TableDiff]) -> str:
    details, blocks, room = [*_details(diffs)], list[str](), _MOST_MARKDOWN
    for block in details:
        if (room := room - len(block)) < 0:
            blocks.append(f"`sluice diff` shows {len(details) - len(blocks):,} more.")
            break
        blocks.append(block)
    counts = Counter(_WORDS.get(diff.status, diff.status) for diff in diffs)
    tally = ", ".join(f"{count:,} {word}" for word, count in counts.items())
    return f"### Data diff: {tally}\n\n" + fenced("\n\n".join([*blocks, *_closing(diffs)]))


def _details(diffs: Sequence[TableDiff]) -> Iterator[str]:
    for diff in diffs:
        if diff.status in ("changed", "new", "removed") or (diff.status == "same" and diff.notes):
            lines = [*map(_schema_change, diff.schema_changes), *_columns(diff), *diff.notes]
            lines += [f"Exposures: {_names(diff.exposures)}."] if diff.exposures else []
            yield "\n".join([_heading(diff), *(textwrap.indent(line, "  ") for line in lines)])


def _closing(diffs: Sequence[TableDiff]) -> Iterator[str]:
    alike = defaultdict(list)
    for diff in diffs:
        if diff.status in ("failed", "skipped") or (diff.status == "same" and not diff.notes):
            alike[diff.status, diff.notes[0] if diff.notes else ""].append(diff)
    for (status, why), group in alike.items():
        heading = f"{_WORDS[status].capitalize()}: {_names([each.name for each in group])}."
        lines = filter(None, [why, *group[0].notes[1:]])
        yield "\n".join([heading, *(textwrap.indent(line, "  ") for line in lines)])
    if exposures := sorted({name for diff in diffs for name in diff.exposures}):
        yield f"Exposures affected: {', '.join(exposures)}."


def _heading(diff: TableDiff) -> str:
    if diff.status == "removed":
        return f"{diff.name}: no longer built"
    if not (rows := diff.rows):
        return diff.name
    if diff.status == "new":
        return f"{diff.name}: new, with {counted(rows.after, 'row')}"
    matched = f"by {', '.join(diff.key)}" if diff.key else "whole"
    return (
        f"{diff.name}: {rows.added:,} added, {rows.changed:,} changed, {rows.removed:,} removed "
        f"({rows.before:,} -> {counted(rows.after, 'row')}, matched {matched})"
    )


def _schema_change(change: SchemaChange) -> str:
    if change.before and change.after:
        return f"column retyped: {change.name}, {change.before} -> {change.after}"
    verb = "added" if change.after else "removed"
    return f"column {verb}: {change.name}, {change.after or change.before}"


def _columns(diff: TableDiff) -> Iterator[str]:
    for column in diff.columns[:_MOST_COLUMNS]:
        assert diff.rows
        yield f"{column.name}: {'; '.join(_measures(column, diff.rows))}"
        for example in column.examples:
            parts = zip(diff.key, example.key, strict=True) if example.key else ()
            key = ", ".join(f"{name}={_shown(value)}" for name, value in parts)
            yield f"  {key}{key and ': '}{_shown(example.before)} -> {_shown(example.after)}"
    if more := diff.columns[_MOST_COLUMNS:]:
        yield f"These differ too: {_names([each.name for each in more])}."


def _measures(column: ColumnDiff, rows: RowCounts) -> Iterator[str]:
    before, after, count = column.before, column.after, column.differing
    verb = "differs" if count == 1 else "differ"
    yield f"{counted(count, 'value')} {verb}" if count else "values differ"
    if before.sum is not None or after.sum is not None or before.overflows or after.overflows:
        yield f"sum {_sum(before)} -> {_sum(after)}{_move(before.sum, after.sum)}"
    if before.nulls or after.nulls:
        yield f"NULLs {_share(before, rows.before)} -> {_share(after, rows.after)}"
    if column.is_hidden:
        yield "values are hidden"


def _sum(profile: Profile) -> str:
    """Whole numbers are exact. The last digits of a sum of floats depend on the rows' order."""
    if (total := profile.sum) is None:
        return "too large" if profile.overflows else "none"
    is_whole = total.is_finite() and total == total.to_integral_value() and total.adjusted() < 40
    return f"{total:,.0f}" if is_whole else _rounded(total, 15)


def _rounded(number: Decimal, digits: int) -> str:
    is_too_large = number.is_finite() and math.isinf(number)  # For a float.
    return f"{number.normalize() if is_too_large else float(number):,.{digits}g}"


def _move(before: Decimal | None, after: Decimal | None) -> str:
    if not (before and after and before.is_finite() and after.is_finite()) or before == after:
        return ""
    if (ratio := after / before) >= 2:
        return f" ({_rounded(ratio, 4)}x)"
    return f" ({float(ratio - 1) * 100:+.3g}%)" if ratio > 0 and before > 0 else ""


def _share(profile: Profile, rows: int) -> str:
    """Only all of them is 100%."""
    percent = 100 * profile.nulls / (rows or 1)
    if 0 < percent < 0.01 or 99.9 < percent < 100:
        return "<0.01%" if percent < 1 else ">99.9%"
    return f"{percent:.3g}%"


def _shown(value: str | None) -> str:
    """Quotes tell NULL from 'NULL', show spaces, and keep a value on its line."""
    if value is None:
        return "NULL"
    is_number = value.isascii() and value.removeprefix("-").replace(".", "", 1).isdigit()
    return value if is_number else json.dumps(value, ensure_ascii=not value.isprintable())


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if names[_MOST_NAMES:] else ""
    return ", ".join(names[:_MOST_NAMES]) + more
