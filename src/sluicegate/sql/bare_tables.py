"""The tables that a query names without a schema, which in a transform are its operations."""

from collections.abc import Iterator

from sqlglot import Dialect, exp

from sluicegate.core.errors import UsageError
from sluicegate.sql.parser import parse_one
from sluicegate.sql.references import is_cte, possible_tables
from sluicegate.sql.tokens import tokenize

Edit = tuple[int, int, str]


def bare_tables(tree: exp.Expr) -> list[exp.Table]:
    named = (table for table in tree.find_all(exp.Table) if isinstance(table.this, exp.Identifier))
    return [table for table in named if not table.db and not is_cte(table)]


def span_of(name: exp.Expr) -> tuple[int, int]:
    return name.meta["start"], name.meta["end"] + 1


def bare_names(sql: str, dialect: str) -> set[str]:
    """Return their names in lower case. For SQL that cannot be parsed, those that may be one."""
    try:
        return {table.name.lower() for table in bare_tables(parse_one(sql, dialect))}
    except UsageError:
        return {name.text.lower() for name, *more in possible_tables(sql, dialect) if not more}


def renaming_edits(sql: str, dialect: str, old: str, new: str, *, is_outer: bool) -> list[Edit]:
    """Return the edits after which `sql` reads the table `new` in the place of `old`.

    `is_outer` says that it is a part of a query that selects from `old`. Raises `UsageError`
    if `new` would mean something else there, or the SQL has that word and cannot be parsed.
    """
    if old.lower() not in (token.name for token in tokenize(sql, dialect)):
        return []
    tree = parse_one(sql, dialect)
    tables = [table for table in bare_tables(tree) if _is(table.name, old)]
    names = [each.alias_or_name for each in tree.find_all(exp.Table, exp.TableAlias)]
    is_taken = not _is(old, new) and any(_is(name, new) for name in names)
    outer = list(_qualifiers(tree, old, None)) if is_outer else []
    hides_it = any(_is(cte.alias, new) for cte in tree.find_all(exp.CTE))
    if (tables and hides_it) or (outer and is_taken):
        raise UsageError(f"its SQL has a '{new}' of its own.")
    if (tables or outer) and _is_reserved(new, dialect):
        raise UsageError(f"'{new}' is a keyword of SQL.")
    stored = Dialect.get_or_raise(dialect).normalize_identifier(
        exp.to_identifier(new, quoted=False)
    )

    def respelled(name: exp.Expr) -> Edit:
        start, end = span_of(name)
        return (
            start,
            end,
            sql[start] + stored.name + sql[end - 1] if name.args.get("quoted") else new,
        )

    edits = list(map(respelled, outer))
    # Without a qualifier, the name may stand for the whole row.
    is_a_value = any(_is(c.name, old) and not c.table for c in tree.find_all(exp.Column))
    for table in tables:
        start, end, spelled = respelled(table.this)
        if not table.alias and (is_taken or is_a_value):
            spelled += f" as {sql[start:end]}"
        elif not table.alias:
            edits += map(respelled, _qualifiers(tree, old, table))
        edits.append((start, end, spelled))
    return edits


def _qualifiers(tree: exp.Expr, name: str, source: exp.Table | None) -> Iterator[exp.Expr]:
    """Yield where columns name `source` as `name`. None stands for a table outside `tree`."""
    for column in tree.find_all(exp.Column):
        first, *rest = column.parts
        if rest and _is(first.name, name) and _source_named(name, column) is source:
            yield first


def _source_named(name: str, within: exp.Expr) -> exp.Expr | None:
    """Return the nearest table or subquery around `within` that goes by `name`."""
    if not (select := within.parent_select):
        return None
    sources = select.find_all(exp.Table, exp.Subquery, exp.Unnest, exp.Lateral, exp.Values)
    own = (each for each in sources if each.parent_select is select)
    named = (each for each in own if _is(each.alias_or_name, name))
    return next(named, None) or _source_named(name, select)


def _is_reserved(name: str, dialect: str) -> bool:
    """sqlglot has no list for most dialects. DuckDB's is close to Postgres's and the standard's."""
    writers = (Dialect.get_or_raise(each).generator_class for each in (dialect, "duckdb"))
    return any(name.lower() in writer.RESERVED_KEYWORDS for writer in writers)


def _is(name: str, other: str) -> bool:
    return name.lower() == other.lower()
