"""Read which columns an expression uses."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec.structs import replace
from sqlglot import exp

from sluicegate.sql.lineage.checksums import Checksums
from sluicegate.sql.lineage.outline import Name, Query, Term

_PSEUDO_COLUMNS = """
    rowid ctid xmin xmax cmin cmax tableoid oid level _metadata default nextval currval
    insertxid deletexid $path $size sysdate systimestamp localtime localtimestamp
    user current_user session_user system_user current_role current_schema current_catalog
    current_database current_user_id current_aws_account current_date current_time current_timestamp
"""
_DATE_PARTS = """
    millennium century decade year quarter month week day hour minute second millisecond
    microsecond nanosecond epoch dayofweek dayofyear dow doy y yy yyyy q qtr mm mon w wk d dd h hh
    m mi min s ss sec ms us ns
"""
_PSEUDO_STRUCTS = ("_metadata", "window", "session_window")
_ANYWHERE = frozenset(_PSEUDO_COLUMNS.split())
_AS_ARGUMENTS = frozenset(part + end for part in _DATE_PARTS.split() for end in ("", "s"))
BY_PATTERN = "it picks columns by a pattern or a position"


class TermReader:
    """Reads the expressions of one SELECT."""

    def __init__(
        self,
        read_query: Callable[[exp.Expr], Query],
        checksums: Checksums,
        windows: Iterable[exp.Window] = (),
    ) -> None:
        self._read_query, self.checksums = read_query, checksums
        self._windows = {window.name.lower(): window for window in windows}

    def __call__(self, *nodes: exp.Expr) -> Term:
        """Return one term for all that the nodes use."""
        self.checksums.hold(*nodes)
        if len(nodes) == 1 and _is_plain_column(column := _without_brackets(nodes[0])):
            return Term(names=(self.name(column),))
        return _Walk(self, self._read_query, self._windows).term(nodes)

    def name(self, column: exp.Expr) -> Name:
        name = name_of(column)
        assert isinstance(column, exp.Column)
        spelled = tuple(map(self.checksums.spelling, column.parts))
        return name if spelled == name.parts else replace(name, spelled=spelled)


class _Walk:
    def __init__(
        self,
        read_term: TermReader,
        read_query: Callable[[exp.Expr], Query],
        windows: Mapping[str, exp.Window],
    ) -> None:
        self._read_term, self._read_query, self._windows = read_term, read_query, dict(windows)
        self._held: set[int] = set()
        """The nodes that the term has as names, queries or filters, and so not in its code."""
        self._used_windows: list[exp.Expr] = []
        self._names: list[Name] = []
        self._rows: list[str] = []
        self._queries: list[Query] = []
        self._tests: list[Query] = []
        self._filters: list[Term] = []
        self._counts_rows, self._doubt = False, ""
        self._has_parameters = False

    def term(self, nodes: Sequence[exp.Expr]) -> Term:
        unseen = list(reversed(nodes))
        while unseen:
            unseen += reversed(self._visit(unseen.pop()))
        checksums = self._read_term.checksums
        checksums.hold(*self._used_windows)
        return Term(
            checksums.of([*nodes, *self._used_windows], self._held) or 1,
            tuple(self._names),
            tuple(self._rows),
            tuple(self._queries),
            tuple(self._tests),
            tuple(self._filters),
            self._counts_rows,
            self._doubt,
        )

    def _visit(self, node: exp.Expr) -> Sequence[exp.Expr]:
        """Note what a node uses, and return the nodes in it that are still to be visited."""
        if _is_plain_column(node):
            if self._add(self._read_term.name(node), node):
                self._held.add(id(node))
        elif isinstance(node, exp.Star | exp.Column) and node.is_star:
            self._visit_star(node)
        elif isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            self._tests.append(self._read_query(node.this))
            self._held.add(id(node.this))
        elif isinstance(node, exp.Query | exp.Values):
            self._queries.append(self._read_query(node))
            self._held.add(id(node))
        elif isinstance(node, exp.Filter):
            self._filters.append(self._read_term(node.expression))
            self._held.add(id(node.expression))
            return [node.this]
        elif _picks_any_column(node):
            self._rows.append("")
            self._doubt = BY_PATTERN
        elif isinstance(node, exp.Dot) and (parts := _dotted(node.this)):
            # `email.upper()` calls a function on a column, and `util.mask()` one in a schema.
            self._add(Name(parts, may_be_keyword=True), node)
            return [node.expression]
        else:
            return self._visit_other(node)
        return ()

    def _visit_other(self, node: exp.Expr) -> Sequence[exp.Expr]:
        # In the order of the checksum, so that each name keeps its place in it.
        inner = sorted(node.iter_expressions(), key=lambda each: each.arg_key or "")
        if isinstance(node, exp.Lambda | exp.Comprehension):
            self._has_parameters = True
            self._names += _taken_for_parameters(node)
        elif isinstance(node, exp.Window):
            named = self._windows.pop(node.text("alias").lower(), None)
            inner += [named] if named else []
            self._used_windows += [named] if named else []
            self._counts_rows |= not (named or node.find(exp.Column))
        elif isinstance(node, exp.Count):
            self._counts_rows |= not node.find(exp.Column)
        return inner

    def _visit_star(self, node: exp.Expr) -> None:
        if isinstance(node.parent, exp.Count):
            self._counts_rows = True
        elif node.text("db"):  # A struct's fields.
            self._add(name_of(node), node)
        else:
            self._rows.append(node.text("table").lower())
            self._held.update(map(id, filter(None, [node.args.get("table")])))
            if any((node.this if isinstance(node, exp.Column) else node).args.values()):
                self._doubt = BY_PATTERN

    def _add(self, name: Name, node: exp.Expr) -> bool:
        """Add it, unless it is a lambda's parameter."""
        if self._has_parameters and _is_parameter(name.parts[0], node):
            return False
        self._names.append(name)
        return True


