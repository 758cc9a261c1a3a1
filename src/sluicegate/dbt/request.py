"""What a dbt command is asked to do, and what it answers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import Place, UsageError
from sluicegate.core.events import Emit, Note, ignore
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.options import Options
from sluicegate.dbt.windows import sample_window
from sluicegate.engines.base.engine import engine_for
from sluicegate.engines.base.pool import Warehouses
from sluicegate.project.definition import FILE, Project, read_project
from sluicegate.project.escalation import escalates
from sluicegate.project.flags import OPTIONS
from sluicegate.project.invocation import Invocation
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.profiles import Target

if TYPE_CHECKING:
    from sluicegate.dbt.context import RunContext
    from sluicegate.project.manifest import Manifest
    from sluicegate.publish.holds import Held, Hold


@dataclass(frozen=True)
class Settlement:
    """What a person has decided about held rows."""

    how: Literal["released", "discarded"]
    reason: str
    holds: "Mapping[str, Hold]"
    """By node. A run of a publish group is settled whole."""
    remaining: "Mapping[str, Held]"
    """By node, the oldest hold that still blocks it."""


@dataclass(frozen=True)
class Report:
    exit_code: int = 0
    outcomes: list[Outcome] = field(default_factory=list)
    target_path: Path | None = None
    manifest: "Manifest | None" = None
    """With `invocation`, what the outcomes are of. None when the command was cancelled."""
    invocation: Invocation | None = None
    settled: Settlement | None = None
    retested: list[Outcome] = field(default_factory=list)
    """What tests found of the rows that a release or a rollback published."""


@dataclass(frozen=True)
class Request:
    options: Options
    workspace: Workspace
    project_dir: Path
    here: Path
    """Where relative paths in flags and profiles start."""
    emit: Emit
    cancellation: Cancellation
    given_target: Target | None = None
    warehouses: Warehouses | None = None
    parent_id: str | None = None
    step_id: str | None = None
    """With `parent_id`, the step and the pipeline's run that gave the command."""
    project_vars: Mapping[str, Any] = field(default_factory=dict)
    """Variables that the project needs, which give way to `--vars` and to those of a held run."""
    seen: str | None = None
    """The fingerprint of the hold, missed runs, quarantine or versions that was shown."""

    @property
    def variables(self) -> dict[str, Any]:
        return {**self.project_vars, **self.options.vars}

    def path(self, written: str | None) -> Path | None:
        """A folder of artifacts, which dbt seeks from the project's folder."""
        return self.project_dir / Path(written).expanduser() if written else None

    @property
    def wants_reuse(self) -> bool:
        return self.workspace.settings.reuse if self.options.reuse is None else self.options.reuse

    def say(self, text: str) -> None:
        self.emit(Note(text, "output"))

    @cached_property
    def definition(self) -> Project:
        if not (self.project_dir / FILE).exists():
            advice = "Go to a dbt project's folder, or name one with --project-dir."
            raise UsageError(f"does not exist. {advice}", Place(str(self.project_dir / FILE)))
        return read_project(self.project_dir, self.workspace, self.variables)

    @cached_property
    def target(self) -> Target:
        if self.given_target:
            return self.given_target
        options, workspace = self.options, self.workspace
        beside = self.here != workspace.root and (self.here / "profiles.yml").exists()
        beside = beside and "DBT_PROFILES_DIR" not in workspace.environ
        target = workspace.target(
            options.target,
            profile=options.profile or workspace.settings.profile or self.definition.profile,
            profiles_dir=self.here / (options.profiles_dir or "")
            if options.profiles_dir or beside
            else None,
            variables=self.variables,
        )
        return replace(target, root=self.here) if options.project_dir else target

    def open(self) -> "RunContext":
        from sluicegate.dbt.context import RunContext

        flags, unset = msgspec.structs.asdict(self.options), Options(which="")
        for name, value in (self.definition.flags or self.target.flags).items():
            if name in OPTIONS and flags[name] == getattr(unset, name):
                flags[name] = value
        if self.options.sample:
            flags["sample"] = sample_window(self.options.sample)
        flags["warn_error"] = escalates(flags)
        invocation = Invocation(
            workspace=self.workspace,
            project_dir=self.project_dir,
            engine=engine_for(self.target),
            variables=self.variables,
            flags=flags,
            emit=self.emit,
        )
        project = RunContext(invocation, self.cancellation, self.warehouses)
        state = self.path(self.options.state)
        if state and state.resolve() == project.target_path.resolve() and flags["which"] != "retry":
            warning = (
                f"--state is the target folder, {self.options.state}, whose artifacts this command "
                "overwrites. Copy them elsewhere first."
            )
            self.emit(Note(warning, "warn"))
        return project

    def choose(self, project: "RunContext", kinds: Collection[str] = ()) -> set[str]:
        """The selected nodes, of those `kinds` that the command works on."""
        from sluicegate.project.selection.selector import Criteria, choose

        options = self.options
        criteria = Criteria(
            select=options.select,
            exclude=options.exclude,
            selector=options.selector,
            resource_types=options.resource_types,
            exclude_resource_types=options.exclude_resource_types,
            indirect=project.invocation.flags["indirect_selection"],
            state=self.path(options.state),
            target_path=project.target_path,
        )
        nodes, chosen = (
            project.manifest.nodes,
            choose(project.manifest, criteria, project.invocation),
        )
        return {id for id in chosen if not kinds or nodes[id].resource_type in kinds}

    def excluded(self, project: "RunContext") -> set[str]:
        """Return the nodes that `--exclude` leaves out, whatever else is selected."""
        from sluicegate.project.selection.selector import Criteria, choose

        if not self.options.exclude:
            return set()
        state, target_path = self.path(self.options.state), project.target_path
        rest = Criteria(exclude=self.options.exclude, state=state, target_path=target_path)
        quiet = replace(project.invocation, emit=ignore)
        return project.manifest.nodes.keys() - choose(project.manifest, rest, quiet)
