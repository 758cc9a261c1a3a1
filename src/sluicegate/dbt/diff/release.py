"""What `release` would change, worked out by the write strategies that it would use."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import takewhile

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.dbt.builder import Builder, Goal
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.diff.records import TableDiff
from sluicegate.dbt.diff.subjects import Subject
from sluicegate.dbt.gate.held import hold_site, next_to_release
from sluicegate.dbt.gate.previews import hooks_leave_rows_alone
from sluicegate.dbt.job import Job
from sluicegate.dbt.materializations.incremental import Incremental
from sluicegate.dbt.summary import counted
from sluicegate.engines.base.connection import Rollback
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node
from sluicegate.publish.candidate import Candidate
from sluicegate.publish.holds import Held, holds_of


def diff_release(project: RunContext, node: Node, key: Sequence[str] = ()) -> TableDiff:
    """Return what `sluice release` would change. Raises `UsageError` if nothing is held."""
    with project.session(node) as session:
        subject = Subject.of(project, session, node)
        if not (release := Release.of(subject)):
            raise UsageError(f"'{subject.name}' is not held. `sluice held` lists what is.")
        subject.preferred_keys = [key, release.held.hold.load.get("key", ())]
        published = f"select * from {subject.table}" if session.find(subject.table) else None
        return subject.attempt(lambda: release.compare_with(published))


class Release:
    """The hold that `release` would publish, and those that would follow it."""

    def __init__(self, subject: Subject, node: Node, holds: Sequence[Held], held: Held) -> None:
        self._subject, self._session, self._holds = subject, subject.session, holds
        self._job = Job(subject.project, node, subject.session)
        self._builder = Builder(self._job, Goal())
        self.held = held

    @classmethod
    def of(cls, subject: Subject) -> "Release | None":
        if not (node := subject.node):
            return None
        sites = dict.fromkeys([subject.table, hold_site(subject.project, node)])
        holds = [held for site in sites for held in holds_of(subject.session, site)]
        holds.sort(key=lambda each: each.hold.at)
        return cls(subject, node, holds, held) if (held := next_to_release(holds)) else None

    def compare_with(self, before: str | None) -> TableDiff:
        if self.held.hold.holding == "mark":
            why = "Only its failed tests are on record, so a release would publish no rows."
            return self._subject.record("skipped", why)
        known, unknown = self._queue()
        with self._job.active(), self._rows(known) as rows:
            diff = self._subject.compare(before, rows)
        diff.notes += self._caveats(len(known) - 1, unknown)
        return diff

    def _queue(self) -> tuple[list[Held], int]:
        """Return the holds whose stored rows go in, in order, and how many runs are made again."""
        node, held = self._job.node, self.held
        if held.hold.load or node.is_microbatch:
            return [held], 0
        rest = [each for each in self._holds if each != held]
        if node.resource_type == "snapshot":
            return [held, *rest], 0
        rest = [each for each in rest if each.hold.state != "leftover"]
        waiting = takewhile(lambda each: each.hold.state == "waiting" and not each.hold.group, rest)
        queue = sorted([held, *waiting], key=lambda each: each.hold.at)
        known = [*takewhile(lambda each: self._builder.change_of(each).held, queue)]
        if held not in known:
            raise SluiceError(
                "A waiting batch reads its own table, so a release would first work it out again."
            )
        return known, len(queue) - len(known)

    @contextmanager
    def _rows(self, queue: Sequence[Held]) -> Iterator[str]:
        """Give a query for the table as it would be. It is copied only where no query can say."""
        session, table = self._session, self._subject.table
        first = self._candidate(queue[0], table)
        overlay = f"select * from {first.staged}" if first.strategy.replaces else None
        if not queue[1:] and (rows := overlay or first.strategy.overlay(session, first)):
            yield rows
            return
        with _scratch(session, table) as copy:
            if not first.strategy.replaces and session.find(table):
                session.duplicate(table, copy)
            for held in queue:
                candidate = first if held is queue[0] else self._candidate(held, copy)
                if candidate.strategy.replaces:
                    session.drop(copy)
                    session.duplicate(candidate.staged, copy)
                else:
                    candidate.strategy.apply(session, replace(candidate, target=copy), lambda: None)
            yield f"select * from {copy}"

    def _candidate(self, held: Held, table: Relation) -> Candidate:
        """Fit a hold to the table, or to its copy. Raises what `release` would."""
        if held.hold.load:
            from sluicegate.ingest.staged_load import StagedLoad

            candidate = StagedLoad.of_hold(self._session, held).candidate
        else:
            change = self._builder.change_of(held)
            if table != change.target and isinstance(change, Incremental):
                change.replaces = change.holding == "whole"
            change.target = table
            change.fit()
            candidate = change.candidate
        candidate.strategy.check(self._session, candidate.staged)
        return candidate

    def _caveats(self, followers: int, unknown: int) -> Iterator[str]:
        job, hold = self._job, self.held.hold
        if followers:
            yield (
                f"This includes {counted(followers, 'other held run')}, which a release publishes "
                "only as far as the tests allow."
            )
        if unknown:
            yield f"This leaves out {counted(unknown, 'waiting run')}, to be worked out again."
        if job.node.is_microbatch:
            yield "A release also runs the batches that were missed, which this leaves out."
        if hold.group:
            yield f"A release publishes it with the rest of {hold.group}, if their tests allow."
        if not hooks_leave_rows_alone(job, job.node.hook_code):
            yield "Its hooks may change the rows further. They were not run."


@contextmanager
def _scratch(session: Session, table: Relation) -> Iterator[Relation]:
    """Give a name for a table that does not last. After a kill, the next build clears it."""
    scratch = table.aside(f"diff{uuid.uuid4().hex[:8]}")
    if session.engine.transactional_ddl:
        with suppress(Rollback), session.transaction(), session.uncommittable():
            yield scratch
            raise Rollback
        return
    try:
        yield scratch
    finally:
        with session.uncancelled():
            session.drop(scratch)
