"""A Postgres session: its catalog, bulk path, locks and swaps."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from sluicegate.core.errors import QueryError, SluiceError, UsageError
from sluicegate.engines.base.connection import MAX_ROWS, Reply, Rollback
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import ASIDE, Column, Kind, Listed, Relation
from sluicegate.engines.base.session import Config, Restore, Session
from sluicegate.engines.postgres import kept_relations, table_objects
from sluicegate.engines.postgres.commit_guard import GuardedSession
from sluicegate.engines.postgres.dependent_views import DependentViews, SwapState
from sluicegate.engines.postgres.old_snapshots import OldSnapshots, Reader
from sluicegate.engines.postgres.protocol import HasDependents
from sluicegate.engines.postgres.swap_locks import SwapLocks
from sluicegate.engines.postgres.system_catalog import listed, listing_sql, oid
from sluicegate.sql.statements import first_word, is_read_only, split

if TYPE_CHECKING:
    import psycopg

_NOT_BY_DEFAULT = """and (grantee, privilege_type) not in (
    select given.grantee, given.privilege_type from pg_default_acl, aclexplode(defaclacl) as given
    where defaclobjtype = 'r' and defaclrole = relowner and defaclnamespace in (0, relnamespace)
)"""


class PostgresSession(GuardedSession):
    def __init__(
        self,
        engine: Engine,
        connection: "psycopg.Connection[Any]",
        lock_wait: float,
        open_session: Callable[[], Session],
    ) -> None:
        super().__init__(engine)
        self.connection = connection
        self._locks = SwapLocks(self, lock_wait, open_session)
        self._views = DependentViews(self, self._locks)
        self._snapshots = OldSnapshots(self, lock_wait)

    def run(self, sql: str) -> Reply:
        # libpq takes in a whole result before we see its first row, so the server must stop it.
        dialect = self.engine.dialect
        if first_word(sql, dialect) in ("select", "with") and is_read_only(sql, dialect):
            (select,) = split(sql, dialect)
            sql = f"select * from (\n{select}\n) as bounded limit {MAX_ROWS + 1}"
        return super().run(sql)

    def _list(self, within: Relation, about: Relation | None = None) -> list[Listed]:
        return listed(within, self.query(listing_sql(within, about)).rows)

    def create_schema(self, database: str | None, schema: str) -> None:
        if database not in (None, self.engine.database):
            raise UsageError(
                f"Postgres cannot build in the database '{database}' while connected to "
                f"'{self.engine.database}'. Change the `database` config."
            )
        if schema not in self.schemas(database):
            with self.transaction():
                # Two runs that both pass `if not exists` would collide.
                self.query("select pg_advisory_xact_lock(hashtext('sluice schemas'))")
                self.execute(f"create schema if not exists {self.engine.quote(schema)}")

    def view_definition(self, view: Relation) -> str | None:
        # Reading it locks the view's tables, and the rollback lets go of them.
        with suppress(Rollback), self.atomic():
            self.query("set local search_path = pg_catalog")
            select = self.value(f"select rtrim(pg_get_viewdef({oid(view)}), ';')")
            raise Rollback
        return str(select)

    def relations_read(self) -> set[tuple[str, str]] | None:
        if not self.in_transaction:
            return None
        return set(
            self.query(
                "select nspname, relname from pg_locks"
                " join pg_class c on c.oid = relation join pg_namespace n on n.oid = relnamespace"
                " where pid = pg_backend_pid() and mode in ('AccessShareLock', 'RowShareLock')"
                " and relkind in ('r', 'p', 'f', 'v', 'm')"
                " and nspname not in ('pg_catalog', 'information_schema')"
            ).rows
        )

    def columns(self, relation: Relation) -> list[Column]:
        rows = self.query(
            "select attname, format_type(atttypid, atttypmod) from pg_attribute"
            f" where attrelid = {oid(relation)} and attnum > 0 and not attisdropped"
            " order by attnum"
        ).rows
        return [Column(*row) for row in rows]

    def column_comments(self, within: Relation) -> dict[tuple[str, str], str]:
        rows = self.query(
            "select relname, attname, description from pg_description"
            " join pg_class c on c.oid = objoid and classoid = 'pg_class'::regclass"
            " join pg_attribute on attrelid = objoid and attnum = objsubid"
            " join pg_namespace n on n.oid = relnamespace"
            f" where nspname = {self.engine.text(within.schema or self.engine.schema)}"
        ).rows
        return {(table, column): comment for table, column, comment in rows}

    def owners(self, within: Relation) -> dict[str, str]:
        rows = self.query(
            "select relname, pg_get_userbyid(relowner)"
            " from pg_class join pg_namespace n on n.oid = relnamespace"
            f" where nspname = {self.engine.text(within.schema or self.engine.schema)}"
        ).rows
        return dict(rows)

    def grants(self, relation: Relation) -> dict[str, list[str]]:
        rows = self.query(
            "select lower(privilege_type),"
            " array_agg(case grantee when 0 then 'public' else grantee::regrole::text end)"
            f" from pg_class, aclexplode(relacl) where oid = {oid(relation)}"
            " and grantee != relowner group by 1"
        ).rows
        return dict(rows)

    def indexes(self, relation: Relation) -> list[Config]:
        rows = self.query(
            "select indisunique, amname::text, array(select pg_get_indexdef(indexrelid, n, true)"
            " from generate_series(1, indnkeyatts) n order by n)"
            " from pg_index join pg_class c on c.oid = indexrelid join pg_am a on a.oid = relam"
            f" where indrelid = {oid(relation)}"
        ).rows
        return [dict(zip(("unique", "type", "columns"), row, strict=True)) for row in rows]

    def load_csv(self, table: Relation, path: Path, *, header: bool = False) -> int:
        options = f"format csv, header {header}"
        with path.open("rb") as file:
            return self._copy_in(f"copy {table} from stdin ({options})", file)

    def _copy_in(self, sql: str, file: IO[bytes]) -> int:
        with self._cursor(sql) as cursor:
            with cursor.copy(sql.encode()) as copy:
                while block := file.read(1 << 20):
                    self.cancellation.check()
                    copy.write(block)
            return cursor.rowcount

    @contextmanager
    def spool(self, select: str) -> Iterator[Restore]:
        columns, sql = self.describe(select), f"copy (\n{select}\n) to stdout"
        with tempfile.TemporaryFile() as file:
            with self._cursor(sql) as cursor, cursor.copy(sql.encode()) as copy:
                file.writelines(copy)

            def restore(table: Relation) -> None:
                self.create_empty(table, columns)
                file.seek(0)
                self._copy_in(f"copy {table} from stdin", file)

            yield restore

    def _create_sql(self, relation: Relation, kind: Kind, select: str, config: Config) -> str:
        sql = super()._create_sql(relation, kind, select, config)
        unlogged = kind == "table" and config.get("unlogged")
        return sql.replace("create", "create unlogged", 1) if unlogged else sql

    @contextmanager
    def lock(self, relation: Relation, on_wait: Callable[[], None]) -> Iterator[None]:
        key = f"hashtextextended({self.engine.text(f'sluice {relation}')}, 0)"
        within = self._schema_of(relation)
        listing = listing_sql(within, relation)
        try:
            taken, found = self.queries(f"select pg_try_advisory_lock({key})", listing)
            if not taken.rows[0][0]:
                on_wait()
                _, found = self.queries(f"select pg_advisory_lock({key})", listing)
            self._renew(within, relation, listed(within, found.rows))
            yield
        finally:
            with suppress(SluiceError):
                self._send(f"select pg_advisory_unlock({key})")

    def grant(self, relation: Relation, grants: Mapping[str, Sequence[str]]) -> None:
        present = self.query(
            "select lower(privilege_type),"
            " case grantee when 0 then 'public' else pg_get_userbyid(grantee) end"
            f" from pg_class, aclexplode(relacl) where oid = {oid(relation)}"
            f" and grantee != relowner {_NOT_BY_DEFAULT if self._is_made_anew(relation) else ''}"
        ).rows
        wanted = {(right.lower(), who) for right, roles in grants.items() for who in roles}
        stored = {(r, who): (r, who[1:-1] if who[0] == '"' else who.lower()) for r, who in wanted}
        with self.batched():
            for right, who in sorted(set(present).difference(stored.values())):
                self.execute(f"revoke {right} on {relation} from {self.engine.quote(who)}")
            for right, who in sorted(each for each in wanted if stored[each] not in present):
                self.execute(f"grant {right} on {relation} to {who}")

    def _is_made_anew(self, relation: Relation) -> bool:
        """Whether it is a model that every build replaces, which keeps its default privileges."""
        target, config = self._model or (None, {})
        return relation == target and config.get("materialized") in self.engine.kinds

    def _views_on(self, relation: Relation) -> list[Relation]:
        return self._views.directly_on(relation)

    def drop_column(self, table: Relation, name: str) -> None:
        with self._views.recreated(table):
            super().drop_column(table, name)

    def retype_column(self, table: Relation, column: Column) -> None:
        readers = set() if table.name.startswith(ASIDE) else self._snapshots.readers()
        if (locked_at := self._snapshots.before_locks) is not None:
            readers &= locked_at
        if readers and self._retyping_rewrites(table, column):
            self._snapshots.wait_or_fail(readers, table)
        with self._views.recreated(table):
            super().retype_column(table, column)

    def _retyping_rewrites(self, table: Relation, column: Column) -> bool:
        """Whether the table would be written anew, which hides its rows from old readers."""
        empty = table.aside("probe")
        file = f"select pg_relation_filenode({oid(empty)})"
        with suppress(Rollback), self.atomic():
            before = self.value(f"create table {empty} (like {table}); {file}")
            super().retype_column(empty, column)
            rewrites: bool = self.value(file) != before
            raise Rollback
        return rewrites

    # Publishing.

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        before = self._views.state, self._snapshots.before_locks
        try:
            with super()._savepoint():
                yield
        except BaseException:
            self._views.state, self._snapshots.before_locks = before
            raise

    def _begin(self) -> None:
        self._views.state, self._snapshots.before_locks = SwapState(), None
        super()._begin()

    def _commit(self) -> None:
        self._views.finish()
        super()._commit()

    def lock_for_swap(self, relations: Iterable[Relation]) -> None:
        """Wait for old readers first, while that blocks nobody, and then take the locks."""
        targets = list(relations)
        if not targets:
            return
        if present := self._snapshots.readers():
            at_risk = {each: self._old_readers(each.aside("new"), each) for each in targets}
            self._snapshots.wait_briefly(set().union(*at_risk.values()))
            for target, readers in at_risk.items():
                if readers and not self._can_copy(target.aside("new"), target):
                    self._snapshots.wait_or_fail(readers, target)
        self._views.lock_together(targets)
        if self._snapshots.before_locks is None:
            self._snapshots.before_locks = present

    def _old_readers(self, candidate: Relation, target: Relation) -> set[Reader]:
        """Return the readers to whom `target` would be empty after a swap."""
        found = self.find(candidate)
        if not (found and found.kind != "view" and self.find(target)):
            return set()
        return self._snapshots.older_than(candidate)

    def _can_copy(self, candidate: Relation, target: Relation) -> bool:
        return self._can_refill(candidate, target) and not table_objects.gains_constraints(
            self, candidate, target
        )

    def _swap_whole(self, candidate: Relation, target: Relation, then: Callable[[], None]) -> None:
        if self._redefine_view(candidate, target):
            return then()
        readers, locked_at = self._old_readers(candidate, target), self._snapshots.before_locks
        # Rows that commit with the swap are also hidden from readers that start during it.
        is_uncommitted = self._key(candidate) in self._uncommitted
        if locked_at is None:
            readers = self._snapshots.wait_briefly(readers)
        earlier = readers if locked_at is None else readers & locked_at
        if is_uncommitted and locked_at is None and not readers:
            with suppress(_ReadersArrived), self.savepoint():
                self._views.lock_for_swap([target])
                if readers := self._old_readers(candidate, target):
                    raise _ReadersArrived
        if (readers if is_uncommitted else earlier) and self._can_copy(candidate, target):
            # A post-hook may work only on a new table, as one that adds a key does.
            with suppress(QueryError), self.savepoint():
                # Whether a reader happens to be there must not decide who may read.
                for statement in kept_relations.resets(self, candidate, target):
                    self.execute(statement)
                return self._swap_rows(candidate, target, then)
        self._snapshots.wait_or_fail(earlier, target)
        return self._swap_relations(candidate, target, then)

    def _redefine_view(self, candidate: Relation, target: Relation) -> bool:
        """Give a published view its candidate's query, if it can stay. Returns whether it could."""
        if not all(
            (found := self.find(each)) and found.kind == "view" for each in (candidate, target)
        ):
            return False
        try:
            # The comparison fails if a table that the old query reads is swapped meanwhile.
            with self.savepoint():
                if not (difference := kept_relations.view_difference(self, candidate, target)):
                    return False
                if difference.redefinition:
                    self._locks.take([target], depth=0)
                with self.batched():
                    for statement in filter(None, [difference.redefinition, *difference.resets]):
                        self.execute(statement)
                    self.drop(candidate)
        except QueryError:
            return False
        self.note(target, "view")
        self._views.keep(target)
        return True

    def _swap_relations(
        self, candidate: Relation, target: Relation, then: Callable[[], None]
    ) -> None:
        try:
            with self.savepoint():
                self._views.lock_for_swap([target])
                objects = table_objects.read(self, candidate, target)
                with objects.additions_kept(), objects.foreign_keys_lifted():
                    self._views.replace(candidate, target)
                    objects.name_constraints()
                    then()
        except (table_objects.Lost, HasDependents):
            if not self._can_refill(candidate, target):
                raise
            self._swap_rows(candidate, target, then)

    def _swap_rows(self, candidate: Relation, target: Relation, then: Callable[[], None]) -> None:
        with table_objects.read(self, candidate, target).foreign_keys_lifted():
            table_objects.copy_new_indexes(self, candidate, target)
            self._views.repoint(candidate, target)
            super()._swap_rows(candidate, target, then)

    # Versions.

    def _set_aside(self, table: Relation, to: Relation) -> None:
        from sluicegate.engines.postgres.kept_tables import set_aside

        set_aside(self, table, to)

    def reinstate(self, table: Relation) -> None:
        from sluicegate.engines.postgres.kept_tables import restore_index_names

        restore_index_names(self, table)

    def restoring(self, tables: Sequence[Relation]) -> AbstractContextManager[None]:
        from sluicegate.engines.postgres.kept_tables import own_keys_lifted

        return own_keys_lifted(self, tables)

    def copy_table(self, table: Relation, to: Relation) -> None:
        parts = "including constraints including indexes including comments"
        self.execute(f"create table {to} (like {table} {parts}); insert into {to} table {table}")
        self.note(to, "table")

    def _row_checksum(self, table: Relation) -> str:
        # Each write gives a row the id of its transaction, so no column has to be read.
        return "xmin::text::bigint"

    def writes(self, table: Relation) -> str | None:
        counts = " + ".join(
            f"pg_stat_get_{scope}tuples_{verb}(oid)"
            for scope in ("", "xact_")
            for verb in ("inserted", "updated", "deleted")
        )
        state: str | None = self.value(
            "select pg_stat_clear_snapshot();"
            f" select concat_ws(' ', relfilenode, {counts}) from pg_class"
            f" where oid = {oid(table)} and relkind = 'r' and current_setting('track_counts')::bool"
        )
        return state

    def block_writers(self, table: Relation) -> None:
        if (found := self.find(table)) and found.kind == "table":
            self.execute(f"lock table {table} in share row exclusive mode")

    def _view_text(self, view: Relation) -> str:
        return str(self.view_definition(view))


class _ReadersArrived(Exception):
    """Unwinds a savepoint, to release its locks."""
