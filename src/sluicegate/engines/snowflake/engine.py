"""Snowflake, through its Python connector."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

from sluicegate.core.errors import QueryError
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.query_log import Fetch, QueryLog
from sluicegate.engines.base.relations import Kind, Relation
from sluicegate.engines.base.settings import Config, listed, read_profile, refused
from sluicegate.workspace.declarations import Declared
from sluicegate.workspace.profiles import Target

_UNSUPPORTED_CONFIGS = (
    *("catalog_name", "external_volume", "base_location_root", "base_location_subpath"),
    *("iceberg_version", "partition_by", "overwrite_columns", "change_tracking", "scheduler"),
    *("imports", "secrets", "external_access_integrations"),
)
_LASTING = "programmatic_access_token"
NO_SUCH_OBJECT = ("002003", "002043")
PROTECTIONS = ("row_access_policy", "table_tag")


class Profile(Declared, kw_only=True):
    type: str
    account: str
    database: str
    schema: str
    threads: int = 1
    user: str | None = None
    warehouse: str | None = None
    role: str | None = None
    password: str | int | None = None
    authenticator: str | None = None
    private_key: str | None = None
    private_key_path: str | None = None
    private_key_passphrase: str | int | None = None
    token: str | None = None
    oauth_client_id: str | None = None
    oauth_client_secret: str | None = None
    workload_identity_provider: str | None = None
    workload_identity_entra_resource: str | None = None
    query_tag: str | None = None
    client_session_keep_alive: bool = False
    host: str | None = None
    port: int | None = None
    protocol: str | None = None
    proxy_host: str | None = None
    proxy_port: int | None = None
    insecure_mode: bool = False
    s3_stage_vpce_dns_name: str | None = None
    platform_detection_timeout_seconds: float = 0.0
    connect_retries: int = 1
    connect_timeout: int | None = None
    retry_on_database_errors: bool = False
    retry_all: bool = False
    reuse_connections: bool | None = None
    hide_candidates: bool = False
    """Keep candidates and held rows in a schema of their own beside each schema."""

    def __post_init__(self) -> None:
        self.account = self.account.replace("_", "-")  # It becomes part of a host's name.

    @property
    def has_passing_token(self) -> bool:
        """Whether it logs in with a token that may expire during a run, and cannot get another."""
        return bool(self.token) and not self.oauth_client_id and self.authenticator != _LASTING


class Snowflake(Engine):
    name = "snowflake"
    dialect = "snowflake"
    dispatch_prefixes = ("snowflake",)
    quotes_by_default = False
    bare_names = "upper"
    transactional_ddl = False
    swap_blocks_readers = False
    keyed_strategy = "merge"
    constraints = ("not_null", "unique", "primary_key", "foreign_key", "custom")
    runs_python_models = True
    merges_microbatches = False
    has_indexes = False
    has_filter_clause = False
    own_materializations = ("dynamic_table",)
    in_time_zone = "convert_timezone({zone}, {time})"
    serializers: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("variant", "object", "array"), "to_json"),
        **dict.fromkeys(("geography", "geometry"), "st_aswkt"),
    }
    names_subqueries = False
    appends_comments = True
    binds_within_scans = True
    scan_width: ClassVar[Mapping[Kind, int]] = dict.fromkeys(Engine.scan_width, 200)
    types: ClassVar[Mapping[str, str]] = {
        **Engine.types,
        "float": "float",
        "timestamp": "timestamp_ntz",
        "timestamptz": "timestamp_tz",
        "json": "variant",
    }

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        profile = self.profile = read_profile(target, Profile)
        self.database, self.schema = profile.database, profile.schema
        self.threads = profile.threads
        self.aside_suffix = "_SLUICE" if profile.hide_candidates else ""

    @property
    def address(self) -> str:
        return f"{self.profile.host or self.profile.account}/{self.database}"

    def public_settings(self) -> dict[str, Any]:
        shown = ("account", "user", "warehouse", "role", "query_tag")
        return {name: getattr(self.profile, name) for name in shown}

    def relation(self, database: str | None, schema: str | None, name: str) -> Relation:
        """The profile's names are written as in SQL, so without quotes they are upper case."""
        database = database or self.stored(self.profile.database)
        return super().relation(database, schema or self.stored(self.schema), name)

    def stored(self, written: str) -> str:
        return written[1:-1] if written.startswith('"') else self.fold(written)

    def text(self, value: str) -> str:
        return super().text(value.replace("\\", "\\\\"))

    def completion(self, model: str, prompt: str, options: Mapping[str, Any]) -> str:
        pairs = (f"{self.text(key)}: {self.literal(value)}" for key, value in options.items())
        parameters = f", {{{', '.join(pairs)}}}" if options else ""
        return f"cast(ai_complete({self.text(model)}, {prompt}{parameters}) as varchar)"

    def refusals(self, config: Config) -> Iterator[str]:
        yield from refused(config, _UNSUPPORTED_CONFIGS, "on Snowflake")
        if str(config.get("table_format") or "default").lower() != "default":
            yield "sluice builds no Iceberg tables. Remove `table_format`, or build this with dbt."
        for key in PROTECTIONS:
            if config.get(key) and not self.aside_suffix:
                yield (
                    f"`{key}` applies once rows are published, so readers could see those that "
                    "wait or are held. Set `hide_candidates: true` in the profile."
                )
        if config.get("materialized") == "dynamic_table":
            if not (config.get("target_lag") and self.refresh_warehouse(config)):
                yield "a dynamic table needs `target_lag` and `snowflake_warehouse`."
            if str(config.get("initialize") or "on_create").lower() != "on_create":
                yield "a dynamic table is tested as it is made, so `initialize` must be on_create."

    def refresh_warehouse(self, config: Config) -> str | None:
        return config.get("refresh_warehouse") or config.get("snowflake_warehouse")

    def catalog_relation(self, config: Config) -> dict[str, Any]:
        return {
            "catalog_type": "INFO_SCHEMA",
            "table_format": "DEFAULT",
            "is_transient": config.get("transient") is not False,
            "cluster_by": listed(config, "cluster_by") or None,
            "automatic_clustering": bool(config.get("automatic_clustering")),
        }

    def last_modified(self, table: Relation) -> str:
        return (
            f"select last_altered from {self.quote(table.database or '')}.information_schema.tables"
            f" where table_schema = {self.text(table.schema or '')}"
            f" and table_name = {self.text(table.name)}"
        )

    def lacks_name(self, error: QueryError) -> bool:
        return error.message.startswith(("000904", *NO_SUCH_OBJECT))

    def query_log(self, fetch: Fetch, since: datetime) -> QueryLog:
        since = max(since, datetime.now(UTC) - timedelta(days=365))  # It keeps no more.
        return QueryLog(
            "select user_name, user_name = current_user(), query_text, count(*), max(start_time)"
            f" from snowflake.account_usage.query_history where start_time >= {self.literal(since)}"
            " and upper(execution_status) = 'SUCCESS' group by 1, 2, 3",
            since,
            longest_text=100_000,
        )


ENGINE = Snowflake
