"""The history database: SQLite in `.sluice/`, or Postgres where `state:` names one.

Statements are written once for both, with `?` for parameters. Every table has a `target` column.
"""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

from sluicegate.core.errors import MissingExtra, Place, Unreachable, UsageError
from sluicegate.workspace import settings
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.interpolation import interpolate

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def as_json(record: object) -> str:
    return msgspec.json.encode(record, enc_hook=str).decode()


class History:
    """One connection, shared by threads. Values are stored as given: callers mask free text."""

    def __init__(self, workspace: Workspace, target: str) -> None:
        self.target = target
        self.mask = workspace.mask
        self.locations: Mapping[str, str] = {}
        """By node id. If set, a node's latest and past results are those at its location."""
        self._lock = threading.RLock()
        self._depth = 0
        url = workspace.environ.get("SLUICE_STATE") or interpolate(
            workspace.settings.state, workspace.template_names(), Place(settings.FILE)
        )
        self.shared = bool(url)
        self._db: _SQLite | _Postgres = (
            _Postgres(workspace.mask.add(url))
            if url
            else _SQLite(workspace.state_dir / "history.db")
        )
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.connection.close()

    def execute(self, sql: str, *parameters: Any) -> list[Any]:
        """Run one statement, and return its rows as tuples."""
        with self._cursor() as cursor:
            cursor.execute(self._db.with_placeholders(sql), parameters)
            return cursor.fetchall() if cursor.description else []

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction(), self._cursor() as cursor:
            cursor.executemany(self._db.with_placeholders(sql), list(rows))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and one writer at a time. An inner transaction joins the outer."""
        with self._lock:
            if self._depth:
                yield
                return
            self._depth += 1
            try:
                for statement in self._db.begin:
                    self.execute(statement)
                try:
                    yield
                except BaseException:
                    self._db.connection.rollback()
                    raise
                self.execute("commit")
            finally:
                self._depth -= 1

    @contextmanager
    def unsynced(self) -> Iterator[None]:
        """Let the block's commits not wait for the disk. A power cut may undo the last of them."""
        self.execute(self._db.unsynced)
        try:
            yield
        finally:
            self.execute(self._db.synced)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        with self._lock:
            try:
                yield self._db.connection.cursor()
            except self._db.error as error:
                raise Unreachable(
                    f"the history cannot be used: {error}. {self._db.advice}", self._db.place
                ) from None

    def _migrate(self) -> None:
        if self._format() == len(MIGRATIONS):
            return
        for statement in self._db.set_up:
            self.execute(statement)
        with self.transaction():
            self.execute("create table if not exists migrations (number integer primary key)")
            done = self._format()
            for number, script in enumerate(MIGRATIONS[done:], done + 1):
                for statement in script.read_text(encoding="utf-8").split(";\n")[:-1]:
                    self.execute(statement)
                self.execute("insert into migrations values (?)", number)

    def _format(self) -> int:
        if not self.execute(self._db.has_migrations):
            return 0
        number = int(self.execute("select coalesce(max(number), 0) from migrations")[0][0])
        if number > len(MIGRATIONS):
            raise UsageError(
                f"the history has format {number}, and this sluice knows up to "
                f"{len(MIGRATIONS)}. Upgrade sluicegate.",
                self._db.place,
            )
        return number


class _SQLite:
    error = sqlite3.Error
    advice = "If the file is damaged, move it away: only past results are lost."
    begin = ("begin immediate",)
    set_up = ("pragma journal_mode = wal",)
    unsynced, synced = "pragma synchronous = normal", "pragma synchronous = full"
    has_migrations = "select 1 from sqlite_master where name = 'migrations'"

    def __init__(self, path: Path) -> None:
        self.place = Place(str(path))
        try:
            self.connection = sqlite3.connect(
                path, timeout=60, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise Unreachable(f"cannot be opened: {error}.", self.place) from None

    def with_placeholders(self, sql: str) -> str:
        return sql


class _Postgres:
    advice = "Check the server that `state:` names."
    begin = ("begin", "select pg_advisory_xact_lock(hashtext('sluice history'))")
    unsynced, synced = "set synchronous_commit = off", "reset synchronous_commit"
    set_up = (*begin, "create schema if not exists sluice_history", "commit")
    has_migrations = (
        "select 1 from pg_tables where (schemaname, tablename) = ('sluice_history', 'migrations')"
    )

    def __init__(self, url: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise MissingExtra("`state:`", "postgres") from None
        self.place = Place(settings.FILE)
        self.error = psycopg.Error
        try:
            self.connection = psycopg.connect(url, autocommit=True, connect_timeout=10)
            self.connection.execute("set search_path = sluice_history")
        except psycopg.OperationalError as error:
            raise Unreachable(f"`state:` cannot be reached: {error}", self.place) from None
        except psycopg.Error:
            # libpq quotes the part that it cannot read, which may be the password.
            raise UsageError("`state:` must be a postgresql:// URL.", self.place) from None

    def with_placeholders(self, sql: str) -> str:
        return sql.replace("%", "%%").replace("?", "%s")
