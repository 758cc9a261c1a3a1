"""The SQL that Spark and Databricks share."""

from collections.abc import Mapping
from typing import Any, ClassVar

from sluicegate.core.errors import QueryError
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import ASIDE, Relation
from sluicegate.engines.base.settings import Config, listed

_UNRESOLVED = ("unresolved_", "cannot resolve", "table_or_view_not_found", "ambiguous_reference")


class SparkSql(Engine):
    dialect = "spark"
    quote_mark = "`"
    quotes_by_default = False
    case_sensitive = False
    transactional_ddl = False
    groups_row_changes = False
    swap_blocks_readers = False
    merges_microbatches = False
    has_indexes = False
    overloads_functions = False
    counts_created_rows = False
    serializers: ClassVar[Mapping[str, str]] = dict.fromkeys(("array", "map", "struct"), "to_json")
    sums_overflow_early = True
    estimates_distinct = True
    skips_blocks = True
    overlaps_scans = True
    binds_within_scans = True
    in_time_zone = "convert_timezone(current_timezone(), {zone}, {time})"
    names_subqueries = False
    splits_types = False
    seed_integer = "bigint"
    constraints = ("not_null",)
    unenforced_constraints = ("check",)
    types: ClassVar[Mapping[str, str]] = {
        **Engine.types,
        **dict.fromkeys(("text", "time", "json"), "string"),
        "integer": "int",
        "float": "double",
        "numeric": "decimal",
        "timestamptz": "timestamp",
    }

    file_format: str
    """The format of a table whose model names none."""

    def text(self, value: str) -> str:
        # Two quotes in a row would be two texts, and `${` starts one of Spark's own variables.
        escaped = value.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\u007b")
        return f"'{escaped}'"

    def lacks_name(self, error: QueryError) -> bool:
        return any(words in error.message.lower() for words in _UNRESOLVED)

    def hashed(self, *values: str) -> str:
        # A sum of decimals does not overflow. Up to 18 digits, they are as quick as integers.
        return f"cast(shiftright(xxhash64({', '.join(values)}), 4) as decimal(18,0))"

    def same(self, left: str, right: str) -> str:
        return f"({left}) <=> ({right})"

    def pairs(self, values: Mapping[str, Any]) -> str:
        spelled = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in values.items()}
        return ", ".join(f"{self.text(str(k))} = {self.text(v)}" for k, v in spelled.items())

    def storage(self, config: Config) -> list[str]:
        clauses = [f"using {config.get('file_format') or self.file_format}"]
        if config.get("options"):
            clauses.append(f"options ({self.pairs(config['options'])})")
        if parts := listed(config, "partition_by"):
            clauses.append(f"partitioned by ({parts})")
        if (parts := listed(config, "clustered_by")) and config.get("buckets"):
            clauses.append(f"clustered by ({parts}) into {config['buckets']} buckets")
        if config.get("tblproperties"):
            clauses.append(f"tblproperties ({self.pairs(config['tblproperties'])})")
        return clauses

    def location(self, table: Relation, config: Config) -> str:
        """Return the LOCATION clause of a published table. Candidates are managed tables."""
        root = None if table.name.startswith(ASIDE) else config.get("location_root")
        return f" location {self.text(f'{root}/{table.name}')}" if root else ""