def name_of(node: exp.Expr) -> Name:
    """`node` is a column or an identifier."""
    written = node.parts if isinstance(node, exp.Column) else [node]
    parts = tuple(part.name.lower() for part in written if not isinstance(part, exp.Star))
    is_bare = len(parts) == 1 and not written[0].args.get("quoted")
    is_argument = isinstance(node.parent, exp.Anonymous | exp.AnonymousAggFunc)
    may_be_keyword = (
        parts[-1] in _ANYWHERE
        or parts[0] in _PSEUDO_STRUCTS
        or (isinstance(node.parent, exp.Collate) and node.arg_key == "expression")
        or isinstance(node.parent, exp.ModelAttribute)
        or parts[0].startswith("metadata$")
        or (is_bare and is_argument and parts[0] in _AS_ARGUMENTS)
    )
    return Name(parts, written[-1].meta.get("line", 0), may_be_keyword)


def _without_brackets(node: exp.Expr) -> exp.Expr:
    return node.unnest() if isinstance(node, exp.Paren) else node


def _is_plain_column(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier)


def _picks_any_column(node: exp.Expr) -> bool:
    """Such as `columns('a.*')`, `#1`, `$1` and `identifier('a')`."""
    kinds = (exp.Columns, exp.PositionalColumn, exp.Column, exp.DynamicIdentifier)
    return isinstance(node, kinds) or (
        isinstance(node, exp.Parameter | exp.Placeholder) and node.name.isdigit()
    )


def _dotted(node: exp.Expr) -> tuple[str, ...]:
    """Return the parts of a name that the parser did not take for a column."""
    parts = node.flatten() if isinstance(node, exp.Dot) else [node]
    names = [part.name.lower() if isinstance(part, exp.Identifier) else "" for part in parts]
    return tuple(names) if all(names) else ()


def _parameters(node: exp.Expr) -> set[str]:
    listed = node.expressions or [node.args.get("expression"), node.args.get("position")]
    return {each.name.lower() for each in listed if each}


def _is_parameter(name: str, node: exp.Expr) -> bool:
    while outer := node.find_ancestor(exp.Lambda, exp.Comprehension):
        iterator = outer.args.get("iterator")
        is_in_list = iterator and any(each is node for each in iterator.walk())
        if name in _parameters(outer) and not is_in_list:
            return True
        node = outer
    return False


def _taken_for_parameters(node: exp.Expr) -> list[Name]:
    """The parser reads the JSON column in `coalesce(payload -> 'a', …)` as a lambda's parameter."""
    used = {each.name.lower() for each in node.this.find_all(exp.Identifier)}
    unused = sorted(_parameters(node) - used) if isinstance(node, exp.Lambda) else []
    return [Name((name,), may_be_keyword=True) for name in unused]
