"""What a pipeline's file says of its schedule, even while its steps are unfinished or broken."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from time import time
from typing import Any, NamedTuple

from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.pipelines.spec.declaration import Outline, Schedule
from sluicegate.pipelines.spec.definition import pipeline_files, read_pipeline
from sluicegate.pipelines.templates.setting_types import Shape, fields_of
from sluicegate.pipelines.templates.settings_renderer import fitted
from sluicegate.workspace.declarations import convert
from sluicegate.workspace.documents import Map, parse_yaml, read_text
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.profiles import Target, embedded_target

_SILENT_FOR = timedelta(seconds=90)
"""After this long a scheduler counts as gone. `scheduler --once` may be run each minute."""


class Scheduling(NamedTuple):
    schedule: Schedule
    on_failure: list[str]
    has_steps: bool


class Doubt(NamedTuple):
    """Something in a schedule that is likely a mistake."""

    key: str
    message: str


def read_scheduling(workspace: Workspace, name: str) -> Scheduling | None:
    """Return None if the file has no schedule. Raises only if there is no telling."""
    if not (file := pipeline_files(workspace).get(name)):
        return None
    written = parse_yaml(read_text(workspace.root / file, file), file, strict=True)
    if written is None:
        return None
    if not isinstance(written, Map) or written.keys() - fields_of(Outline):
        read_pipeline(workspace, name)  # It says what is wrong, as a misspelled `schedule` is.
    if not (schedule := _setting(written, "schedule", Schedule | None)):
        return None
    channels = []
    with suppress(UsageError):  # The run reports it.
        channels = _setting(written, "on_failure", list[str])
    return Scheduling(schedule, channels, bool(written.get("steps")))


def _setting(written: Map, key: str, kind: Any) -> Any:
    return convert(fitted(written.get(key), Shape(kind)), kind, written.place(key))


def scheduled_target(workspace: Workspace, schedule: Schedule, given: str | None) -> Target:
    """Return the target of scheduled runs. `given` is the scheduler's own `--target`."""
    return workspace.target(given or workspace.environ.get("SLUICE_TARGET") or schedule.target)


def doubts_about(schedule: Schedule, workspace: Workspace, given: str | None) -> list[Doubt]:
    """They stop no run by hand, which ignores the schedule."""
    doubts = []
    if len(schedule.cron.split()) == 6:
        said = "this cron has six fields, so its first is the second, and not the minute."
        doubts.append(Doubt("cron", said))
    try:
        target = scheduled_target(workspace, schedule, given)
    except UsageError as error:
        return [*doubts, Doubt("target", f"scheduled runs cannot start: {error.message}")]
    known = [workspace.target(given).name, *workspace.settings.targets] if _is_new(target) else []
    if known and target.name not in known:
        said = (
            f"there is no profiles.yml, so the target '{target.name}' would be a new, empty "
            f"warehouse.{did_you_mean(target.name, known)} If that is meant, list it under "
            "`targets` in sluice.yml."
        )
        doubts.append(Doubt("target", said))
    return doubts


def _is_new(target: Target) -> bool:
    is_embedded = target == embedded_target(target.root, target.name)
    return is_embedded and not (target.root / target.settings["path"]).exists()


def pulse_file(workspace: Workspace) -> Path:
    """A scheduler touches it at each look at the files, and deletes it when it is stopped."""
    return workspace.state_dir / "scheduler"


def is_scheduler_running(workspace: Workspace) -> bool:
    """Whether one watches this folder. Another copy that shares the history is not seen."""
    with suppress(FileNotFoundError):
        return time() - pulse_file(workspace).stat().st_mtime < _SILENT_FOR.total_seconds()
    return False
