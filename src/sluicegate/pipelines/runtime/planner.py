"""Decides what a run will do, and refuses one that cannot work, before any step starts."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, Literal

import msgspec
import yaml

from sluicegate.core.errors import Place, UsageError, did_you_mean
from sluicegate.core.outcomes import now
from sluicegate.engines.base.engine import Engine, engine_for
from sluicegate.history.runs import Run, find_runs, stamp
from sluicegate.history.steps import StepKey, steps_of_run
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.repeats import refuse_repeats
from sluicegate.pipelines.runtime.results import StepResult, restored
from sluicegate.pipelines.runtime.run_state import as_it_stands, seconds_worked
from sluicegate.pipelines.spec.definition import Pipeline, read_pipeline
from sluicegate.pipelines.spec.passwords import find_passwords
from sluicegate.pipelines.spec.validation import Faults, find_faults
from sluicegate.pipelines.templates.scope import Scope
from sluicegate.pipelines.templates.setting_types import Shape
from sluicegate.pipelines.templates.settings_renderer import rendered
from sluicegate.pipelines.templates.values import as_json, plain
from sluicegate.workspace import settings
from sluicegate.workspace.documents import parse_yaml, place_in
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.masker import MASK
from sluicegate.workspace.profiles import Target

Trigger = Literal["manual", "schedule", "backfill", "parent", "step"]
Variables = Mapping[str, Any]

_NONE: Variables = MappingProxyType({})


@dataclass(frozen=True)
class RunPlan:
    workspace: Workspace
    pipeline: Pipeline
    target: Target
    record: Run
    variables: dict[str, Any] = field(default_factory=dict)
    settled: Mapping[str, StepResult] = field(default_factory=dict)
    """Steps that are not run again, because an earlier result stands."""
    earlier: Mapping[StepKey, StepResult] = field(default_factory=dict)
    """What the steps that failed can go on from."""
    only: str | None = None

    @property
    def date(self) -> datetime.date:
        return datetime.date.fromisoformat(self.record.details["date"])

    @property
    def url(self) -> str | None:
        return url_of(self.workspace, self.record)

    def scope(self, engine: Engine) -> Scope:
        """What every template of the run can read."""
        run = {"id": self.record.id, "pipeline": self.pipeline.name, "date": self.date}
        target = engine.public_settings() | {
            "name": engine.target.name,
            "profile": engine.target.profile,
            "type": engine.name,
            "database": engine.database,
            "schema": engine.schema,
        }
        names = {"vars": self.variables, "run": run | {"url": self.url or ""}, "target": target}
        return Scope(self.workspace.template_names(self.variables) | names, engine)


def plan_run(
    workspace: Workspace,
    name: str,
    target: Target,
    *,
    variables: Variables = _NONE,
    date: datetime.date | None = None,
    trigger: Trigger = "manual",
    parent_id: str | None = None,
    for_step: str | None = None,
) -> RunPlan:
    """Plan a new run. `variables` are not rendered. With `for_step`, only that step is checked."""
    plan = _fresh(workspace, read_pipeline(workspace, name), target, date)
    recorded = {k: MASK if workspace.mask.reveals(v) else v for k, v in variables.items()}
    given = "" if parent_id else _as_yaml(recorded)
    plan.record.parent_id = parent_id
    plan.record.details.update(trigger=trigger, vars=given)
    return _checked(plan, variables, for_step)


def plan_draft(workspace: Workspace, pipeline: Pipeline, target: Target) -> RunPlan:
    """Return an unchecked plan, for rendering parts of a pipeline that is being edited."""
    return _with_variables(_fresh(workspace, pipeline, target, None), {})


def plan_as_run(workspace: Workspace, pipeline: Pipeline, target: Target, record: Run) -> RunPlan:
    """Return an unchecked plan with an earlier run's date, and what is known of its variables."""
    given = {name: value for name, value in _recorded(record).items() if MASK not in as_json(value)}
    return _with_variables(RunPlan(workspace, pipeline, target, record), given)


def has_all_variables(record: Run) -> bool:
    """Those that hold a secret are not recorded, nor those that a parent pipeline gave."""
    return not record.parent_id and MASK not in record.details["vars"]


def _recorded(record: Run) -> dict[str, Any]:
    return dict(parse_yaml(record.details["vars"], "--vars") or {})


def _fresh(
    workspace: Workspace, pipeline: Pipeline, target: Target, date: datetime.date | None
) -> RunPlan:
    record = new_record(pipeline.name, date or pipeline.date_at(now()))
    return RunPlan(workspace, pipeline, target, record)


