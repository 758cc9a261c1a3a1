"""Files into Snowflake's tables."""

import csv
import uuid
from pathlib import Path

from sluicegate.engines.base.csv_text import CsvText
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.engines.snowflake.session_state import records

MOST_TO_INSERT = 30_000
"""Bytes. With two to a row, that is still under the 16,384 rows that VALUES takes."""


def insert_file(session: Session, table: Relation, path: Path, header: bool) -> int:
    """Load a small file in one statement, which shows its values in the query history."""
    with path.open(encoding="utf-8", newline="") as file:
        width = len(next(csv.reader(file), [])) or 1
    rows = [row for rows in CsvText(path, width, header).chunks(1000) for row in rows]
    text = session.engine.text
    values = (", ".join("null" if cell is None else text(cell) for cell in row) for row in rows)
    if rows:
        session.execute(f"insert into {table} values ({'), ('.join(values)})")
    return len(rows)


def copy_file(session: Session, table: Relation, path: Path, header: bool) -> int:
    stage, text = table.named(f"SLUICE_{uuid.uuid4().hex.upper()}"), session.engine.text
    session.execute(f"create temporary stage {stage}")
    session.execute(f"put {text(f'file://{path.resolve().as_posix()}')} @{stage}")
    copied = session.execute(
        f"copy into {table} from @{stage} file_format = (type = csv"
        f" field_delimiter = ',' skip_header = {int(header)}"
        " field_optionally_enclosed_by = '\"' escape_unenclosed_field = none null_if = ())"
        " purge = true"
    )
    return sum(file.get("rows_loaded", 0) for file in records(copied))
