"""Compare two sets of rows: their columns, their rows, and the values of each column."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import zip_longest
from typing import Any, NamedTuple

from sluicegate.core.errors import QueryError
from sluicegate.core.excerpts import CUT_MARK, excerpt
from sluicegate.dbt.diff.queries import SIDES, Queries, Side
from sluicegate.dbt.diff.records import (
    ColumnDiff,
    Example,
    Profile,
    RowCounts,
    SchemaChange,
    TableDiff,
)
from sluicegate.dbt.diff.values import Pair, Value, comparable, summable
from sluicegate.dbt.summary import counted
from sluicegate.engines.base.relations import Column
from sluicegate.engines.base.session import Session
from sluicegate.quality.samples import MAX_CHARACTERS

_EXAMPLES = 3
_EXAMPLE_ROWS = 500
_EXAMPLE_QUERIES = 3
_SEARCHED = 1_000_000
"""So many characters of two long values are read, to find where they differ."""
_LEAD = 30
"""Characters shown before that place."""

MayShow = Callable[[str], bool]
"""Tells whether the values of a column or an expression may be shown."""
_Texts = tuple[str | None, str | None]
_Cutter = Callable[[str | None, str | None], _Texts]


class _Counts(NamedTuple):
    added: int
    changed: int
    removed: int
    ambiguous: int
    """Of the rows added and removed, those whose key is left on both sides."""
    differing: Sequence[int]


class _Totals(NamedTuple):
    rows: int
    profiles: dict[int, Profile]
    checksums: dict[int, object]


class Comparison:
    def __init__(
        self,
        session: Session,
        before: str,
        after: str,
        may_show: MayShow,
        mask: Callable[[str], str] = str,
    ) -> None:
        """`before` and `after` are queries. `mask` hides the secrets in a text."""
        self._mask = mask
        self._session, self._engine, self._may_show = session, session.engine, may_show
        selects = dict(zip(SIDES, (before, after), strict=True))
        self._tables = {side: f"(\n{sql}\n) as compared" for side, sql in selects.items()}
        self._old, self._new = (
            {self._engine.key(column.name): column for column in session.describe(sql)}
            for sql in selects.values()
        )
        self._shared = {
            name: Pair(column.name, self._value(self._old[name]), self._value(column))
            for name, column in self._new.items()
            if name in self._old
        }

    def schema_changes(self) -> list[SchemaChange]:
        old, new = ({key: c.type for key, c in each.items()} for each in (self._old, self._new))
        return [
            SchemaChange(column.name, old.get(key), new.get(key))
            for key, column in (self._old | self._new).items()
            if old.get(key) != new.get(key)
        ]

    def run(self, name: str, keys: Iterable[Sequence[str]]) -> TableDiff:
        """Match rows by the first of the `keys` that both sides have."""
        diff = TableDiff(name=name, status="same", schema_changes=self.schema_changes())
        key: list[Pair] = []
        for parts in keys:
            if key := self._key(parts):
                diff.key = list(parts)
                break
            diff.notes.append(f"The key ({', '.join(parts)}) is not on both sides.")
        columns = [pair for pair in self._shared.values() if pair not in key]
        if key or columns:
            self._compare_rows(diff, key, columns)
        else:
            old, new = (
                self._session.value(f"select count(*) from {t}") for t in self._tables.values()
            )
            diff.rows = RowCounts(old, new, new, 0, old)
        assert diff.rows
        if diff.schema_changes or diff.rows.added or diff.rows.changed or diff.rows.removed:
            diff.status = "changed"
        return diff

    def _compare_rows(self, diff: TableDiff, key: list[Pair], columns: list[Pair]) -> None:
        session = self._session
        alike = ([comparable(session, pair) for pair in each] for each in (key, columns))
        queries = Queries(self._engine, self._tables, *alike)
        # One unique side keeps the join from exploding. The counts then vouch for the other.
        can_join = bool(key) and not session.value(queries.bad_keys())
        for matched in [queries.joined(), queries.netted()] if can_join else [queries.netted()]:
            counts = self._counts(queries, matched)
            old, new = (self._totals(queries, side, columns, counts) for side in SIDES)
            if old.rows - counts.removed == new.rows - counts.added:
                break
        diff.rows = RowCounts(old.rows, new.rows, counts.added, counts.changed, counts.removed)
        if counts.ambiguous:
            diff.notes.append(
                f"The key repeats, so {counted(counts.ambiguous, 'row')} that may have changed "
                "count as added or removed."
            )
        differing = dict(enumerate(counts.differing))
        changed = {
            n: ColumnDiff(
                columns[n].name,
                differing.get(n) or None,
                old.profiles[n],
                new.profiles[n],
                is_hidden=not self._is_shown(columns[n]),
            )
            for n in new.profiles
            if differing.get(n) or old.checksums[n] != new.checksums[n]
        }
        self._add_examples(queries, matched, changed, shows_key=all(map(self._is_shown, key)))
        diff.columns = sorted(
            changed.values(), key=lambda each: (-each.sum_change, -(each.differing or 0))
        )

    def _counts(self, queries: Queries, matched: str) -> _Counts:
        found = [int(n or 0) for n in self._session.scan(queries.counts(matched)).rows[0]]
        return _Counts(found[0], found[1], found[2], found[3], found[4:])

    def _totals(
        self, queries: Queries, side: Side, columns: Sequence[Pair], counts: _Counts
    ) -> _Totals:
        """Profile the columns that differ. Where rows have no match, a checksum tells which do."""
        is_unmatched = counts.ambiguous if queries.key else counts.added or counts.removed
        positions = [n for n, count in enumerate(counts.differing) if count]
        positions = [*range(len(columns))] if is_unmatched else positions
        wanted: dict[object, str] = {"rows": "count(*)"}
        sums: dict[object, str] = {}
        for n in positions:
            value = getattr(columns[n], side)
            wanted["filled", n] = f"count({value.sql})"
            if is_unmatched:
                hashed = self._engine.hashed(getattr(queries.columns[n], side).sql)
                wanted["checksum", n] = f"sum({hashed})"
            if (number := summable(self._engine, value)) and self._is_shown(columns[n]):
                sums["sum", n] = f"sum({number})"
        found = self._try(queries, side, wanted | sums) if sums else {}
        if not found:  # One sum that overflows must not cost the others.
            found = self._aggregate(queries, side, wanted)
            for label, sql in sums.items():
                found |= self._try(queries, side, {label: sql})
        overflowing = sums.keys() - found.keys()
        rows = int(found["rows"])
        return _Totals(
            rows,
            {
                n: Profile(
                    rows - found["filled", n],
                    _exact(found.get(("sum", n))),
                    ("sum", n) in overflowing,
                )
                for n in positions
            },
            # NULL and zero may both hash to nothing, so they are counted too.
            {n: (rows, found["filled", n], found.get(("checksum", n))) for n in positions},
        )

    def _aggregate(
        self, queries: Queries, side: Side, wanted: dict[object, str]
    ) -> dict[object, Any]:
        (row,) = self._session.scan(queries.totals(side, wanted.values())).rows
        return dict(zip(wanted, row, strict=True))

    def _try(self, queries: Queries, side: Side, wanted: dict[object, str]) -> dict[object, Any]:
        try:
            with self._session.savepoint():
                return self._aggregate(queries, side, wanted)
        except QueryError:
            return {}

    def _add_examples(
        self, queries: Queries, matched: str, changed: dict[int, ColumnDiff], *, shows_key: bool
    ) -> None:
        """The first rows that differ may all do so in one column, so the others are asked again."""
        width = len(queries.key)

        def add(due: Sequence[int], rows: int, length: int, cut: _Cutter) -> None:
            for row in self._session.scan(queries.examples(matched, due, rows, length)).rows:
                key = [*map(_cut, row[:width])] if shows_key else None
                for n, at in zip(due, range(width, len(row), 3), strict=True):
                    differs, before, after = row[at : at + 3]
                    if differs and len(changed[n].examples) < _EXAMPLES:
                        changed[n].examples.append(Example(key, *cut(before, after)))

        for _ in range(_EXAMPLE_QUERIES):
            due = [n for n, c in changed.items() if c.differing and not (c.is_hidden or c.examples)]
            if due:
                add(due, _EXAMPLE_ROWS, MAX_CHARACTERS + 1, _starts)
        for n, column in changed.items():
            if any(each.before == each.after for each in column.examples):  # As they are cut.
                column.examples = []
                add([n], _EXAMPLES, _SEARCHED, self._excerpts)

    def _excerpts(self, before: str | None, after: str | None) -> _Texts:
        """Return the start of each value or, if that is the same, the part where they differ."""
        if not (before and after and _cut(before) == _cut(after)):
            return _starts(before, after)
        # A secret must be masked whole, since what is left of it after a cut is not recognised.
        old, new = (self._mask(excerpt(text, _SEARCHED - 1)) for text in (before, after))
        unlike = (at for at, (a, b) in enumerate(zip_longest(old, new)) if a != b)
        if (start := next(unlike, 0) - _LEAD) <= 0:
            return _starts(old, new)
        return f"{CUT_MARK}{_cut(old[start:])}", f"{CUT_MARK}{_cut(new[start:])}"

    def _key(self, parts: Sequence[str]) -> list[Pair]:
        """Return the parts on both sides, or nothing if one is missing."""
        key = [self._column_named(part) or self._expression(part) for part in parts]
        return [*filter(None, key)] if all(key) else []

    def _column_named(self, written: str) -> Pair | None:
        engine = self._engine
        spellings = (engine.fold(written), written, written.strip(engine.quote_mark))
        return next(filter(None, (self._shared.get(engine.key(each)) for each in spellings)), None)

    def _expression(self, written: str) -> Pair | None:
        sql, values = f"({written})", []
        for table in self._tables.values():
            try:
                with self._session.savepoint():
                    described = self._session.describe(f"select {sql} as part from {table}")
            except QueryError:
                return None
            values.append(Value(sql, described[0].type))
        return Pair(written, *values)

    def _value(self, column: Column) -> Value:
        return Value(self._engine.quote(column.name), column.type)

    def _is_shown(self, pair: Pair) -> bool:
        return self._may_show(pair.after.sql)


def _exact(total: object) -> Decimal | None:
    return None if total is None else Decimal(str(total))


def _starts(before: str | None, after: str | None) -> _Texts:
    return _cut(before), _cut(after)


def _cut(text: str | None) -> str | None:
    return text and excerpt(text, MAX_CHARACTERS)