def new_record(name: str, date: datetime.date, trigger: Trigger = "manual") -> Run:
    details = {"date": str(date), "trigger": trigger, "vars": "", "commits": {}}
    return Run(kind="pipeline", name=name, details=details)


def url_of(workspace: Workspace, record: Run) -> str | None:
    base = workspace.environ.get("SLUICE_PUBLIC_URL")
    return f"{base.rstrip('/')}/runs/{record.id}" if base else None


def plan_resume(
    workspace: Workspace,
    record: Run,
    target: Target,
    history: History,
    variables: Variables = _NONE,
) -> RunPlan:
    """Plan a run's resume from its failed steps. The file is read anew, so that a fix applies."""
    pipeline = read_pipeline(workspace, record.name)
    given = _recorded(record)
    for name in given.keys() - variables.keys():
        if MASK in as_json(given[name]):
            raise UsageError(f"the variable '{name}' held a secret. Pass it again with --vars.")
    results = {key: restored(text) for key, text in steps_of_run(history, record.id).items()}
    unfinished = {
        step.id
        for step in pipeline.steps.values()
        if (result := results.get((step.id, ""))) is None or result.fails_run(step.wiring)
    }
    refuse_repeats(pipeline, results, unfinished)
    outdated = {step_id for step_id in pipeline.steps if pipeline.ancestors(step_id) & unfinished}
    settled = {s: results[s, ""] for s in pipeline.steps.keys() - unfinished - outdated}
    earlier = {key: result for key, result in results.items() if key[0] in unfinished - outdated}
    details = {k: v for k, v in record.details.items() if k != "summary"} | {
        "resumes": record.details.get("resumes", 0) + 1,
        "resumed_at": stamp(now()),
        "earlier_seconds": seconds_worked(as_it_stands(record, history, workspace)),
        "kept": sorted(settled),
    }
    record = msgspec.structs.replace(record, status="running", finished_at=None, details=details)
    plan = RunPlan(workspace, pipeline, target, record, settled=settled, earlier=earlier)
    return _checked(plan, {**given, **variables})


def plan_single_step(plan: RunPlan, step_id: str, history: History) -> RunPlan:
    """Return a plan for one step alone, with the outputs that its ancestors last had."""
    pipeline = plan.pipeline
    if step_id not in pipeline.steps:
        hint = did_you_mean(step_id, pipeline.steps)
        raise UsageError(f"'{pipeline.name}' has no step '{step_id}'.{hint}")
    latest: dict[StepKey, str] = {}
    for run in find_runs(history, kind="pipeline", name=pipeline.name):
        latest = steps_of_run(history, run.id) | latest
    never = StepResult(status="skipped", message="has not run yet")
    settled = {
        other: restored(latest[other, ""]) if (other, "") in latest else never
        for other in pipeline.ancestors(step_id)
    }
    plan.record.details.update(trigger="step", step=step_id)
    return replace(plan, settled=settled, only=step_id)


def _checked(plan: RunPlan, given: Variables, for_step: str | None = None) -> RunPlan:
    plan.workspace.mask.spare([plan.pipeline.name, *plan.pipeline.steps])
    for password in find_passwords(plan.pipeline.written).texts:
        plan.workspace.mask.hide(password)
    faults = find_faults(plan.pipeline, plan.workspace, plan.target, given.keys())
    others = {("steps", id) for id in plan.pipeline.steps if for_step and id != for_step}
    if faults := [fault for fault in faults if fault.keys[:2] not in others]:
        raise Faults(faults)
    return _with_variables(plan, given)


def _with_variables(plan: RunPlan, given: Variables) -> RunPlan:
    """Add the variables: those given, over the target's, over the file's."""
    overrides = plan.workspace.settings.targets.get(plan.target.name)
    own = plan.pipeline.written.get("vars", {})
    written = {name: (value, place_in(own, name, Place(""))) for name, value in own.items()}
    for name, value in overrides.vars.items() if overrides else ():
        written[name] = value, Place(settings.FILE)
    plan.variables.update(given)
    scope = plan.scope(engine_for(plan.target))
    # What only the target declares comes first, so that the file's variables can read it.
    for name in sorted(written, key=own.__contains__):
        if name not in given:
            value, place = written[name]
            plan.variables[name] = rendered(value, Shape(Any), scope, place)
    return plan


def _as_yaml(variables: dict[str, Any]) -> str:
    """Serialize variables as YAML, which unlike JSON keeps dates."""
    return yaml.safe_dump(plain(variables), sort_keys=True) if variables else ""
