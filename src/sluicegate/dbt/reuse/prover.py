"""Compare a node with its receipt, and write the receipt of one that was built."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from msgspec.structs import replace

from sluicegate import __version__
from sluicegate.core.errors import Cancelled, QueryError, SluiceError, Unreachable
from sluicegate.core.graph import reachable
from sluicegate.core.outcomes import Outcome, now
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate import runs
from sluicegate.dbt.job import Job
from sluicegate.dbt.reuse import rules
from sluicegate.dbt.reuse.inputs import Inputs, Reads, Unproven, digest, reading_all
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.engines.base.signs import Stored
from sluicegate.history.receipts import Input, Receipt, Receipts
from sluicegate.project.nodes import Node
from sluicegate.quality.thresholds import COUNT, Thresholds
from sluicegate.sql.analysis.footprint import Footprint
from sluicegate.sql.statements import is_read_only

HAS_PASSED = "it has passed on these rows"
"""Why a test is reused."""

_PARENT = "sluice_parent"


class Proof(NamedTuple):
    receipt: Receipt
    why: str
    is_renewed: bool = False
    """Whether the receipt has newer versions of the same rows, which spare the next checksums."""


@contextmanager
def proving() -> Iterator[None]:
    """Whatever goes wrong in a proof is left for the build to meet and report."""
    try:
        yield
    except (Cancelled, Unreachable):
        raise
    except SluiceError as error:
        raise Unproven(f"it could not be checked: {error.message.splitlines()[0]}") from None
    except OSError as error:
        raise Unproven(f"its file could not be read: {error.strerror}") from None


class Prover:
    """Its methods raise `Unproven`. Call them within `proving`."""

    def __init__(self, project: RunContext) -> None:
        self._project = project
        self.inputs = Inputs(project.invocation)
        self.receipts = Receipts(project.history, project.invocation.engine.address)
        self._codes: dict[str, str] = {}

    def prefetch(self, session: Session) -> None:
        nodes = map(self._project.manifest.nodes.__getitem__, self._project.selected)
        built = (self._project.compiler.relation(node) for node in nodes if node.is_built)
        with suppress(QueryError):  # Each is then asked for alone.
            self.inputs.prefetch(session, built)

    # Models and seeds.

    def prove(self, job: Job) -> Proof:
        """Leaves the node's SQL in `job.sql`, if it could be rendered."""
        if why := rules.why_never_reused(job):
            raise Unproven(why)
        _render(job)
        if why := rules.why_built_now(job):
            raise Unproven(why)
        self._refuse_full_refresh(job.full_refresh)
        reads, receipt = self.reads(job), self.receipts.get(job.node.unique_id)
        inputs = self.signed(job, reads, receipt)  # Its next receipt needs them in any case.
        if not receipt:
            raise Unproven("there is no record of how it was built")
        if receipt.code != rules.code_of(job, job.sql):
            raise Unproven("its code or its config has changed")
        if receipt.context != self._context(job.session):
            raise Unproven("the warehouse's settings or the version of sluice have changed")
        change = _change(receipt, inputs, reads)
        if not change and receipt.would_write:
            change = "it appends its rows on each run"
        if change and not (_shapes(inputs) == _shapes(receipt.inputs) and self.may_lag(job)):
            raise Unproven(change)
        if receipt.result != self._result(job):
            raise Unproven("something else has changed it since it was built")
        if change:
            return Proof(receipt, f"{change}, but it was built within its lag_tolerance")
        why = "its code, its inputs and its own relation are as they were"
        return Proof(replace(receipt, inputs=inputs), why, inputs != receipt.inputs)

    def may_lag(self, job: Job) -> bool:
        """Whether its `lag_tolerance` has not run out, and no code above it has changed."""
        tolerance, receipt = rules.lag_tolerance(job.node), self.receipts.get(job.node.unique_id)
        if not (tolerance and receipt and receipt.at and now() - receipt.at < tolerance):
            return False
        return receipt.lineage == self._lineage(job)

    def reads(self, job: Job) -> Reads:
        """A view's definition rests only on the columns of what it names, and on no rows."""
        footprint = Footprint() if job.sql is None else self.inputs.footprint(job.sql)
        if _is_plain_view(job):
            return self.inputs.named_by(job.session, footprint)
        return self.inputs.trace(job.session, footprint)

    def signed(self, job: Job, reads: Reads, earlier: Receipt | None) -> dict[str, Input]:
        if _is_plain_view(job):
            return {str(name): Input(digest(read.columns)) for name, read in reads.items()}
        return self.inputs.signed(job.session, reads, earlier.inputs if earlier else {})

    def receipt(self, job: Job, built: Outcome, inputs: dict[str, Input]) -> Receipt:
        return Receipt(
            code=rules.code_of(job, job.sql),
            context=self._context(job.session),
            seconds=built.seconds,
            at=built.started_at,
            result=self._result(job),
            inputs=inputs,
            lineage=self._lineage(job) if rules.lag_tolerance(job.node) else "",
        )

    def _result(self, job: Job) -> str:
        stored = next(iter(self.inputs.find(job.session, [job.target])), None)
        if not stored or stored.obstacle:
            raise Unproven(f"it {stored.obstacle}" if stored else "it does not exist yet")
        # Only what its config sets counts, since an `on-run-end` hook may add to the rest.
        settings = [value for key, value in stored.settings.items() if job.config.get(key)]
        (version,) = self.inputs.versions(job.session, [stored]).values()
        return digest(stored.kind, stored.definition, settings, version)

    def _refuse_full_refresh(self, is_configured: bool = False) -> None:
        if is_configured or self._project.invocation.flags.get("full_refresh"):
            raise Unproven("this is a full refresh")

    def _context(self, session: Session) -> str:
        return digest(__version__, self.inputs.context(session).settings)

    def _lineage(self, job: Job) -> str:
        """Return a digest of the code of all nodes above, as it renders with no warehouse."""
        manifest = self._project.manifest
        above = sorted(reachable([job.node.unique_id], manifest.parents))
        for node in (manifest.nodes[id] for id in above if id not in self._codes):
            parent = Job(self._project, node, job.session)
            sql = runs.render_offline(parent).sql if node.resource_type == "model" else None
            self._codes[node.unique_id] = digest(node.checksum, runs.digest(parent, sql))
        return digest([self._codes[id] for id in above])

    # Tests.

    def prove_test(self, session: Session, test: Node) -> tuple[Receipt, str]:
        """Return the receipt of its last pass, and its SQL."""
        self._refuse_full_refresh()
        sql = self.test_sql(test)
        code, _ = self.test_code(session, test, sql)
        if not (receipt := self.receipts.get(test.unique_id)) or receipt.code != code:
            raise Unproven("it has not passed as it is now, on these rows")
        return receipt, sql

    def test_sql(self, test: Node) -> str:
        if why := rules.why_always_run(self._project, test):
            raise Unproven(why)
        with suppress(SluiceError):
            return self._project.compiler.context(test, None).compile()
        raise Unproven("its template asks the warehouse, or has a fault")

    def test_code(self, session: Session, test: Node, sql: str) -> tuple[str, dict[Relation, str]]:
        """Return a digest of a test and of all that it reads, and the versions of that."""
        versions = self.inputs.versions(session, self.test_reads(session, test, sql))
        return digest(self._context(session), sql, test.config, [*versions.values()]), versions

    def test_reads(self, session: Session, test: Node, sql: str) -> list[Stored]:
        """Its parents' names are taken out first, so that tests of one kind share an analysis."""
        thresholds, parents = Thresholds.of(test.config), dict[str, Node]()
        if thresholds.fail_calc != COUNT or thresholds.in_sql:
            judged = (f"{thresholds.fail_calc} {each}" for each in ["", *thresholds.in_sql])
            sql = f"select {', '.join(judged)} from (\n{sql}\n) as failures"
        for parent in map(self._project.manifest.nodes.__getitem__, test.depends_on.nodes):
            if parent.relation_name and f" {parent.relation_name}" in sql:
                parents[alias := f"{_PARENT}{len(parents)}_"] = parent
                sql = sql.replace(f" {parent.relation_name}", f" {alias}")
        footprint = self.inputs.footprint(sql)
        named = reading_all(map(self._project.compiler.relation, parents.values())).tables
        others = (each for each in footprint.tables if each.parts[-1][0] not in parents)
        return self.inputs.closure(session, replace(footprint, tables=(*named, *others)))


def _is_plain_view(job: Job) -> bool:
    return job.config.get("materialized") == "view"


def _render(job: Job) -> None:
    """Render a model, unless its template would write. The build may have to render it again."""

    def only_reads(sql: str) -> None:
        if not is_read_only(sql, job.engine.dialect):
            raise SluiceError("its template runs a statement that is no query")

    session, usual = job.session, job.session.before_run
    session.before_run = only_reads
    try:
        with job.active():
            job.sql = None if job.node.resource_type == "seed" else job.context.compile()
    finally:
        session.before_run = usual


def _shapes(inputs: dict[str, Input]) -> dict[str, str]:
    return {relation: each.shape for relation, each in inputs.items()}


def _change(receipt: Receipt, inputs: dict[str, Input], reads: Reads) -> str | None:
    if receipt.inputs.keys() != inputs.keys():
        return "it reads other relations than before"
    for relation in reads:
        old, new = receipt.inputs[str(relation)], inputs[str(relation)]
        if (old.shape, old.checksum) != (new.shape, new.checksum):
            return f"{relation.name} has changed"
    return None
