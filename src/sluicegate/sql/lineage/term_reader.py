"""Read which columns an expression uses."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence

from sqlglot import exp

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
        self, read_query: Callable[[exp.Expr], Query], windows: Iterable[exp.Window] = ()
    ) -> None:
        self._read_query = read_query
        self._windows = {window.name.lower(): window for window in windows}

    def __call__(self, *nodes: exp.Expr) -> Term:
        """Return one term for all that the nodes use."""
        if len(nodes) == 1 and _is_plain_column(column := nodes[0].unnest()):
            return Term(names=(name_of(column),))
        return _Walk(self, self._read_query, self._windows).term(nodes)


class _Walk:
    def __init__(
        self,
        read_term: TermReader,
        read_query: Callable[[exp.Expr], Query],
        windows: Mapping[str, exp.Window],
    ) -> None:
        self._read_term, self._read_query, self._windows = read_term, read_query, dict(windows)
        self._code: list[object] = []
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
            node = unseen.pop()
            if isinstance(node, exp.Paren):
                unseen.append(node.this)
            else:
                self._code.append(node.key)
                unseen += reversed(self._visit(node))
        return Term(
            zlib.crc32(repr(self._code).encode()) or 1,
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
            self._add(name_of(node), node)
        elif isinstance(node, exp.Star | exp.Column) and node.is_star:
            self._visit_star(node)
        elif isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            self._tests.append(self._read_query(node.this))
        elif isinstance(node, exp.Query | exp.Values):
            self._queries.append(self._read_query(node))
        elif isinstance(node, exp.Filter):
            self._filters.append(self._read_term(node.expression))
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
        inner: list[exp.Expr] = []
        for key, value in node.args.items():
            if isinstance(value, exp.Expr):
                self._code.append(key)
                inner.append(value)
            elif isinstance(value, list):
                self._code.append(len(value))
                inner += (each for each in value if isinstance(each, exp.Expr))
            elif value:
                self._code.append(value if isinstance(node, exp.Literal) else str(value).lower())
        if isinstance(node, exp.Lambda | exp.Comprehension):
            self._has_parameters = True
            self._names += _taken_for_parameters(node)
        elif isinstance(node, exp.Window):
            named = self._windows.pop(node.text("alias").lower(), None)
            inner += [named] if named else []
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
            if any((node.this if isinstance(node, exp.Column) else node).args.values()):
                self._doubt = BY_PATTERN

    def _add(self, name: Name, node: exp.Expr) -> None:
        if not (self._has_parameters and _is_parameter(name.parts[0], node)):
            self._names.append(name)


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
