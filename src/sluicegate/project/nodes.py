"""What a project is made of. Fields keep dbt's names, since templates and artifacts show them."""

from typing import Any, Literal

import msgspec

from sluicegate.core.errors import Place

ResourceType = Literal[
    "model",
    "seed",
    "snapshot",
    "test",
    "unit_test",
    "source",
    "analysis",
    "operation",
    "exposure",
    "metric",
    "semantic_model",
    "saved_query",
    "function",
]
SECTIONS = {
    "source": "sources",
    "exposure": "exposures",
    "metric": "metrics",
    "semantic_model": "semantic_models",
    "saved_query": "saved_queries",
    "unit_test": "unit_tests",
    "function": "functions",
}
"""Where each resource type goes, in `graph` and manifest.json. The others go under `nodes`."""
HOOKS = ("pre-hook", "post-hook")


class DependsOn(msgspec.Struct):
    nodes: list[str] = []
    macros: list[str] = []


class ColumnInfo(msgspec.Struct, kw_only=True):
    name: str
    description: str = ""
    data_type: str | None = None
    quote: bool | None = None
    constraints: list[dict[str, Any]] = []
    meta: dict[str, Any] = {}
    tags: list[str] = []
    granularity: str | None = None
    extra: dict[str, Any] = {}
    """Keys of the user's own, which dbt keeps too."""
    place: Place | None = None


class Ref(msgspec.Struct, frozen=True):
    """The arguments of one call of `ref`."""

    name: str
    package: str | None = None
    version: str | int | float | None = None

    def __str__(self) -> str:
        names = ", ".join(repr(name) for name in (self.package, self.name) if name)
        return f"ref({names})" if self.version is None else f"ref({names}, v={self.version!r})"


class TestMetadata(msgspec.Struct, kw_only=True):
    """Which generic test this is a use of."""

    name: str
    namespace: str | None = None
    kwargs: dict[str, Any] = {}


class Node(msgspec.Struct, kw_only=True):
    unique_id: str
    name: str
    resource_type: ResourceType
    package_name: str
    fqn: list[str]
    path: str
    original_file_path: str
    """From the root of the node's own package."""
    place: Place
    """Where a user would go to change it: from the root project, with a line for YAML."""

    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    """The relation's own name. For a source, its identifier."""
    relation_name: str | None = None
    """As `ref` or `source` spells it. None for a node that makes no relation."""

    config: dict[str, Any] = {}
    """Fully merged, with dbt's defaults, and `pre-hook` and `post-hook` as lists of mappings."""
    unrendered_config: dict[str, Any] = {}
    """What the project's files set, templates as written: what `state:modified` compares."""
    raw_code: str = ""
    language: Literal["sql", "python", "javascript"] = "sql"
    checksum: str = ""
    """The SHA-256 of the node's file. Empty for a node declared in YAML."""
    dbt_checksum: str = ""
    """The same as dbt takes it, which overlooks changes of white space."""
    depends_on: DependsOn = msgspec.field(default_factory=DependsOn)
    refs: list[Ref] = []
    sources: list[list[str]] = []
    metrics: list[list[str]] = []
    functions: list[list[str]] = []
    variables: set[str] = set()
    """Those that it asked for while it was parsed."""
    inline_keys: list[str] = []
    """The configs that its own code sets."""

    patch_path: str | None = None
    """The properties file that describes it, as `package://path`."""
    description: str = ""
    columns: dict[str, ColumnInfo] = {}
    constraints: list[dict[str, Any]] = []
    tags: list[str] = []
    meta: dict[str, Any] = {}

    details: dict[str, Any] = {}
    """The keys of manifest.json that only this kind of node has, such as an exposure's `owner`."""

    # Models.
    version: str | int | float | None = None
    latest_version: str | int | float | None = None
    deprecation_date: str | None = None
    pointer_alias: str | None = None
    """The name of the view that points at it, if it is the latest version and has one."""

    # Generic tests.
    test_metadata: TestMetadata | None = None
    attached_node: str | None = None
    """The model, seed, snapshot or source that declares the test."""
    column_name: str | None = None
    file_key_name: str | None = None

    # Sources. `config` has `freshness`, `loaded_at_field` and `loaded_at_query`, as inherited.
    source_name: str | None = None
    quoting: dict[str, bool] = {}
    """Which of `database`, `schema` and `identifier` the source says to quote or not."""

    # Unit tests.
    unit: dict[str, Any] | None = None
    """`model` (its unique id), `given`, `expect` and `overrides`, fixture files read in."""

    @property
    def is_ephemeral(self) -> bool:
        return self.config.get("materialized") == "ephemeral"

    @property
    def is_built(self) -> bool:
        """Whether building it makes a relation."""
        return self.is_refable and not self.is_ephemeral

    @property
    def is_view(self) -> bool:
        """Whether it follows the tables beneath it, at once or at its next refresh."""
        kinds = ("view", "materialized_view", "dynamic_table")
        return self.resource_type == "model" and self.config.get("materialized") in kinds

    @property
    def is_incremental(self) -> bool:
        return self.resource_type == "model" and self.config.get("materialized") == "incremental"

    @property
    def is_microbatch(self) -> bool:
        return self.is_incremental and self.config.get("incremental_strategy") == "microbatch"

    @property
    def shown_name(self) -> str:
        """What people call it: with its source, or with its version."""
        name = f"{self.source_name}.{self.name}" if self.source_name else self.name
        return name if self.version is None else f"{name}.v{self.version}"

    @property
    def code_place(self) -> Place:
        """Where `raw_code` starts."""
        return Place(self.place.file, self.place.line or 1)

    @property
    def properties_path(self) -> str:
        """The properties file that describes it, or else a new one beside it."""
        if self.patch_path:
            return self.patch_path.partition("://")[2]
        own = self.original_file_path
        return own if own.endswith((".yml", ".yaml")) else f"{own.rpartition('/')[0]}/schema.yml"

    @property
    def is_refable(self) -> bool:
        return self.resource_type in ("model", "seed", "snapshot")

    @property
    def hook_code(self) -> list[str]:
        return [hook["sql"] for key in HOOKS for hook in self.config.get(key, ())]

    @property
    def access(self) -> str | None:
        return self.config.get("access", "protected") if self.resource_type == "model" else None

    @property
    def group(self) -> str | None:
        return self.config.get("group") or self.details.get("group")

    @property
    def contract(self) -> dict[str, Any]:
        return {"enforced": False, "alias_types": True, **(self.config.get("contract") or {})}

    @property
    def sluice(self) -> dict[str, Any]:
        """What stands under `meta.sluice`."""
        ours = self.meta.get("sluice")
        return ours if isinstance(ours, dict) else {}


class Doc(msgspec.Struct, kw_only=True):
    """A docs block."""

    unique_id: str
    name: str
    package_name: str
    path: str
    original_file_path: str
    block_contents: str


class Group(msgspec.Struct, kw_only=True):
    unique_id: str
    name: str
    package_name: str
    path: str
    original_file_path: str
    owner: dict[str, Any]
    description: str | None = None
    config: dict[str, Any] = {}

    def as_mapping(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self) | {"resource_type": "group"}
