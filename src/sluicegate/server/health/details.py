"""All that is known of one table."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

from sluicegate.core.names import Name
from sluicegate.core.outcomes import Outcome, Status
from sluicegate.history.results import past_outcomes
from sluicegate.history.store import History
from sluicegate.history.waivers import Waiver
from sluicegate.project.elementary import is_monitor
from sluicegate.project.nodes import Node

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


def details_of(
    node: Node, tests: Sequence[Node], history: History, waivers: Mapping[str, Waiver]
) -> Details:
    checks = [_check(test, history, waivers) for test in tests]
    is_exposure = node.resource_type == "exposure"
    builds = [] if is_exposure else past_outcomes(history, node.unique_id, _RESULTS)
    return Details(
        id=node.unique_id,
        description=node.description.strip(),
        relation=node.relation_name,
        file=node.place.file,
        tags=node.tags,
        code=node.raw_code,
        columns=[TableColumn(c.name, c.data_type, c.description) for c in node.columns.values()],
        checks=sorted(checks, key=lambda check: not (check.latest and check.latest.failed)),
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


def _check(test: Node, history: History, waivers: Mapping[str, Waiver]) -> Check:
    past = past_outcomes(history, test.unique_id, _RESULTS)
    return Check(
        id=test.unique_id,
        name=test.name,
        kind=test.resource_type,
        column=test.column_name and test.column_name.strip('"`'),
        is_monitor=is_monitor(test),
        declared_in=test.place.file if test.test_metadata else None,
        latest=past[-1] if past else None,
        past=list(map(_result, past)),
        waiver=waivers.get(test.unique_id),
    )


def _result(outcome: Outcome) -> Result:
    found = outcome.findings
    bad_rows = (found.bad_rows or found.failures) if found and outcome.sql else 0
    return Result(outcome.started_at, outcome.status, outcome.seconds, bad_rows)
