"""Parse SQL with sqlglot, once for each text and dialect."""

import logging
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError

from sluicegate.core.errors import UsageError

# sqlglot warns when it keeps a statement as a `Command`, which callers check for themselves.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


class Unparsable(UsageError):
    def __init__(self, sql: str, near: str | None = None, line: int | None = None) -> None:
        hint = f" near `{near}`." if near else ". Is a quote open?"
        super().__init__(f"cannot read the SQL `{sql.strip()}`{hint}")
        self.near, self.line = near, line


def parse(sql: str, dialect: str, into: Any = None) -> tuple[exp.Expr, ...]:
    """Return a tree for each statement, or raise `Unparsable`. Copy a tree before changing it.

    `into` is the class of sqlglot's to read, for a text that is only a part of a statement.
    """
    found = _attempt(sql, dialect, into)
    if isinstance(found, _Failure):
        raise Unparsable(sql, found.near, found.line)
    return found


@dataclass(frozen=True)
class _Failure:
    near: str | None = None
    line: int | None = None


@lru_cache(maxsize=256)
def _attempt(sql: str, dialect: str, into: Any) -> tuple[exp.Expr, ...] | _Failure:
    """A failure is returned, since the cache keeps no exception."""
    reader = Dialect.get_or_raise(dialect)
    try:
        trees = reader.parse_into(into, sql) if into else reader.parse(sql)
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        return _Failure(first.get("highlight"), first.get("line"))
    except (SqlglotError, RecursionError):
        return _Failure()
    return tuple(tree for tree in trees if tree and not isinstance(tree, exp.Semicolon))


def parse_one(sql: str, dialect: str, into: Any = None) -> exp.Expr:
    """Return the tree of the only statement or expression in `sql`, or raise `UsageError`."""
    trees = parse(sql, dialect, into)
    if len(trees) != 1:
        raise UsageError(f"`{sql.strip()}` must be one piece of SQL.")
    return trees[0]
