"""A pipeline file, read into steps and links. Templates in it are left as they are written."""

import copy
import datetime
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from sluicegate.core.errors import Place, UsageError, did_you_mean
from sluicegate.core.graph import find_cycle, reachable
from sluicegate.pipelines.spec.declaration import MAX_STEPS, Controls, Outline, Wiring
from sluicegate.pipelines.spec.kinds import action_of, kind_names
from sluicegate.pipelines.step import Action
from sluicegate.pipelines.templates.setting_types import Shape, fields_of
from sluicegate.pipelines.templates.settings_renderer import fitted
from sluicegate.pipelines.templates.values import as_json
from sluicegate.workspace.declarations import convert, unknown_key
from sluicegate.workspace.documents import Map, Seq, parse_yaml, read_text
from sluicegate.workspace.folder import Workspace

T = TypeVar("T")

FOLDER = "pipelines"
STEP_ID = r"[^\W\d]\w*"
_HOLDS_WHEN = {"": ("success",), ".failed": ("failed",), ".done": ("success", "failed")}
_COMMON_KEYS = (*fields_of(Wiring), *fields_of(Controls))


class Link(NamedTuple):
    step: str
    suffix: str

    def __str__(self) -> str:
        return self.step + self.suffix

    @property
    def statuses(self) -> frozenset[str]:
        """The ends of its step for which it holds."""
        return frozenset(_HOLDS_WHEN[self.suffix])

    def holds(self, status: str) -> bool:
        return status in self.statuses


@dataclass(frozen=True)
class Step:
    id: str
    kind: str
    place: Place
    written: Map
    """The step's keys, with those of `defaults` that are not its action's."""
    settings: Map
    """The action's keys in the long form, with those of `defaults`."""
    wiring: Wiring
    all_of: list[Link]
    any_of: list[Link]

    @property
    def action(self) -> type[Action]:
        return action_of(self.kind)

    @property
    def controls(self) -> Map:
        return _only(self.written, fields_of(Controls))

    def is_due(self, statuses: Mapping[str, str]) -> bool:
        def holding(links: list[Link]) -> Iterable[bool]:
            return (link.holds(statuses[link.step]) for link in links)

        return all(holding(self.all_of)) and (not self.any_of or any(holding(self.any_of)))


@dataclass(frozen=True)
class Pipeline:
    name: str
    written: Map
    outline: Outline
    steps: dict[str, Step]

    @cached_property
    def waits_for(self) -> dict[str, list[str]]:
        return {s.id: [link.step for link in (*s.all_of, *s.any_of)] for s in self.steps.values()}

    @property
    def heartbeat(self) -> str | None:
        schedule = self.outline.schedule
        return self.outline.heartbeat or (schedule.heartbeat if schedule else None)

    def ancestors(self, step_id: str) -> set[str]:
        return reachable([step_id], self.waits_for)

    def project_settings(self, workspace_is_project: bool) -> Map:
        """Return the project settings of `defaults.dbt`, or else of the first dbt step."""
        chosen = self.written.get("defaults", {}).get("dbt", Map(self.written.file))
        first = next((s.settings for s in self.steps.values() if s.kind == "dbt"), chosen)
        if not (workspace_is_project or chosen.get("git") or chosen.get("project")):
            chosen = first
        settings = _only(chosen, ("project", "git", "env", "vars"))
        # A held load notes the run that models miss, which is that of the dbt step.
        return _with_variables_of(first, settings)

    def project_settings_of(self, step_id: str) -> Map:
        """Return the settings by which a dbt step finds its project and its warehouse."""
        settings = _only(self.steps[step_id].settings, ("project", "git", "env", "connection"))
        return _with_variables_of(self.steps[step_id].settings, settings)

    def date_at(self, moment: datetime.datetime) -> datetime.date:
        schedule = self.outline.schedule
        return moment.astimezone(schedule.zone if schedule else datetime.UTC).date()


def _with_variables_of(step: Map, settings: Map) -> Map:
    """Add a dbt step's `vars`, unless only the running step can render them."""
    if step.get("vars") and not re.search(r"\b(steps|item)\b", as_json(step["vars"])):
        settings["vars"] = step["vars"]
    settings["command"] = "parse"
    return settings


def pipeline_files(workspace: Workspace) -> dict[str, str]:
    """Each pipeline's file, from the workspace's root, by name."""
    folder = workspace.root / FOLDER
    paths = sorted([*folder.glob("[!.]*.yaml"), *folder.glob("[!.]*.yml")])
    return {path.stem: f"{FOLDER}/{path.name}" for path in paths}


def read_pipeline(workspace: Workspace, name: str) -> Pipeline:
    files = pipeline_files(workspace)
    if name not in files:
        listed = f" There are: {', '.join(files)}." if files else f" Write {FOLDER}/{name}.yml."
        raise UsageError(f"there is no pipeline '{name}'.{did_you_mean(name, files) or listed}")
    file = files[name]
    if file.endswith(".yml") and (workspace.root / FOLDER / f"{name}.yaml").exists():
        raise UsageError(f"{name}.yaml has the same name. Rename one.", Place(file))
    return parse_pipeline(read_text(workspace.root / file, file), name, file)


