"""Runs a pipeline's steps along their links, and keeps the record of it."""

import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.events import Emit, Finished, Note, Planned, Started
from sluicegate.core.graph import run_graph
from sluicegate.history.runs import find_runs, save_outcomes, save_run
from sluicegate.history.steps import (
    StepKey,
    forget_older_successes,
    forget_steps,
    save_step,
    steps_of_run,
)
from sluicegate.pipelines.runtime.alerts import call_heartbeat, channels_of
from sluicegate.pipelines.runtime.attempts import StepRun
from sluicegate.pipelines.runtime.planner import RunPlan, plan_resume, plan_run
from sluicegate.pipelines.runtime.results import StepResult, stored
from sluicegate.pipelines.runtime.run_log import log_of, logging_to
from sluicegate.pipelines.runtime.run_resources import RunResources
from sluicegate.pipelines.runtime.summary import failure_reason, summarize
from sluicegate.pipelines.runtime.timeouts import time_limit
from sluicegate.pipelines.spec.declaration import MAX_DEPTH
from sluicegate.pipelines.spec.definition import Step
from sluicegate.pipelines.step import DbtProject, Outputs, StepContext, StepFailed
from sluicegate.pipelines.steps.dbt import Dbt
from sluicegate.pipelines.templates.scope import Scope
from sluicegate.pipelines.templates.settings_renderer import render_as
from sluicegate.workspace.profiles import Target

SIDE_BY_SIDE = 32


