"""`run.summary`: plain text that can be sent to people as it is."""

import textwrap
from collections.abc import Iterator, Mapping

from sluicegate.pipelines.runtime.planner import RunPlan
from sluicegate.pipelines.runtime.results import StepResult

Results = Mapping[str, StepResult]

LISTED_STEPS = 30
"""A longer pipeline lists only the steps that failed or warned."""
_WORDS = {"success": "ok", "failed": "FAILED"}


def failure_reason(plan: RunPlan, results: Results, stopped: str | None) -> str | None:
    """Why the run has not succeeded, if it has not."""
    ran = results.keys() - plan.settled.keys()
    steps = [step for step in plan.pipeline.steps.values() if step.id in ran]
    if any(results[step.id].cut_short for step in steps):
        return stopped or "it was stopped"
    failed = [step.id for step in steps if results[step.id].fails_run(step.wiring)]
    return f"the step{'s' * (len(failed) > 1)} {_listed(failed)} failed" if failed else None


def summarize(plan: RunPlan, results: Results, failure: str | None) -> str:
    """Return a run's summary, most important first, since chat channels cut long messages."""
    ended = {step_id: results[step_id] for step_id in plan.pipeline.steps if step_id in results}
    sections = [
        _heading(plan, failure),
        *_details(plan, ended),
        _table(ended),
        _way_on(plan, ended) if failure and not plan.record.parent_id and not plan.only else "",
    ]
    return plan.workspace.mask("\n\n".join(filter(None, sections)))


def without_steps(summary: str) -> str:
    """Return a summary without its list of steps, for a terminal that has just shown them."""
    return "\n\n".join(part for part in summary.split("\n\n") if not part.startswith("Steps:"))


def format_seconds(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {rest}s" if minutes else f"{seconds:.1f}s"


def _heading(plan: RunPlan, failure: str | None) -> str:
    record = plan.record
    verdict = "was cancelled" if record.status == "cancelled" else "failed"
    verdict = f"{verdict}: {failure.rstrip('.')}" if failure else "succeeded"
    verdict = verdict.replace("was cancelled: cancelled ", "was cancelled ")
    lines = [
        f"Pipeline {record.name} {verdict}.",
        f"Date {plan.date}, target {plan.target.name}, run {record.id[:8]}.",
        *(
            f"Project {commit['url']}, {commit['ref']} at {commit['commit'][:12]}."
            for commit in list(record.details["commits"].values())
        ),
        *filter(None, [plan.url]),
    ]
    return "\n".join(lines)


def _details(plan: RunPlan, ended: Results) -> Iterator[str]:
    for step_id, result in ended.items():
        texts = [result.message] * (result.status == "failed") + result.warnings
        if texts:
            verb = "failed" if result.status == "failed" else "warned"
            wiring = plan.pipeline.steps[step_id].wiring
            allowed = result.status == "failed" and not result.fails_run(wiring)
            where = f" at {result.place}" if result.place else ""
            heading = f"{step_id} {verb}{where}{', which is allowed' * allowed}:"
            yield "\n".join([heading, *(textwrap.indent(text, "  ") for text in texts)])


def _table(ended: Results) -> str:
    if len(ended) > LISTED_STEPS:
        statuses = [result.status for result in ended.values()]
        counts = [statuses.count(status) for status in ("success", "failed", "skipped")]
        cancelled = f", {count:,} cancelled" if (count := statuses.count("cancelled")) else ""
        return "Steps: {:,} succeeded, {:,} failed, {:,} skipped{}.".format(*counts, cancelled)
    width = max(map(len, ended), default=0)
    word_width = max([len("skipped"), *(len(result.status) for result in ended.values())])
    lines = ["Steps:"] if ended else []
    for step_id, result in ended.items():
        word = _WORDS.get(result.status, result.status)
        took = "" if result.status == "skipped" else format_seconds(result.seconds)
        said = "" if result.status in ("failed", "cancelled") else result.message.partition("\n")[0]
        lines.append(f"  {word:<{word_width}}  {step_id:<{width}}  {took:>6}  {said}".rstrip())
    return "\n".join(lines)


def _way_on(plan: RunPlan, ended: Results) -> str:
    if plan.record.details["trigger"] == "backfill":
        return ""
    command = f"sluice pipeline resume {plan.record.id[:8]} --target {plan.target.name}"
    done = (plan.pipeline.steps[id] for id, result in ended.items() if result.status == "success")
    again = "\nThat keeps what was loaded. If those rows were at fault, start a new run."
    has_loaded = any(step.kind == "load" for step in done)
    go_on = "Go on" if plan.record.status == "cancelled" else "Once the cause is fixed, go on"
    return f"{go_on} with: {command}{again * has_loaded}"


def _listed(names: list[str]) -> str:
    *first, last = names if len(names) <= 5 else [*names[:4], f"{len(names) - 4} more"]
    return f"{', '.join(first)} and {last}" if first else last
