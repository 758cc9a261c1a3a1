"""Find the tables that an entry of a query log reads."""

from collections.abc import Iterator
from contextlib import suppress

from sqlglot import exp

from sluicegate.sql.parser import Unparsable, parse
from sluicegate.sql.tokens import Untokenizable, tokenize


def tables_in_logged(sql: str, dialect: str) -> set[tuple[str, ...]]:
    """Return the lower-case name parts of each table that a query log's entry selects from.

    A statement's own target and its CTEs are left out. The log may have cut the text short.
    """
    try:
        statements = parse(sql, dialect)
    except Unparsable:
        return set(_names_after_from(sql, dialect))
    ctes = {cte.alias.lower() for tree in statements for cte in tree.find_all(exp.CTE)}
    return {
        tuple(part.name.lower() for part in table.parts)
        for tree in statements
        for table in tree.find_all(exp.Table)
        if isinstance(table.parent, exp.From | exp.Join)
        if table.name and (table.db or table.name.lower() not in ctes)
    }


def _names_after_from(sql: str, dialect: str) -> Iterator[tuple[str, ...]]:
    for closing in ("", "'", '"', "`", "*/", "$$"):
        with suppress(Untokenizable):
            tokens = tokenize(sql + closing, dialect)
            for at, token in enumerate(tokens[:-1]):
                if token.code in ("from", "join"):
                    end = at + 2
                    while end < len(tokens) and tokens[end].code == ".":
                        end += 2
                    yield tuple(part.name for part in tokens[at + 1 : end : 2])
            return
