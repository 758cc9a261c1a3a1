"""Read a query's outline from its tree."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from sqlglot import exp

from sluicegate.core.errors import UsageError
from sluicegate.sql.lineage.checksums import Checksums
from sluicegate.sql.lineage.outline import (
    Branch,
    Cte,
    Item,
    Query,
    Select,
    SetOperation,
    Source,
    Spread,
    Star,
    Table,
    Term,
    Unreadable,
    With,
)
from sluicegate.sql.lineage.term_reader import BY_PATTERN, TermReader, name_of
from sluicegate.sql.lineage.trails import checksum
from sluicegate.sql.parser import Unparsable, parse_one

_FIRST_VALUE_COLUMN = {"duckdb": ("col", 0), "spark": ("col", 1), "databricks": ("col", 1)}
_NAMES_A_CAST_AS_ITS_COLUMN = ("postgres", "redshift", "spark", "databricks")
_FLATTENED = ("seq", "key", "path", "index", "value", "this")
"""The columns of Snowflake's `flatten`."""
_MAKE_ROWS = (exp.GenerateSeries, exp.Generator, exp.Unnest, exp.Explode, exp.Inline, exp.Stack)
"""Table functions that read nothing but their arguments."""
_MAY_REPEAT_ROWS = (exp.Anonymous, *_MAKE_ROWS)
_SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)
_CONDITIONS = ("where", "having", "qualify", "connect", "limit", "offset", "sample")
_JOIN_CONDITIONS = ("on", "match_condition")

_Items = Iterator[Item | Spread | Star]


def read_outline(sql: str, dialect: str) -> Query:
    """`sql` is a query, or the statement that creates a view."""
    try:
        tree = parse_one(sql, dialect)
        return _Reader(dialect).whole(tree.expression if isinstance(tree, exp.Create) else tree)
    except (UsageError, RecursionError) as error:
        near = error.near if isinstance(error, Unparsable) else None
        return Unreadable("sluice cannot read its SQL" + (f" near `{near}`" if near else ""))


def read_spellings(sql: str, dialect: str) -> list[tuple[str, bool]]:
    """Return each alias that is not plain lower case, and whether it is quoted."""
    try:
        aliases = parse_one(sql, dialect).find_all(exp.Alias, exp.TableAlias)
    except UsageError:
        return []
    names = (
        name for each in aliases for name in each.args.get("columns") or [each.args.get("alias")]
    )
    spelled = ((name.name, bool(name.args.get("quoted"))) for name in names if name)
    return [*dict.fromkeys(each for each in spelled if each != (each[0].lower(), False))]


