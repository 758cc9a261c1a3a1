"""What one command is run with."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sluicegate.core.events import Emit, ignore
from sluicegate.engines.base.dialects import Dialect
from sluicegate.engines.base.engine import Engine
from sluicegate.jinja.environment import Surroundings
from sluicegate.jinja.functions import plain_data
from sluicegate.sql.clock import Clock
from sluicegate.workspace.folder import Workspace

if TYPE_CHECKING:
    from sluicegate.sql.analysis.query_analysis import QueryAnalysis
    from sluicegate.workspace.analysis_cache import AnalysisCache


@dataclass(frozen=True)
class Invocation:
    workspace: Workspace
    project_dir: Path
    engine: Engine
    variables: Mapping[str, Any] = field(default_factory=dict)
    """From `--vars`."""
    flags: Mapping[str, Any] = field(default_factory=dict)
    """The command's flags in lower case, and its name as `which`."""
    emit: Emit = ignore
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    clock: Clock | None = None
    """Set when an earlier run is made again."""

    @property
    def is_trial(self) -> bool:
        """Whether models read few rows or none, so that the run proves nothing of any other."""
        return bool(self.flags.get("empty") or self.flags.get("sample"))

    @cached_property
    def analyses(self) -> "AnalysisCache[QueryAnalysis]":
        """Gives what is read from a query, which is parsed once and then cached on disk."""
        from sluicegate.sql.analysis.query_analysis import QueryAnalysis, analyse
        from sluicegate.workspace.analysis_cache import AnalysisCache

        return AnalysisCache(self.workspace, self.engine.dialect, "queries", QueryAnalysis, analyse)

    @cached_property
    def surroundings(self) -> Surroundings:
        variables = plain_data(dict(self.variables))
        environ = self.workspace.environ
        dialect = Dialect.of(self.workspace.settings.dialect, self.engine)
        return Surroundings(
            environ,
            variables,
            self.engine,
            {**self.flags, "project_dir": str(self.project_dir)},
            self.emit,
            self.id,
            self.started_at,
            dialect,
            self.clock,
        )
