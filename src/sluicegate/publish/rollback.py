"""Move relations to other versions of theirs, in one publication."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from sluicegate.core.errors import SluiceError
from sluicegate.engines.base.rows import Rows
from sluicegate.engines.base.session import Config, Session
from sluicegate.publish.candidate import Candidate, Producer, WriteStrategy
from sluicegate.publish.matching import RowMatcher
from sluicegate.publish.members import Member
from sluicegate.publish.promoter import promoter_for
from sluicegate.publish.quarantine import find_quarantine, quarantine_of, require_free_name
from sluicegate.publish.strategies import Replace
from sluicegate.publish.versions import LOAD_STATE, Log, Version, Versions


class _ChangedBetween(SluiceError):
    """Something else wrote to a table between two publishes."""


class Restorer(Producer):
    """The model whose relation is rolled back."""

    config: Config = {}
    """For a view that is made again."""

    def swap(self) -> Replace:
        return Replace()

    def crossed(self, version: Version, *, is_undone: bool) -> None:
        """Called in the same step as a publish is undone or redone."""


@dataclass(eq=False)
class Revert(WriteStrategy):
    """Undo or redo publishes, one by one, until version `to` is the published one."""

    name: str
    versions: Versions
    log: Log
    to: int
    run: str
    reason: str
    restorer: Restorer

    def __post_init__(self) -> None:
        self.start, self.since = self.log.current, self.log.at
        self.replaces = any(not version.is_batch for version, _, _ in self.steps())

    def steps(self) -> Iterator[tuple[Version, int, int]]:
        """Yield each publish to cross, with the numbers of the versions left and reached."""
        step = 1 if self.to > self.start else -1
        for left in range(self.start, self.to, step):
            yield self.log[max(left, left + step)], left, left + step

    def refusal(self) -> str:
        versions, session = self.versions, self.versions.session
        if versions.read() != self.log:
            return "another run has just published it. See `sluice versions`, and try again"
        for version, _, reached in self.steps():
            if version.refusal:
                return f"{version.refusal}, so what it had before is not known. Build it again"
            kept = versions.kept(version.number, "in") if version.is_batch else None
            kept = kept or (None if self.log[reached].definition else versions.kept(reached))
            if kept and not session.find(kept):
                return f"{kept}, which kept version {reached}, is gone. Build it again"
        if versions.stamp() != self.log[self.start].stamp:
            return (
                f"something else has written to it since {self.log.at:%F %R} UTC: another tool, a "
                "hook outside the transaction, or a build that kept no versions. Build it again"
            )
        return ""

    def apply(self, session: Session, candidate: Candidate, then: Callable[[], None]) -> None:
        versions, log = self.versions, self.log
        for version, left, reached in self.steps():
            if version.is_batch:
                self._exchange_rows(version, is_undone=reached < left)
            else:
                self._swap(candidate, left, reached)
            self._exchange_load_state(left, reached)
            self._exchange_quarantine(log[left], log[reached])
            self.restorer.crossed(version, is_undone=reached < left)
            log.move_to(reached, self.run, self.reason)
            if reached == self.to or not session.engine.transactional_ddl:
                now = log[reached]
                now.stamp = versions.known_stamp(now) or versions.stamp()
                now.writes = None if now.definition else session.writes(candidate.target)
                versions.write(log)
        then()

    def restored_rows(self) -> str:
        """Return a query for the relation as `apply` would leave it, or raise what that would."""
        versions, matcher = self.versions, RowMatcher(self.versions.session)
        rows = f"select * from {versions.target}"
        for version, left, reached in self.steps():
            if not version.is_batch:
                query = self.log[reached].definition.rstrip().removesuffix(";")
                rows = query or f"select * from {versions.kept(reached)}"
                continue
            gone, new = self._batch(version, rows, is_undone=reached < left)
            parts = [self._without(gone, rows, matcher) if gone else rows, new]
            rows = " union all ".join(filter(None, parts))
        return rows

    def _swap(self, candidate: Candidate, left: int, reached: int) -> None:
        versions, session, target = self.versions, self.versions.session, candidate.target
        staged, swap = versions.kept(reached), self.restorer.swap()
        if definition := self.log[reached].definition:
            session.drop(staged := target.aside("new"))
            session.create(staged, "view", definition, self.restorer.config)
        if definition or session.engine.renames_indexed_tables:
            swap.indexes = ()
        else:
            names = {column.name.lower() for column in session.columns(staged)}
            swap.indexes = [
                each
                for each in swap.indexes
                if names.issuperset(name.strip('"').lower() for name in each["columns"])
            ]
        session.drop(kept := versions.kept(left))
        with session.retaining(target, kept):
            swap.apply(session, replace(candidate, staged=staged), lambda: None)
        session.reinstate(target)

    def _batch(self, version: Version, rows: str, *, is_undone: bool) -> tuple[str, str]:
        """Return queries, or no text, for the rows that leave `rows` and those that arrive."""
        session = self.versions.session
        if is_undone and RowMatcher(session).count(rows) != version.rows:
            raise self._changed_between("number of rows")
        names = [column.name for column in session.describe(rows)]
        listed, queries = ", ".join(map(session.engine.quote, names)), []
        for part in ("in", "out") if is_undone else ("out", "in"):
            found = session.find(kept := self.versions.kept(version.number, part))
            if found and sorted(name for name, _ in session.columns(kept)) != sorted(names):
                raise self._changed_between("columns")
            queries.append(f"select {listed} from {kept}" if found else "")
        return queries[0], queries[1]

    def _without(self, gone: str, rows: str, matcher: RowMatcher) -> str:
        if matcher.count(matcher.different(gone, rows)):
            raise self._changed_between("rows")
        return matcher.different(rows, gone)

    def _exchange_rows(self, version: Version, *, is_undone: bool) -> None:
        session, target = self.versions.session, self.versions.target
        matcher, columns = RowMatcher(session), session.columns(target)
        names = [session.engine.quote(column.name) for column in columns]
        gone, new = self._batch(version, f"select * from {target}", is_undone=is_undone)
        if not gone:
            session.append(target, names, new)
            return
        signature = matcher.signature(columns)
        alike = Rows(
            keys=f"select {signature} as sluice_key_0 from ({gone}) as gone",
            match=f"{signature} = sluice_key_0",
        )
        # Identical rows can only be deleted together, so those of other batches are put back.
        twins = target.aside("twins")
        session.drop(twins)
        session.create(twins, "table", f"select * from {target} where {alike.chosen}")
        try:
            rows = self._without(gone, f"select {', '.join(names)} from {twins}", matcher)
        except _ChangedBetween:
            session.drop(twins)
            raise
        session.replace_rows(target, alike, names, f"{rows} union all {new}" if new else rows)
        session.drop(twins)

    def _changed_between(self, what: str) -> SluiceError:
        return _ChangedBetween(
            f"{self.name} cannot be rolled back from version {self.log.current}: something else "
            f"changed its {what} after that batch. Choose a later version, or build it again."
        )

    def _exchange_quarantine(self, left: Version, reached: Version) -> None:
        versions, session = self.versions, self.versions.session
        name, kept = (
            quarantine_of(session.engine, versions.target),
            versions.kept(reached.number, "q"),
        )
        versions.keep_quarantine(left)
        if reached.quarantine:
            session.create(kept, "view", reached.quarantine)
        if found := session.find(kept):
            require_free_name(session, versions.target)
            session.swap(kept, name, in_place=found.kind == "table")
            session.grant(name, {})
            if found.comment:
                session.comment(name, found.comment)
        elif left.quarantine or find_quarantine(session, versions.target):
            session.drop(name)

    def _exchange_load_state(self, left: int, reached: int) -> None:
        versions, session = self.versions, self.versions.session
        state = versions.target.aside(LOAD_STATE)
        session.drop(versions.kept(left, "ld"))
        if session.find(state):
            session.rename(state, versions.kept(left, "ld"))
        if session.find(versions.kept(reached, "ld")):
            session.rename(versions.kept(reached, "ld"), state)


def roll_back(session: Session, reverts: Sequence[Revert]) -> None:
    """Apply all, parents first, or refuse all. The caller has the relations' locks."""
    members = [
        Member(each.name, candidate=Candidate(target, target, each, producer=each.restorer))
        for each in reverts
        for target in [each.versions.target]
    ]
    engine, replaced = session.engine, [r.versions.target for r in reverts if r.replaces]
    # In a transaction, the other views wait for their own swaps.
    later = [quarantine_of(engine, each) for each in replaced]
    views = {(v.schema, v.name) for v in (later if engine.transactional_ddl else later + replaced)}
    session.rebuilt_later = lambda view: (view.schema, view.name) in views
    with session.transaction() if session.engine.transactional_ddl else nullcontext():
        for each in reverts:
            session.block_writers(each.versions.target)
        refuse([(each.name, each.refusal()) for each in reverts])
        with session.restoring([each.versions.target for each in reverts]):
            promoter_for(session).promote(members, [each.id for each in members])


def refuse(reasons: Sequence[tuple[str, str]]) -> None:
    """Raise an error that lists the names that have a reason, if any do."""
    if lines := [f"  {name}: {reason}." for name, reason in reasons if reason]:
        raise SluiceError("\n".join(["nothing was rolled back.", *lines]))
