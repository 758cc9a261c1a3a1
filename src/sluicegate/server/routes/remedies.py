"""What people do about bad data: release, discard and waive."""

import datetime
from dataclasses import dataclass

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.events import Event, Note
from sluicegate.core.outcomes import now
from sluicegate.dbt.invoke import invoke
from sluicegate.dbt.summary import summarize
from sluicegate.history.waivers import Waiver, grant_waiver, lift_waiver
from sluicegate.observability.incidents.observer import observe
from sluicegate.server.api import Done, Routes
from sluicegate.server.refusals import NotFound
from sluicegate.server.site import RequestContext

routes = Routes()


@dataclass
class Release:
    reason: str


@routes("POST /api/holds/{id}/release")
def release_hold(context: RequestContext, id: str, release: Release) -> Done:
    """Publishes what was held, builds what was skipped, and answers when that has ended."""
    return _command(context, "release", context.node(id).unique_id, f"--reason={release.reason}")


@routes("POST /api/holds/{id}/discard")
def discard_hold(context: RequestContext, id: str) -> Done:
    return _command(context, "discard", context.node(id).unique_id)


def _command(context: RequestContext, *words: str) -> Done:
    said: list[str] = []

    def listen(event: Event) -> None:
        if isinstance(event, Note) and event.level == "output":
            said.append(event.text)

    with context.using_warehouse(limit=None) as cancellation:
        report = invoke(
            words,
            context.workspace,
            project_dir=context.project_dir,
            target=context.target,
            emit=listen,
            cancellation=cancellation,
        )
    observe(report)
    text = "\n".join([*said, summarize(report.outcomes)] if report.outcomes else said)
    if report.exit_code:
        raise SluiceError(text)
    return Done(text)


@dataclass
class NewWaiver:
    until: datetime.date
    reason: str


@routes("PUT /api/tests/{id}/waiver")
def waive_test(context: RequestContext, id: str, waiver: NewWaiver) -> Done:
    test = context.node(id)
    if test.resource_type != "test":
        raise NotFound(f"'{test.name}' is not a data test.")
    if waiver.until < now().date() or not waiver.reason.strip():
        raise UsageError("a waiver needs a reason, and a last day that is not in the past.")
    grant_waiver(context.history, Waiver(id, test.name, waiver.until, waiver.reason))
    return Done(f"{test.name} only warns until {waiver.until}.")


@routes("DELETE /api/tests/{id}/waiver")
def lift_test_waiver(context: RequestContext, id: str) -> Done:
    lift_waiver(context.history, id)
    return Done("The test counts again.")
