"""What a rename cannot follow, and so must tell the user of."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from sluicegate.core.errors import SluiceError
from sluicegate.pipelines.templates.analysis import reads_of, spells
from sluicegate.pipelines.templates.sandbox import as_template, is_template
from sluicegate.server.editing.files import TextFile
from sluicegate.server.mentions import all_pipelines, calling_steps, script_calls, setters
from sluicegate.server.renames import Renamed, Values, loops_over
from sluicegate.workspace.folder import Workspace


def loose_ends(workspace: Workspace, pipeline: str, values: Values, renamed: Renamed) -> str | None:
    """`values` are those after the rename."""
    for old, new in () if renamed.are_copies else renamed.pairs():
        setting, reading = [], []
        match renamed.within:
            case ["steps"]:
                reading = list(_parents_reading(workspace, pipeline, old))
            case ["vars", *inner]:
                setting = setters(workspace, pipeline, inner[0] if inner else old)
                reading = list(_scripts_naming(workspace, values, old))
                reading += _places_reading(values, inner[0], old) if inner else ()
        claims = {"is also set in": setting, "may still be read in": reading}
        if found := [f"{how} {', '.join(dict.fromkeys(at))}" for how, at in claims.items() if at]:
            return f"'{old}' {', and '.join(found)}. Rename it to '{new}' there too."
    return None


def _scripts_naming(workspace: Workspace, values: Values, word: str) -> Iterator[str]:
    """A script gets all the variables, and may read them in any way."""
    for call in script_calls(values):
        with suppress(SluiceError):
            script = TextFile.read(workspace, call.rpartition(":")[0])
            if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", script.text):
                yield script.name


def _parents_reading(workspace: Workspace, pipeline: str, step: str) -> Iterator[str]:
    """Yield the files that read `steps.CALLER.steps.STEP`, also by way of a pipeline between."""
    files = list(all_pipelines(workspace))
    callers = {("steps", id) for _, values in files for id in calling_steps(values, pipeline)}
    for file, values in files:
        for template, paths in _templates(values):
            if spells(template, step) and any(callers & set(pairwise(path)) for path in paths):
                yield file.name


def _places_reading(values: Values, variable: str, key: str) -> Iterator[str]:
    """Yield the steps and other parts that get a variable's rows, and may look for an old key."""
    loops = loops_over(values, variable)
    for section in ("vars", "defaults", "steps"):
        parts = values.get(section)
        for name, part in parts.items() if isinstance(parts, dict) else ():
            found = list(_templates(part))
            paths = {path for _, each in found for path in each}
            is_loop = section == "steps" and name in loops
            has_rows = any(path[:2] == ("vars", variable) for path in paths)
            may_have_rows = has_rows or is_loop or (section == "defaults" and loops)
            names_it = may_have_rows and any(spells(template, key) for template, _ in found)
            if names_it or (is_loop and ("item",) in paths):
                yield f"{section}.{name}"


def _templates(value: Any, key: Any = None) -> Iterator[tuple[str, list[tuple[str, ...]]]]:
    """Yield each template that can be parsed, and the paths that it reads."""
    if isinstance(value, dict | list):
        for inner, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _templates(item, inner)
    elif isinstance(value, str):
        with suppress(SluiceError):
            if is_template(template := as_template(value) if key in ("if", "for_each") else value):
                yield template, [read.path for read in reads_of(template)]
