"""What the server keeps between requests, and what it hands to each."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.events import Emit, ignore
from sluicegate.dbt.context import RunContext
from sluicegate.engines.base.engine import engine_for
from sluicegate.engines.base.pool import Warehouses
from sluicegate.engines.base.session import Session
from sluicegate.history.store import History
from sluicegate.observability.advice.advisor import Limits, advise
from sluicegate.pipelines.dbt.pipeline_project import ProjectLocation, for_release, pipeline_project
from sluicegate.pipelines.runtime.timeouts import time_limit
from sluicegate.pipelines.runtime.warehouse_lock import Turns
from sluicegate.project.invocation import Invocation
from sluicegate.project.locations import MONITOR_PREFIX, locations_of
from sluicegate.project.nodes import Node
from sluicegate.server.health.cache import CachedAnswer
from sluicegate.server.health.holds import held_tables
from sluicegate.server.launcher import Launcher
from sluicegate.server.manifests import ManifestCache, find_project
from sluicegate.server.refusals import Conflict, NotFound
from sluicegate.server.secrecy import mask_all_secrets
from sluicegate.workspace.declarations import Duration
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.profiles import Target

PATIENCE = Duration.parse("60s")
"""The longest that a page waits for the warehouse."""


class Site:
    def __init__(
        self,
        root: Path,
        environ: Mapping[str, str],
        *,
        target_name: str | None = None,
        project_dir: Path | None = None,
        emit: Emit = ignore,
    ) -> None:
        self.root, self.environ, self.emit = root, environ, emit
        self.target_name, self.project_dir = target_name, project_dir
        self.turns = Turns()
        self.launcher = Launcher(root, environ, target_name, self.turns, emit)
        self.manifest = ManifestCache()
        self.fetching = threading.Lock()
        """A page makes several requests at once, and one checkout serves them all."""
        self.holds = CachedAnswer(held_tables)
        self.advice = CachedAnswer(lambda project: advise(project, Limits(profile_rows=0)))
        self.cancellation = Cancellation()
        """Stops whatever pages are waiting for."""

    @contextmanager
    def request_context(self, *, may_edit: bool = False) -> Iterator["RequestContext"]:
        with ExitStack() as closing:
            yield RequestContext(self, may_edit, closing)


class RequestContext:
    """One request's view of the workspace, whose files are read anew for each request."""

    def __init__(self, site: Site, may_edit: bool, closing: ExitStack) -> None:
        self.site, self.may_edit, self._closing = site, may_edit, closing
        self.workspace = Workspace.open(site.root, site.environ)
        self.cancellation = closing.enter_context(site.cancellation.child())
        mask_all_secrets(self.workspace)

    @cached_property
    def target(self) -> Target:
        return self.workspace.target(self.site.target_name)

    @cached_property
    def history(self) -> History:
        return self.history_of(self.target.name)

    def history_of(self, target_name: str) -> History:
        return self._closing.enter_context(History(self.workspace, target_name))

    @cached_property
    def location(self) -> ProjectLocation | None:
        """Where the project is: as named, in the workspace, or where its pipelines take it from."""
        if folder := self.site.project_dir or find_project(self.workspace.root):
            return ProjectLocation(self.workspace, folder, self.target)
        with self.site.fetching:
            return pipeline_project(self.workspace, self.target, self.history)

    def require_location(self) -> ProjectLocation:
        if not self.location:
            raise NotFound("this workspace has no dbt project. Name one with --project-dir.")
        return self.location

    def location_for_release(self, name: str) -> ProjectLocation:
        found = self.require_location()
        if self.site.project_dir or find_project(self.workspace.root):
            return found
        with self.site.fetching, self.site.turns.taking("shared", self.cancellation):
            return for_release(self.workspace, self.target, self.history, found, name)

    def require_editable_project(self) -> None:
        if self.require_location().commit:
            raise Conflict("the project comes from Git, so make this change in its repository.")

    @cached_property
    def project(self) -> RunContext:
        """The open project. Use its warehouse only within `using_warehouse`."""
        location = self.require_location()
        invocation = Invocation(
            workspace=location.workspace,
            project_dir=location.folder,
            engine=engine_for(location.target),
            variables=location.variables,
        )
        manifest = self.site.manifest.current(invocation)
        project = RunContext(invocation, self.cancellation, self.warehouses, manifest)
        self._closing.enter_context(project)
        if location.pipeline:  # Other steps may build the same nodes into other schemas.
            ids = [before + id for id in manifest.nodes for before in ("", MONITOR_PREFIX)]
            project.history.locations = locations_of(manifest, ids)
        return project

    def node(self, id: str) -> Node:
        if not (node := self.project.manifest.nodes.get(id)):
            raise NotFound(f"the project has no '{id}'.")
        return node

    @cached_property
    def warehouses(self) -> Warehouses:
        """The warehouses. A locked one raises at once, naming its holder, instead of waiting."""

        def give_up(why: str) -> None:
            self.cancellation.cancel(why.partition(" Waiting up to")[0])

        return self._closing.enter_context(Warehouses(on_wait=give_up))

    @contextmanager
    def using_warehouse(self, limit: Duration | None = PATIENCE) -> Iterator[Cancellation]:
        """Allow warehouse access within the block, and then release a DuckDB file for others."""
        with (
            time_limit(limit, self.cancellation, "waiting for the warehouse"),
            self.site.turns.taking("shared", self.cancellation),
            self.warehouses,
        ):
            yield self.cancellation

    @contextmanager
    def session(self, target: Target | None = None) -> Iterator[Session]:
        with (
            self.using_warehouse() as cancellation,
            self.warehouses[target or self.target].session(cancellation) as session,
        ):
            yield session
