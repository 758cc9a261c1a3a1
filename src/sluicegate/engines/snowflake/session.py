"""A Snowflake session: its catalog, its kinds of relation and its bulk path."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from sluicegate.core.errors import QueryError, SluiceError
from sluicegate.engines.base.earlier_grants import GrantingSession
from sluicegate.engines.base.leases import Leases, LeasingSession
from sluicegate.engines.base.relations import ASIDE, Column, Kind, Listed, Relation
from sluicegate.engines.base.session import Config
from sluicegate.engines.base.settings import listed
from sluicegate.engines.snowflake import loading
from sluicegate.engines.snowflake.engine import NO_SUCH_OBJECT, PROTECTIONS, Snowflake
from sluicegate.engines.snowflake.protocol import SnowflakeProtocol
from sluicegate.engines.snowflake.session_state import records

_SHOUTED_ASIDE = re.compile(rf"{ASIDE.upper()}[^a-z]*_([0-9A-F]{{8}}(_LOCK)?|[0-9A-F]{{32}})")
_NOT_ROLES = ("database role ", "application role ", "application ", "share ", "user ")
_PAGE = 10_000


class SnowflakeSession(SnowflakeProtocol, GrantingSession):
    """The kind `materialized_view` stands for a dynamic table."""

    engine: Snowflake

    def __init__(
        self,
        engine: Snowflake,
        connection: Any,
        leases: Leases,
        another: Callable[[], LeasingSession],
    ) -> None:
        super().__init__(engine, connection)
        self.leases, self.another = leases, another
        self._warehouse, self._tag = engine.profile.warehouse, engine.profile.query_tag

    def _twin(self) -> LeasingSession:
        return SnowflakeSession(self.engine, self.connection, self.leases, self.another)

    @contextmanager
    def working_on(self, target: Relation, config: Config) -> Iterator[None]:
        self._work_as(config)
        with super().working_on(target, config):
            yield

    def _work_as(self, config: Config) -> None:
        profile = self.engine.profile
        warehouse = config.get("snowflake_warehouse") or profile.warehouse
        tag = config.get("query_tag") or profile.query_tag
        if warehouse and warehouse != self._warehouse:
            self.execute(f"use warehouse {warehouse}")
        if tag != self._tag:
            self._state.expect("QUERY_TAG", self.engine.text(str(tag or "")))
            self.execute(f"alter session set query_tag = {self.engine.text(str(tag or ''))}")
        self._warehouse, self._tag = warehouse, tag

    def reset(self) -> bool:
        if self.engine.profile.reuse_connections is False or not super().reset():
            return False
        try:
            self._work_as({})
        except SluiceError:
            return False
        return True

    # What exists.

    def _show(self, sql: str) -> list[dict[str, Any]]:
        """Return all pages of a SHOW, which needs no running warehouse."""
        found: list[dict[str, Any]] = []
        while len(found) % _PAGE == 0:
            after = f" from {self.engine.text(found[-1]['name'])}" if found else ""
            found += (rows := records(self.query(f"{sql} limit {_PAGE}{after}")))
            if not rows:
                break
        return found

    def schemas(self, database: str | None) -> list[str]:
        name = self.engine.quote(self.engine.relation(database, None, "").database or "")
        return [row["name"] for row in self._show(f"show terse schemas in database {name}")]

    def create_schema(self, database: str | None, schema: str) -> None:
        within, present = self.engine.relation(database, schema, ""), cache(self.schemas)
        for each in dict.fromkeys([within, within.aside("new").named("")]):
            is_known = self.has_listed(each) and self._listing(each)
            if not is_known and each.schema not in present(database):
                self.execute(f"create schema if not exists {each}")

    def relations(self, database: str | None, schema: str | None) -> list[Listed]:
        within = self.engine.relation(database, schema, "")
        schemas, listing = dict.fromkeys([schema, within.aside("new").schema]), super().relations
        return list(dict.fromkeys(found for each in schemas for found in listing(database, each)))

    def _list(self, within: Relation, about: Relation | None = None) -> list[Listed]:
        text = self.engine.text
        like = f" like {text(about.pattern('%'))}" if about else ""
        try:
            rows = self._show(f"show objects{like} in schema {within}")
        except QueryError as error:
            if error.message.startswith(NO_SUCH_OBJECT):
                return []
            raise
        comments = {row["name"]: row["comment"] for row in rows}
        if any(_as_made(n).startswith(f"{ASIDE}held") and not text for n, text in comments.items()):
            # Held rows that seem to have no comment would be dropped, so make sure.
            comments |= dict(
                self.query(
                    f"select table_name, comment from {self.engine.quote(within.database or '')}"
                    f".information_schema.tables where table_schema = {text(within.schema or '')}"
                ).rows
            )
        return [
            Listed(
                within.named(_as_made(row["name"])), _kind_of(row), comments[row["name"]] or None
            )
            for row in rows
        ]

    # Making and changing relations.

    def _keyword(self, kind: Kind) -> str:
        return "dynamic table" if kind == "materialized_view" else kind

    def _object_type(self, relation: Relation, kind: Kind) -> str:
        """Return words such as `transient table`. As in dbt, seeds are not transient."""
        config = self._config_of(relation)
        if kind == "view":
            return "secure view" if config.get("secure") else "view"
        usually = config.get("materialized") not in (None, "seed", "dynamic_table")
        is_transient = usually if config.get("transient") is None else config["transient"]
        return f"{'transient ' if is_transient else ''}{self._keyword(kind)}"

    def _create_sql(self, relation: Relation, kind: Kind, select: str, config: Config) -> str:
        head = f"create {self._object_type(relation, kind)} {relation}"
        keys = listed(config, "cluster_by") if kind != "view" else ""
        clauses = self._refresh_clauses(config) if kind == "materialized_view" else []
        clauses += [f"cluster by ({keys})"] if keys else []
        if keys and kind == "table":
            select = f"select * from (\n{select}\n) as model order by {keys}"
        return f"{' '.join([head, *clauses])} as (\n{select}\n)"

    def _schedule(self, config: Config) -> str:
        lag = str(config["target_lag"])
        lag = lag if lag.lower() == "downstream" else self.engine.text(lag)
        return f"target_lag = {lag} warehouse = {self.engine.refresh_warehouse(config)}"

    def _refresh_clauses(self, config: Config) -> list[str]:
        clauses = {
            "snowflake_initialization_warehouse": "initialization_warehouse = {}",
            "refresh_mode": "refresh_mode = {}",
            "immutable_where": "immutable where ({})",
        }
        given = (clause.format(config[key]) for key, clause in clauses.items() if config.get(key))
        return [self._schedule(config), *given]

    def duplicate(self, table: Relation, to: Relation) -> None:
        self.execute(f"create transient table {to} clone {table}")
        self.note(to, "table")

    def copy_table(self, table: Relation, to: Relation) -> None:
        try:
            self.execute(f"create {self._object_type(table, 'table')} {to} clone {table}")
            self.note(to, "table")
        except QueryError:  # A transient table has only transient clones.
            self.duplicate(table, to)

    def _view_text(self, view: Relation) -> str:
        database, text = self.engine.quote(view.database or ""), self.engine.text
        return str(
            self.value(
                f"select view_definition from {database}.information_schema.views"
                f" where table_schema = {text(view.schema or '')}"
                f" and table_name = {text(view.name)}"
            )
            or ""
        )

    def search_path(self, view: Relation | None = None) -> list[Relation]:
        public = [] if view else [self.engine.relation(None, "PUBLIC", "")]
        return super().search_path(view) + public

    def _create_empty_sql(self, table: Relation, definitions: str) -> str:
        keys = listed(self._config_of(table), "cluster_by")
        head = f"create {self._object_type(table, 'table')} {table} ({definitions})"
        return f"{head} cluster by ({keys})" if keys else head

    def _replace_sql(self, candidate: Listed, target: Relation) -> list[str]:
        source, kind, hold = candidate
        config, word = self._config_of(target), self._keyword(kind)
        policy, tag = (config.get(key) for key in PROTECTIONS)
        # Beside a new target, a candidate that was never held has just the grants that it needs.
        is_plain = kind != "materialized_view" and not (hold or policy or tag)
        if is_plain and source.schema == target.schema and not self.find(target):
            return []
        grants = self._grants_clause(target, kind)
        head = f"create or replace {self._object_type(target, kind)} {target}"
        if kind == "view" and (select := self._view_queries.get(source)):
            head += grants + (f" with row access policy {policy}" if policy else "")
            return [f"{head}{f' with tag ({tag})' if tag else ''} as (\n{select}\n)"]
        # A clone, like a renamed view, has its source's policy and tags from the start.
        if policy and hold:  # An earlier release may have got this far, and one is the limit.
            self.execute(f"alter {word} {source} drop all row access policies")
        if policy:
            self.execute(f"alter {word} {source} add row access policy {policy}")
        if tag:
            self.execute(f"alter {word} {source} set tag {tag}")
        if kind == "view":
            return []
        clone = f"{head} clone {source}{grants}"
        # A clone starts with its refreshes and its reclustering suspended.
        if kind == "table":
            statements = [clone + (" copy tags" if config.get("copy_tags") else "")]
        else:
            statements = [f"{clone} {self._schedule(config)}", f"alter {word} {target} resume"]
        if config.get("cluster_by") and config.get("automatic_clustering") is not False:
            statements.append(f"alter {word} {target} resume recluster")
        return statements

    def _grants_clause(self, target: Relation, kind: Kind) -> str:
        config = self._config_of(target)
        if not self.find(target):  # It would copy the candidate's, in place of future grants.
            return ""
        if config.get("copy_grants") or self._inherits_grants:
            return " copy grants"
        self._has_earlier_grants = False
        is_copied = config.get("grants") and kind != "materialized_view" and self._copies_unasked
        return " ignore grants" if is_copied else ""

    @cached_property
    def _copies_unasked(self) -> bool:
        """Whether the account has the behaviour change that makes COPY GRANTS the default."""
        try:
            status = self.value("select system$behavior_change_bundle_status('2026_08')")
        except QueryError:  # Its release has no such bundle.
            return False
        return status in ("ENABLED", "RELEASED")

    def rename(self, relation: Relation, to: Relation) -> None:
        _, kind, comment = self._existing(relation)
        self.execute(f"alter {self._keyword(kind)} {relation} rename to {to}")
        self.note(relation, None)
        self.note(to, kind)
        if comment:  # Held rows are known by it, so it is not left to the rename.
            self.comment(to, comment)

    def comment(self, relation: Relation, text: str | None, column: str | None = None) -> None:
        if column:
            self.comment_columns(relation, {column: text or ""})
            return
        kind, literal = self._existing(relation).kind, self.engine.text(text or "")
        self.execute(f"alter {self._keyword(kind)} {relation} set comment = {literal}")
        self.note(relation, kind, text)

    def comment_columns(self, relation: Relation, comments: Mapping[str, str]) -> None:
        word, engine = self._keyword(self._existing(relation).kind), self.engine
        each = (f"column {engine.quote(n)} comment {engine.text(c)}" for n, c in comments.items())
        self.execute(f"alter {word} {relation} alter {', '.join(each)}")

    def retype_column(self, table: Relation, column: Column) -> None:
        name = self.engine.quote(column.name)
        try:
            self.execute(f"alter table {table} alter column {name} set data type {column.type}")
        except QueryError:  # It can only lengthen text and widen numbers.
            self._retype_by_copying(table, column)

    def grant(self, relation: Relation, grants: Mapping[str, Sequence[str]]) -> None:
        named = f"{self._keyword(self._existing(relation).kind)} {relation}"
        wanted = {(right.lower(), self._grantee(who)) for right, to in grants.items() for who in to}
        shown = records(self.query(f"show grants on {named}")) if self.may_revoke(relation) else []
        present = {
            (row["privilege"].lower(), "role " + self.engine.quote(row["grantee_name"].strip('"')))
            for row in shown
            if row["granted_to"] == "ROLE" and row["privilege"] != "OWNERSHIP"
        }
        self._sync_grants(named, present, wanted)

    def _grantee(self, written: str) -> str:
        """A name alone is a role's. As in dbt, other grantees are SQL, and are never revoked."""
        written = written.strip()
        spaced = " ".join(written.lower().split())
        if spaced.startswith(_NOT_ROLES):
            return written
        name = written[len("role") :].strip() if spaced.startswith("role ") else written
        return f"role {self.engine.quote(self.engine.stored(name))}"

    def load_csv(self, table: Relation, path: Path, *, header: bool = False) -> int:
        is_seed = self._config_of(table).get("materialized") == "seed"
        if is_seed and path.stat().st_size <= loading.MOST_TO_INSERT:
            with suppress(QueryError):  # COPY takes more types, and names a bad value's line.
                return loading.insert_file(self, table, path, header)
        return loading.copy_file(self, table, path, header)


def _as_made(stored: str) -> str:
    """An account with `QUOTED_IDENTIFIERS_IGNORE_CASE` stores sluice's own names in upper case."""
    return stored.lower() if _SHOUTED_ASIDE.fullmatch(stored) else stored


def _kind_of(shown: Mapping[str, Any]) -> Kind:
    if shown.get("is_dynamic") == "Y":
        return "materialized_view"
    return "view" if "VIEW" in shown["kind"] else "table"
