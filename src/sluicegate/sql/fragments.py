"""Check the pieces of SQL that a transform is given, so that each can be put into a query."""

from collections.abc import Callable

from sqlglot import exp

from sluicegate.core.errors import UsageError
from sluicegate.sql.bare_tables import bare_tables, span_of
from sluicegate.sql.edits import spliced
from sluicegate.sql.parser import parse_one
from sluicegate.sql.tokens import tokenize


def expression(text: str, dialect: str) -> str:
    """Return one value or condition. Raises `UsageError` for anything else."""
    parse_one(text, dialect, exp.Condition)
    return _trimmed(text, dialect)


def ordering(text: str, dialect: str) -> str:
    """Return one item of ORDER BY. Engines differ on NULL, so by default it is put last."""
    parse_one(text, dialect, exp.Ordered)
    item = _trimmed(text, dialect)
    places_nulls = [token.code for token in tokenize(item, dialect)[-2:-1]] == ["nulls"]
    return item if places_nulls else f"{item} nulls last"


def query(text: str, dialect: str) -> str:
    """Return one query that writes nothing. Raises `UsageError` for anything else."""
    tree = parse_one(text, dialect)
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.Into):
        raise UsageError("`sql` must be a select. For other statements, use an `sql` step.")
    return _trimmed(text, dialect)


def with_tables_renamed(sql: str, rename: Callable[[str, bool], str | None], dialect: str) -> str:
    """Offer `rename` each table that has no schema and is no CTE, and whether it is quoted."""
    tables = bare_tables(parse_one(sql, dialect))
    named = ((table.this, rename(table.name, table.this.quoted)) for table in tables)
    return spliced(sql, ((*span_of(name), new) for name, new in named if new))


def formatted(sql: str, dialect: str) -> str:
    return parse_one(sql, dialect).sql(dialect, pretty=True)


def _trimmed(text: str, dialect: str) -> str:
    """Drop any `;` or comment at the ends, which would cut off the SQL that follows."""
    tokens = [token for token in tokenize(text, dialect) if token.code != ";"]
    return text[tokens[0].start : tokens[-1].end]
