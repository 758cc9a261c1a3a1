"""The members of a publication, their audits, and previews of them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

from sluicegate.core.errors import Cancelled, SluiceError, Unreachable
from sluicegate.core.outcomes import Outcome
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.publish.candidate import PREVIEW, Candidate

Previews = Mapping[str, Relation]
"""By id, the relations that show members as they would be. Others are read by their own names."""
NO_PREVIEWS: Previews = {}


class Audit(Protocol):
    """The tests of one member."""

    blocking: Collection[str]
    """The ids of the tests that may fail no worse with the candidates than without them."""
    strict: Collection[str]
    """Of those, the ones that must pass for the member itself to be published."""
    reads: Collection[str]
    """The ids of all nodes whose rows the tests may see."""

    def run(self, previews: Previews, applied: Collection[str]) -> list[Outcome]:
        """`applied` has the ids of the members whose candidates the tests will see."""


@dataclass(eq=False)
class Member:
    """A candidate, or a node among candidates that only has tests or passes rows on."""

    id: str
    above: Collection[str] = ()
    """The ids of the nodes that it is built from, directly or not."""
    target: Relation | None = None
    candidate: Candidate | None = None
    audit: Audit | None = None
    define: Callable[[Previews], str] | None = None
    """For a view: its query, over previews of its parents."""
    group: str | None = None
    """Members of one group are all published, or none is."""
    is_guard: bool = False
    """Whether it is a view whose tests protect its readers even if it is not rebuilt."""


@dataclass
class AuditResult:
    """What became of a member."""

    is_published: bool
    is_skipped: bool = False
    """Whether it was left out only because something that it is built from was."""
    outcomes: list[Outcome] = field(default_factory=list)
    failed_tests: list[Outcome] = field(default_factory=list)
    """Those for which it is held: its own, or those of a view above it."""
    error: SluiceError | None = None
    is_exposed: bool = False
    """Whether it is a view that fails its tests with the published rows too."""


class MemberError(SluiceError):
    """A member could not be previewed or applied."""

    def __init__(self, member: Member, error: SluiceError) -> None:
        super().__init__(error.message, error.place)
        self.member, self.error = member, error


@contextmanager
def working_on(member: Member) -> Iterator[None]:
    try:
        if member.candidate:
            with member.candidate.producer.active():
                yield
        else:
            yield
    except (Cancelled, Unreachable):
        raise  # That is no member's fault, so the others do not go on without it.
    except SluiceError as error:
        raise MemberError(member, error) from None


@contextmanager
def previews_of(
    session: Session, members: Sequence[Member], present: Collection[str]
) -> Iterator[Previews]:
    """Show the `present` candidates, and the views above them, under other names."""
    previews: dict[str, Relation] = {}
    try:
        for member in members:
            with working_on(member):
                is_present = member.id in present
                published = (
                    None if is_present else _as_published(session, member, members, previews)
                )
                if preview := published or make_preview(session, member, is_present, previews):
                    previews[member.id] = preview
        yield previews
    finally:
        with suppress(SluiceError):  # Then the next build clears them.
            for target in (member.target for member in reversed(members) if member.target):
                session.drop(target.aside(PREVIEW))


def _as_published(
    session: Session, member: Member, members: Sequence[Member], previews: Previews
) -> Relation | None:
    """Show a view whose new SQL is withheld by the SQL that readers keep, if that can be read."""
    from sluicegate.sql.references import redirected, tables_read

    view, dialect = member.target, session.engine.dialect
    if not (member.candidate and member.define and view) or session.engine.transactional_ddl:
        return None
    if not (found := session.find(view)) or found.kind != "view":
        return None
    select = session.view_definition(view) or session.view_query(view)
    shown = {m.target: previews[m.id] for m in members if m.target and m.id in previews}
    others = {((t.schema or "").lower(), t.name.lower()): str(each) for t, each in shown.items()}
    # Any other relation may be a view, through which it would see the published rows.
    known = {((t.schema or "").lower(), t.name.lower()) for m in members if (t := m.target)}
    if (read := tables_read(select, dialect)) is None or not read <= known:
        return None
    session.create(view.aside(PREVIEW), "view", redirected(select, dialect, others))
    return view.aside(PREVIEW)


def make_preview(
    session: Session, member: Member, is_present: bool, previews: Previews
) -> Relation | None:
    """Return None for a member that its own name shows as it would be."""
    candidate = member.candidate if is_present else None
    if candidate and (not member.define or session.find(candidate.staged)):
        return candidate.strategy.preview(session, candidate)
    may_differ = member.candidate or any(id in previews for id in member.above)
    if member.define and member.target and may_differ:
        session.create(member.target.aside(PREVIEW), "view", member.define(previews))
        return member.target.aside(PREVIEW)
    return None
