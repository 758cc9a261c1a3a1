"""Postgres, through psycopg."""

import uuid
from datetime import datetime
from typing import Any

from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.query_log import Fetch, QueryLog, ScanCounts
from sluicegate.engines.base.relations import ASIDE
from sluicegate.engines.postgres import system_catalog
from sluicegate.workspace.declarations import Declared, convert
from sluicegate.workspace.profiles import Target

_ALIASES = {"database": "dbname", "pass": "password"}


class Profile(Declared, kw_only=True):
    type: str
    host: str
    user: str
    dbname: str
    schema: str
    port: int = 5432
    password: str | int | None = None
    threads: int = 1
    connect_timeout: int = 10
    retries: int = 1
    keepalives_idle: int = 0
    role: str | None = None
    search_path: str | None = None
    sslmode: str | None = None
    sslcert: str | None = None
    sslkey: str | None = None
    sslrootcert: str | None = None
    application_name: str | None = "sluice"
    autocommit: bool = False
    lock_wait: float = 300
    """Seconds for which a publish tries to get its locks."""


class Postgres(Engine):
    name = "postgres"
    dialect = "postgres"
    dispatch_prefixes = ("postgres",)
    exact_text = '({} collate "C")'
    max_name_bytes = 63
    row_address = "ctid"
    reaching_other_databases = "Postgres cannot join two databases: build in a schema of that one."
    kinds = ("table", "view", "materialized_view")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        settings = {_ALIASES.get(key, key): value for key, value in target.settings.items()}
        self.profile = convert(settings, Profile, target.place)
        self.database = self.profile.dbname
        self.schema = self.profile.schema
        self.threads = self.profile.threads

    @property
    def address(self) -> str:
        return f"{self.profile.host}:{self.profile.port}/{self.database}"

    def public_settings(self) -> dict[str, Any]:
        shown = ("host", "port", "user", "dbname", "role", "search_path", "sslmode")
        return {name: getattr(self.profile, name) for name in shown}

    def text(self, value: str) -> str:
        return system_catalog.text(value)

    def staged_constraint(self, name: str) -> str:
        # A key's index takes its name, which the published table's still has.
        return f"{name}{ASIDE}{uuid.uuid4().hex[:4]}" if name.isidentifier() else name

    def hashed(self, *values: str) -> str:
        return f"hash_record_extended(row({', '.join(values)}), 0)"

    def query_log(self, fetch: Fetch, since: datetime) -> QueryLog | ScanCounts:
        # Without that role, other users' queries are hidden, and their tables would look unused.
        for (schema,) in fetch(
            "select extnamespace::regnamespace::text from pg_extension"
            " where extname = 'pg_stat_statements' and pg_has_role('pg_read_all_stats', 'usage')"
        ):
            return QueryLog(
                "select pg_get_userbyid(userid), pg_get_userbyid(userid) = current_user, query,"
                f" calls, null from {schema}.pg_stat_statements"
                " join pg_database on pg_database.oid = dbid where datname = current_database()",
                fetch(f"select stats_reset from {schema}.pg_stat_statements_info")[0][0],
            )
        scans = fetch(
            "select schemaname, relname, seq_scan + coalesce(idx_scan, 0) from pg_stat_user_tables"
        )
        return ScanCounts(
            {(schema, name): count for schema, name, count in scans},
            "Reads are scans since each table was last built, sluice's own among them. To see "
            "readers and views, install pg_stat_statements and grant pg_read_all_stats.",
        )


ENGINE = Postgres
