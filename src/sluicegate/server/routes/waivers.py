"""Waivers, by which a test only warns for a while."""

import datetime
from dataclasses import dataclass

from sluicegate.core.errors import UsageError
from sluicegate.core.outcomes import now
from sluicegate.history.waivers import Waiver, grant_waiver, lift_waiver
from sluicegate.server.api import Done, Routes
from sluicegate.server.refusals import NotFound
from sluicegate.server.site import RequestContext

routes = Routes()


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
