"""Runs one step: its condition, its elements, and the attempts at each."""

import hashlib
import time
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import Cancelled, SluiceError, UsageError
from sluicegate.core.events import Emit, Event, Note
from sluicegate.core.graph import run_graph
from sluicegate.core.outcomes import now
from sluicegate.history.steps import StepKey
from sluicegate.pipelines.runtime.planner import RunPlan
from sluicegate.pipelines.runtime.results import StepResult
from sluicegate.pipelines.runtime.run_log import within
from sluicegate.pipelines.runtime.run_resources import RunResources
from sluicegate.pipelines.runtime.timeouts import time_limit
from sluicegate.pipelines.spec.declaration import MAX_ELEMENTS, Controls, Retry
from sluicegate.pipelines.spec.definition import Step
from sluicegate.pipelines.spec.validation import target_of_step
from sluicegate.pipelines.step import RunInfo, StepContext, StepFailed
from sluicegate.pipelines.templates.analysis import reads_of
from sluicegate.pipelines.templates.sandbox import as_template
from sluicegate.pipelines.templates.scope import Scope
from sluicegate.pipelines.templates.setting_types import Shape
from sluicegate.pipelines.templates.settings_renderer import render_as, rendered
from sluicegate.pipelines.templates.values import as_json, as_text
from sluicegate.workspace.profiles import Target

_LISTED = 10
"""How many failed elements, or warnings, a result spells out."""


class EnclosingRun(RunInfo, Protocol):
    """What running a step needs from its pipeline's run."""

    plan: RunPlan
    shared: RunResources
    folder: Path
    emit: Emit
    cancellation: Cancellation

    def scope_of(self, step: Step, target: Target) -> Scope: ...

    def save(self, key: StepKey, result: StepResult) -> None: ...


