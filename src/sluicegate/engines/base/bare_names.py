"""Finds out from the warehouse which column names need quotes, since each reserves other words."""

from collections.abc import Sequence

from sluicegate.core.errors import QueryError
from sluicegate.engines.base.session import Session

_MARK = "sluice"


def needing_quotes(names: Sequence[str], session: Session) -> set[str]:
    """Return those of the stored names that, written bare, would not mean their column."""
    odd = {name for name in names if not (name.isascii() and name.isidentifier())}
    return odd | _misread([name for name in names if name not in odd], session)


def _misread(names: Sequence[str], session: Session) -> set[str]:
    if not names or _read_their_columns(names, session):
        return set()
    if half := len(names) // 2:
        return _misread(names[:half], session) | _misread(names[half:], session)
    return set(names)


def _read_their_columns(names: Sequence[str], session: Session) -> bool:
    """The values are compared because a bare `user` is no error on Postgres, but a function."""
    row = ", ".join(f"'{_MARK}' as {session.engine.quote(name)}" for name in names)
    read = ", ".join(f"{name} as c{number}" for number, name in enumerate(names))
    try:
        with session.savepoint():
            (values,) = session.query(f"select {read} from (select {row}) as probe").rows
    except QueryError:
        return False
    return all(value == _MARK for value in values)
