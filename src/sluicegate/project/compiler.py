"""Render a parsed node for real, with a warehouse to ask."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Any

from jinja2.utils import missing

from sluicegate.core.errors import Cancelled, Place, SluiceError, Unreachable, did_you_mean
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.jinja.macro_scope import Package
from sluicegate.jinja.relation import TemplateRelation, from_stored, stored
from sluicegate.project.contracts import Contract
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest
from sluicegate.project.node_scope import Config, NodeScope, Stage
from sluicegate.project.nodes import Node, Ref
from sluicegate.project.parsing.configs import default_config, storage_problem
from sluicegate.sql.edits import with_ctes

RefOverride = Relation | str
Window = tuple[datetime, datetime]

_FREE_TO_REF = ("operation", "source")


class BrokenEphemeral(SluiceError):
    """An ephemeral model that a node reads does not render."""


class Compiler:
    """One for each command. Threads may share it."""

    def __init__(
        self,
        manifest: Manifest,
        invocation: Invocation,
        *,
        selected: Collection[str] = (),
        deferred: Mapping[str, Relation] = {},
    ) -> None:
        """A ref to a node in `deferred` gives the relation there."""
        self.manifest = manifest
        self.invocation = invocation
        self.selected = selected
        self.deferred = deferred
        self.stage = Stage(manifest, invocation)
        self.ephemerals: dict[str, tuple[str, dict[str, Node]]] = {}
        """The SQL of those rendered so far, with the ephemeral models that each reads."""

    def relation(self, node: Node) -> Relation:
        return stored(self.stage.relation(node))

    def context(
        self,
        node: Node | None,
        session: Session | None,
        *,
        ref_overrides: Mapping[str, RefOverride] = {},
        this: RefOverride | None = None,
        window: Window | None = None,
        names: Mapping[str, Any] = {},
        overrides: Mapping[str, Any] | None = None,
    ) -> "NodeContext":
        """`ref_overrides` are what refs and sources give instead, by unique id: a relation or SQL.

        `window` keeps the rows of one batch, in parents that have an `event_time`. `names` win
        over macros. `overrides` are a unit test's, whose every input must have a stand-in.
        """
        node = node or self._loose("run-operation")
        context = NodeContext(self, node, session, ref_overrides, window)
        if this:
            context.known["this"] = context.overridden(self.stage.relation(node), this)
        if overrides is not None:
            context.isolate(overrides)
        context.known.update(names)
        return context

    def inline(self, sql: str) -> Node:
        """A node for SQL given on the command line, which may refer to anything."""
        node = self._loose("inline_query")
        node.raw_code = sql
        return node

    def _loose(self, name: str) -> Node:
        root, engine = self.manifest.project.name, self.stage.engine
        return Node(
            unique_id=f"sql_operation.{root}.{name}",
            name=name,
            resource_type="operation",
            package_name=root,
            fqn=[root, name],
            path=f"{name}.sql",
            original_file_path=f"{name}.sql",
            place=Place(name),
            database=engine.database,
            schema=engine.schema,
            alias=name,
            config=default_config("operation"),
        )


class NodeContext(NodeScope):
    NAMES = NodeScope.NAMES | {"compiled_code", "defer_relation", "sluice_contract", "sql"}
    execute = True
    sql: str | None = None
    compiled_code: str | None = None

    def __init__(
        self,
        compiler: Compiler,
        node: Node,
        session: Session | None,
        ref_overrides: Mapping[str, RefOverride],
        window: Window | None = None,
    ) -> None:
        super().__init__(compiler.stage, node)
        self.session = session
        self._compiler = compiler
        self._ref_overrides = ref_overrides
        self._window = window
        self._is_isolated = False
        self._ephemerals: dict[str, Node] = {}

    # For the code that builds and tests.

    def __getitem__(self, name: str) -> Any:
        return self.context[name]

    def compile(self) -> str:
        """The node's SQL, with the ephemeral models that it reads as CTEs."""
        if self.node.language != "sql":
            is_template = self.node.resource_type == "function"
            return self._own_sql() if is_template else self.node.raw_code
        return self.translated(self._as_written())

    def compile_alone(self) -> str:
        """The node's SQL, which names the ephemeral models that it reads but lacks their CTEs."""
        return self.translated(self._own_sql())

    def statement(self, template: str) -> str:
        """A hook or the like, ready to run."""
        return self.translated(self.render(template))

    def translated(self, sql: str) -> str:
        queries = [each for each in self._ref_overrides.values() if str(each).startswith("(")]
        try:
            return self._redirected(self.surroundings.translated(sql, map(str, queries)))
        except SluiceError as error:
            raise error.at(self.node.place) from None

    def _redirected(self, sql: str) -> str:
        """Without transactional DDL, a candidate never has its real name while it is tested."""
        if self.engine.transactional_ddl or not self.session:
            return sql
        nodes, relation = self.stage.manifest.nodes, self._compiler.relation
        overrides = self._ref_overrides.items()
        previews = {relation(nodes[id]): to for id, to in overrides if isinstance(to, Relation)}
        if not previews:
            return sql
        from sluicegate.publish.redirection import Redirection

        node, inputs = self.node, self._inputs_of(self.node)
        is_test = node.resource_type == "test"
        # A view that is declared as a source may itself be on the model.
        sources = {id for id in node.depends_on.nodes if is_test and id.startswith("source.")}
        can_hold = is_test and str(node.config.get("severity")).lower() == "error"
        return Redirection(
            self.session,
            previews,
            settled=[
                self._compiler.deferred.get(i) or relation(nodes[i]) for i in inputs - sources
            ],
            sources=[relation(nodes[id]) for id in sources],
            is_strict=can_hold and node.sluice.get("gate") is not False,
        ).of(sql)

    def _inputs_of(self, node: Node) -> set[str]:
        """Return the stored nodes that a node reads, be it through ephemeral models."""
        parents = (self.stage.manifest.nodes.get(id) for id in node.depends_on.nodes)
        each = (self._inputs_of(p) if p.is_ephemeral else {p.unique_id} for p in parents if p)
        return set().union(*each)

    def _as_written(self) -> str:
        sql, ctes = self._own_sql(), dict[str, str]()
        self._gather(self._ephemerals, ctes)
        return with_ctes(sql, list(ctes.items()), self.surroundings.spoken.dialect)

    def render(self, string: Any, place: Place | None = None) -> str:
        return super().render(
            string, place or (None if self.depth else Place(self.node.place.file))
        )

    def macro(self, name: str) -> Callable[..., Any] | None:
        """`name` or `package.name`. Outside any node, it runs as part of its own package."""
        is_loose = self.node.unique_id.startswith("sql_operation.")
        macro = (self.index.find_anywhere if is_loose else self.index.find)(name, self.package)
        if is_loose and macro and macro.package_name in self.stage.variables:
            self.package = macro.package_name
            self.variables = self.stage.variables[self.package]
        return self.bind(macro) if macro else None

    def materialization(self, name: str) -> Callable[[], Any] | None:
        """Return a function that runs a project's or a package's own, if the node has one."""
        macro = self.stage.manifest.materialization(name)
        if not macro:
            return None

        def run() -> Any:
            # As written, since the statements that it goes into are translated.
            written = self._as_written if self.node.language == "sql" else self.compile
            code = self.known.get("compiled_code") or written()
            self.known.update(sql=code, compiled_code=code)
            self["model"].update(compiled_code=code, compiled_sql=code, compiled=True)
            return self.bind(macro)()

        return run

    def isolate(self, overrides: Mapping[str, Any]) -> None:
        """Become a unit test of this node."""
        self._is_isolated = True
        self.variables = {**self.variables, **(overrides.get("vars") or {})}
        self.environ = {**self.environ, **(overrides.get("env_vars") or {})}
        for name, value in (overrides.get("macros") or {}).items():
            bare = name.removeprefix("dbt.")
            macros = [m for n in (bare, f"dbt.{bare}") if (m := self.index.find(n, self.package))]
            self.faked |= dict.fromkeys(macros, value)
            if not macros:
                self.known[name] = value

    def overridden(self, own: TemplateRelation, ref_override: RefOverride) -> TemplateRelation:
        if isinstance(ref_override, str):
            return own.incorporate(external=ref_override)
        node = self.node
        if node.resource_type == "test" and self.index.reads_graph(node.raw_code, self.package):
            # It finds its model's node by the parts of the name, so those stay the model's own.
            return own.incorporate(external=from_stored(self.relations, ref_override).render())
        return from_stored(self.relations, ref_override)

    def _own_sql(self) -> str:
        if self.node.resource_type == "test" and (problem := storage_problem(self.node.config)):
            raise SluiceError(problem, self.node.place)
        if not self.node.test_metadata:
            return self.render(self.node.raw_code, self.node.code_place)
        if not (macro := self.test_macro):
            raise SluiceError(self._no_such_test(), self.node.place)
        try:
            return str(self.bind(macro)(**self.test_arguments()))
        except SluiceError as error:
            raise error.at(self.node.place) from None

    def _no_such_test(self) -> str:
        used = self.node.test_metadata
        assert used
        package = self.lookup(used.namespace) if used.namespace else None
        if package is missing or (used.namespace and not self.index.is_installed(used.namespace)):
            return (
                f"the test {used.namespace}.{used.name} needs its package. Add it to packages.yml."
            )
        names = package if isinstance(package, Package) else self.index.names(self.package)
        tests = (name.removeprefix("test_") for name in names if name.startswith("test_"))
        return f"there is no generic test '{used.name}'.{did_you_mean(used.name, tests)}"

    def _gather(self, ephemerals: Mapping[str, Node], ctes: dict[str, str]) -> None:
        for name, node in ephemerals.items():
            if name not in ctes:
                sql, inner = self._ephemeral(node)
                self._gather(inner, ctes)
                ctes[name] = sql

    def _ephemeral(self, node: Node) -> tuple[str, dict[str, Node]]:
        """Rendered once a command, unless stand-ins may change it."""
        rendered = {} if self._ref_overrides else self._compiler.ephemerals
        if node.unique_id not in rendered:
            context = NodeContext(self._compiler, node, self.session, self._ref_overrides)
            try:
                rendered[node.unique_id] = context._own_sql(), context._ephemerals
            except (Cancelled, Unreachable):
                raise
            except SluiceError as error:
                raise BrokenEphemeral(error.message, error.place) from None
        return rendered[node.unique_id]

    # For templates.

    @property
    def config(self) -> Config:
        return Config(self)

    @property
    def sluice_contract(self) -> Contract:
        return Contract(self)

    @property
    def graph(self) -> dict[str, dict[str, Any]]:
        return self.stage.graph

    @property
    def selected_resources(self) -> list[str]:
        return sorted(self._compiler.selected)

    @property
    def defer_relation(self) -> TemplateRelation | None:
        relation = self._compiler.deferred.get(self.node.unique_id)
        return from_stored(self.relations, relation) if relation else None

    @property
    def model(self) -> dict[str, Any]:
        if not self._window:
            return super().model
        start, end = self._window
        spelling = "%Y%m%dT%H" if self.node.config.get("batch_size") == "hour" else "%Y%m%d"
        batch = {"id": start.strftime(spelling), "event_time_start": start, "event_time_end": end}
        return super().model | {"batch": batch}

    def metric(self, *names: str) -> Any:
        return self.graph["metrics"][
            self.stage.manifest.directory.metric(names[-1], self.package).unique_id
        ]

    def _ref(self, ref: Ref) -> TemplateRelation:
        return self._input(self.stage.manifest.directory.ref(ref, self.package), ref)

    def _function(self, names: list[str]) -> TemplateRelation:
        function = self.stage.manifest.directory.function(names, self.package)
        deferred = self._compiler.deferred.get(function.unique_id)
        relation = (
            from_stored(self.relations, deferred) if deferred else self.stage.relation(function)
        )
        return relation.incorporate(type="function")

    def _source(self, source: str, table: str) -> TemplateRelation:
        parent = self.stage.manifest.directory.source(source, table, self.package)
        return self._input(parent, f"source('{source}', '{table}')")

    def _input(self, parent: Node, call: object) -> TemplateRelation:
        node, ref_override = self.node, self._ref_overrides.get(parent.unique_id)
        if self._is_isolated:
            if not ref_override:
                raise SluiceError(f"this unit test has no rows for {call}. Add it under `given`.")
            return self.overridden(self.stage.relation(parent), ref_override)
        is_known = parent.unique_id in node.depends_on.nodes or node.resource_type in _FREE_TO_REF
        if parent.is_refable and not is_known:
            raise SluiceError(
                f"{call} was not reached when {node.name} was parsed, so it may not be built yet. "
                f"Add this line at the top: -- depends_on: {{{{ {call} }}}}"
            )
        return self._filtered(self._spelled(parent, ref_override), parent)

    def _spelled(self, parent: Node, ref_override: RefOverride | None) -> TemplateRelation:
        own = self.stage.relation(parent)
        if ref_override:
            return self.overridden(own, ref_override)
        if parent.is_ephemeral:
            name = self.relations.add_ephemeral_prefix(parent.alias or parent.name)
            cte = self.relations.create(identifier=name, type="cte")
            cte = cte.quote(identifier=not name.isidentifier())
            self._ephemerals[cte.render()] = parent
            return cte
        deferred = self._compiler.deferred.get(parent.unique_id)
        return from_stored(self.relations, deferred) if deferred else own

    def _filtered(self, relation: TemplateRelation, parent: Node) -> TemplateRelation:
        flags = self.surroundings.flags
        if flags.get("empty"):
            relation = relation.incorporate(limit=0)
        windows = [window for window in (self._window, flags.get("sample")) if window]
        field = parent.config.get("event_time")
        if not (windows and field and self.node.resource_type in ("model", "snapshot")):
            return relation
        column = parent.columns.get(field)
        is_quoted = (
            column.quote if column and column.quote is not None else parent.quoting.get("column")
        )
        field = self.surroundings.spoken.quote(field) if is_quoted else field
        start, end = max(start for start, _ in windows), min(end for _, end in windows)
        return relation.incorporate(condition=f"{field} >= '{start}' and {field} < '{end}'")
