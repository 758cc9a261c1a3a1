"""The interface to one connection. Each engine overrides the SQL that it spells differently."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sluicegate.core.errors import QueryError
from sluicegate.engines.base.connection import Reply
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.lookups import CatalogLookups
from sluicegate.engines.base.relations import Column, Kind, Listed, Relation, spelled
from sluicegate.engines.base.row_changes import RowChanges
from sluicegate.engines.base.rows import Rows
from sluicegate.engines.base.settings import Config
from sluicegate.sql.statements import query_of_view

__all__ = ["Config", "Reply", "Restore", "Session"]

Restore = Callable[[Relation], None]


class Session(CatalogLookups, RowChanges):
    """Creates, alters and publishes relations."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.rebuilt_later: Callable[[Relation], bool] = lambda dependent: False
        """Tells whether this run will rebuild a view, which then need not survive a swap."""
        self._model: tuple[Relation, Config] | None = None
        self._retained: dict[Relation, Relation] = {}

    @abstractmethod
    def schemas(self, database: str | None) -> list[str]: ...

    @abstractmethod
    def describe(self, select: str) -> list[Column]:
        """Return the columns of a query, without running it."""

    @abstractmethod
    def load_csv(self, table: Relation, path: Path, *, header: bool = False) -> int:
        """Append a UTF-8 RFC 4180 file by the bulk path. An empty cell without quotes is NULL."""

    def columns(self, relation: Relation) -> list[Column]:
        """Return the relation's columns, or none if it does not exist."""
        try:
            with self.savepoint():
                return self.describe(f"select * from {relation}")
        except QueryError:
            if self.find(relation):
                raise
            return []

    def column_comments(self, within: Relation) -> dict[tuple[str, str], str]:
        """Return the column comments of a whole schema, by relation name and column name."""
        return {}

    def owners(self, within: Relation) -> dict[str, str]:
        """Return who owns each relation of a schema, by its name, if the engine can say."""
        return {}

    def grants(self, relation: Relation) -> dict[str, list[str]]:
        """Return the grants that `grant` would need to restore, if the engine can say."""
        return {}

    def indexes(self, relation: Relation) -> list[Config]:
        """Return a relation's indexes, as the config `indexes` spells them."""
        return []

    def spool(self, select: str) -> AbstractContextManager[Restore]:
        """Copy rows to a file, to outlive a rollback. Yields a function that restores them."""
        raise NotImplementedError("only engines with transactional DDL roll tables back")

    @contextmanager
    def lock(self, relation: Relation, on_wait: Callable[[], None]) -> Iterator[None]:
        """Keep other processes from building `relation`. The lock dies with its owner."""
        yield

    @contextmanager
    def working_on(self, target: Relation, config: Config) -> Iterator[None]:
        """Apply a model's config, such as its storage and its warehouse, within the block."""
        self._model = target, config
        try:
            yield
        finally:
            self._model = None

    def _config_of(self, relation: Relation) -> Config:
        """Return the current model's config, if `relation` is its table or one of its asides."""
        if not self._model:
            return {}
        target, config = self._model
        return config if relation == target or relation.name.endswith(target.fingerprint) else {}

    # Making and changing relations.

    def create_schema(self, database: str | None, schema: str) -> None:
        """Create a schema if it is missing. `if not exists` alone needs the right to create."""
        if self.engine.key(schema) not in map(self.engine.key, self.schemas(database)):
            self.execute(
                f"create schema if not exists {self.engine.relation(database, schema, '')}"
            )

    def drop_schema(self, schema: Relation) -> None:
        """Drop a schema with all that is in it."""
        is_local = schema.database == self.engine.database
        named = self.engine.quote(schema.schema or "") if is_local else schema
        self.execute(f"drop schema if exists {named} cascade")

    def create(
        self, relation: Relation, kind: Kind, select: str, config: Config | None = None
    ) -> int | None:
        """Create a relation from a query, as a model's `config` asks.

        Returns the rows written, or None for a view and where the engine does not say.
        """
        reply = self.execute(self._create_sql(relation, kind, select, self._after_header(config)))
        self.note(relation, kind)
        if kind == "view":
            return None
        return reply.row_count if self.engine.counts_created_rows else self.count(relation)

    def _after_header(self, config: Config | None) -> Config:
        """Run the config's `sql_header`, and return the config."""
        if config and config.get("sql_header"):
            self.run(config["sql_header"])
        return config or {}

    def count(self, table: Relation) -> int:
        return int(self.value(f"select count(*) from {table}"))

    def _create_sql(self, relation: Relation, kind: Kind, select: str, config: Config) -> str:
        return f"create {spelled(kind)} {relation} as (\n{select}\n)"

    def duplicate(self, table: Relation, to: Relation) -> None:
        self.create(to, "table", f"select * from {table}")

    def create_empty(
        self, table: Relation, columns: Iterable[Column], constraints: Iterable[str] = ()
    ) -> None:
        """A column's `type` may end in that column's constraints."""
        definitions = [f"{self.engine.quote(name)} {kind}" for name, kind in columns]
        self.execute(self._create_empty_sql(table, ", ".join([*definitions, *constraints])))
        self.note(table, "table")

    def _create_empty_sql(self, table: Relation, definitions: str) -> str:
        return f"create table {table} ({definitions})"

    def drop(self, relation: Relation) -> None:
        if found := self.find(relation):
            self.execute(f"drop {self._keyword(found.kind)} if exists {relation}")
            self.note(relation, None)

    def rename(self, relation: Relation, to: Relation) -> None:
        found = self._existing(relation)
        self.execute(self._rename_sql(found, to))
        self.note(relation, None)
        self.note(to, found.kind, found.comment)

    def _rename_sql(self, found: Listed, to: Relation) -> str:
        return (
            f"alter {spelled(found.kind)} {found.relation} rename to {self.engine.quote(to.name)}"
        )

    def _keyword(self, kind: Kind) -> str:
        return spelled(kind)

    def comment(self, relation: Relation, text: str | None, column: str | None = None) -> None:
        found, literal = self._existing(relation), self.engine.literal(text)
        if column:
            self.execute(f"comment on column {relation}.{self.engine.quote(column)} is {literal}")
        else:
            self.execute(f"comment on {spelled(found.kind)} {relation} is {literal}")
            self.note(relation, found.kind, text)

    def comment_columns(self, relation: Relation, comments: Mapping[str, str]) -> None:
        for column, text in comments.items():
            self.comment(relation, text, column)

    def add_column(self, table: Relation, column: Column) -> None:
        self.execute(
            f"alter table {table} add column {self.engine.quote(column.name)} {column.type}"
        )

    def drop_column(self, table: Relation, name: str) -> None:
        self.execute(f"alter table {table} drop column {self.engine.quote(name)}")

    def retype_column(self, table: Relation, column: Column) -> None:
        name = self.engine.quote(column.name)
        self.execute(
            f"alter table {table} alter column {name} type {column.type}"
            f" using cast({name} as {column.type})"
        )

    def _retype_by_copying(self, table: Relation, column: Column) -> None:
        """Change a column's type through a new column, so that a crash loses no values."""
        name = self.engine.quote(column.name)
        new, old = (f"sluice_{which}_values" for which in ("new", "old"))
        self.execute(f"alter table {table} add column {new} {column.type}")
        self.execute(f"update {table} set {new} = cast({name} as {column.type})")
        self.execute(f"alter table {table} rename column {name} to {old}")
        self.execute(f"alter table {table} rename column {new} to {name}")
        self.execute(f"alter table {table} drop column {old}")

    def create_index(self, table: Relation, name: str, index: Config) -> None:
        if not self.engine.has_indexes:
            return  # dbt passes over the config too.
        unique = "unique " if index.get("unique") else ""
        method = f" using {index['type']}" if index.get("type") else ""
        columns = ", ".join(index["columns"])
        self.execute(
            f"create {unique}index {self.engine.quote(name)} on {table}{method} ({columns})"
        )

    def grant(self, relation: Relation, grants: Mapping[str, Sequence[str]]) -> None:
        """Make the relation's grants exactly these. Engines without grants have nothing to do."""
        return

    def may_revoke(self, relation: Relation) -> bool:
        """Whether grants that the config lacks are to go, as dbt's `should_revoke` says."""
        return True

    def _sync_grants(
        self, on: str, present: set[tuple[str, str]], wanted: set[tuple[str, str]]
    ) -> None:
        """Revoke and grant the difference between two sets of privilege and grantee, as SQL."""
        for right, who in sorted(present - wanted):
            self.execute(f"revoke {right} on {on} from {who}")
        for right, who in sorted(wanted - present):
            self.execute(f"grant {right} on {on} to {who}")

    def view_definition(self, view: Relation) -> str | None:
        """Return a view's query with all names qualified, or None if the engine cannot."""
        return None

    def search_path(self, view: Relation | None = None) -> list[Relation]:
        """Return the schemas in which a bare name is looked for, in a query or within `view`."""
        return [view.named("") if view else self.engine.relation(None, None, "")]

    def relations_read(self) -> set[tuple[str, str]] | None:
        """Return the schema and name of each relation that the open transaction has read.

        None means that the engine cannot tell.
        """
        return None

    # Publishing.

    def lock_for_swap(self, relations: Iterable[Relation]) -> None:
        """Take now every lock that this transaction's swaps of `relations` will need."""
        return

    def swap(
        self,
        candidate: Relation,
        target: Relation,
        *,
        in_place: bool = False,
        then: Callable[[], None] = lambda: None,
    ) -> None:
        """Make `candidate` the published `target`, and call `then`, in one step.

        `in_place` keeps the table and replaces its rows. Whatever rests on the target and cannot
        survive stops the swap, unless it is `rebuilt_later`.
        """
        with self.transaction():
            if in_place and self._can_refill(candidate, target):
                self._swap_rows(candidate, target, then)
            else:
                self._swap_whole(candidate, target, then)

    def _swap_whole(self, candidate: Relation, target: Relation, then: Callable[[], None]) -> None:
        self.retire(target, target)
        self.rename(candidate, target)
        then()

    def _swap_rows(self, candidate: Relation, target: Relation, then: Callable[[], None]) -> None:
        self._retain_copy(target)
        self._refill(candidate, target)
        then()

    def _can_refill(self, candidate: Relation, target: Relation) -> bool:
        both = (self.find(candidate), self.find(target))
        are_tables = all(found and found.kind == "table" for found in both)
        return are_tables and self.columns(candidate) == self.columns(target)

    def _refill(self, candidate: Relation, target: Relation) -> None:
        names = [self.engine.quote(column.name) for column in self.columns(target)]
        self.replace_rows(target, Rows(), names, f"select {', '.join(names)} from {candidate}")
        self.drop(candidate)

    # Versions.

    @contextmanager
    def retaining(self, target: Relation, to: Relation) -> Iterator[None]:
        """Make a swap within the block keep the table that it replaces, under the name `to`."""
        found = self.find(target)
        self._retained = {target: to} if found and found.kind == "table" else {}
        try:
            yield
        finally:
            self._retained = {}

    def retire(self, old: Relation, target: Relation) -> None:
        """Drop what was published as `target` and is now named `old`, unless it is retained."""
        if kept := self._retained.get(target):
            self._set_aside(old, kept)
        else:
            self.drop(old)

    def _set_aside(self, table: Relation, to: Relation) -> None:
        self.rename(table, to)

    def _retain_copy(self, target: Relation) -> None:
        if (kept := self._retained.get(target)) and not self.find(kept):
            self.copy_table(target, kept)

    def restoring(self, tables: Sequence[Relation]) -> AbstractContextManager[None]:
        """Wrap the statements that give `tables` other versions' rows."""
        return nullcontext()

    def reinstate(self, table: Relation) -> None:
        """Give a retained table that is published again what it had to give up."""
        return

    def copy_table(self, table: Relation, to: Relation) -> None:
        """Make a copy that is fit to be swapped in for `table`."""
        self.create(
            to, "table", f"select * from {table}", {**self._config_of(table), "sql_header": ""}
        )

    def checksum(self, table: Relation) -> tuple[int, int]:
        """Return a table's row count, and a sum over its rows that any write changes."""
        summed = f"select count(*), sum({self._row_checksum(table)}) from {table} as sluice_rows"
        ((count, total),) = self.query(summed).rows
        return int(count), int(total or 0)

    def _row_checksum(self, table: Relation) -> str:
        return self.engine.hashed(*(self.engine.quote(name) for name, _ in self.columns(table)))

    def writes(self, table: Relation) -> str | None:
        """Return a text that, cheaply and nearly always, differs after any write to the table."""
        return None

    def block_writers(self, table: Relation) -> None:
        """Make other programs' writes wait until the open transaction ends, where that can be."""
        return

    def view_query(self, view: Relation) -> str:
        """Return a query from which a view can be made again."""
        return query_of_view(self._view_text(view), self.engine.dialect)

    @abstractmethod
    def _view_text(self, view: Relation) -> str:
        """Return a view's query or the statement that creates it. Empty if that is hidden."""

    # Python models.

    def python_session(self) -> Any:
        """Return the object that a Python model receives as `session`."""
        raise NotImplementedError

    def frame(self, select: str) -> Any:
        """Return a query as the engine's kind of data frame."""
        raise NotImplementedError

    def select_of(self, frame: Any) -> str:
        """Return a query that reads a data frame, valid for as long as this session lasts."""
        raise NotImplementedError
