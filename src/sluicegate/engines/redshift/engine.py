"""Amazon Redshift, which speaks the protocol of Postgres and much of its SQL."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sluicegate.core.errors import UsageError
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.query_log import Fetch, NoQueryLog, QueryLog
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.settings import Config, listed, read_profile, refused
from sluicegate.workspace.declarations import Declared
from sluicegate.workspace.profiles import Target

_UNSUPPORTED_KEYS = (
    *("idc_region", "issuer_url", "idp_listen_port", "idc_client_display_name", "token_endpoint"),
    *("idp_response_timeout", "datasharing"),
)
EXTENDED_GRANTS = "redshift_grants_extended"


class Profile(Declared, kw_only=True):
    type: str
    host: str
    port: int = 5439
    dbname: str
    schema: str
    threads: int = 1
    method: Literal["database", "iam", "iam_role"] = "database"
    user: str | None = None
    password: str | int | None = None
    cluster_id: str | None = None
    serverless_work_group: str | None = None
    is_serverless: bool | None = None
    region: str | None = None
    iam_profile: str | None = None
    access_key_id: str | None = None
    secret_access_key: str | None = None
    autocreate: bool = False
    db_groups: list[str] = []
    sslmode: Literal["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] = "prefer"
    connect_timeout: int = 30
    retries: int = 1
    query_group: str | None = None
    tcp_keepalive: bool = True
    tcp_keepalive_idle: int | None = None
    tcp_keepalive_interval: int | None = None
    tcp_keepalive_count: int | None = None
    role: str | None = None
    # dbt-redshift passes over these, which its earlier versions and dbt-postgres have.
    search_path: str | None = None
    iam_duration_seconds: int | None = None
    # These change nothing here: sluice reads any database that it may, never cascades a drop,
    # finds a workgroup by its name, and tries again whatever is safe to repeat.
    serverless_acct_id: str | int | None = None
    retry_all: bool = False
    ra3_node: bool = False
    autocommit: bool = True
    allow_concurrent_drops: bool = False
    drop_without_cascade: bool = False
    load_prefix: str | None = None
    """`s3://bucket/folder`, through which files are loaded."""
    load_role: str | None = None
    """The ARN of the role with which the cluster reads there, if not its default role."""


class Redshift(Engine):
    name = "redshift"
    dialect = "redshift"
    dispatch_prefixes = ("redshift", "postgres")
    case_sensitive = False
    max_name_bytes = 127
    # Its DDL does roll back, but rejected rows cannot be carried over that, so the gate may not.
    transactional_ddl = False
    constraints = ("not_null", "unique", "primary_key", "foreign_key", "custom")
    merges_microbatches = False
    has_indexes = False
    counts_created_rows = False
    has_filter_clause = False
    binds_within_scans = True
    casts_booleans_to_text = False
    serializers: ClassVar[Mapping[str, str]] = {"super": "json_serialize"}
    sums_overflow_early = True
    sizes_seed_text = True
    config_flags = (EXTENDED_GRANTS,)
    # Its `text` is varchar(256), to which a cast cuts without a word.
    types: ClassVar[Mapping[str, str]] = {**Engine.types, "text": "varchar(65535)", "json": "super"}

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        aliases = {
            "database": "dbname",
            "pass": "password",
            "keepalives_idle": "tcp_keepalive_idle",
        }
        self.profile = read_profile(target, Profile, aliases=aliases, unsupported=_UNSUPPORTED_KEYS)
        self.database, self.schema = self.profile.dbname, self.profile.schema
        self.threads = self.profile.threads
        if not re.fullmatch(r"s3://[^/]+.*", self.profile.load_prefix or "s3://bucket"):
            raise UsageError("`load_prefix` must be like s3://bucket/folder.", target.place)

    @property
    def address(self) -> str:
        return f"{self.profile.host}:{self.profile.port}/{self.database}"

    def public_settings(self) -> dict[str, Any]:
        shown = ("host", "port", "user", "dbname", "cluster_id", "region", "ra3_node")
        return {name: getattr(self.profile, name) for name in shown}

    def text(self, value: str) -> str:
        return super().text(value.replace("\\", "\\\\"))

    def hashed(self, *values: str) -> str:
        hashes = (f"coalesce(fnv_hash({value}, {seed}), 0)" for seed, value in enumerate(values))
        return f"({' + '.join(f'cast({each} as decimal(22,0))' for each in hashes)})"

    def same(self, left: str, right: str) -> str:
        return f"coalesce({left} = {right}, {left} is null and {right} is null)"

    def refusals(self, config: Config) -> Iterator[str]:
        yield from refused(config, ("auto_refresh",), "on Redshift")
        if not isinstance(config.get("dist") or "", str):
            yield "`dist` must be one column, or all, even or auto."
        if config.get("sort_type") not in (None, "compound", "interleaved"):
            yield "`sort_type` must be compound or interleaved."

    def storage(self, config: Config) -> list[str]:
        clauses = ["backup no"] if config.get("backup") is False else []
        dist, keys = str(config.get("dist") or "auto").strip(), listed(config, "sort")
        if dist.lower() in ("all", "even"):
            clauses.append(f"diststyle {dist}")
        elif dist.lower() != "auto":
            clauses.append(f"diststyle key distkey ({dist})")
        if keys and keys.lower() != "auto":
            clauses.append(f"{config.get('sort_type') or 'compound'} sortkey ({keys})")
        return clauses

    def last_modified(self, table: Relation) -> str:
        schema, name = (self.text((part or "").lower()) for part in (table.schema, table.name))
        return (
            "select max(start_time) from sys_query_detail join pg_class c on c.oid = table_id"
            " join pg_namespace n on n.oid = relnamespace where step_name = 'insert'"
            f" and lower(nspname) = {schema} and lower(relname) = {name}"
        )

    def query_log(self, fetch: Fetch, since: datetime) -> QueryLog:
        # It keeps about a week, and hides other users' rows without an error.
        users, first = fetch(
            "select count(distinct user_id), min(start_time) from sys_query_history"
        )[0]
        if users < 2:
            raise NoQueryLog(
                "Redshift shows no other user's queries, so reads are not known. "
                "Give this user SYSLOG ACCESS UNRESTRICTED."
            )
        since = max(since, first.replace(tzinfo=UTC))
        return QueryLog(
            "select trim(usename), trim(usename) = current_user,"
            " replace(query_text, chr(92) || 'n', chr(10)), count(*), max(start_time)"
            " from sys_query_history join pg_user on usesysid = user_id"
            f" where start_time >= {self.literal(since)} and status = 'success' group by 1, 2, 3",
            since,
            longest_text=4000,
        )


ENGINE = Redshift
