"""A Redshift session."""

import re
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sluicegate.core.errors import QueryError, SluiceError, UsageError
from sluicegate.engines.base.connection import Reply
from sluicegate.engines.base.csv_text import CsvText
from sluicegate.engines.base.earlier_grants import GrantingSession
from sluicegate.engines.base.leases import Leases, LeasingSession
from sluicegate.engines.base.relations import ASIDE, Column, Kind, Listed, Relation
from sluicegate.engines.base.session import Config
from sluicegate.engines.redshift.aws import aws
from sluicegate.engines.redshift.conflicts import RetryingSession, is_conflict
from sluicegate.engines.redshift.engine import EXTENDED_GRANTS, Redshift
from sluicegate.sql.edits import requalified
from sluicegate.sql.statements import split

_VIEWS_ON = """
select distinct nspname, c.relname, pg_get_viewdef(c.oid)
from pg_depend d join pg_rewrite r on r.oid = d.objid
join pg_class c on c.oid = r.ev_class join pg_namespace n on n.oid = c.relnamespace
where d.refobjid = ({oid}) and c.oid != d.refobjid
"""


class RedshiftSession(LeasingSession, GrantingSession, RetryingSession):
    engine: Redshift

    def __init__(
        self,
        engine: Redshift,
        connection: Any,
        leases: Leases,
        swapping: threading.Lock,
        another: Callable[[], LeasingSession],
    ) -> None:
        super().__init__(engine, swapping)
        self.connection = connection
        self.leases, self.another = leases, another

    def join_group(self, group: str | None) -> None:
        if group:
            self.execute(f"set query_group to {self.engine.text(group)}")

    @contextmanager
    def working_on(self, target: Relation, config: Config) -> Iterator[None]:
        if group := config.get("query_group"):
            self.reusable = False
            self.join_group(group)
        with super().working_on(target, config):
            yield

    def _run_guarded(self, sql: str) -> Reply:
        """Refuse to go on after a rollback. A commit is allowed, since the audit came first."""
        reply = Reply()
        for statement in split(sql, self.engine.dialect):
            reply = self.execute(statement)
            if self._command_tag == "ROLLBACK":
                self._abandon(statement)
        return reply

    # What exists.

    def _within(self, schema: str | None) -> str:
        name = self.engine.text((schema or self.engine.schema).lower())
        return f"pg_class c join pg_namespace n on n.oid = relnamespace and lower(nspname) = {name}"

    def _oid(self, relation: Relation) -> str:
        name = self.engine.text(relation.name.lower())
        return f"select c.oid from {self._within(relation.schema)} where lower(relname) = {name}"

    def _list(self, within: Relation, about: Relation | None = None) -> list[Listed]:
        database, schema, text = within.database or "", within.schema or "", self.engine.text
        if database != self.engine.database:
            rows = self.query(
                "select table_name, case when table_type = 'VIEW' then 'v' else 'r' end, remarks"
                f" from svv_all_tables where database_name = {text(database)}"
                f" and schema_name = {text(schema.lower())}"
            ).rows
        else:
            rows = self.query(
                f"select relname, relkind, description from {self._within(schema)}"
                " left join pg_description on objoid = c.oid and objsubid = 0"
                " where relkind in ('r', 'v')"
                + (f" and lower(relname) like {text(about.pattern('%'))}" if about else "")
            ).rows
        return [
            Listed(within.named(name), "view" if kind == "v" else "table", comment)
            for name, kind, comment in rows
        ]

    # Making and changing relations.

    def create_schema(self, database: str | None, schema: str) -> None:
        if database not in (None, self.engine.database):
            raise UsageError(
                f"sluice cannot build in the database '{database}' while connected to "
                f"'{self.engine.database}'. Change the `database` config."
            )
        if schema.lower() not in map(str.lower, self.schemas(database)):
            self.execute(f"create schema if not exists {self.engine.quote(schema)}")

    def _create_sql(self, relation: Relation, kind: Kind, select: str, config: Config) -> str:
        if kind == "view":
            late = " with no schema binding" if config.get("bind") is False else ""
            return f"create view {relation} as (\n{select}\n){late}"
        return " ".join(
            [f"create table {relation}", *self.engine.storage(config), f"as (\n{select}\n)"]
        )

    def _create_empty_sql(self, table: Relation, definitions: str) -> str:
        return " ".join(
            [f"create table {table} ({definitions})", *self.engine.storage(self._config_of(table))]
        )

    def _rename_sql(self, found: Listed, to: Relation) -> str:
        return f"alter table {found.relation} rename to {self.engine.quote(to.name)}"

    def create(
        self, relation: Relation, kind: Kind, select: str, config: Config | None = None
    ) -> int | None:
        if kind == "view":
            return super().create(relation, kind, select, config)
        config = self._after_header(config)
        # Its reply has no count of rows, so one is asked for in the same round trip.
        made = self._create_sql(relation, kind, select, config)
        ((count,),) = self.execute(f"{made};\nselect count(*) from {relation}").rows
        self.note(relation, kind)
        return int(count)

    def comment_columns(self, relation: Relation, comments: Mapping[str, str]) -> None:
        is_late = self._config_of(relation).get("bind") is False
        # The catalog has no columns of a late-binding view, so dbt passes over them too.
        if not (is_late and self._existing(relation).kind == "view"):
            quote, text = self.engine.quote, self.engine.text
            each = (f"{relation}.{quote(name)} is {text(said)}" for name, said in comments.items())
            self.execute(";\n".join(f"comment on column {one}" for one in each))

    def retype_column(self, table: Relation, column: Column) -> None:
        with self.transaction():  # In which ALTER COLUMN is not allowed.
            self._retype_by_copying(table, column)

    def _change_rows(self, verb: str, table: Relation, alias: str | None, rest: str) -> int | None:
        # DELETE and MERGE take no alias for their table.
        name = self.engine.quote(table.name)
        rest = requalified(rest, alias, name, "redshift") if alias else rest
        return super()._change_rows(verb, table, None, rest)

    @contextmanager
    def _merge_source(self, select: str) -> Iterator[str]:
        """MERGE reads only from a table."""
        with self.transaction():
            self.execute(f"create temp table sluice_merged as {select}")
            yield "sluice_merged"
            self.execute("drop table sluice_merged")

    def merge(
        self,
        table: Relation,
        source: str,
        condition: str,
        changes: Mapping[str, str],
        inserts: Mapping[str, str],
    ) -> int | None:
        first = next(iter(inserts))  # Its MERGE must have both clauses.
        unchanged = {first: f"{self.engine.quote(table.name)}.{first}"}
        return super().merge(table, source, condition, changes or unchanged, inserts)

    def _swap_whole(self, candidate: Relation, target: Relation, then: Callable[[], None]) -> None:
        if self._inherits_grants:
            self._copy_grants(target, candidate)
        had_turn = self._has_turn
        self._await_turn()  # Even to read a view's definition locks the other tables under it.
        views = self._views_on(target) if self.find(target) else {}
        if not views:
            if not had_turn:
                self._end_turn()
            return super()._swap_whole(candidate, target, then)
        if any(map(_is_materialized, views.values())) and self._can_refill(candidate, target):
            return self._swap_rows(candidate, target, then)
        # A view follows its table through a rename, so each is pointed at the new one.
        old = target.aside("old")
        self.rename(target, old)
        self.rename(candidate, target)
        for view, query in views.items():
            try:
                with self.savepoint():
                    self.execute(f"create or replace view {view} as {query}")
            except QueryError as error:
                if is_conflict(error):
                    raise
                self._drop_broken_view(view, f"{target}: {error.message}")
        self.retire(old, target)
        return then()

    def _view_text(self, view: Relation) -> str:
        if view.database != self.engine.database:
            return ""
        return str(self.value(f"select pg_get_viewdef(oid) from ({self._oid(view)}) as found"))

    def search_path(self, view: Relation | None = None) -> list[Relation]:
        """It is the user's, which need not have the profile's schema."""
        names = self.value("select array_to_string(current_schemas(false), ',')") or ""
        return [self.engine.relation(None, name, "") for name in names.split(",") if name]

    def view_definition(self, view: Relation) -> str | None:
        if self.in_transaction:
            return None
        with self.transaction():  # Names on the search path would come without their schema.
            self.execute("set local search_path to pg_catalog")
            return self.view_query(view)

    def lock_for_swap(self, relations: Iterable[Relation]) -> None:
        # Its LOCK takes only tables, and has no time limit but `statement_timeout`.
        found = filter(None, map(self.find, relations))
        if tables := sorted(str(each.relation) for each in found if each.kind == "table"):
            self._await_turn()
            self.execute(f"lock {', '.join(tables)}")

    def _views_on(self, relation: Relation) -> dict[Relation, str]:
        rows = self.query(_VIEWS_ON.format(oid=self._oid(relation))).rows
        return {
            self.engine.relation(None, schema, name): query for schema, name, query in rows if query
        }

    def _drop_broken_view(self, view: Relation, why: str) -> None:
        if not (view.name.startswith(ASIDE) or self.rebuilt_later(view)):
            raise SluiceError(
                f"the view {view} cannot survive this change to {why.splitlines()[0]}. Nothing was "
                "published. Change or drop that view, or build it in the same run."
            )
        for above in self._views_on(view):
            self._drop_broken_view(above, why)
        self.execute(f"drop view if exists {view}")
        self.note(view, None)

    def _privileges(self, relation: Relation) -> Sequence[tuple[Any, ...]]:
        """Return each privilege, its holder's kind and name, and whether that may pass it on."""
        return self.query(
            "select lower(privilege_type), identity_type, identity_name, admin_option"
            " from svv_relation_privileges"
            f" where namespace_name = {self.engine.text((relation.schema or '').lower())}"
            f" and relation_name = {self.engine.text(relation.name.lower())}"
            " and not (identity_type = 'user' and identity_name = current_user)"
            " and identity_name not like 'ds:%' and identity_name not like 'sys:%'"
        ).rows

    def _copy_grants(self, table: Relation, to: Relation) -> None:
        """What default privileges gave the new table goes, if it was revoked from the old."""
        old, new = (
            {(right, self._grantee(f"{kind}:{name}")): more for right, kind, name, more in rows}
            for rows in map(self._privileges, (table, to))
        )
        self._sync_grants(str(to), set(new), set(old))
        for right, who in sorted(grant for grant, may_pass_on in old.items() if may_pass_on):
            self.execute(f"grant {right} on {to} to {who} with grant option")

    def grant(self, relation: Relation, grants: Mapping[str, Sequence[str]]) -> None:
        rows = self._privileges(relation)
        wanted = {(right.lower(), self._grantee(who)) for right, to in grants.items() for who in to}
        present = {(right, self._grantee(f"{kind}:{name}")): kind for right, kind, name, _ in rows}
        if self._is_published(relation):
            # As in dbt, groups and roles are left alone unless the project manages them.
            has_prefix = any(":" in who for to in grants.values() for who in to)
            is_extended = has_prefix or self._config_of(relation).get(EXTENDED_GRANTS)
            kinds = ("user", "group", "role") if is_extended else ("user",)
            present = {
                grant: kind
                for grant, kind in present.items()
                if grant in wanted or (self.may_revoke(relation) and kind in kinds)
            }
        self._sync_grants(str(relation), set(present), wanted)

    def _grantee(self, written: str) -> str:
        """Return SQL for `name`, `group:name` or `role:name`. A space may stand for the colon."""
        found = re.fullmatch(r"(?i)(?:(user|group|role|public)[: ])?\"?(.*?)\"?", written)
        assert found
        kind, name = (found[1] or "user").lower(), found[2]
        if "public" in (kind, name.lower()):
            return "public"
        return f"{'' if kind == 'user' else f'{kind} '}{self.engine.quote(name)}"

    def load_csv(self, table: Relation, path: Path, *, header: bool = False) -> int:
        kinds = [column.type for column in self.columns(table)]
        texts = CsvText(path, len(kinds), header)
        if not self.engine.profile.load_prefix:
            with self.transaction():
                return sum(self._insert_texts(table, kinds, rows) for rows in texts.chunks(1000))
        with tempfile.TemporaryDirectory(prefix="sluice") as folder:
            # COPY cannot tell an empty cell from an empty text, so NULL gets a mark.
            file, null = Path(folder, "rows.csv.gz"), uuid.uuid4().hex
            texts.write(file, f"format csv, header false, nullstr '{null}', compression gzip")
            return self._copy_from_s3(table, file, null)

    def _insert_texts(self, table: Relation, kinds: list[str], rows: list[tuple[Any, ...]]) -> int:
        def value(text: str | None, kind: str) -> str:
            # COPY parses JSON for a SUPER column, but INSERT would store it as one string.
            literal = self.engine.literal(text)
            return f"json_parse({literal})" if text and kind == "super" else literal

        values = (f"({', '.join(map(value, row, kinds))})" for row in rows)
        self.execute(f"insert into {table} values {', '.join(values)}")
        return len(rows)

    def _copy_from_s3(self, table: Relation, file: Path, null: str) -> int:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError

        profile, text = self.engine.profile, self.engine.text
        url = f"{(profile.load_prefix or '').rstrip('/')}/sluice_{uuid.uuid4().hex}.csv.gz"
        bucket, key = url.removeprefix("s3://").split("/", 1)
        failures = (Boto3Error, BotoCoreError, ClientError)
        try:
            s3 = aws(profile, "s3")
            s3.upload_file(str(file), bucket, key)
        except failures as error:
            raise SluiceError(f"cannot write to `load_prefix`: {error}") from None
        try:
            self.execute(
                f"copy {table} from {text(url)}"
                f" iam_role {text(profile.load_role) if profile.load_role else 'default'}"
                f" csv gzip null as '{null}' dateformat 'auto' timeformat 'auto'"
                " roundec"  # Or it would cut off the decimals that INSERT rounds.
            )
            return int(self.value("select pg_last_copy_count()"))
        finally:
            with suppress(*failures):
                s3.delete_object(Bucket=bucket, Key=key)


def _is_materialized(definition: str) -> bool:
    """Whether a view is materialized. It is listed as a plain one, but cannot be replaced."""
    return definition.lstrip().lower().startswith("create materialized view")
