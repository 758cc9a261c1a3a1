"""A publication: candidates that are tested together, and become visible together.

When tests fail, it finds the fewest candidates to withhold, and publishes the rest.
"""

import math
from collections.abc import Collection, Sequence
from functools import partial

from sluicegate.core.outcomes import Outcome
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.publish.candidate import Candidate
from sluicegate.publish.members import AuditResult, Member, MemberError, Previews
from sluicegate.publish.promoter import Results, promoter_for

State = frozenset[str]
"""The ids of the members whose candidates are in place."""


class Publication:
    def __init__(
        self, session: Session, members: Sequence[Member], withheld: Collection[str] = ()
    ) -> None:
        """Parents come before their children. The `withheld` are known not to be published."""
        self._session, self._members = session, members
        self._promoter = promoter_for(session)
        self._results = {each.id: AuditResult(is_published=True) for each in members}
        self._reads = {
            each.id: frozenset(id for id in each.audit.reads if id in self._results)
            for each in members
            if each.audit
        }
        self._measured: dict[tuple[str, State], list[Outcome]] = {}
        self._present: State = frozenset(self._results)
        self._withhold(withheld)

    def run(self) -> dict[str, AuditResult]:
        session, outer = self._session, self._session.rebuilt_later
        ids = {(m.target.schema, m.target.name): m for m in self._members if m.target}

        def rebuilt_later(view: Relation) -> bool:
            member = ids.get((view.schema, view.name))
            return member.id in self._applying if member and member.candidate else outer(view)

        session.rebuilt_later = rebuilt_later
        try:
            while not self._promote():
                self._judge()
        finally:
            session.rebuilt_later = outer
        return {each.id: self._result_of(each) for each in self._members}

    def _promote(self) -> bool:
        members, promoter = self._members, self._promoter
        present = self._applying = self._present
        audited = [each for each in members if self._is_audited(each, present)]
        try:
            # Once some are visible for good, after an error in another, the audit stands.
            if promoter.promoted or not audited:
                promoter.promote(members, present)
                return True
            measure = partial(self._measure, audited, present)
            return promoter.promote_if(members, present, measure, self._accept)
        except MemberError as failure:
            self._fail(failure)
            return False

    def _fail(self, failure: MemberError) -> None:
        member = failure.member
        member.define = None  # From now on its tests read the published view.
        if member.candidate and member.id in self._present:
            self._results[member.id].error = failure.error
            self._withhold([member.id])

    def _is_audited(self, member: Member, state: State) -> bool:
        if not member.audit or not member.audit.blocking:
            return False
        return member.is_guard or member.id in state

    def _measure(self, members: Sequence[Member], state: State, previews: Previews) -> Results:
        results: Results = {}
        rejected: set[str] = set()
        for member in (each for each in members if rejected.isdisjoint(each.above)):
            assert member.audit
            outcomes = self._outcomes(member, state)
            if outcomes is None:
                outcomes = member.audit.run(previews, state & self._reads[member.id])
            results[member.id] = outcomes
            if self._rejections(member, state, outcomes):
                rejected.add(member.id)
        return results

    def _accept(self, results: Results) -> bool:
        present = self._present
        for id, outcomes in results.items():
            self._measured[id, present & self._reads[id]] = outcomes
        return not any(
            self._rejections(member, present, results[member.id])
            or self._regressions(member, results[member.id], self._outcomes(member, frozenset()))
            for member in self._members
            if member.id in results
        )

    def _judge(self) -> None:
        """Withhold what the last audit objected to. The next one checks what is left."""
        for member in self._members:
            present = self._present
            if not self._is_audited(member, present):
                continue
            if not (outcomes := self._outcomes(member, present)):
                continue
            if failed := self._rejections(member, present, outcomes):
                culprits: Collection[str] = [member.id]
            elif failed := self._worse(member, present):
                culprits = self._culprits(member)
            else:
                continue
            for each in (each for each in self._members if each is member or each.id in culprits):
                result = self._results[each.id]
                result.outcomes = result.outcomes or self._outcomes(each, present) or []
                result.failed_tests = failed if each.id in culprits else result.failed_tests
            self._withhold(culprits)

    def _culprits(self, member: Member) -> Collection[str]:
        """Return as few candidates as must go for a member's tests to be no worse than before."""
        reads = self._present & self._reads[member.id]
        suspects = [each for each in self._members if each.id in reads and each.candidate]
        for suspect in reversed(suspects):
            if len(suspects) == 1 or self._is_harmless(member, self._without([suspect.id])):
                return [suspect.id]
        ids, kept = {each.id for each in suspects}, set[str]()
        for suspect in suspects:
            is_possible = ids.intersection(suspect.above) <= kept
            if is_possible and self._is_harmless(member, self._without(ids - kept - {suspect.id})):
                kept.add(suspect.id)
        return ids - kept or reads

    def _is_harmless(self, member: Member, state: State) -> bool:
        try:
            return not self._worse(member, state)
        except MemberError:
            return False

    def _worse(self, member: Member, state: State) -> list[Outcome]:
        outcomes = self._trial(member, state)
        if not self._regressions(member, outcomes, None):
            return []
        try:
            return self._regressions(member, outcomes, self._trial(member, frozenset()))
        except MemberError:  # The view's new SQL does not fit the published tables.
            return self._regressions(member, outcomes, None)

    def _trial(self, member: Member, state: State) -> list[Outcome]:
        if (outcomes := self._outcomes(member, state)) is not None:
            return outcomes
        reads = self._reads[member.id]
        involved = [each for each in self._members if each.id in reads]
        state = self._applying = state & reads
        measure = partial(self._measure, [member], state)
        outcomes = self._promoter.trial(involved, state, measure)[member.id]
        self._measured[member.id, state] = outcomes
        return outcomes

    def _outcomes(self, member: Member, state: State) -> list[Outcome] | None:
        return self._measured.get((member.id, state & self._reads.get(member.id, frozenset())))

    def _rejections(self, member: Member, state: State, outcomes: list[Outcome]) -> list[Outcome]:
        strict = member.audit.strict if member.audit and member.id in state else ()
        return [each for each in outcomes if each.failed and each.id in strict]

    def _regressions(
        self, member: Member, outcomes: list[Outcome], baseline: list[Outcome] | None
    ) -> list[Outcome]:
        """Return the blocking tests that fail worse than they do with the published rows."""
        assert member.audit
        before = {each.id: _badness(each) for each in baseline or ()}
        return [
            each
            for each in outcomes
            if each.failed and each.id in member.audit.blocking
            if any(map(float.__gt__, _badness(each), before.get(each.id, (-1.0, -1.0))))
        ]

    def _without(self, ids: Collection[str]) -> State:
        gone = frozenset(ids)
        while True:
            groups = {each.group for each in self._members if each.id in gone} - {None}
            dragged = (
                m.id for m in self._members if m.group in groups or not gone.isdisjoint(m.above)
            )
            if (more := gone.union(dragged)) == gone:
                return self._present - gone
            gone = more

    def _withhold(self, ids: Collection[str]) -> None:
        self._present = self._without(ids) if ids else self._present

    def _result_of(self, member: Member) -> AuditResult:
        result, final = self._results[member.id], self._outcomes(member, self._present) or []
        result.is_published = member.id in self._present
        result.is_skipped = any(
            id in self._results and id not in self._present for id in member.above
        )
        if result.is_published:
            result.outcomes = final
        elif member.is_guard and member.audit:
            result.is_exposed = any(o.failed and o.id in member.audit.blocking for o in final)
        return result


def publish(session: Session, candidate: Candidate) -> None:
    """Promote one candidate that has no audit."""
    if error := Publication(session, [Member("", candidate=candidate)]).run()[""].error:
        raise error


def _badness(outcome: Outcome) -> tuple[float, float]:
    if outcome.status == "error":
        return math.inf, math.inf
    found = outcome.findings if outcome.failed else None
    return (float(found.failures), float(found.bad_rows)) if found else (-1.0, -1.0)
