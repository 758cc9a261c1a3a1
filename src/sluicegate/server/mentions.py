"""Where files name a pipeline or a channel. They are read as plain values, so drafts count too."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sluicegate.core.errors import SluiceError
from sluicegate.pipelines.spec.definition import pipeline_files
from sluicegate.server.editing.files import YamlFile
from sluicegate.workspace import settings
from sluicegate.workspace.folder import Workspace

Values = dict[str, Any]


def callers(workspace: Workspace, pipeline: str) -> list[YamlFile]:
    return [file for file, values in all_pipelines(workspace) if any(_calls(values, pipeline))]


def redirected(caller: YamlFile, old: str, new: str) -> Values:
    values = caller.values()
    for holder, key in list(_calls(values, old)):
        holder[key] = new
    return values


def setters(workspace: Workspace, pipeline: str, variable: str) -> list[str]:
    """The files that give a pipeline one of its variables."""
    files = [
        file.name
        for file, values in all_pipelines(workspace)
        for call, key in _calls(values, pipeline)
        if key == "name" and variable in (call.get("vars") or ())
    ]
    by_target = any(variable in target.vars for target in workspace.settings.targets.values())
    return list(dict.fromkeys([settings.FILE] * by_target + files))


def calling_steps(values: Values, pipeline: str) -> list[str]:
    steps = values.get("steps")
    named = steps.items() if isinstance(steps, dict) else ()
    return [id for id, step in named if any(_calls({"steps": {id: step}}, pipeline))]


def script_calls(values: Values) -> list[str]:
    """The `file.py:fn` of each Python step."""
    actions = (step.get("python") for step in _steps(values))
    calls = (action.get("call") if isinstance(action, dict) else action for action in actions)
    return [call for call in calls if isinstance(call, str)]


def senders(workspace: Workspace, channel: str) -> list[str]:
    """The files that would break without a channel."""
    routes = workspace.settings.incidents.routes
    alerted = [*workspace.settings.on_failure, *(to for r in routes for to in _listed(r.to))]
    files = [file.name for file, values in all_pipelines(workspace) if channel in _channels(values)]
    return [settings.FILE, *files] if channel in alerted else files


def all_pipelines(workspace: Workspace) -> Iterator[tuple[YamlFile, Values]]:
    for name in pipeline_files(workspace).values():
        with suppress(SluiceError):  # The list of pipelines says what is wrong with it.
            file = YamlFile.read(workspace, name)
            yield file, file.values()


def _calls(pipeline: Values, name: str) -> Iterator[tuple[Values, str]]:
    """Yield each mapping and key that names the pipeline."""
    for step in _steps(pipeline):
        action = step.get("pipeline")
        holder, key = (action, "name") if isinstance(action, dict) else (step, "pipeline")
        if holder.get(key) == name:
            yield holder, key


def _channels(pipeline: Values) -> list[Any]:
    actions = (action for step in _steps(pipeline) for action in _mappings_in(step))
    return [*_listed(pipeline.get("on_failure")), *(action.get("via") for action in actions)]


def _steps(pipeline: Values) -> list[Values]:
    """Return a pipeline's steps, and its `defaults`, which have the same shape."""
    defaults = pipeline.get("defaults")
    return _mappings_in(pipeline.get("steps")) + ([defaults] if isinstance(defaults, dict) else [])


def _mappings_in(value: Any) -> list[Values]:
    return [v for v in value.values() if isinstance(v, dict)] if isinstance(value, dict) else []


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
