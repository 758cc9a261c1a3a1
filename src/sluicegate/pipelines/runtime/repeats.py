"""Refuses a resume that, because the file was edited, would repeat work that had succeeded."""

from collections.abc import Mapping

from sluicegate.core.errors import UsageError
from sluicegate.history.steps import StepKey
from sluicegate.pipelines.runtime.results import StepResult
from sluicegate.pipelines.spec.definition import Pipeline

_OTHERWISE = "To repeat that work, start a new run."


def refuse_repeats(
    pipeline: Pipeline, results: Mapping[StepKey, StepResult], unfinished: set[str]
) -> None:
    """`unfinished` are the steps that the resume starts from."""
    had = {step_id for step_id, _ in results}
    worked = {key[0] for key, each in results.items() if each.status == "success" or each.kept}
    gone, new = sorted(worked - pipeline.steps.keys()), sorted(pipeline.steps.keys() - had)
    if gone and new:
        raise UsageError(
            f"this run did the work of {_listed(gone)}, which the file no longer has, and has no "
            f"result for {_listed(new)}. If that is a rename, a resume would do the work twice. "
            f"Put the old name back, resume, and rename it afterwards. {_OTHERWISE}",
            pipeline.steps[new[0]].place,
        )
    ended = {step_id: each.status for (step_id, element), each in results.items() if not element}
    may_be_renamed = any(ended[each] == "failed" for each in ended.keys() - pipeline.steps.keys())
    for step in pipeline.steps.values():
        above = pipeline.ancestors(step.id) & unfinished
        if not above or ended.get(step.id) != "success":
            continue
        # A step that ran in answer to a failure, as after `x.done`, is meant to run again.
        statuses = {each: ended.get(each, "failed") for each in pipeline.waits_for[step.id]}
        if not ((above & had or may_be_renamed) and step.is_due(statuses)):
            raise UsageError(
                f"'{step.id}' succeeded in this run, and now waits for {_listed(sorted(above))}, "
                "so a resume would run it twice. Take that link out, resume, and put it back "
                f"afterwards. {_OTHERWISE}",
                step.place,
            )


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
