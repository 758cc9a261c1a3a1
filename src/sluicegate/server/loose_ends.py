"""What a rename cannot follow, and so must tell the user of."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from sluicegate.core.errors import SluiceError
from sluicegate.pipelines.templates.analysis import gives_sql, may_read_any_key, reads_of, spells
from sluicegate.pipelines.templates.sandbox import as_template, is_template
from sluicegate.pipelines.transforms.wires import has_unknown_inputs
from sluicegate.server.editing.files import TextFile
from sluicegate.server.mentions import all_pipelines, calling_steps, script_calls, setters
from sluicegate.server.renames import Renamed, Values, loops_over, transforms_of
from sluicegate.workspace.folder import Workspace


def loose_ends(workspace: Workspace, pipeline: str, values: Values, renamed: Renamed) -> str | None:
    """`values` are those after the rename."""
    for old, new in () if renamed.are_copies else renamed.pairs():
        setting, reading = [], []
        match renamed.within:
            case ["steps"]:
                reading = list(_places_reading(values, ("steps",), old))
                reading += _parents_reading(workspace, pipeline, old)
            case ["steps", step, "transform"]:
                reading = list(_operations_reading(values, step, new))
            case ["vars", *inner]:
                setting = setters(workspace, pipeline, inner[0] if inner else old)
                reading = list(_scripts_naming(workspace, values, old))
                reading += _places_reading(values, ("vars", *inner), old)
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
        own = [("steps", id, "steps") for id in calling_steps(values, pipeline)]
        for template in _templates(values):
            pairs = {pair for read in reads_of(template) for pair in pairwise(read.path)}
            names_it = spells(template, step) and callers & pairs
            if names_it or any(may_read_any_key(template, within) for within in own):
                yield file.name


def _places_reading(values: Values, within: tuple[str, ...], key: str) -> Iterator[str]:
    """Yield the steps and other parts that get the mapping at `within`, and may look for `key`."""
    loops = [("steps", step) for name in within[1:] for step in loops_over(values, name)]
    for place, part in _parts(values):
        if place in loops:  # Its rows are followed as `item`.
            part = {name: value for name, value in part.items() if name != "for_each"}
        has_item = place in loops or (place[0] == "defaults" and loops)
        for template in _templates(part):
            reads_item = may_read_any_key(template, ("item",)) or spells(template, key)
            if may_read_any_key(template, within) or (has_item and reads_item):
                yield ".".join(place)


def _operations_reading(values: Values, step: str, renamed: str) -> Iterator[str]:
    """Yield the operations that get SQL or an input from a template's value."""
    may_get_sql = any(map(gives_sql, _templates(values.get("vars"))))
    for name, operation in transforms_of(values)[step].items():
        with suppress(SluiceError):  # A broken template is a fault already.
            if name != renamed and has_unknown_inputs(operation, may_get_sql=may_get_sql):
                yield f"steps.{step}.transform.{name}"


def _parts(values: Values) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each variable, default and step, and the pipeline's other settings, with their keys."""
    for section, parts in values.items():
        if section in ("vars", "defaults", "steps") and isinstance(parts, dict):
            yield from (((section, name), part) for name, part in parts.items())
        elif section != "description":
            yield (section,), parts


def _templates(value: Any, keys: tuple[Any, ...] = ()) -> Iterator[str]:
    """Yield each template that can be parsed."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _templates(item, (*keys, key))
    elif isinstance(value, str) and keys != ("description",):
        with suppress(SluiceError):
            is_expression = keys[-1:] in (("if",), ("for_each",))
            if is_template(template := as_template(value) if is_expression else value):
                reads_of(template)  # For its errors.
                yield template
