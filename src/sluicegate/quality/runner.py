"""Run data tests: compile them, screen them together, then judge each."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

from sluicegate.core.errors import Cancelled, SluiceError, Unreachable
from sluicegate.core.events import Note
from sluicegate.core.outcomes import Outcome
from sluicegate.engines.base.relations import Kind, Relation
from sluicegate.engines.base.session import Session
from sluicegate.history.store import History
from sluicegate.history.waivers import Waiver, waivers_in_force
from sluicegate.project.compiler import Compiler
from sluicegate.project.elementary import is_monitor
from sluicegate.project.escalation import TEST_WARNING, escalates
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.quality.failing_rows import point_at_rows, whole_rows
from sluicegate.quality.increments.ledger import Ledger
from sluicegate.quality.increments.planner import Increment, IncrementScreener
from sluicegate.quality.judge import Judge, Judged
from sluicegate.quality.monitor_hook import NO_OVERRIDES, Arrival, Monitor, RefOverrides
from sluicegate.quality.options import options_of
from sluicegate.quality.privacy import privacy_of
from sluicegate.quality.shared_scans.cache import ShapeCache
from sluicegate.quality.shared_scans.scans import ScanPlan, plan_scans
from sluicegate.quality.shared_scans.screener import Screened, Screener
from sluicegate.quality.stored_failures import Store, replace_now, stored_as
from sluicegate.quality.thresholds import Thresholds, without_rows
from sluicegate.sql.analysis.query_shape import ROW, SUBJECT, Shape
from sluicegate.sql.edits import aliased


@dataclass(frozen=True)
class TestBatch:
    """The tests of one relation, as one call runs them."""

    subject: Node | None
    name: str | None
    """The subject's stored name, without its schema."""
    ref_overrides: RefOverrides
    screener: Screener
    store: Store

    def template(self, sql: str) -> str:
        template = sql.strip().replace(self.screener.subject, SUBJECT)
        if self.name is None:
            return template
        engine = self.screener.engine
        return aliased(template, SUBJECT, engine.quote(self.name), engine.dialect)


