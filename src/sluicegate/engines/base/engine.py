"""What differs between engines, as data. An engine needs no connection and no driver."""

import datetime
import hashlib
import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar, Literal

from sluicegate.core.errors import QueryError, SluiceError, UsageError, did_you_mean
from sluicegate.engines.base.query_log import Fetch, NoQueryLog, QueryLog, ScanCounts
from sluicegate.engines.base.relations import Kind, Relation, quoted
from sluicegate.workspace.profiles import Target

ENGINES = ("duckdb", "postgres", "spark", "databricks", "snowflake", "redshift")


class Engine(ABC):
    name: ClassVar[str]
    """The profile's `type`."""
    dialect: ClassVar[str]
    """sqlglot's name for its SQL."""
    dispatch_prefixes: ClassVar[tuple[str, ...]]
    """Which macro variants apply, before `default`."""

    quote_mark: ClassVar[str] = '"'
    quotes_by_default: ClassVar[bool] = True
    bare_names: ClassVar[Literal["lower", "upper", "kept"]] = "lower"
    """The letter case in which an unquoted name is stored."""
    case_sensitive: ClassVar[bool] = True
    max_name_bytes: ClassVar[int] = 255

    transactional_ddl: ClassVar[bool] = True
    groups_row_changes: ClassVar[bool] = True
    """Whether several statements that change rows can commit together."""
    swap_blocks_readers: ClassVar[bool] = True
    """Whether readers wait from a swap until its commit, which rules out testing in between."""
    row_address: ClassVar[str | None] = None
    """The hidden column that says where a table's row is stored, if there is one."""
    strategies: ClassVar[tuple[str, ...]] = (
        "append",
        "delete+insert",
        "merge",
        "insert_overwrite",
        "microbatch",
    )
    keyed_strategy: ClassVar[str] = "delete+insert"
    """The strategy of an incremental model that has a `unique_key` and names none."""
    merges_microbatches: ClassVar[bool] = True
    """Whether a `unique_key` makes microbatch merge, where it would replace its window."""
    partition_configs: ClassVar[tuple[str, ...]] = ("partition_by",)
    """The configs that name the columns by which `insert_overwrite` replaces rows."""
    config_flags: ClassVar[tuple[str, ...]] = ()
    """The project's flags that sessions read, as if they were configs of every model."""
    config_variables: ClassVar[Mapping[str, str]] = {}
    """Variables that switch a config of every model on, with its name."""
    kinds: ClassVar[tuple[Kind, ...]] = ("table", "view")
    constraints: ClassVar[tuple[str, ...]] = (
        *("not_null", "check", "unique", "primary_key", "foreign_key", "custom"),
    )
    unenforced_constraints: ClassVar[tuple[str, ...]] = ()
    """Constraints that dbt would enforce here and sluice cannot. They are refused."""
    unsupported_column_keys: ClassVar[tuple[str, ...]] = ()
    runs_python_models: ClassVar[bool] = False
    reads_local_files: ClassVar[bool] = False
    has_exclusive_file: ClassVar[bool] = False
    """Whether the database is a file that only one process can have open."""
    own_materializations: ClassVar[tuple[str, ...]] = ()
    has_indexes: ClassVar[bool] = True
    overloads_functions: ClassVar[bool] = True
    has_grants: ClassVar[bool] = True
    renames_indexed_tables: ClassVar[bool] = True
    counts_created_rows: ClassVar[bool] = True
    """Whether the reply to a CREATE ... AS says how many rows it wrote."""

    scan_width: ClassVar[Mapping[Kind, int]] = {"table": 400, "view": 400, "materialized_view": 400}
    """The most tests that share one scan. At 1, each runs alone."""
    fewest_to_share: ClassVar[int] = 2
    """The fewest tests on a relation for which a shared scan is worth parsing their SQL."""
    skips_blocks: ClassVar[bool] = False
    """Whether a filter lets it pass over stored blocks, by their statistics."""
    overlaps_scans: ClassVar[bool] = False
    """Whether a table's scans should run side by side, since each leaves cores idle for a while."""
    binds_within_scans: ClassVar[bool] = False
    """Whether a shared scan itself checks that its tests are valid SQL, to spare a statement."""
    has_filter_clause: ClassVar[bool] = True
    casts_booleans_to_text: ClassVar[bool] = True
    serializers: ClassVar[Mapping[str, str]] = {}
    """By type, the function that gives a value as text, where a cast would fail or be ambiguous."""
    sums_overflow_early: ClassVar[bool] = False
    """Whether a sum of integers has only 64 bits."""
    reaching_other_databases: ClassVar[str] = (
        "Check that it exists, and that this role may read it."
    )
    """Advice for when a table of another database cannot be read."""
    estimates_distinct: ClassVar[bool] = False
    """Whether monitors estimate distinct counts, since each exact one would copy every row."""
    exact_text: ClassVar[str] = "{}"
    """SQL for a text that compares by its bytes, whatever its collation."""
    in_time_zone: ClassVar[str] = "({time}) at time zone {zone}"
    """SQL for the wall-clock time of an instant."""

    # How the engine's dbt adapter shows things to templates.
    names_subqueries: ClassVar[bool] = True
    """Whether a ref that is filtered, as by `--empty`, comes with an alias."""
    splits_types: ClassVar[bool] = True
    """Whether a column's `dtype` is `numeric`, with the size apart, or `numeric(8,2)`."""
    sizes_all_text: ClassVar[bool] = False
    """Whether the `data_type` of text without a limit is given one of 256."""
    seed_integer: ClassVar[str] = "integer"
    """Which of `types` a seed's small whole numbers get."""
    sizes_seed_text: ClassVar[bool] = False
    """Whether a seed's text column is only as wide as its longest value."""
    marks_deletions_by_boolean: ClassVar[bool] = False
    """Whether a new snapshot's `dbt_is_deleted` is a boolean, and not 'True' or 'False'."""
    appends_comments: ClassVar[bool] = False
    """Whether a `query-comment` follows its statement, since one before it would be dropped."""

    types: ClassVar[Mapping[str, str]] = {
        "text": "text",
        "boolean": "boolean",
        "integer": "integer",
        "bigint": "bigint",
        "float": "double precision",
        "numeric": "numeric",
        "date": "date",
        "time": "time",
        "timestamp": "timestamp",
        "timestamptz": "timestamp with time zone",
        "json": "json",
    }

    database: str | None
    schema: str
    threads: int
    aside_suffix = ""
    is_cluster = False
    """Whether it is a Databricks cluster, as opposed to a SQL warehouse."""

    def __init__(self, target: Target) -> None:
        self.target = target

    @abstractmethod
    def public_settings(self) -> dict[str, Any]:
        """Return the part of the profile that templates see as `target`. It has no secrets."""

    @property
    @abstractmethod
    def address(self) -> str:
        """A text that identifies this warehouse, and is safe to show."""

    def refusals(self, config: Mapping[str, Any]) -> Iterable[str]:
        """Return a message for each part of a model's config that this engine cannot honour."""
        return ()

    def dbt_output(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Return a target's settings as the dbt executable needs them."""
        # dbt insists on a password, even where the server asks for none.
        return settings if "pass" in settings else {"password": ""} | settings

    def storage(self, config: Mapping[str, Any]) -> list[str]:
        """Return the clauses of a CREATE TABLE that a model's config asks for."""
        return []

    def catalog_relation(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """Return how a model is stored, as `adapter.build_catalog_relation` shows it."""
        return {}

    def last_modified(self, table: Relation) -> str | None:
        """Return a query for when a table last changed, if the engine keeps that."""
        return None

    def lacks_name(self, error: QueryError) -> bool:
        """Whether describing a query failed because it does not fit the columns that exist."""
        return error.sqlstate in ("", "42703", "42P01", "42702", "42883", "42804")

    def query_log(self, fetch: Fetch, since: datetime.datetime) -> QueryLog | ScanCounts:
        """Return the engine's record of who read what. Raises `NoQueryLog`."""
        raise NoQueryLog(f"{self.name} keeps no record of queries, so reads are not known.")

    def quote(self, name: str) -> str:
        return quoted(name, self.quote_mark)

    def fold(self, bare: str) -> str:
        """Return an unquoted name as the warehouse stores it."""
        return {"lower": bare.lower(), "upper": bare.upper(), "kept": bare}[self.bare_names]

    def fold_quoted(self, name: str) -> str:
        """Return a quoted name as the warehouse stores it."""
        return name

    def key(self, name: str) -> str:
        """Return a key that is equal for stored names that the warehouse treats as equal."""
        return name if self.case_sensitive else name.lower()

    def shortened(self, name: str) -> str:
        """Return `name` or, if it is too long, its start followed by a hash."""
        if len(name.encode()) <= self.max_name_bytes:
            return name
        head = name.encode()[: self.max_name_bytes - 9].decode(errors="ignore")
        return f"{head}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"

    def relation(self, database: str | None, schema: str | None, name: str) -> Relation:
        parts = (database or self.database, schema or self.schema, name)
        return Relation(*parts, self.quote_mark, self.aside_suffix)

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def literal(self, value: object) -> str:
        """Return a Python value as a SQL literal that is safe in any expression."""
        match value:
            case None:
                return "null"
            case bool():
                return str(value).lower()
            case float() | Decimal() if not math.isfinite(value):
                return f"cast('{value}' as {self.types['float']})"
            case int() | float() | Decimal():
                return f"({value})" if str(value).startswith("-") else str(value)
            case datetime.datetime():
                kind = self.types["timestamptz" if value.tzinfo else "timestamp"]
                return f"cast('{value.isoformat(' ')}' as {kind})"
            case datetime.date():
                return f"cast('{value}' as date)"
            case str() if "\0" in value:
                raise SluiceError("text with a NUL character cannot go into SQL. Remove it.")
            case _:
                return self.text(str(value))

    def staged_constraint(self, name: str) -> str:
        """Return the name that a candidate's constraint has until the swap."""
        return name

    def hashed(self, *values: str) -> str:
        """Return SQL for a 64-bit hash that is equal for equal values, NULL included."""
        return f"hash({', '.join(values)})"

    def same(self, left: str, right: str) -> str:
        """Return SQL for a comparison in which NULL equals NULL."""
        return f"{left} is not distinct from {right}"

    def completion(self, model: str, prompt: str, options: Mapping[str, Any]) -> str | None:
        """Return SQL that asks a language model the SQL text `prompt`, if the engine can."""
        return None


def engine_for(target: Target) -> Engine:
    if target.type not in ENGINES:
        hint = did_you_mean(target.type, ENGINES) or f" It has: {', '.join(ENGINES)}."
        raise UsageError(f"sluice has no engine '{target.type}'.{hint}", target.place)
    return engine_class(target.type)(target)


def engine_class(name: str) -> type[Engine]:
    found: type[Engine] = importlib.import_module(f"sluicegate.engines.{name}.engine").ENGINE
    return found


def macro_files(dispatch_prefixes: Iterable[str]) -> list[Path]:
    """Return the files of built-in macros that apply under these prefixes."""
    files = (Path(__file__).parents[1] / prefix / "macros.sql" for prefix in dispatch_prefixes)
    return [file for file in files if file.exists()]
