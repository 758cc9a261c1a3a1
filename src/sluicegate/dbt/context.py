"""The context of one command: its project, its warehouse and its history."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import UsageError
from sluicegate.core.events import Emit, Note, Unlogged, ignore
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.windows import WINDOW_FLAGS
from sluicegate.engines.base.catalog import Catalog
from sluicegate.engines.base.engine import engine_for
from sluicegate.engines.base.pool import Warehouse, Warehouses
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.history.runs import save_outcomes
from sluicegate.history.store import History
from sluicegate.project.compiler import Compiler
from sluicegate.project.elementary import is_monitor
from sluicegate.project.invocation import Invocation
from sluicegate.project.loader import load_manifest
from sluicegate.project.locations import locations_of
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.project.packages.installer import ensure_packages
from sluicegate.project.query_comment import query_comment
from sluicegate.project.support import Refusal, unsupported
from sluicegate.publish.holds import Run
from sluicegate.sql.clock import Clock
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.masker import MASK
from sluicegate.workspace.profiles import Target

if TYPE_CHECKING:
    from sluicegate.quality.judge import Judged
    from sluicegate.quality.runner import Tester


class RunContext:
    """The warehouse and the history are opened on first use, and closed with the project."""

    def __init__(
        self,
        invocation: Invocation,
        cancellation: Cancellation | None = None,
        warehouses: Warehouses | None = None,
        manifest: Manifest | None = None,
    ) -> None:
        emit = invocation.emit
        if manifest is None:
            ensure_packages(
                invocation.project_dir,
                invocation.workspace,
                invocation.variables,
                emit,
                invocation.flags,
            )
            manifest = load_manifest(invocation)
        invocation.workspace.mask.spare(node.name for node in manifest.nodes.values())
        self.invocation = invocation
        self.manifest = manifest
        self.cancellation = cancellation or Cancellation()
        self.selected: Collection[str] = ()
        self.deferred: Mapping[str, Relation] = {}
        self.catalog = Catalog()
        self.statement_watchers: list[Callable[[str], None]] = []
        """Each is told of the project's own statements, such as hooks, before they are sent."""
        self.statements: dict[str, list[str]] = defaultdict(list)
        """What was sent to build each node, for `target/run`."""
        self._manifests: dict[str, Manifest] = {}
        self._closing = ExitStack()
        own = Warehouses(on_wait=lambda why: emit(Note(why, "warn")))
        self.warehouse: Warehouse = (warehouses or self._closing.enter_context(own))[
            invocation.engine.target
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @cached_property
    def compiler(self) -> Compiler:
        """Set `selected` and `deferred` first."""
        return Compiler(
            self.manifest, self.invocation, selected=self.selected, deferred=self.deferred
        )

    @cached_property
    def history(self) -> History:
        invocation = self.invocation
        return self._closing.enter_context(
            History(invocation.workspace, invocation.engine.target.name)
        )

    def save_outcomes(self, run_id: str, outcomes: Sequence[Outcome]) -> None:
        ids = [outcome.id for outcome in outcomes]
        save_outcomes(
            self.history, run_id, outcomes, locations_of(self.manifest, ids) if ids else {}
        )

    @cached_property
    def tester(self) -> "Tester":
        from sluicegate.quality.runner import Tester

        return Tester(self.compiler, self.manifest, self.invocation, self.history, self._monitor)

    def as_run(self, run: Run) -> "RunContext":
        """Return the project as an earlier run saw it. The warehouse and the ledger are shared."""
        now, ledger, other = self.invocation, self.tester.ledger, copy.copy(self)
        del other.compiler, other.tester
        # A build's variables are its own. Those of a backfill add to what was recorded.
        added = now.variables if now.flags.get("which") in ("backfill", "release") else {}
        other.invocation = replace(
            now,
            variables={**added, **with_secrets(run.variables, now.variables)},
            flags={**now.flags, **dict.fromkeys(WINDOW_FLAGS), **run.flags},
            started_at=run.started_at or now.started_at,
            clock=Clock(run.started_at, run.day) if run.started_at and run.day else None,
        )
        if (given := repr(other.invocation.variables)) != repr({**now.variables}):
            if given not in self._manifests:
                self._manifests[given] = load_manifest(replace(other.invocation, emit=ignore))
            other.manifest = self._manifests[given]
        other.tester.ledger = ledger
        return other

    def refusals(self, *, thorough: bool = False) -> list[Refusal]:
        """What sluice cannot do for this project."""
        found = unsupported(self.manifest, self.invocation.engine, thorough=thorough)
        if tests := list(filter(is_monitor, self.manifest.nodes.values())):
            from sluicegate.monitors.elementary import wrong_arguments

            found += wrong_arguments(Compiler(self.manifest, self.invocation), tests)
        return found

    def _monitor(self, *question: Any) -> "tuple[str, Judged]":
        from sluicegate.monitors.anomaly_tests import answer

        return answer(self.compiler, self.history, *question)

    @contextmanager
    def session(self, node: Node | None = None) -> Iterator[Session]:
        """`node` is what the project's `query-comment` is told of."""
        with self.warehouse.session(self.cancellation, self.catalog) as session:
            session.before_run = partial(self._before_run, session)
            session.comment_sent = query_comment(self.compiler.stage, node)
            flags = self.invocation.flags
            if flags.get("debug") or flags.get("log_level") == "debug":
                session.on_send = partial(self.say_unhidden, level="debug")
            yield session

    def _before_run(self, session: Session, sql: str) -> None:
        self.tester.ledger.statement(sql, session)
        for watch in self.statement_watchers:
            watch(sql)

    def exists(self, node: Node, session: Session) -> bool:
        """Whether a ref to a model, seed or snapshot would find a relation."""
        return node.unique_id in self.deferred or bool(session.find(self.compiler.relation(node)))

    def say(self, text: str) -> None:
        """Part of the command's result."""
        self.invocation.emit(Note(text, "output"))

    def say_unhidden(self, text: str, level: Literal["output", "debug"] = "output") -> None:
        """Print rows or SQL as they were asked for. If the project hides values, keep no copy."""
        from sluicegate.quality.privacy import privacy_of

        kind = Note if privacy_of(self.compiler).hides_nothing else Unlogged
        self.invocation.emit(kind(text, level))

    @property
    def target_path(self) -> Path:
        given = self.invocation.flags.get("target_path")
        return self.invocation.project_dir / given if given else self.manifest.project.target_path


def with_secrets(recorded: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return an earlier run's `--vars`. One that was recorded masked is taken from `given`."""
    masked = [name for name, value in recorded.items() if MASK in str(value)]
    if missing := [name for name in masked if name not in given]:
        raise UsageError(
            f"the earlier run had a secret in its variable(s) {', '.join(missing)}, and secrets "
            "are not recorded. Give them again with --vars."
        )
    return {**recorded, **{name: given[name] for name in masked}}


def open_project(
    workspace: Workspace,
    *,
    target: Target | None = None,
    variables: Mapping[str, Any] | None = None,
    project_dir: Path | None = None,
    emit: Emit = ignore,
) -> RunContext:
    engine = engine_for(target or workspace.target(variables=variables))
    return RunContext(
        Invocation(
            workspace=workspace,
            project_dir=project_dir or workspace.root,
            engine=engine,
            variables=variables or {},
            emit=emit,
        )
    )