def parse_pipeline(text: str, name: str, file: str) -> Pipeline:
    written = parse_yaml(text, file, strict=True)
    if not isinstance(written, Map):
        raise UsageError("a pipeline is a mapping with the key `steps`.", Place(file, 1))
    if isinstance(written.get("steps"), Map):
        _check_ids(written["steps"])
    outline = _record(written, Outline)
    if not 0 < len(outline.steps) <= MAX_STEPS:
        raise UsageError(f"a pipeline has from 1 to {MAX_STEPS:,} steps.", written.place("steps"))
    defaults = written.get("defaults", Map())
    for kind in defaults:
        _check_key(kind, kind_names(), defaults.place(kind))
        for key in defaults[kind]:
            _check_key(key, (*fields_of(action_of(kind)), *_COMMON_KEYS), defaults[kind].place(key))
    steps = {step_id: _step(step_id, written["steps"], defaults) for step_id in outline.steps}
    pipeline = Pipeline(name, written, outline, steps)
    if cycle := find_cycle(pipeline.waits_for):
        raise UsageError(
            f"these steps wait for each other in a cycle: {' -> '.join(cycle)}. Remove a link.",
            steps[cycle[0]].place,
        )
    return pipeline


def parse_link(text: str, known: Collection[str]) -> Link:
    step, dot, outcome = text.partition(".")
    if step not in known:
        hint = did_you_mean(step, known) or (" Write several as [a, b]." if "," in text else "")
        raise UsageError(f"the link '{text}' names no step.{hint}")
    if dot + outcome not in _HOLDS_WHEN:
        raise UsageError(f"'{text}' is not a link. Write {step}, {step}.failed or {step}.done.")
    return Link(step, dot + outcome)


def _check_ids(steps: Map) -> None:
    for step_id in steps:
        if not (isinstance(step_id, str) and re.fullmatch(STEP_ID, step_id)):
            raise UsageError(
                f"the id '{step_id}' must be an identifier: letters, digits and _, "
                "with no digit first.",
                steps.place(step_id),
            )


def _step(step_id: str, steps: Map, defaults: Map) -> Step:
    place, own = steps.place(step_id), steps[step_id]
    if not isinstance(own, Map):
        raise UsageError(f"the step '{step_id}' must be a mapping, such as {{sql: ...}}.", place)
    for key in own:
        _check_key(key, (*kind_names(), *_COMMON_KEYS), own.place(key))
    kinds = [key for key in own if key in kind_names()]
    if len(kinds) != 1:
        problem = f"has {' and '.join(kinds)}" if kinds else "has none"
        raise UsageError(
            f"a step has exactly one action, and '{step_id}' {problem}. "
            f"The actions are: {', '.join(kind_names())}.",
            place,
        )
    kind = kinds[0]
    given = defaults.get(kind, Map())
    common = [key for key in _COMMON_KEYS if key not in fields_of(action_of(kind))]
    written = _merged(_only(given, common), own)
    settings = _merged(_only(given, given.keys() - common), _long_form(own, kind))
    wiring = _record(_only(written, fields_of(Wiring)), Wiring)
    all_of = _links(wiring.after, written, "after", steps)
    any_of = _links(wiring.after_any, written, "after_any", steps)
    return Step(step_id, kind, place, written, settings, wiring, all_of, any_of)


def _links(texts: list[str], step: Map, key: str, steps: Map) -> list[Link]:
    links = []
    for index, text in enumerate(texts):
        try:
            links.append(parse_link(text, steps))
        except UsageError as error:
            listed = step[key]
            raise error.at(
                listed.place(index) if isinstance(listed, Seq) else step.place(key)
            ) from None
    return links


def _long_form(step: Map, kind: str) -> Map:
    action, value, place = action_of(kind), step[kind], step.place(kind)
    if isinstance(value, Map) and not action.always_short:
        return value
    settings = Map(place.file, place.line)
    if value is None:
        return settings
    if action.short is None:
        keys = ", ".join(fields_of(action))
        raise UsageError(f"`{kind}` takes a mapping, with the keys: {keys}.", place)
    settings[action.short], settings.lines[action.short] = value, step.lines[kind]
    return settings


def _record(written: Map, record: type[T]) -> T:
    return convert(fitted(written, Shape(record)), record, written.place())


def _check_key(key: Any, valid: Collection[str], place: Place) -> None:
    if key not in valid:
        raise unknown_key(key, valid, place)


def _only(written: Map, keys: Collection[str]) -> Map:
    kept = copy.copy(written)
    for key in written.keys() - keys:
        del kept[key]
    return kept


def _merged(defaults: Map, own: Map, depth: int = 1) -> Map:
    """Merge a step's keys over the defaults, and mappings such as `env` key by key."""
    merged = copy.copy(own)
    merged.lines = {**defaults.lines, **own.lines}
    merged.words = {k: v for k, v in defaults.words.items() if k not in own} | own.words
    for key, default in defaults.items():
        if key not in own:
            merged[key] = default
        elif depth and key != "auth" and isinstance(default, Map) and isinstance(own[key], Map):
            merged[key] = _merged(default, own[key], depth - 1)
    return merged
