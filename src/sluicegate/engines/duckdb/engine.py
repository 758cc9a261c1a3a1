"""DuckDB, the embedded engine."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import Kind
from sluicegate.engines.base.settings import refused
from sluicegate.workspace.declarations import Declared, convert
from sluicegate.workspace.profiles import Target

MEMORY = ":memory:"
_UNSUPPORTED_CONFIGS = (
    *("plugin", "glue_register", "merge_clauses", "merge_insert_condition"),
    *("merge_on_using_columns", "merge_returning_columns", "merge_update_condition"),
    "merge_update_set_expressions",
)


class Attachment(Declared, kw_only=True):
    path: str
    alias: str | None = None
    type: str | None = None
    secret: str | None = None
    read_only: bool = False
    options: dict[str, Any] = {}


class Profile(Declared, kw_only=True):
    type: str
    path: str = MEMORY
    database: str | None = None
    schema: str = "main"
    threads: int = 1
    config_options: dict[str, Any] = {}
    extensions: list[str | dict[str, str]] = []
    settings: dict[str, Any] = {}
    secrets: list[dict[str, Any]] = []
    attach: list[Attachment] = []
    external_root: str = "."
    module_paths: list[str] = []
    keep_open: bool = True
    retries: dict[str, Any] = {}
    lock_wait: float = 60
    """Seconds to wait for another process to let go of the file."""


class DuckDB(Engine):
    name = "duckdb"
    dialect = "duckdb"
    dispatch_prefixes = ("duckdb",)
    exact_text = '({} collate "C")'
    bare_names = "kept"
    case_sensitive = False
    max_name_bytes = 1000
    swap_blocks_readers = False
    renames_indexed_tables = False
    runs_python_models = True
    has_grants = False
    overloads_functions = False
    reads_local_files = True
    has_exclusive_file = True
    own_materializations = ("external",)
    names_subqueries = False
    splits_types = False
    sizes_all_text = True
    # A table is stored by column, so its tests gain nothing from sharing a scan. A view's do.
    scan_width: ClassVar[Mapping[Kind, int]] = {"table": 1, "view": 200}
    fewest_to_share = 4
    reaching_other_databases = "Add its file to this target's `attach`, with `read_only: true`."
    types: ClassVar[Mapping[str, str]] = {**Engine.types, "float": "double"}

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.profile = convert(target.settings, Profile, target.place)
        self.path = self.located(self.profile.path)
        in_memory = self.path.startswith(MEMORY)
        self.database = self.profile.database or ("memory" if in_memory else _stem(self.path))
        self.schema = self.profile.schema
        self.threads = self.profile.threads

    def located(self, path: str) -> str:
        is_file = not re.match(r":|\w\w+:|\w+=", path)
        return str(self.target.root / Path(path).expanduser()) if is_file else path

    @property
    def address(self) -> str:
        return self.path.partition("?")[0]

    def public_settings(self) -> dict[str, Any]:
        shown = ("path", "external_root", "extensions")
        return {name: getattr(self.profile, name) for name in shown}

    def refusals(self, config: Mapping[str, Any]) -> Iterator[str]:
        is_merged = config.get("incremental_strategy") == "merge"
        if is_merged or config.get("materialized") == "external":
            yield from refused(config, _UNSUPPORTED_CONFIGS, "on DuckDB")

    def dbt_output(self, settings: dict[str, Any]) -> dict[str, Any]:
        # dbt would read these paths from the project's folder, and does not know `lock_wait`.
        settings.pop("lock_wait", None)
        for database in (settings, *settings.get("attach", ())):
            database["path"] = self.located(database.get("path", self.path))
        return settings


def _stem(path: str) -> str:
    return Path(path.partition("?")[0].removeprefix("md:")).stem


ENGINE = DuckDB
