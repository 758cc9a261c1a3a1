"""Whole rows that fail a test, whose own query often gives only a value or a count."""

from collections.abc import Iterable

from sluicegate.core.errors import QueryError
from sluicegate.core.outcomes import Findings
from sluicegate.engines.base.session import Session
from sluicegate.project.compiler import Compiler
from sluicegate.project.nodes import Node
from sluicegate.publish.quarantine import OWN_COLUMNS
from sluicegate.quality.privacy import privacy_of
from sluicegate.sql.analysis.query_shape import ROW, SUBJECT, Shape, all_of, guarded

COPIES = "_sluice_copies"
"""The column that says how many rows share a repeated key."""


def whole_rows(shape: Shape | str) -> str | None:
    """Return a query for the failing rows of SUBJECT, if the test points at rows of it."""
    if isinstance(shape, str) or shape.table != SUBJECT or shape.kind == "total":
        return None
    table, fails = f"{SUBJECT} as {ROW}", all_of(shape.guards)
    if shape.kind == "rows":
        return f"select * from {table}\nwhere {fails}"
    if shape.kind == "orphans":
        return (
            f"select {ROW}.* from {table}\n"
            f"left join ({shape.parent_keys}) as parents (parent_key)"
            f" on parents.parent_key = {guarded(shape.guards, shape.child_key)}\n"
            f"where {fails} and parents.parent_key is null"
        )
    keys = ", ".join(shape.keys)
    return (
        f"select * from (\n  select *, count(*) over (partition by {keys}) as {COPIES}\n"
        f"  from {table} where {fails}\n) as {ROW}\nwhere {COPIES} > 1 order by {keys}"
    )


def showable(names: Iterable[str], reader: Node, compiler: Compiler) -> list[str]:
    """Return those of a table's columns that `samples: false` does not hide from a reader."""
    own, privacy = (*OWN_COLUMNS, COPIES), privacy_of(compiler)
    return [n for n in names if n.lower() in own or privacy.shows_in_rows(reader, n)]


def point_at_rows(
    findings: Findings, query: str | None, test: Node, compiler: Compiler, session: Session
) -> None:
    """Record a query for whole failing rows, and its columns that may be shown if not all may."""
    findings.rows_query = query
    if not query or privacy_of(compiler).hides_nothing:
        return
    try:
        with session.savepoint():
            names = [column.name for column in session.describe(query)]
    except QueryError:
        findings.rows_query = None
    else:
        if (shown := showable(names, test, compiler)) != names:
            findings.shown_columns = [session.engine.quote(n) for n in shown if n.lower() != COPIES]
