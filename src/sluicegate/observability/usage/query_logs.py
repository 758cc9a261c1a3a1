"""Who has read which table, from whatever record the warehouse keeps."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sluicegate.core.errors import QueryError
from sluicegate.engines.base.query_log import NoQueryLog, QueryLog
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.history.reads import Reads

_MOST_QUERIES = 20_000
_LOW = "some reads may be missed."


def read_counts(
    session: Session, tables: Mapping[str, Relation], since: datetime
) -> tuple[dict[str, Reads], str]:
    """Return the reads by the keys of `tables`, and a remark on what is not known."""
    try:
        log = session.engine.query_log(lambda sql: session.query(sql).rows, since)
        if isinstance(log, QueryLog):
            return _counted(session, log, tables)
    except NoQueryLog as error:
        return {}, error.message
    except QueryError as error:
        cause = error.message.partition("\n")[0]
        return {}, f"The query history cannot be read, so reads are not known: {cause}"
    return {
        id: Reads(count=log.counts[table.schema, table.name], is_exact=False)
        for id, table in tables.items()
        if (table.schema, table.name) in log.counts
    }, log.caveat


def _counted(
    session: Session, log: QueryLog, tables: Mapping[str, Relation]
) -> tuple[dict[str, Reads], str]:
    from sluicegate.sql.logged_tables import tables_in_logged

    rows = session.query(f"{log.select} order by 4 desc limit {_MOST_QUERIES}").rows
    caveat = log.caveat
    # A line break may be stored as two characters, so a text that was cut can be shorter.
    nearly = log.longest_text and log.longest_text * 0.8
    if nearly and any(not is_ours and len(sql or "") > nearly for _, is_ours, sql, *_ in rows):
        caveat = f"Queries are logged only up to {log.longest_text:,} characters, so {_LOW}"
    is_exact = len(rows) < _MOST_QUERIES and not caveat
    reads = {id: Reads(since=log.since, is_exact=is_exact) for id in tables}
    named: dict[str, list[str]] = {}
    for id, table in tables.items():
        named.setdefault(table.name.lower(), []).append(id)
    for user, is_ours, sql, count, last in rows:
        text = (sql or "").lower()
        if "select" not in text or not any(name in text for name in named):
            continue
        read = tables_in_logged(sql, session.engine.dialect)
        found = {
            id
            for parts in read
            for id in named.get(parts[-1], ())
            if parts[-2:-1] in ((), ((tables[id].schema or "").lower(),))
            # Builds, tests and monitors name a table with its database, as people seldom do.
            if not (is_ours and _full_name(tables[id]) in read)
        }
        for id in found:
            _add(reads[id], str(user), int(count), last)
    return reads, caveat


def _full_name(table: Relation) -> tuple[str, ...]:
    return tuple(part.lower() for part in (table.database, table.schema, table.name) if part)


def _add(reads: Reads, user: str, count: int, last: Any) -> None:
    reads.count += count
    reads.readers[user] = reads.readers.get(user, 0) + count
    if last:
        last = last if last.tzinfo else last.replace(tzinfo=UTC)
        reads.last = max(last, reads.last or last)