class Tester:
    """One for each command. Threads may share it."""

    def __init__(
        self,
        compiler: Compiler,
        manifest: Manifest,
        invocation: Invocation,
        history: History,
        monitor: Monitor | None = None,
    ) -> None:
        self._monitor = monitor
        self.ledger = Ledger(compiler, invocation, history)
        self._compiler, self._manifest, self._history = compiler, manifest, history
        self._engine, self._flags, self._emit = invocation.engine, invocation.flags, invocation.emit
        self._warnings_fail = escalates(self._flags, TEST_WARNING)
        self._mask = invocation.workspace.mask
        self._shape_of = ShapeCache(invocation.workspace, invocation.engine.dialect)
        self._compiled: dict[str, str] = {}
        """Tests that compile without the warehouse, as they read the real relations."""

    @cached_property
    def _waivers(self) -> dict[str, Waiver]:
        return waivers_in_force(self._history)

    def blocks(self, test: Node) -> bool:
        """Whether its failure can hold a model."""
        can_fail = Thresholds.of(test.config).error_if or self._warnings_fail
        return bool(can_fail) and not self.is_excused(test)

    def is_excused(self, test: Node) -> bool:
        """Whether it holds nothing back, even when it cannot run."""
        return test.unique_id in self._waivers or not options_of(test).gate

    def shape(
        self, test: Node, session: Session, ref_overrides: RefOverrides = NO_OVERRIDES
    ) -> Shape | None:
        """Return what a test asks of its subject's rows, if that can be read from its SQL."""
        batch = self._batch(self._manifest.subject_of(test), session, ref_overrides, None)
        try:
            shape = self._shape_of(batch.template(self._compile(test, batch)))
        except (Cancelled, Unreachable):
            raise
        except SluiceError:
            return None
        return None if isinstance(shape, str) or shape.table != SUBJECT else shape

    def failing_rows(
        self, test: Node, session: Session, ref_overrides: RefOverrides = NO_OVERRIDES
    ) -> str | None:
        """Return a query for the whole rows that fail a test, if it points at rows."""
        batch = self._batch(self._manifest.subject_of(test), session, ref_overrides, None)
        return self._failing_rows(test, batch, batch.template(self._compile(test, batch)))

    def failures_relation(self, test: Node) -> Relation | None:
        if not stored_as(test, self._flags):
            return None
        relation = self._compiler.relation(test)
        return relation.named(self._engine.shortened(relation.name))

    def groups(self, tests: Sequence[Node]) -> list[list[Node]]:
        """Tests that gain from running together. The groups may run side by side."""
        # An engine that stores by column spreads each query over its cores by itself.
        together = self._engine.scan_width["table"] == 1
        groups: list[list[Node]] = []
        for subject, members in self._by_subject(tests, None):
            if (subject and self.ledger.follows(subject)) or together:
                groups.append(members)
            else:
                groups += self._sharing(subject, members)
        return groups

    def run(
        self,
        tests: Sequence[Node],
        session: Session,
        *,
        subject: Node | None = None,
        ref_overrides: RefOverrides | None = None,
        store: Store | None = None,
        increment: Increment | None = None,
        arrival: Arrival | None = None,
    ) -> list[Outcome]:
        """Works in a transaction too. An error in a test is its outcome, not an exception."""
        outcomes = {
            test.unique_id: Outcome(
                id=test.unique_id, name=test.name, kind="test", status="skipped", place=test.place
            )
            for test in tests
        }
        for about, members in self._by_subject(tests, subject):
            batch = self._batch(about, session, ref_overrides or {}, store)
            for test in filter(is_monitor, members):
                self._ask_monitor(test, outcomes[test.unique_id], batch, arrival)
            others = [test for test in members if not is_monitor(test)]
            theirs = [outcomes[test.unique_id] for test in others]
            with self._faults_of(*theirs), self._change(batch, increment) as change:
                self._run_batch(batch, list(zip(others, theirs, strict=True)), change)
        return list(outcomes.values())

    def explain(self, tests: Sequence[Node], session: Session) -> list[str]:
        """Which tests share which scan, and why the others run alone. It reads no table."""
        lines = []
        for subject, members in self._by_subject(tests, None):
            batch = self._batch(subject, session, {}, None)
            names: dict[str, list[str]] = {}
            lines.append(f"{subject.name if subject else 'Tests of several tables'}:")
            lines += [f"  {t.name} is answered by a monitor" for t in members if is_monitor(t)]
            for test in (test for test in members if not is_monitor(test)):
                try:
                    sql = self._compile(test, batch)
                    names.setdefault(batch.template(sql), []).append(test.name)
                except SluiceError as error:
                    lines.append(f"  {test.name} does not compile: {error}")
            plan = self._plan(list(names), self._width(batch))
            lines += batch.screener.explain(plan, names)
        return lines

    def _ask_monitor(
        self, test: Node, outcome: Outcome, batch: TestBatch, arrival: Arrival | None
    ) -> None:
        """The outcome has no `sql`, since no query would find the anomalies again."""
        assert self._monitor
        started, outcome.relation = time.perf_counter(), self._name_of(batch.subject)
        with self._faults_of(outcome):
            found, judged = self._monitor(
                test, batch.screener.session, batch.ref_overrides, arrival
            )
            self._store(test, found, judged, batch)
            self._report(test, judged, outcome)
        outcome.seconds = time.perf_counter() - started

    def _change(
        self, batch: TestBatch, given: Increment | None
    ) -> AbstractContextManager[Increment | None]:
        subject, session = batch.subject, batch.screener.session
        is_published = not (given or batch.ref_overrides or session.in_transaction)
        if subject and is_published and self.ledger.follows(subject):
            return self.ledger.reading(subject, session)
        return nullcontext(given)

    def _run_batch(
        self, batch: TestBatch, tests: list[tuple[Node, Outcome]], increment: Increment | None
    ) -> None:
        templates: dict[str, str] = {}
        for test, outcome in tests:
            outcome.relation = self._name_of(batch.subject)
            with self._faults_of(outcome):
                outcome.sql = self._compile(test, batch)
                templates[test.unique_id] = batch.template(outcome.sql)
        narrower = IncrementScreener(increment, batch.screener) if increment else None
        screened = self._screen(list(dict.fromkeys(templates.values())), batch, narrower)
        judge = Judge(batch.screener, partial(self._all_rows, batch), privacy_of(self._compiler))
        for test, outcome in tests:
            if (template := templates.get(test.unique_id)) is None:
                continue
            found, started = screened[template], time.perf_counter()
            with self._faults_of(outcome):
                judged = judge.judge(test, template, found)
                self._store(test, found.narrowed or template, judged, batch)
                self._report(test, judged, outcome)
                if judged.verdict.status != "pass":
                    rows = self._failing_rows(test, batch, template)
                    session = batch.screener.session
                    point_at_rows(judged.findings, rows, test, self._compiler, session)
                if narrower and judged.verdict.has_rows is False:
                    narrower.record(template, found)
            outcome.seconds = found.seconds + time.perf_counter() - started

    def _failing_rows(self, test: Node, batch: TestBatch, template: str) -> str | None:
        subject, screener = batch.subject, batch.screener
        if not (subject and subject.is_ephemeral) or subject.unique_id in batch.ref_overrides:
            query = whole_rows(self._shape_of(template))
            return query and screener.render(query)
        # The test's own SQL has an ephemeral model inlined, and so reads the tables beneath it.
        overrides = {**batch.ref_overrides, subject.unique_id: SUBJECT}
        if not (shape := self.shape(test, screener.session, overrides)):
            return None
        query = whole_rows(shape)
        return query and query.replace(SUBJECT, self._inlined(subject, batch))

    def _inlined(self, ephemeral: Node, batch: TestBatch) -> str:
        session, overrides = batch.screener.session, batch.ref_overrides
        sql = self._compiler.context(ephemeral, session, ref_overrides=overrides).compile()
        return f"(\n{sql}\n)"

    def _screen(
        self, templates: list[str], batch: TestBatch, narrower: IncrementScreener | None
    ) -> dict[str, Screened]:
        screened = narrower.screen(templates) if narrower else {}
        others = [template for template in templates if template not in screened]
        screened |= batch.screener.screen(self._plan(others, self._width(batch)))
        for template, why in narrower.in_full.items() if narrower else ():
            found = screened[template]
            screened[template] = replace(found, plan=f"{found.plan}; in full, as {why}")
        return screened

    def _plan(self, templates: list[str], width: int) -> ScanPlan:
        return plan_scans(templates, width, self._engine, self._shape_of)

    def _report(self, test: Node, judged: Judged, outcome: Outcome) -> None:
        verdict, waiver = judged.verdict, self._waivers.get(test.unique_id)
        outcome.status, outcome.findings = verdict.status, judged.findings
        counted = f"{verdict.failures:,} failure{'s' * (verdict.failures != 1)}"
        if verdict.status != "pass":
            outcome.message = f"{counted} ({verdict.reason})"
        elif verdict.failures:
            outcome.message = f"{counted}, within its thresholds"
        if waiver and verdict.status != "pass":
            outcome.status = "warn"
            outcome.remarks = [f"Waived until {waiver.last_day}: {waiver.reason}"]
        elif verdict.status == "warn" and self._warnings_fail:
            outcome.status = "fail"

    def _store(self, test: Node, template: str, judged: Judged, batch: TestBatch) -> None:
        kind, relation = stored_as(test, self._flags), self.failures_relation(test)
        if not (kind and relation):
            return
        if kind == "view" and not is_monitor(test):  # It outlives any candidate.
            select = self._compile(test, replace(batch, ref_overrides={}))
        else:
            select = batch.screener.render(template)
            select = without_rows(select) if judged.verdict.has_rows is False else select
        batch.store(relation, kind, Thresholds.of(test.config).limited(select))
        judged.findings.failures_table = str(relation)

    def _compile(self, test: Node, batch: TestBatch) -> str:
        session, overrides = batch.screener.session, batch.ref_overrides
        if overrides or (sql := self._compiled.get(test.unique_id)) is None:
            with session.savepoint():
                sql = self._compiler.context(test, session, ref_overrides=overrides).compile()
        if not privacy_of(self._compiler).shows_text(test, sql):
            self._shape_of.may_store = False
        return sql

    def _sharing(self, subject: Node | None, tests: list[Node]) -> list[list[Node]]:
        name = self._name_of(subject)
        identical: dict[str, list[Node]] = {}
        asking = []
        for test in tests:
            try:
                sql = self._compiled[test.unique_id] = self._compiler.context(test, None).compile()
                identical.setdefault(sql.strip().replace(name or SUBJECT, SUBJECT), []).append(test)
            except SluiceError:
                asking.append(test)  # It needs the warehouse, or will report its own fault.
        plan = self._plan(list(identical), self._engine.scan_width["table"])
        shared = [[test for sql in scan for test in identical[sql]] for scan in plan.scans]
        if not self._engine.overlaps_scans:
            shared = [[t for sql, same in identical.items() if sql not in plan.alone for t in same]]
        groups = [*shared[:0:-1], [*chain(*shared[:1]), *asking]]
        groups += (identical[sql] for sql in plan.alone)
        return [group for group in groups if group]

    def _by_subject(
        self, tests: Sequence[Node], given: Node | None
    ) -> list[tuple[Node | None, list[Node]]]:
        if given:
            return [(given, list(tests))]
        members: dict[str, list[Node]] = {}
        for test in tests:
            has_one = test.attached_node or len(test.depends_on.nodes) == 1
            subject = self._manifest.subject_of(test) if has_one else None
            members.setdefault(subject.unique_id if subject else "", []).append(test)
        return [(self._manifest.nodes.get(about), theirs) for about, theirs in members.items()]

    def _batch(
        self,
        subject: Node | None,
        session: Session,
        ref_overrides: RefOverrides,
        store: Store | None,
    ) -> TestBatch:
        name = subject and (ref_overrides.get(subject.unique_id) or self._name_of(subject))
        bare = self._compiler.relation(subject).name if subject and name else None
        screener = Screener(session, str(name or SUBJECT), self._shape_of, self._log, self._mask)
        return TestBatch(
            subject, bare, ref_overrides, screener, store or partial(replace_now, session)
        )

    def _log(self, text: str) -> None:
        self._emit(Note(text, "debug"))

    def _name_of(self, subject: Node | None) -> str | None:
        """As a test's SQL spells it."""
        if subject is None or subject.is_ephemeral:
            return None
        return str(self._compiler.deferred.get(subject.unique_id) or subject.relation_name)

    def _width(self, batch: TestBatch) -> int:
        """Whatever is not a stored table has to be worked out for each scan, as a view has."""
        subject = batch.subject
        kind: Kind = "view"
        if subject and not subject.is_ephemeral:
            relation = (
                batch.ref_overrides.get(subject.unique_id)
                or self._compiler.deferred.get(subject.unique_id)
                or self._compiler.relation(subject)
            )
            found = isinstance(relation, Relation) and batch.screener.session.find(relation)
            kind = found.kind if found else kind
        return self._engine.scan_width[kind]

    def _all_rows(self, batch: TestBatch) -> str | None:
        if batch.subject and batch.subject.is_ephemeral:
            return f"{self._inlined(batch.subject, batch)} as {ROW}"
        return batch.name and f"{SUBJECT} as {self._engine.quote(batch.name)}"

    @contextmanager
    def _faults_of(self, *outcomes: Outcome) -> Iterator[None]:
        try:
            yield
        except (Cancelled, Unreachable):
            raise
        except SluiceError as error:
            for outcome in outcomes:
                test = self._manifest.nodes[outcome.id]
                outcome.status, outcome.message = (
                    "error",
                    privacy_of(self._compiler).shown_message(error, test),
                )
                outcome.place = error.place or outcome.place
