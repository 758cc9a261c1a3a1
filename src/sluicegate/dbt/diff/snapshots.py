"""What is compared of two snapshots that were not built by the same runs."""

from sluicegate.dbt.diff.values import Value, as_text
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node
from sluicegate.publish.history import is_current, meta_columns

NOTE = "Only the snapshot's current rows are compared, without its dbt_ columns."


def current_rows(session: Session, snapshot: Node, rows: str) -> str:
    """Return a query of the open versions among `rows`, without the columns that builds fill."""
    engine, meta = session.engine, meta_columns(snapshot.config)
    columns = {column.name.lower(): column for column in session.describe(rows)}
    found = {name: columns.pop(own.strip('"`').lower(), None) for name, own in meta.items()}
    conditions = [is_current(snapshot.config)]
    if deleted := found["dbt_is_deleted"]:
        text = as_text(engine, Value(engine.quote(deleted.name), deleted.type))
        conditions.append(f"coalesce(lower({text.sql}), '') <> 'true'")
    items = ", ".join(engine.quote(column.name) for column in columns.values())
    return f"select {items} from (\n{rows}\n) as versions where {' and '.join(conditions)}"