class PipelineRun:
    def __init__(
        self,
        plan: RunPlan,
        shared: RunResources,
        folder: Path,
        emit: Emit,
        parent: "PipelineRun | None" = None,
    ) -> None:
        self.plan, self.shared, self.folder, self.emit = plan, shared, folder, emit
        self.id, self.pipeline = plan.record.id, plan.pipeline.name
        self.date, self.url = plan.date, plan.url
        self.backfill = shared.unsent is not None
        self.checkouts = shared.checkouts
        self.cancellation = Cancellation()
        self._stop = Cancellation()
        """The caller's. Unlike `cancellation`, the run's own timeout does not fire it."""
        self.results = dict(plan.settled)
        self._callers: list[PipelineRun] = [*parent._callers, parent] if parent else []

    def execute(self, cancellation: Cancellation) -> None:
        """Run the steps, and note in the record how they ended. `conclude` saves it."""
        record, self._stop = self.plan.record, cancellation
        try:
            with (
                cancellation.interrupting(
                    lambda: self.cancellation.cancel(cancellation.reason or "cancelled")
                ),
                time_limit(self.plan.pipeline.outline.timeout, self.cancellation, "the run"),
            ):
                self._run_steps()
            reason = failure_reason(self.plan, self.results, self.cancellation.reason)
        except SluiceError as error:
            reason = str(error)
        except Exception as error:
            self.emit(Note(traceback.format_exc(), "debug"))
            reason = f"{type(error).__name__}: {error}"
        record.status = (
            "success" if not reason else "cancelled" if cancellation.reason else "failed"
        )
        record.finished_at = self.shared.clock()
        record.details["summary"] = summarize(self.plan, self.results, reason)

    def conclude(self, emit: Emit) -> None:
        """Save the record, and hand its alerts to the courier, which reports to `emit`."""
        record = self.plan.record
        try:
            save_run(self.shared.history, record)
        finally:
            if not self.backfill and not self.plan.only:
                self._notify(emit)
        if record.status == "success" and not self.plan.only:
            forget_older_successes(self.shared.history, self.pipeline, self.id)

    def _run_steps(self) -> None:
        plan, history = self.plan, self.shared.history
        going_on = {step_id for step_id, _ in plan.earlier} | plan.settled.keys()
        with history.transaction():
            save_run(history, plan.record)
            outdated = [key for key in steps_of_run(history, self.id) if key[0] not in going_on]
            forget_steps(history, self.id, outdated)
        waits_for: Mapping[str, Collection[str]] = plan.pipeline.waits_for
        if plan.only:
            waits_for = {plan.only: ()}
        if "resumes" in plan.record.details:
            kept = ", ".join(plan.record.details["kept"])
            self.emit(Note(f"Resumed, keeping the results of {kept}." if kept else "Resumed."))
        self.emit(Planned(len(waits_for.keys() - plan.settled.keys())))
        run_graph(waits_for, self._run_step, SIDE_BY_SIDE)

    def _run_step(self, step_id: str) -> None:
        if step_id in self.results:
            return
        step = self.plan.pipeline.steps[step_id]
        awaited = {
            name: self.results[name].status for name in self.plan.pipeline.waits_for[step_id]
        }
        if self.cancellation.reason:
            result = StepResult(status="skipped", cut_short=True)
        elif self.plan.only or step.is_due(awaited):
            started = Started(f"step.{self.pipeline}.{step_id}", step_id, "step", step=step_id)
            result = StepRun(self, step).result(lambda: self.emit(started))
            if result.cut_short and self._stop.reason:
                result.status, result.message, result.place = "cancelled", self._stop.reason, None
        else:
            result = StepResult(status="skipped")
        self.results[step_id] = result
        outcome = result.outcome(self.pipeline, step_id)
        with self.shared.history.transaction():
            self.save((step_id, ""), result)
            save_outcomes(self.shared.history, self.id, [outcome])
        self.emit(Finished(outcome, step=step_id))

    def save(self, key: StepKey, result: StepResult) -> None:
        save_step(self.shared.history, self.id, key, stored(result, self.plan.workspace.mask))

    def scope_of(self, step: Step, target: Target) -> Scope:
        scope = self.plan.scope(self.shared.warehouses[target].engine)
        ancestors = self.plan.pipeline.ancestors(step.id)
        ended = self.results.copy()
        steps = {name: result.readable() for name, result in ended.items() if name in ancestors}
        return scope.plus(steps=steps, run=_Run(scope.names["run"], self._summary_so_far))

    def _summary_so_far(self) -> str:
        results = self.results.copy()
        return summarize(self.plan, results, failure_reason(self.plan, results, None))

    def _notify(self, emit: Emit) -> None:
        plan, courier = self.plan, self.shared.courier
        if plan.record.status == "success":
            if heartbeat := plan.pipeline.heartbeat:
                courier.start(lambda: call_heartbeat(plan, heartbeat, emit))
            return
        # A failure that reaches a calling pipeline is told there, so that a channel hears once.
        theirs = {name for caller in self._callers for name in channels_of(caller.plan)}
        channels = [name for name in channels_of(plan) if name not in theirs]
        summary = plan.record.details["summary"]
        about = {"pipeline": self.pipeline, "run_id": self.id, "status": plan.record.status}
        courier.alert(plan.workspace, plan.target.name, channels, summary, emit, about, self.url)

    def dbt_project(self, step: StepContext) -> DbtProject:
        pipeline, workspace = self.plan.pipeline, self.plan.workspace
        written = pipeline.project_settings((workspace.root / "dbt_project.yml").exists())
        scope = self.scope_of(pipeline.steps[step.id], step.target)
        return render_as(written, Dbt, scope, workspace.mask).located(
            replace(step, written=written)
        )

    def run_child(self, step: StepContext, name: str, variables: Mapping[str, Any]) -> Outputs:
        if len(self._callers) + 1 >= MAX_DEPTH:
            raise UsageError(f"pipelines are nested more than {MAX_DEPTH} deep. Is there a cycle?")
        plan = self._plan_child(step, name, variables)
        plan.record.details["commits"] = self.checkouts.commits
        step.keep({"run_id": plan.record.id})
        root = [*self._callers, self][0]
        log = log_of(step.workspace, plan.record, root.plan.record)
        with logging_to(log, step.workspace, step.emit) as emit:
            child = PipelineRun(plan, self.shared, step.folder, emit, self)
            child.execute(step.cancellation)
        child.conclude(root.emit)  # Only that log outlasts the deliveries.
        outputs = {"steps": {name: result.readable() for name, result in child.results.items()}}
        if plan.record.status != "success":
            raise StepFailed(plan.record.details["summary"], outputs)
        step.conclude(f"Ran the pipeline {name}")
        return outputs

    def _plan_child(self, step: StepContext, name: str, variables: Mapping[str, Any]) -> RunPlan:
        history, earlier_id = self.shared.history, step.earlier and step.earlier.kept.get("run_id")
        for record in find_runs(history, id=earlier_id, name=name) if earlier_id else ():
            step.keep(
                {"run_id": record.id}
            )  # If it is refused, the next resume must not start anew.
            return plan_resume(step.workspace, record, step.target, history, variables)
        return plan_run(
            step.workspace,
            name,
            step.target,
            variables=variables,
            date=self.date,
            trigger="parent",
            parent_id=self.id,
        )


class _Run(dict[str, Any]):
    """`run` in templates. Its summary is written only for a step that reads it."""

    def __init__(self, facts: Mapping[str, Any], summary: Callable[[], str]) -> None:
        super().__init__(facts)
        self._summary = summary

    def __missing__(self, key: str) -> str:
        if key != "summary":
            raise KeyError(key)
        return self._summary()
