"""`on_fail: quarantine`: part the rows that fail a node's tests from the others."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from sluicegate.core.errors import UsageError
from sluicegate.core.outcomes import QUARANTINED, Findings, Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.summary import counted
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.rows import Rows
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node
from sluicegate.publish.candidate import PREVIEW
from sluicegate.publish.faults import TESTS, failing, passing, with_faults
from sluicegate.publish.members import Previews
from sluicegate.publish.quarantine import Quarantine, quarantine_of
from sluicegate.quality.failing_rows import point_at_rows
from sluicegate.quality.options import options_of
from sluicegate.sql.analysis.query_shape import Shape

Restage = Callable[[Relation, str], object]
"""Creates a table of a query."""


def quarantining_tests(project: RunContext, node: Node) -> list[Node]:
    """Return a node's blocking tests whose failing rows are to be set aside."""
    usual = node.sluice.get("on_fail")
    tests = (
        t for t in project.manifest.tests_by_subject[node.unique_id] if t.resource_type == "test"
    )
    chosen = [test for test in tests if test.sluice.get("on_fail", usual) == "quarantine"]
    is_possible = node.resource_type != "snapshot" and node.config.get("materialized") != "external"
    return [test for test in chosen if is_possible and project.tester.blocks(test)]


@dataclass(eq=False)
class Sieve:
    project: RunContext
    session: Session
    node: Node
    tests: Sequence[Node]
    has_ceiling: bool = True
    failed: dict[str, Outcome] = field(default_factory=dict)
    """By id, the outcomes of the tests whose rows were set aside, as they were with those rows."""
    proven: dict[str, Outcome] = field(default_factory=dict)
    """Tests that a whole table has passed, and that taking out rows cannot make it fail."""
    count: int = 0
    objection: str = ""
    """Why failing rows were not set aside."""
    _deleted: str = ""

    def __post_init__(self) -> None:
        relation, engine = self.project.compiler.relation, self.session.engine
        name = quarantine_of(engine, relation(self.node))
        alike = (
            n
            for n in self.project.manifest.nodes.values()
            if "__quarantine" in str(n.alias).lower()
        )
        if rival := next((n for n in alike if n.is_built and relation(n) == name), None):
            raise UsageError(f"its quarantine would replace {rival.name}. Rename one of the two.")

    def split(self, quarantine: Quarantine, previews: Previews, restage: Restage | None) -> None:
        """Make the candidate one of the good rows only.

        With no `restage`, the others are deleted from it by their address, which spares a copy.
        """
        session, candidate = self.session, quarantine.candidate
        rows, columns = (
            f"select * from {candidate.staged}",
            self._columns(f"select * from {candidate.staged}"),
        )
        preview = candidate.strategy.preview(session, candidate)
        previews, table = {**previews, self.node.unique_id: preview}, f"select * from {preview}"
        shapes = self._shapes(previews)
        if shapes and not candidate.strategy.replaces:  # This spares a clean batch a full test.
            hits = _by_test(self._counts(self._judged(shapes, rows, table, columns)))
            shapes = {test: shape for test, shape in shapes.items() if test in hits}
        tests = [test for test in self.tests if test.name in shapes]
        outcomes = self.project.tester.run(
            tests, session, subject=self.node, ref_overrides=previews, store=lambda *_: None
        )
        failed = {each.name: each for each in outcomes if each.status == "fail"}
        if candidate.strategy.replaces:
            self._note_proven(outcomes, shapes)
        shapes = {name: shapes[name] for name in failed}
        if shapes and self._part(quarantine, shapes, table, columns, restage):
            self.failed = {each.id: each for each in failed.values()}
        session.drop(candidate.target.aside(PREVIEW))

    def put_back(self, staged: Relation) -> None:
        """Return the rows that were deleted from `staged`, which is to be held whole."""
        if self._deleted:
            self.session.append(staged, self._columns(self._deleted), self._deleted)
            self._deleted = ""

    def _part(
        self,
        quarantine: Quarantine,
        shapes: Mapping[str, Shape],
        table: str,
        columns: Sequence[str],
        restage: Restage | None,
    ) -> bool:
        """Returns whether any rows were set aside."""
        session, candidate = self.session, quarantine.candidate
        staged, bad = candidate.staged, candidate.target.aside("failing")
        address = session.engine.row_address
        extra = [] if restage else ["sluice_address"]
        rows = f"select *{'' if restage else f', {address} as sluice_address'} from {staged}"
        judged = self._judged(shapes, rows, table, [*columns, *extra])
        self.count = session.create(bad, "table", failing(judged)) or session.count(bad)
        self.objection = self._over_ceiling(self.count, session.count(staged))
        if self.objection or not self.count:
            return False
        if restage:
            candidate.staged = candidate.target.aside("good")
            restage(candidate.staged, passing(judged, columns))
        else:
            session.delete(staged, Rows([f"{address} in (select sluice_address from {bad})"]))
            self._deleted = f"select {', '.join(columns)} from {bad}"
        quarantine.set_aside(f"select {', '.join(columns)}, {TESTS} from {bad}", candidate.staged)
        return True

    def filter_view(self, select: str, previews: Previews) -> tuple[str, str] | None:
        """Return queries for a view's good rows, and for the others with their tests."""
        if not (shapes := self._shapes(previews)):
            return None
        judged = self._judged(shapes, select, select, columns := self._columns(select))
        return passing(judged, columns), failing(judged)

    def judge_view(self, select: str, previews: Previews, outcomes: Sequence[Outcome]) -> None:
        """A filtered view passes. Its tests warn of the rows left out, or fail by them."""
        if not (shapes := self._shapes(previews)):
            return
        judged = self._judged(shapes, select, select, self._columns(select))
        counts = self._counts(judged)
        total = sum(counts.values())
        self.count = total - counts.pop("", 0)
        self.objection, hits = self._over_ceiling(self.count, total), _by_test(counts)
        for outcome in (each for each in outcomes if each.status == "pass" and each.name in hits):
            rows = hits[outcome.name]
            outcome.status, outcome.message = "fail", f"{counted(rows, 'failure')} (error_if: != 0)"
            outcome.findings = Findings(failures=rows, bad_rows=rows)
            outcome.sql = (
                f"select * from ({failing(judged)}) as failing where {self._lists(outcome)}"
            )
            test, compiler = self.project.manifest.nodes[outcome.id], self.project.compiler
            point_at_rows(outcome.findings, outcome.sql, test, compiler, self.session)
            if not self.objection:
                self.failed[outcome.id], outcome.status = outcome, "warn"

    def report(
        self, outcomes: Sequence[Outcome], target: Relation, *, is_published: bool
    ) -> list[Outcome]:
        """Return the audit's outcomes, with what tests found before their rows were set aside."""
        table = quarantine_of(self.session.engine, target)
        for outcome in self.failed.values():
            if is_published:
                outcome.status, outcome.sql = (
                    "warn",
                    f"select * from {table} where {self._lists(outcome)}",
                )
                outcome.remarks = [f"{QUARANTINED} in {table}, and the rest was published."]
                if outcome.findings:
                    outcome.findings.rows_query = outcome.sql
            if outcome.findings:
                outcome.findings.failures_table = None
        return [each if each.failed else self.failed.get(each.id, each) for each in outcomes]

    def _lists(self, outcome: Outcome) -> str:
        text = self.session.engine.text
        return f"position({text(f' {outcome.name},')} in ' ' || {TESTS} || ',') > 0"

    def _shapes(self, previews: Previews) -> dict[str, Shape]:
        """By name, those of the tests that point at rows and whose other models exist."""
        shapes = {}
        for test in self.tests:
            others = (self.project.manifest.nodes[id] for id in test.depends_on.nodes)
            readable = (
                self.project.exists(each, self.session) or each.unique_id in previews
                for each in others
                if each.is_built and each.unique_id != self.node.unique_id
            )
            shape = all(readable) and self.project.tester.shape(test, self.session, previews)
            if shape and shape.kind != "total":
                shapes[test.name] = shape
        return shapes

    def _note_proven(self, outcomes: Sequence[Outcome], shapes: Mapping[str, Shape]) -> None:
        stores = self.project.tester.failures_relation
        for test, outcome in zip(
            (t for t in self.tests if t.name in shapes), outcomes, strict=True
        ):
            is_alone = (
                test.depends_on.nodes == [self.node.unique_id]
                and shapes[test.name].kind != "orphans"
            )
            is_clean = outcome.status == "pass" and not outcome.message
            if is_alone and is_clean and not stores(test) and not self.node.hook_code:
                self.proven[test.unique_id] = outcome

    def _judged(
        self, shapes: Mapping[str, Shape], rows: str, table: str, columns: Sequence[str]
    ) -> str:
        return with_faults(shapes, rows, table, columns, self.session.engine)

    def _counts(self, judged: str) -> dict[str, int]:
        """Return how many rows fail each combination of tests. The good ones are under no name."""
        counting = f"select {TESTS}, count(*) from ({judged}) as judged group by {TESTS}"
        return {str(names): int(count) for names, count in self.session.query(counting).rows}

    def _columns(self, select: str) -> list[str]:
        return [self.session.engine.quote(each.name) for each in self.session.describe(select)]

    def _over_ceiling(self, bad: int, rows: int) -> str:
        """A test's own ceiling counts only if the node sets none. The lowest of those applies."""
        nodes = [self.node] if "max_quarantined" in self.node.sluice else self.tests
        given = [each for each in nodes if "max_quarantined" in each.sluice] or [self.node]
        written, most = min(
            ((options_of(n).max_quarantined, _limit(n, rows)) for n in given),
            key=lambda each: each[1],
        )
        if bad <= most or not self.has_ceiling:
            return ""
        return f"{bad:,} of {counted(rows, 'row')} fail: more than max_quarantined ({written})."


def _limit(node: Node, rows: int) -> Decimal:
    written = str(options_of(node).max_quarantined).strip()
    number = Decimal(written.removesuffix("%").strip())
    return number * rows / 100 if written.endswith("%") else number


def _by_test(counts: Mapping[str, int]) -> Counter[str]:
    hits = Counter[str]()
    for names, count in counts.items():
        hits.update(dict.fromkeys(names.split(", "), count))
    return hits
