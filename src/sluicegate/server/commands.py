"""Run a dbt command for a page, as the terminal would, and answer when it has ended."""

import msgspec

from sluicegate.core.events import Event, Note
from sluicegate.dbt.gate.held import name_of
from sluicegate.dbt.invoke import invoke
from sluicegate.dbt.retest import still_failing
from sluicegate.dbt.summary import summarize
from sluicegate.observability.incidents.observer import observe
from sluicegate.server.site import RequestContext


class Ending(msgspec.Struct):
    """What a command said. One that is refused, and so does nothing, is an error instead."""

    message: str
    has_failures: bool
    """Whether anything failed or was held, such as a table below one that was released."""


def run_command(
    context: RequestContext, *words: str, seen: str | None = None, done: str = ""
) -> Ending:
    """`seen` is the id of what the page showed. The command refuses to act on anything else.

    `done` heads the answer if it did its work without a failure, since a summary only counts.
    """
    said: list[str] = []

    def listen(event: Event) -> None:
        if isinstance(event, Note) and event.level == "output":
            said.append(event.text)

    location = context.require_location()
    with context.session(location.target):
        pass  # A locked file is refused now. The command would wait, and could not be stopped.
    if words[0] == "release":
        location = context.location_for_release(words[1])
    with context.using_warehouse(limit=None) as cancellation:
        report = invoke(
            words,
            location.workspace,
            project_dir=location.folder,
            target=location.target,
            project_vars=location.variables,
            seen=seen,
            emit=listen,
            cancellation=cancellation,
        )
    observe(report)
    if (settled := report.settled) and settled.how == "released":
        said = [f"Released {', '.join(map(name_of, settled.holds))}."]
        if failed := [each.name for each in report.retested if each.failed]:
            said.append(still_failing(failed))
    if done and report.outcomes and not report.exit_code:
        said.insert(0, done)
    said += [summarize(report.outcomes)] if report.outcomes else []
    return Ending("\n".join(said), bool(report.exit_code))