class StepRun:
    def __init__(self, run: EnclosingRun, step: Step) -> None:
        self._run, self._step = run, step
        self._workspace, self._target = run.plan.workspace, run.plan.target
        self._controls = Controls()

    def result(self, on_start: Callable[[], None]) -> StepResult:
        started_at, began = now(), time.perf_counter()
        try:
            result = self._conditionally(on_start)
        except SluiceError as error:
            result = self._failure(error)
        result.started_at, result.seconds = started_at, time.perf_counter() - began
        result.cut_short = result.status == "failed" and bool(self._run.cancellation.reason)
        return result

    def _conditionally(self, on_start: Callable[[], None]) -> StepResult:
        scope = self._run.scope_of(self._step, self._target)
        if not self._asks_each_element() and not self._condition_holds(scope):
            return StepResult(status="skipped", message="its `if` is false")
        on_start()
        self._controls = controls = render_as(
            self._step.controls, Controls, scope, self._workspace.mask
        )
        if controls.target or controls.profile:
            own = controls.target, controls.profile
            self._target = target_of_step(self._workspace, self._target, *own)
            scope = self._run.scope_of(self._step, self._target)
        if self._step.wiring.for_each is None:
            return self._with_retries(scope, "")
        return self._loop(scope)

    def _asks_each_element(self) -> bool:
        condition = self._step.wiring.if_
        reads = reads_of(as_template(condition)) if isinstance(condition, str) else ()
        return any(read.path[0] == "item" for read in reads)

    def _condition_holds(self, scope: Scope) -> bool:
        condition = self._step.wiring.if_
        try:
            answer = scope.evaluate(condition) if isinstance(condition, str) else condition
            if isinstance(answer, str) and answer.lower() in ("false", "no", "off", "0"):
                raise UsageError(
                    f"`if` gave the text '{answer}', and any text counts as true. "
                    "Compare it, as in `x == 'yes'`."
                )
        except SluiceError as error:
            raise error.at(self._step.written.place("if")) from None
        return bool(answer)

    def _elements(self, scope: Scope) -> dict[str, Any]:
        """Return the `for_each` items, by keys that survive an edit of the list before a resume."""
        written, place = self._step.written["for_each"], self._step.written.place("for_each")
        template = as_template(written) if isinstance(written, str) else written
        items = rendered(template, Shape(Any), scope, place)
        if not isinstance(items, list):
            got = _brief(self._workspace.mask(items))
            raise UsageError(f"`for_each` needs a list, and got {got}.", place)
        if len(items) > MAX_ELEMENTS:
            raise UsageError(
                f"`for_each` takes at most {MAX_ELEMENTS:,} elements, and got {len(items):,}. "
                "Do the work in one SQL statement.",
                place,
            )
        elements, seen = {}, Counter[str]()
        for item in items:
            text = self._workspace.mask.as_key(as_json(item))
            digest = hashlib.sha256(text.encode()).hexdigest()[:12]
            seen[digest] += 1
            elements[f"{digest}-{seen[digest]}"] = item
        return elements

    def _loop(self, scope: Scope) -> StepResult:
        elements = self._elements(scope)
        results: dict[str, StepResult] = {}

        def work(key: str) -> None:
            results[key] = self._element(scope.plus(item=elements[key]), key)
            self._run.save((self._step.id, key), results[key])

        run_graph(dict.fromkeys(elements, ()), work, self._controls.parallel)
        ordered = [(self._workspace.mask(item), results[key]) for key, item in elements.items()]
        return _combined(ordered)

    def _element(self, scope: Scope, key: str) -> StepResult:
        earlier = self._run.plan.earlier.get((self._step.id, key))
        if earlier and earlier.status == "success":
            return earlier
        try:
            if self._asks_each_element() and not self._condition_holds(scope):
                return StepResult(status="skipped", message="its `if` is false")
            return self._with_retries(scope, key)
        except SluiceError as error:
            return self._failure(error)

    def _with_retries(self, scope: Scope, element: str) -> StepResult:
        retry, cancellation = self._controls.retry or Retry(times=0), self._run.cancellation
        earlier = self._run.plan.earlier.get((self._step.id, element))
        for attempt in range(1, retry.times + 2):
            result, may_help = self._attempt(scope, element, earlier if attempt == 1 else None)
            if not may_help or cancellation.reason or attempt > retry.times:
                break
            pause = f" in {retry.wait}" if retry.wait else ""
            cause = result.message.partition("\n")[0]
            again = f"Attempt {attempt} of {retry.times + 1} failed, trying again{pause}: {cause}"
            self._run.emit(Note(again, "warn", step=self._step.id))
            try:
                cancellation.sleep(retry.wait.seconds if retry.wait else 0)
            except Cancelled:
                break
        if attempt > 1:
            result.warnings.append(f"This was attempt {attempt} of {retry.times + 1}.")
        return result

    def _attempt(
        self, scope: Scope, element: str, earlier: StepResult | None
    ) -> tuple[StepResult, bool]:
        """The result, and whether another attempt may help."""
        result, mask = StepResult(status="success"), self._workspace.mask
        try:
            with self._run.cancellation.child() as cancellation:
                context = self._context(scope, element, cancellation, result, earlier)
                action = render_as(self._step.settings, self._step.action, scope, mask)
                with (
                    self._run.shared.turns.taking(action.access(self._target), cancellation),
                    time_limit(self._controls.timeout, cancellation, "the step"),
                ):
                    result.outputs = dict(action.run(context))
            return result, False
        except SluiceError as error:
            cause = error
        except MemoryError:
            cause = SluiceError("the step ran out of memory. Give it more, or less to hold.")
        except Exception as error:
            self._run.emit(Note(traceback.format_exc(), "debug", step=self._step.id))
            cause = SluiceError(f"{type(error).__name__}: {error}")
        failure = self._failure(cause)
        failure.warnings, failure.kept = result.warnings, result.kept
        return failure, not isinstance(cause, UsageError)

    def _context(
        self,
        scope: Scope,
        element: str,
        cancellation: Cancellation,
        result: StepResult,
        earlier: StepResult | None,
    ) -> StepContext:
        """Build the step's context, which records its warnings and conclusion in `result`."""

        def emit(event: Event) -> None:
            match event:
                case Note(text, "warn", step=None) if len(result.warnings) < _LISTED:
                    result.warnings.append(self._workspace.mask(text))
            self._run.emit(within(self._step.id, event))

        def conclude(text: str) -> None:
            result.message = self._workspace.mask(text)

        def keep(facts: Mapping[str, Any]) -> None:
            result.kept.update(facts)
            unfinished = StepResult(status="failed", cut_short=True, kept=result.kept)
            self._run.save((self._step.id, element), unfinished)

        # Another profile's target must not undo the run's overrides of channels.
        overrides = self._controls.target or self._run.plan.target.name
        return StepContext(
            id=self._step.id,
            run=self._run,
            workspace=self._workspace,
            target=self._target,
            warehouses=self._run.shared.warehouses,
            variables=self._run.plan.variables,
            written=self._step.settings,
            cancellation=cancellation,
            timeout=self._controls.timeout.seconds if self._controls.timeout else None,
            emit=emit,
            conclude=conclude,
            render=scope.render,
            send=partial(self._run.shared.send, overrides, cancellation),
            folder=self._run.folder / "-".join(filter(None, [self._step.id, element])),
            keep=keep,
            earlier=earlier,
        )

    def _failure(self, error: SluiceError) -> StepResult:
        return StepResult(
            status="failed",
            message=self._workspace.mask(error.message),
            place=error.place or self._step.place,
            outputs=dict(error.outputs) if isinstance(error, StepFailed) else {},
        )


def _combined(ordered: list[tuple[Any, StepResult]]) -> StepResult:
    failed = [(item, result) for item, result in ordered if result.status == "failed"]
    skipped = sum(result.status == "skipped" for _, result in ordered)
    whole = StepResult(
        status="failed" if failed else "success",
        message=f"Ran for {len(ordered) - skipped:,} of {len(ordered):,} elements",
        warnings=[warning for _, result in ordered for warning in result.warnings][:_LISTED],
        outputs={"items": [result.readable() for _, result in ordered]},
    )
    if failed:
        lines = [f"{_brief(item)}: {result.message}" for item, result in failed[:_LISTED]]
        lines += [f"... and {len(failed) - _LISTED:,} more"] if failed[_LISTED:] else []
        whole.message = "\n".join([f"{len(failed):,} of {len(ordered):,} elements failed", *lines])
        whole.place = failed[0][1].place
    return whole


def _brief(value: Any) -> str:
    text = as_text(value)
    return text if len(text) <= 100 else f"{text[:97]}..."
