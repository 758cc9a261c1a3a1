"""Samples a step's rows outside a run."""

import copy
from collections.abc import Callable, Iterator, Mapping

from sluicegate.core.errors import UsageError
from sluicegate.engines.base.engine import engine_for
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.planner import RunPlan, plan_single_step
from sluicegate.pipelines.spec.declaration import Controls
from sluicegate.pipelines.spec.validation import target_of_step
from sluicegate.pipelines.steps.transform import Transform
from sluicegate.pipelines.templates.settings_renderer import render_as
from sluicegate.pipelines.transforms.operations import Operation
from sluicegate.workspace.documents import Map
from sluicegate.workspace.profiles import Target


def operations_of(plan: RunPlan, step_id: str) -> tuple[Mapping[str, Operation], Target]:
    """Return a step's operations and target, rendered with its ancestors' last outputs.

    A step that writes a table in another way is taken as a read of that table.
    """
    with History(plan.workspace, plan.target.name) as history:
        plan = plan_single_step(plan, step_id, history)
    step, mask = plan.pipeline.steps[step_id], plan.workspace.mask
    outputs = {name: result.readable() for name, result in plan.settled.items()}
    scope = plan.scope(engine_for(plan.target)).plus(steps=outputs)
    own, target = render_as(step.controls, Controls, scope, mask), plan.target
    if own.target or own.profile:
        target = target_of_step(plan.workspace, target, own.target, own.profile)
        scope = plan.scope(engine_for(target)).plus(steps=outputs)

    def render(settings: Map) -> dict[str, Operation]:
        return render_as(settings, Transform, scope, mask).operations

    if step.kind == "transform":
        is_spelled_out = isinstance(step.settings.get("operations"), Map)
        return _OnDemand(step.settings, render) if is_spelled_out else render(step.settings), target
    if "into" not in step.settings:
        raise UsageError(f"a `{step.kind}` step has no table to sample.", step.place)
    return {step_id: Operation(read=scope.render(str(step.settings["into"])))}, target


class _OnDemand(Mapping[str, Operation]):
    """Renders an operation only when it is read, so that the others may be unfinished.

    All their names are known, since a name in SQL means an operation if there is one so named.
    """

    def __init__(self, settings: Map, render: Callable[[Map], dict[str, Operation]]) -> None:
        self._settings, self._written, self._render = settings, settings["operations"], render

    def __getitem__(self, name: str) -> Operation:
        settings, alone = copy.copy(self._settings), copy.copy(self._written)
        alone.clear()
        alone[name], settings["operations"] = self._written[name], alone
        return self._render(settings)[name]

    def __contains__(self, name: object) -> bool:
        return name in self._written

    def __iter__(self) -> Iterator[str]:
        return map(str, self._written)

    def __len__(self) -> int:
        return len(self._written)
