"""Trace each column of an outline to the columns of the tables that it reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sluicegate.sql.lineage.outline import (
    Cte,
    Item,
    Name,
    Query,
    Select,
    SetOperation,
    Spread,
    Star,
    Table,
    Term,
    Unreadable,
    With,
)
from sluicegate.sql.lineage.scope import Scope, as_spelled
from sluicegate.sql.lineage.set_operations import with_branch
from sluicegate.sql.lineage.trails import (
    BY_POSITION,
    Columns,
    Missing,
    Rest,
    Trail,
    checksum,
    combined,
    counted,
)

Tables = Callable[[tuple[str, ...]], Columns | None]
"""Gives the columns of the table with these name parts, if it is known."""
_Ctes = Mapping[str, Columns]
_Listed = list[tuple[str, Trail]]


class Traced(NamedTuple):
    columns: Columns
    missing: Sequence[Missing] = ()
    items: Sequence[int] = ()
    """The digests of the items of all its select lists, also of those that nothing reads."""


def trace(outline: Query, tables: Tables, dialect: str) -> Traced:
    tracer = _Tracer(tables, dialect)
    try:
        columns = tracer.query(outline, {}, None)
    except RecursionError:
        return Traced(Columns.lost("its SQL is nested too deeply"))
    return Traced(columns, list(dict.fromkeys(tracer.missing)), tracer.items)


class _Tracer:
    def __init__(self, tables: Tables, dialect: str) -> None:
        self._tables, self._dialect = tables, dialect
        self.missing: list[Missing] = []
        self.items: list[int] = []

    def query(
        self, query: Query, ctes: _Ctes, outer: Scope | None, *, is_correlated: bool = False
    ) -> Columns:
        match query:
            case Select():
                scope = Scope(self._dialect, self.missing, outer, is_correlated=is_correlated)
                return self._select(query, ctes, scope)
            case Table(parts):
                cte = None if parts[1:] else ctes.get(parts[0])
                table = cte or self._tables(parts) or _unknown_table(".".join(parts))
                return table.with_rows_moved(query.code)
            case With():
                ctes = dict(ctes)
                for each in query.ctes:
                    ctes[each.name] = self._cte(each, ctes, outer)
                return self.query(query.body, ctes, outer, is_correlated=is_correlated)
            case SetOperation():
                result = self.query(query.first, ctes, outer, is_correlated=is_correlated)
                for branch in query.branches:
                    right = self.query(branch.query, ctes, outer, is_correlated=is_correlated)
                    result = with_branch(result, right, branch)
                return result.with_rows_moved(query.code)
            case Unreadable(reason):
                return Columns.lost(reason)

    def _cte(self, cte: Cte, ctes: _Ctes, outer: Scope | None) -> Columns:
        def traced(query: Query, ctes: _Ctes) -> Columns:
            columns = self.query(query, ctes, outer).renamed(cte.columns)
            return columns if columns.label else replace(columns, label=cte.name)

        if not (cte.reads_itself and isinstance(cte.query, SetOperation)):
            return traced(cte.query, ctes)
        before, now = None, traced(cte.query.first, ctes)
        while before is None or _edges(before) != _edges(now):  # Each round can only add edges.
            before, now = now, traced(cte.query, {**ctes, cte.name: now})
        return now

    def _select(self, select: Select, ctes: _Ctes, scope: Scope) -> Columns:
        scope.later_aliases = {i.name for i in select.items if isinstance(i, Item) and _is_new(i)}
        for at, source in enumerate(select.sources):
            table = self.query(source.query, ctes, scope, is_correlated=source.is_lateral)
            is_optional = source.side in ("LEFT", "FULL") or any(
                later.side in ("RIGHT", "FULL") for later in select.sources[at + 1 :]
            )
            table = table.renamed(source.columns).after_join(
                adds_nulls=is_optional or select.adds_nulls, repeats_rows=select.repeats_rows
            )
            scope.join(source, table if table.label else replace(table, label=source.alias))
        result = self._items(select, ctes, scope)
        scope.aliases = result.named
        deciding = [self._term(term, ctes, scope) for term in select.filters]
        order = [self._sort_key(term, result, ctes, scope) for term in select.order]
        deciding += order if select.is_limited else ()
        deciding += [result.whole_row] if select.is_distinct else ()
        deciding += (_at_position(result, position) for position in select.positions)
        rows = [*scope.rows, *(trail.filtering() for trail in deciding)]
        code = select.code
        if order:  # It picks no rows, but a list or a string may be made of them in this order.
            order += (_at_position(result, position) for position in select.order_positions)
            code = combined(order, code).digest
        picked = rows[0] if len(rows) == 1 else combined(rows)
        return replace(result, rows=picked.with_digest_moved(code))

    def _items(self, select: Select, ctes: _Ctes, scope: Scope) -> Columns:
        listed: _Listed = []
        rests: list[Rest] = []
        label, caveat = "", select.caveat
        for item in select.items:
            if isinstance(item, Item):
                scope.later_aliases.discard(item.name)
                trail = self._term(item.term, ctes, scope)
                trail = trail.with_digest_moved(item.code) if item.code else trail
                listed.append((item.name, trail))
                self.items.append(trail.digest)
                if self._dialect != "postgres":  # There an item cannot use an earlier one.
                    scope.aliases[item.name] = trail
            elif isinstance(item, Spread):
                rests.append(Rest(trail=self._term(item.term, ctes, scope)))
                self.items.append(rests[-1].trail.digest)
            else:
                table = self._star(item, ctes, scope)
                listed += table.listed
                rests += table.rests
                label, caveat = label or table.label, caveat or table.caveat
        if self._dialect == "duckdb":
            listed = _with_repeats_numbered(listed)
        is_only_a_star = len(select.items) == 1
        return Columns(listed, rests, label=label if is_only_a_star else "", caveat=caveat)

    def _star(self, star: Star, ctes: _Ctes, scope: Scope) -> Columns:
        table = scope.table(star.table) if star.table else scope.joined
        if table is None:  # A struct's fields.
            return Columns(rests=[Rest(trail=scope.trail(Name((star.table,))))])
        if not (star.without or star.replaced or star.renamed):
            return table
        listed = list(table.listed)
        for name in star.without:
            owner = scope.table(name.parts[-2]) if name.parts[1:] else None
            dropped = name.parts[-1], scope.column_of(owner or table, name)
            if not owner:
                listed = [each for each in listed if each[0] != dropped[0]]
            elif dropped in listed:
                listed.remove(dropped)
        edits = {i.name: (i.name, self._term(i.term, ctes, scope)) for i in star.replaced}
        for item in star.replaced:
            scope.column_of(table, Name((item.name,)))  # To note it if it is missing.
        for old, new in star.renamed:
            _, trail = edits.get(old.parts[-1]) or ("", scope.column_of(table, old))
            edits[old.parts[-1]] = new, trail
        gone = {name.parts[0] for name in star.without if not name.parts[1:]} | edits.keys()
        listed = [edits.pop(name, (name, trail)) for name, trail in listed]
        rests = [rest._replace(without=rest.without | gone) for rest in table.rests]
        edited = Columns([*listed, *edits.values()], rests, caveat=table.caveat)
        self.items.append(edited.whole_row.digest)
        return edited

    def _sort_key(self, term: Term, result: Columns, ctes: _Ctes, scope: Scope) -> Trail:
        is_bare = not term.code and not term.names[0].parts[1:]
        own = result.named.get(term.names[0].parts[0]) if is_bare else None
        return as_spelled(own, term.names[0]) if own else self._term(term, ctes, scope)

    def _term(self, term: Term, ctes: _Ctes, scope: Scope) -> Trail:
        if not term.code:
            return scope.trail(term.names[0])
        trails = list(map(scope.trail, term.names))
        for alias in term.rows:
            table = scope.table(alias) if alias else scope.joined
            trails.append(table.row_value if table else scope.trail(Name((alias,))))
        for query in term.queries:
            inner = self.query(query, ctes, scope, is_correlated=True)
            trails += (inner.whole_row, inner.rows)
        for query in term.tests:
            trails.append(self.query(query, ctes, scope, is_correlated=True).rows)
        for each in term.filters:
            trails.append(self._term(each, ctes, scope).filtering())
        if term.counts_rows:
            trails.append(counted(scope.rows))
        trail = combined(trails, term.code)
        return trail.doubted(term.doubt) if term.doubt else trail


def _unknown_table(name: str) -> Columns:
    lost = Columns.lost(f"it reads {name}, which is no model or source")
    return lost.with_digests_moved(checksum(name)).with_rows_moved(checksum(name))


def _is_new(item: Item) -> bool:
    return bool(item.term.code or item.term.names[0].parts[-1] != item.name)


def _at_position(columns: Columns, position: int) -> Trail:
    if columns.rests or not 0 <= position < len(columns.listed):
        return columns.whole_row.doubted(BY_POSITION)
    return columns.listed[position][1]


def _with_repeats_numbered(listed: _Listed) -> _Listed:
    """DuckDB calls the second `id` of a result `id_1`."""
    if len(dict(listed)) == len(listed):
        return listed
    taken, result = set[str](), []
    for name, trail in listed:
        free, number = name, 0
        while free and free in taken:
            free = f"{name}_{(number := number + 1)}"
        taken.add(free)
        result.append((free, trail))
    return result


def _edges(columns: Columns) -> list[object]:
    trails = (*(t for _, t in columns.listed), *(r.trail for r in columns.rests), columns.rows)
    return [trail.edges for trail in trails]
