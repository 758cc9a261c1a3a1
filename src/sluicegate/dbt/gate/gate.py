"""Put dbt nodes' candidates through a publication, with the tests of the views on them."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from sluicegate.core.errors import SluiceError
from sluicegate.core.outcomes import FAILED_BEFORE, Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.audits import TestAudit
from sluicegate.dbt.gate.previews import define_view
from sluicegate.dbt.gate.scope import GateScope
from sluicegate.dbt.gate.sieve import Sieve
from sluicegate.dbt.job import Job
from sluicegate.dbt.materializations.change import Change
from sluicegate.engines.base.relations import ASIDE, Relation
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node
from sluicegate.publish.candidate import PREVIEW, Candidate
from sluicegate.publish.members import NO_PREVIEWS, AuditResult, Member, Previews
from sluicegate.publish.publication import Publication
from sluicegate.sql.edits import aliased, with_ctes

Candidates = Mapping[str, Candidate | None]
"""By id. None stands for a node that is only tested, such as an ephemeral model."""


@dataclass(eq=False)
class Subject:
    """A node that may take part in a publication."""

    node: Node
    above: frozenset[str]
    """The other subjects that it is built from, directly or not."""
    tests: Sequence[Node]


class Gate:
    def __init__(
        self,
        project: RunContext,
        session: Session,
        scope: GateScope,
        subjects: Mapping[str, Subject],
        aliases: Previews = NO_PREVIEWS,
    ) -> None:
        """Among the `subjects`, parents come before their children."""
        self._project, self._session = project, session
        self._scope, self._subjects, self._aliases = scope, subjects, aliases
        self.spools = ExitStack()
        self.sieves: dict[str, Sieve] = {}
        """Those of candidates that are no models', by id."""
        self.audits: dict[str, TestAudit] = {}
        """Those of the last publication."""
        self.passed_guards: list[str] = []
        """The ids of its tests that passed and are not reported, as they only protect a view."""

    def members(self, candidates: Candidates) -> list[Member]:
        """Return the candidates as members, and the views that would show their rows."""
        members = []
        for id, subject in self._subjects.items():
            node, candidate = subject.node, candidates.get(id)
            if id not in candidates and not (
                node.is_view and not subject.above.isdisjoint(candidates)
            ):
                continue
            target = self._project.compiler.relation(node) if node.is_view else None
            member = Member(id, subject.above, candidate.target if candidate else target, candidate)
            member.group = self._scope.together.get(id) if id in candidates else None
            if node.is_view:
                member.define = partial(define_view, Job(self._project, node, self._session))
                member.is_guard = True
            members.append(member)
        return members

    def decide(
        self, candidates: Candidates, withheld: Collection[str] = ()
    ) -> dict[str, AuditResult]:
        """Publish the candidates that the tests allow."""
        members = self.members(candidates)
        changes = {
            id: c.producer for id, c in candidates.items() if c and isinstance(c.producer, Change)
        }
        self.audits = {m.id: self._audit(m, m.id in candidates, changes.get(m.id)) for m in members}
        released = {id for id, change in changes.items() if change.is_released}
        for member in members:
            # A release overrules the tests that it is held by, those of views included.
            if not released or (member.id in candidates and member.id not in released):
                member.audit = audit = self.audits[member.id]
                overruled = {t.unique_id for t in audit.tests if t.name in self._scope.overruled}
                audit.blocking = {*audit.blocking} - overruled if released else audit.blocking
        results = Publication(self._session, members, withheld).run()
        by_id, self.passed_guards = {member.id: member for member in members}, []
        for member in members:
            result = results[member.id]
            if member.id in changes:
                changes[member.id].is_published = result.is_published
            if member.target and (sieve := self.audits[member.id].sieve):
                result.outcomes = sieve.report(
                    result.outcomes, member.target, is_published=result.is_published
                )
            read = [by_id[id] for id in self.audits[member.id].reads if id in by_id]
            self._name_targets(read, result.outcomes)
            if not (member.candidate and result.is_published) and any(
                each.candidate and not results[each.id].is_published for each in read
            ):
                for outcome in result.outcomes:
                    outcome.is_of_unpublished = not (result.is_exposed and outcome.failed)
            told = []
            for outcome in result.outcomes:
                if self._is_told(outcome, member.id, results, candidates):
                    told.append(outcome)
                elif outcome.status == "pass" and outcome.ran_on_published_rows:
                    self.passed_guards.append(outcome.id)
            result.outcomes = told
        return results

    def store_failures(self, results: Mapping[str, AuditResult]) -> None:
        for id in (id for id, result in results.items() if result.outcomes):
            results[id].outcomes[0].remarks += self.audits[id].store_failures()

    def _audit(self, member: Member, is_due: bool, change: Change | None) -> TestAudit:
        """A view that is not `is_due` takes part only to protect its readers."""
        id, scope, subject = member.id, self._scope, self._subjects[member.id]
        project = change.job.project if change else self._project
        can_hold = id in scope.gated or id in scope.guards or (scope.is_on and not change)
        blocking = {t.unique_id for t in subject.tests if can_hold and project.tester.blocks(t)}
        # An earlier run's variables may shape the tests too.
        tests = [project.manifest.nodes.get(test.unique_id, test) for test in subject.tests]
        tests = [test for test in tests if is_due or test.unique_id in blocking]
        strict = {t.unique_id for t in tests if t.name not in scope.overruled}
        strict = strict.intersection(blocking).difference(scope.guard_tests)
        others = {parent for test in tests for parent in test.depends_on.nodes} & {*self._subjects}
        reads = {id, *others}.union(*(self._subjects[each].above for each in {id, *others}))
        return TestAudit(
            project,
            self._session,
            subject.node,
            tests,
            blocking,
            strict if is_due and not (change and change.is_replay) else (),
            reads,
            self.spools,
            change,
            change.sieve if change else self.sieves.get(id),
            aliases=self._aliases,
            is_rebuilt_later=not is_due
            and bool(member.target and self._session.rebuilt_later(member.target)),
        )

    def _is_told(
        self, outcome: Outcome, id: str, results: Mapping[str, AuditResult], candidates: Candidates
    ) -> bool:
        """Tests that only protect a view are reported if they held something."""
        if any(
            outcome.id == failed.id for each in results.values() for failed in each.failed_tests
        ):
            return True
        if id not in candidates or outcome.id in self._scope.guard_tests:
            return False
        is_excused = outcome.id in self.audits[id].blocking or outcome.name in self._scope.overruled
        if outcome.failed and results[id].is_published and is_excused:
            outcome.status = "warn"
            outcome.remarks.append(FAILED_BEFORE)
        return True

    def _name_targets(self, members: Sequence[Member], outcomes: Sequence[Outcome]) -> None:
        """Make tests that read previews speak of the relations that users know."""
        for outcome in (each for each in outcomes if ASIDE in f"{each.sql}{each.message}"):
            for member in (each for each in members if each.id in self._subjects and each.target):
                assert member.target
                staged = (
                    [member.target.aside("new"), member.candidate.staged]
                    if member.candidate
                    else []
                )
                for preview in (member.target.aside(PREVIEW), *staged):
                    names = str(preview), str(member.target)
                    outcome.sql = outcome.sql and outcome.sql.replace(*names)
                    if (found := outcome.findings) and found.rows_query:
                        found.rows_query = found.rows_query.replace(*names)
                    outcome.message = outcome.message.replace(preview.name, member.target.name)

    def point_at(
        self, held: Mapping[str, Relation | str], results: Mapping[str, AuditResult]
    ) -> None:
        """Make each failed test's query show the rows where they now are.

        `held` has, by id, a relation or a query for each table as it would have been.
        """
        for id, result in results.items():
            failed = [o for o in result.outcomes if o.status in ("fail", "warn") and o.sql]
            if failed and not {*held}.isdisjoint(self.audits[id].reads):
                with suppress(SluiceError):  # Then they keep the query for the published rows.
                    self._rewrite(failed, self.audits[id], held)

    def _rewrite(
        self, failed: Sequence[Outcome], audit: TestAudit, held: Mapping[str, Relation | str]
    ) -> None:
        project, engine = audit.project, self._session.engine
        overrides: dict[str, Relation | str] = {}
        ctes: list[tuple[str, str]] = []

        def compiled(node: Node) -> str:
            return project.compiler.context(node, self._session, ref_overrides=overrides).compile()

        for id, subject in self._subjects.items():
            is_between = subject.node.is_view and not subject.above.isdisjoint(overrides)
            if id in audit.reads and (id in held or is_between):
                rows = overrides[id] = held.get(id) or compiled(subject.node)
                if isinstance(rows, str):
                    ctes.append((f"as_it_would_be{len(ctes) or ''}", rows))
                    overrides[id] = ctes[-1][0]
        own, name = overrides.get(audit.subject.unique_id), audit.subject.alias or ""
        for outcome in failed:
            sql = compiled(test := project.manifest.nodes[outcome.id])
            sql = aliased(sql, str(own), engine.quote(name), engine.dialect) if own else sql
            outcome.sql = with_ctes(sql, ctes, engine.dialect)
            if (found := outcome.findings) and found.rows_query:
                whole = project.tester.failing_rows(test, self._session, overrides)
                found.rows_query = whole and with_ctes(whole, ctes, engine.dialect)
