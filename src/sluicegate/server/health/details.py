"""All that is known of one table."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

from sluicegate.core.graph import reachable
from sluicegate.core.names import Name
from sluicegate.core.outcomes import Outcome, Status
from sluicegate.dbt.context import RunContext
from sluicegate.history.results import past_outcomes, published_outcomes
from sluicegate.history.waivers import Waiver
from sluicegate.project.elementary import is_monitor
from sluicegate.project.nodes import Node
from sluicegate.quality.privacy import privacy_of
from sluicegate.quality.samples import as_shown_now
from sluicegate.server.health.coverage import is_outdated, last_changes

_RESULTS = 30


class Result(msgspec.Struct):
    at: datetime
    status: Status
    seconds: float
    bad_rows: int


class Check(msgspec.Struct, kw_only=True):
    """A test, over time."""

    id: Name
    name: Name
    kind: Name
    column: Name | None
    is_monitor: bool
    declared_in: Name | None
    """The properties file that lists it, if it is a generic test."""
    latest: Outcome | None
    """Its result on the rows that are published now, if that is known."""
    unpublished: Outcome | None
    """Its last result, if that was no pass and was about rows that the gate kept back."""
    past: list[Result]
    waiver: Waiver | None


class TableColumn(msgspec.Struct):
    name: Name
    type: Name | None = None
    description: str = ""


class Exposure(msgspec.Struct):
    type: Name
    owner: str
    url: str | None
    maturity: Name | None


class Details(msgspec.Struct, kw_only=True):
    id: Name
    description: str
    relation: Name | None
    file: Name
    tags: list[Name]
    code: str
    columns: list[TableColumn]
    checks: list[Check]
    builds: list[Result]
    """For a source, its checks of freshness."""
    exposure: Exposure | None


def details_of(project: RunContext, node: Node, waivers: Mapping[str, Waiver]) -> Details:
    history, tests = project.history, project.manifest.tests_by_subject[node.unique_id]
    is_exposure = node.resource_type == "exposure"
    builds = [] if is_exposure else past_outcomes(history, node.unique_id, _RESULTS)
    above = reachable([node.unique_id], project.manifest.parents) if node.is_view else set()
    change = last_changes(project, {node.unique_id, *above}).get(node.unique_id)
    checks = [_check(project, test, waivers, change) for test in tests]
    return Details(
        id=node.unique_id,
        description=node.description.strip(),
        relation=node.relation_name,
        file=node.place.file,
        tags=node.tags,
        code=node.raw_code,
        columns=[TableColumn(c.name, c.data_type, c.description) for c in node.columns.values()],
        checks=sorted(checks, key=lambda c: not (c.unpublished or (c.latest and c.latest.failed))),
        builds=list(map(_result, builds)),
        exposure=_exposure(node) if is_exposure else None,
    )


def with_types(documented: Sequence[TableColumn], types: Mapping[str, str]) -> list[TableColumn]:
    """The warehouse's columns in its order, then any that only the project speaks of."""
    left = {column.name.lower(): column for column in documented}
    found = (left.pop(name.lower(), TableColumn(name)) for name in types)
    typed = [
        TableColumn(c.name, t, c.description) for c, t in zip(found, types.values(), strict=True)
    ]
    return [*typed, *left.values()]


def _exposure(node: Node) -> Exposure:
    said, owner = node.details, node.details["owner"]
    emails = owner.get("email") if isinstance(owner.get("email"), list) else [owner.get("email")]
    named = ", ".join(map(str, filter(None, [owner.get("name"), *emails])))
    return Exposure(said["type"], named, said.get("url"), said.get("maturity"))


def _check(
    project: RunContext, test: Node, waivers: Mapping[str, Waiver], change: Outcome | None
) -> Check:
    id, privacy = test.unique_id, privacy_of(project.compiler)
    past = past_outcomes(project.history, id, _RESULTS)
    latest, unpublished = past[-1].as_verdict_on_rows() if past else None, None
    if latest and latest.is_of_unpublished:
        unpublished = None if latest.status == "pass" else latest
        latest = published_outcomes(project.history, [id]).get(id)
    if latest and is_outdated(latest, change):
        latest = None
    return Check(
        id=test.unique_id,
        name=test.name,
        kind=test.resource_type,
        column=test.column_name and test.column_name.strip('"`'),
        is_monitor=is_monitor(test),
        declared_in=test.place.file if test.test_metadata else None,
        latest=latest and as_shown_now(latest, test, privacy),
        unpublished=unpublished and as_shown_now(unpublished, test, privacy),
        past=list(map(_result, past)),
        waiver=waivers.get(test.unique_id),
    )


def _result(outcome: Outcome) -> Result:
    found = outcome.findings
    bad_rows = (found.bad_rows or found.failures) if found and outcome.sql else 0
    return Result(outcome.started_at, outcome.status, outcome.seconds, bad_rows)
