"""Holds: what the gate kept back.

Held rows stay in a table beside their target, and that table's comment says why. So a hold commits
with its rows, is seen from every machine, and leaves nothing behind when it is dropped.
"""

import itertools
from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import Any, Literal, NamedTuple

import msgspec

from sluicegate.core.outcomes import now
from sluicegate.engines.base.relations import ASIDE, Listed, Relation
from sluicegate.engines.base.session import Session

_PREFIX = "Held by sluice: "
KEPT = "ver"
"""How the roles of kept versions start. They are no scratch relations."""

Holding = Literal["whole", "batch", "input", "mark"]
"""A table or view to swap in, rows to add, a snapshot's input, or only the mark of failed tests."""
Window = tuple[datetime, datetime]


class Run(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a run was given, so that it can be made again."""

    started_at: datetime | None = None
    day: date | None = None
    """The date by the warehouse's own time zone."""
    variables: dict[str, Any] = {}
    flags: dict[str, Any] = {}
    code: str = ""
    """A digest of the model's compiled SQL. `checksum` is that of its file."""
    checksum: str = ""


class Hold(Run, kw_only=True, omit_defaults=True):
    node_id: str
    """Empty if the record cannot be read."""
    holding: Holding
    at: datetime = msgspec.field(default_factory=now)
    """Its place in the order of runs."""
    state: Literal["rejected", "waiting", "leftover"] = "rejected"
    """A waiting batch is queued behind a rejected one. A leftover blocks nothing."""
    tests: list[str] = []
    failed_before: list[str] = []
    """Those of the tests that the published rows failed without this batch too."""
    adds_no_failure: bool = False
    """Whether it is proven that only published rows made the tests fail."""
    is_first: bool = False
    """Whether the batch was worked out with no table there, and so may be the whole history."""
    group: str = ""
    """The publish group that it was to be published with."""
    group_run: datetime | None = None
    """When that group's run began. A release goes on with the run that it releases."""
    is_at_fault: bool = True
    """Whether it is the reason why that group was held."""
    is_exposed: bool = False
    """Whether readers see the failing rows all the same, as through a view on a source."""
    skipped: list[str] = []
    """What a release goes on to build."""
    windows: list[Window] = []
    """The spans of a microbatch model's rows."""
    window: Window | None = None
    """Format 1 has a single span, and in `until` where the run was to end."""
    until: datetime | None = None
    load: dict[str, Any] = {}
    """How a load's rows are to be written."""


class Held(NamedTuple):
    relation: Relation
    hold: Hold

    @property
    def rows(self) -> str:
        return f"select * from {self.relation}"


def among(listing: Iterable[Listed]) -> list[Held]:
    """Return the holds in a listing, oldest first."""
    held = [
        Held(relation, _decoded(comment or ""))
        for relation, _, comment in listing
        if relation.name.startswith(f"{ASIDE}held")
        or (relation.name.startswith(ASIDE) and (comment or "").startswith(_PREFIX))
    ]
    return sorted(held, key=lambda each: each.hold.at)


def holds_of(session: Session, target: Relation) -> list[Held]:
    return among(session.asides(target))


def keep(session: Session, staged: Relation, target: Relation, hold: Hold) -> Relation:
    """Make a hold of staged rows, or record a held table's anew. Returns where the rows are."""
    session.comment(staged, _PREFIX + msgspec.json.encode(hold, enc_hook=str).decode())
    if staged.name.startswith(f"{ASIDE}held"):
        return staged
    held = _free_name(session, target)
    session.rename(staged, held)
    return held


def shrink(session: Session, held: Held, target: Relation, rest: str, **changes: Any) -> None:
    """Keep of a hold only the rows of the query `rest`. With none, the hold goes."""
    hold = msgspec.structs.replace(held.hold, **changes)
    remaining = session.value(f"select count(*) from (\n{rest}\n) as rest")
    if not remaining:
        session.drop(held.relation)
    elif remaining < session.count(held.relation):
        kept = target.aside("rest")
        session.create(kept, "table", rest)
        session.comment(kept, _PREFIX + msgspec.json.encode(hold, enc_hook=str).decode())
        session.drop(held.relation)
        session.rename(kept, held.relation)
    elif hold != held.hold:
        keep(session, held.relation, target, hold)


def clear_leftovers(session: Session, target: Relation, but: Collection[Relation] = ()) -> None:
    """Drop the scratch relations beside `target`. The caller has the relation's lock."""
    asides = [each for each in session.asides(target) if each.relation not in but]
    asides = [each for each in asides if not each.relation.name.startswith(ASIDE + KEPT)]
    holds = dict(among(asides))
    for relation, _, _ in sorted(asides, key=lambda each: each.kind == "table"):
        if relation not in holds:
            session.drop(relation)
        elif not relation.name.startswith(f"{ASIDE}held"):
            # Without transactional DDL, a run can die between recording a hold and naming it.
            if sum(hold.at == holds[relation].at for hold in holds.values()) > 1:
                session.drop(relation)
            else:
                session.rename(relation, _free_name(session, target))


def _free_name(session: Session, target: Relation) -> Relation:
    roles = itertools.chain(["held"], (f"held{number}" for number in itertools.count(2)))
    return next(name for name in map(target.aside, roles) if not session.find(name))


def _decoded(comment: str) -> Hold:
    try:
        hold = msgspec.json.decode(comment.removeprefix(_PREFIX), type=Hold)
    except msgspec.DecodeError:
        return Hold(node_id="", holding="batch", at=datetime.fromisoformat("1970-01-01T00:00Z"))
    if hold.started_at or hold.load:
        return hold
    return msgspec.structs.replace(hold, started_at=hold.at, day=hold.at.date())  # Format 1.