class _Reader:
    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self._bare_tables: set[str] = set()
        """The names read so far that may mean a CTE."""
        self._checksums = Checksums(dialect)

    def whole(self, tree: exp.Expr | None) -> Query:
        if tree is None:
            return Unreadable("it is no query")
        query, checksums = self.query(tree), self._checksums
        return _with_code(query, checksums.of_whole(tree)) if checksums.is_partial else query

    def query(self, node: exp.Expr) -> Query:
        return _with_code(self._with_ctes(node), self._checksums.of_rest(node))

    def _unreadable(self, reason: str) -> Query:
        self._checksums.is_partial = True
        return Unreadable(reason)

    def _terms(self, windows: Sequence[exp.Window] = ()) -> TermReader:
        return TermReader(self.query, self._checksums, windows)

    def _with_ctes(self, node: exp.Expr) -> Query:
        if not (clause := node.args.get("with_")):
            return self._body(node)
        if clause.args.get("search"):
            return self._unreadable("it has a SEARCH or CYCLE clause")
        outside, self._bare_tables = self._bare_tables, set()
        body, ctes = self._body(node), []
        for cte in reversed(clause.expressions):
            if (name := cte.alias.lower()) in self._bare_tables:
                self._bare_tables.remove(name)
                query = self.query(cte.this)
                reads_itself = name in self._bare_tables and isinstance(query, SetOperation)
                # Snowflake needs no RECURSIVE.
                reads_itself &= bool(clause.recursive) or self._dialect == "snowflake"
                ctes.append(Cte(name, query, _new_names(cte), reads_itself))
        used = {each.name for each in ctes}
        for cte in clause.expressions:
            is_read_early = clause.recursive and cte.alias.lower() in self._bare_tables
            is_unused = cte.alias.lower() not in used
            if is_unused and not is_read_early and isinstance(cte.this, exp.Query | exp.Values):
                self._checksums.hold(cte)
        self._bare_tables |= outside
        return With(tuple(reversed(ctes)), body)

    def _body(self, node: exp.Expr) -> Query:
        if isinstance(node, exp.Select):
            return self._select(node)
        if isinstance(node, exp.Values):
            return self._values(node)
        if isinstance(node, exp.Pivot):
            return self._pivot_statement(node)
        if isinstance(node, exp.Table):
            return Select((Star(),), tuple(self._sources(node)))
        if isinstance(node, exp.SetOperation):
            query = self._set_operation(node)
        elif isinstance(node, exp.Subquery | exp.Paren):
            query = self.query(node.this)
        else:
            return self._unreadable("it is no query")
        if not node.args.get("limit"):
            return query
        return self._with_clauses(Select((Star(),), (Source(query),)), node, self._terms())

    def _set_operation(self, node: exp.SetOperation) -> Query:
        branches: list[Branch] = []
        left: exp.Expr = node
        while isinstance(left, exp.SetOperation) and (left is node or not left.args.get("with_")):
            is_distinct, by_name = bool(left.args.get("distinct")), bool(left.args.get("by_name"))
            branches.append(Branch(self.query(left.expression), left.key, is_distinct, by_name))
            left = left.this
        return SetOperation(self.query(left), tuple(reversed(branches)))

    def _values(self, node: exp.Values) -> Query:
        rows = (
            row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions
        )
        prefix, first = _FIRST_VALUE_COLUMN.get(self._dialect, ("column", 1))
        columns, read = enumerate(zip(*rows, strict=False), first), self._terms()
        return Select(tuple(Item(f"{prefix}{number}", read(*cells)) for number, cells in columns))

    def _select(self, node: exp.Select) -> Query:
        if node.args.get("match"):
            return self._unreadable("it uses MATCH_RECOGNIZE")
        read = self._terms(node.args.get("windows") or ())
        first = node.args.get("from_")
        sources = [*self._sources(first.this)] if first else []
        sources += (each for join in node.args.get("joins") or () for each in self._joined(join))
        sources += (
            each for view in node.args.get("laterals") or () for each in self._sources(view)
        )
        conditions = (join.args.get(key) for join in _joins(node) for key in _JOIN_CONDITIONS)
        has_subtotals = bool((group := node.args.get("group")) and group.find(*_SUBTOTALS))
        own = [each for item in node.expressions for each in _outside_subqueries(item)]
        unnested = [each for each in own if isinstance(each, _MAKE_ROWS)]
        is_total = not group and any(map(_aggregates, own))
        deciding = [*map(read, [*filter(None, conditions), *unnested]), *[Term(code=1)] * is_total]
        select = Select(
            tuple(each for item in node.expressions for each in self._items(item, read)),
            tuple(sources),
            tuple(deciding),
            adds_nulls=has_subtotals,
            repeats_rows=has_subtotals
            or len(sources) > 1
            or any(isinstance(each, _MAY_REPEAT_ROWS) for each in own),
            caveat="it unnests a struct" if unnested and self._dialect == "duckdb" else "",
        )
        return self._with_clauses(select, node, read)

    def _with_clauses(self, select: Select, node: exp.Expr, read: TermReader) -> Select:
        group, order = map(node.args.get, ("group", "order"))
        distinct = node.args.get("distinct") if isinstance(node, exp.Select) else None
        on = distinct and distinct.args.get("on")
        is_limited = bool(on or node.args.get("limit") or node.args.get("offset"))
        sorted_by = [each.this for each in order.expressions] if order else []
        keys = [key for clause in (group, on) if clause for key in _keys(clause)]
        deciding = [*keys, *(sorted_by if is_limited else ())]
        positions = _positions(deciding)
        if group and group.args.get("all"):
            items = enumerate(node.expressions)
            positions += (at for at, item in items if not item.find(exp.AggFunc))
        has_unnamed = any(isinstance(item, Item) and not item.name for item in select.items)

        def read_key(key: exp.Expr) -> Term:
            """A key may be the name that the engine gives an item, as in `order by count`."""
            term = read(key)
            if has_unnamed and not term.code:
                return Term(names=(replace(term.names[0], may_be_keyword=True),))
            return term

        filters = [*select.filters, *map(read, filter(None, map(node.args.get, _CONDITIONS)))]
        filters += (read_key(key) for key in keys if not key.is_int)
        sorts_by_all = any(isinstance(key, exp.Var) for key in sorted_by)
        return replace(
            select,
            filters=tuple(filters),
            positions=tuple(positions),
            is_distinct=bool(distinct and not on) or (is_limited and sorts_by_all),
            order=tuple(map(read_key, sorted_by)),
            is_limited=is_limited,
            order_positions=(*_positions(sorted_by), *[-1] * sorts_by_all),
        )

    def _items(self, item: exp.Expr, read: TermReader) -> _Items:
        value = item.unalias()
        star = value.this if isinstance(value, exp.Column) else value
        if isinstance(star, exp.Star) and not (value.text("db") or star.args.get("ilike")):
            self._hold_star(value, star)
            yield Star(
                value.text("table").lower(),
                tuple(map(name_of, star.args.get("except_") or ())),
                tuple(Item(e.alias.lower(), read(e.this)) for e in star.args.get("replace") or ()),
                tuple((name_of(e.this), e.alias.lower()) for e in star.args.get("rename") or ()),
            )
        elif isinstance(item, exp.Aliases):
            for position, name in enumerate(item.expressions):
                yield Item(name.name.lower(), read(item.this), position)
        elif _spreads(item):
            term = read(value)
            yield Spread(replace(term, doubt=BY_PATTERN) if term.rows else term)
        else:
            alias = item.args.get("alias") if isinstance(item, exp.Alias) else None
            self._checksums.hold(*filter(None, [alias]))
            name = item.alias.lower() or self._own_name(value)
            yield Item(name, read(value), self._quotes_code([alias] if alias else []))

    def _hold_star(self, item: exp.Expr, star: exp.Star) -> None:
        edits = {key: value for key, value in star.args.items() if value}
        replaced = (each.args.get("alias") for each in edits.pop("replace", ()))
        names = [item.args.get("table"), *replaced, *edits.pop("except_", ())]
        names += edits.pop("rename", ())
        if not edits and all(self._checksums.is_plain(name) for name in names if name):
            self._checksums.hold(item)

    def _quotes_code(self, names: Sequence[exp.Expr]) -> int:
        quoted = (name.name for name in names if not self._checksums.is_plain(name))
        return checksum(".".join(quoted))

    def _own_name(self, value: exp.Expr) -> str:
        value = value.unnest() if isinstance(value, exp.Paren) else value
        while isinstance(value, exp.Cast) and self._dialect in _NAMES_A_CAST_AS_ITS_COLUMN:
            value = value.this
        named = value.expression if isinstance(value, exp.Dot) else value.args.get("this")
        is_named = isinstance(value, exp.Column | exp.Dot) and isinstance(named, exp.Identifier)
        return named.name.lower() if is_named and named else ""

    # FROM clauses.

    def _joined(self, join: exp.Join) -> Iterator[Source]:
        sources = list(self._sources(join.this))
        using = tuple(map(name_of, join.args.get("using") or ()))
        is_natural = join.method == "NATURAL"
        side = join.kind if join.kind in ("SEMI", "ANTI") else join.side
        side = "FULL" if join.method == "POSITIONAL" else side
        if len(sources) == 1:
            yield replace(sources[0], side=side, using=using, is_natural=is_natural)
        elif using or is_natural or any(each.using or each.is_natural for each in sources):
            yield Source(self._unreadable("it has USING in or on a join in brackets"))
        else:
            yield from (replace(each, side=side or each.side) for each in sources)

    def _sources(self, node: exp.Expr) -> Iterator[Source]:
        """Yield one source, or several for a join in brackets."""
        is_in_brackets = isinstance(node, exp.Subquery) and isinstance(
            node.this, exp.Table | exp.Subquery
        )
        if is_in_brackets and not (node.alias or node.args.get("pivots")):
            yield from self._sources(node.this)
        else:
            source = self._source(node)
            for pivot in node.args.get("pivots") or ():
                alias = pivot.alias.lower() or source.alias
                source = Source(self._pivot(pivot, source), alias, _new_names(pivot))
            yield source
        for join in node.args.get("joins") or ():
            yield from self._joined(join)

    def _source(self, node: exp.Expr) -> Source:
        alias, columns, inner = node.alias.lower(), _new_names(node), node.args.get("this")
        if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier):
            parts = tuple(part.name.lower() for part in node.parts)
            self._bare_tables.update(parts if len(parts) == 1 else ())
            self._checksums.hold(*node.parts)
            return Source(Table(parts, self._quotes_code(node.parts)), alias or parts[-1], columns)
        if isinstance(node, exp.Subquery | exp.Values):
            return Source(self.query(node), alias, columns)
        if isinstance(inner, exp.Subquery):
            return Source(self.query(inner), alias or inner.alias.lower(), columns, is_lateral=True)
        call = node if isinstance(node, exp.Unnest) else inner
        call = call.expression if isinstance(call, exp.Dot) else call
        if not isinstance(call, exp.Func):
            return Source(self._unreadable("it has a FROM clause that sluice does not know"), alias)
        name = (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()
        if self._dialect == "snowflake" and isinstance(call, exp.Explode):
            columns = columns or _FLATTENED
        if isinstance(position := call.args.get("offset"), exp.Identifier):
            columns = (*columns, position.name.lower())  # WITH ORDINALITY
        return Source(self._function(call, name), alias or name, columns, is_lateral=True)

    def _function(self, call: exp.Expr, name: str) -> Query:
        read = self._terms()
        if isinstance(call, exp.Unnest) and len(call.expressions) > 1:
            return Select(tuple(Item("", read(each)) for each in call.expressions))
        term = read(*(each for each in call.iter_expressions() if each.arg_key != "alias"))
        if isinstance(call, _MAKE_ROWS) or term.names:
            return Select((Spread(term),), filters=(term,))
        return self._unreadable(f"it reads the rows of {name}()")

    def _pivot(self, pivot: exp.Pivot, source: Source) -> Query:
        self._checksums.is_partial = True  # Names become values, and values names.
        read, fields = self._terms(), pivot.fields
        made: list[Item | Spread]
        if pivot.unpivot:
            used = read(*(each for field in fields for each in field.expressions))
            labels = (name for field in fields for name in field.this.find_all(exp.Identifier))
            values = [name for each in pivot.expressions for name in each.find_all(exp.Identifier)]
            doubt = "it unpivots several columns at once" if len(values) > 1 else ""
            made = [Item(label.name.lower(), Term(used.code or 1)) for label in labels]
            made += (Item(value.name.lower(), replace(used, doubt=doubt)) for value in values)
        else:
            used = read(*pivot.expressions, *(field.this for field in fields))
            made = [Spread(used)]
        return _reshaped(source, used, made)

    def _pivot_statement(self, pivot: exp.Pivot) -> Query:
        self._checksums.is_partial = True
        if pivot.unpivot:
            return self._unreadable("it is an UNPIVOT statement")
        read, source = self._terms(), self._source(pivot.this)
        used = read(*pivot.expressions, *(pivot.args.get("using") or ()))
        if not (group := pivot.args.get("group")):
            return _reshaped(source, used, [Spread(used)])
        keys = [item for key in group.expressions for item in self._items(key, read)]
        return Select((*keys, Spread(used)), (source,), positions=tuple(range(len(keys))))


def _with_code(query: Query, code: int) -> Query:
    if not code or isinstance(query, Unreadable):
        return query
    if isinstance(query, With):
        return replace(query, body=_with_code(query.body, code))
    return replace(query, code=checksum(f"{query.code} {code}") if query.code else code)


def _positions(keys: Sequence[exp.Expr]) -> list[int]:
    return [int(key.name) - 1 for key in keys if key.is_int and key.name.isdigit()]


def _reshaped(source: Source, used: Term, made: Sequence[Item | Spread]) -> Query:
    """Return a query that keeps the columns which a pivot does not use, and adds those it makes."""
    if used.rows:
        return Unreadable("it pivots columns that it picks by a pattern")
    kept = Star(without=used.names)
    return Select((kept, *made), (source,), (used,), repeats_rows=True)


def _new_names(node: exp.Expr) -> tuple[str, ...]:
    return tuple(name.lower() for name in node.alias_column_names)


def _joins(select: exp.Select) -> Iterator[exp.Expr]:
    """Yield the joins of this query's FROM clause, those in brackets too."""
    unseen = [each for each in select.iter_expressions() if isinstance(each, exp.From | exp.Join)]
    while unseen:
        node = unseen.pop(0)
        if isinstance(node, exp.Join):
            yield node
        is_brackets = isinstance(node, exp.Subquery) and not node.alias
        if isinstance(node, exp.From | exp.Join) or is_brackets:
            unseen += [node.this] if not isinstance(node.this, exp.Select) else []
        unseen += node.args.get("joins") or ()


def _keys(clause: exp.Expr) -> Iterator[exp.Expr]:
    for each in clause.iter_expressions():
        is_list = isinstance(each, (exp.Tuple, exp.Paren, *_SUBTOTALS))
        yield from _keys(each) if is_list else [each]


def _outside_subqueries(item: exp.Expr) -> Iterator[exp.Expr]:
    return item.walk(prune=lambda node: isinstance(node, exp.Query))


def _aggregates(node: exp.Expr) -> bool:
    """Whether it makes one row of many, as it does unless it is a window's function."""
    if not isinstance(node, exp.AggFunc):
        return False
    while isinstance(
        node.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls | exp.WithinGroup
    ):
        node = node.parent
    return not (isinstance(node.parent, exp.Window) and node.arg_key == "this")


def _spreads(item: exp.Expr) -> bool:
    """Whether an item of a select list may give several columns."""
    value = item.unalias()
    has_star = isinstance(value, exp.Binary | exp.Not) and value.this.is_star
    if value.is_star and not isinstance(value, exp.Query):
        return True
    own = _outside_subqueries(item)
    picks = any(isinstance(node, exp.Columns) and not node.args.get("unpack") for node in own)
    return has_star or picks or (isinstance(item, _MAKE_ROWS) and not item.alias)
