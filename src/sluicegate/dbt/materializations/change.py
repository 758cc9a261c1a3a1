"""What every materialization does: stage a candidate, finish it when promoted, or hold it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property
from typing import Any

import msgspec

from sluicegate.dbt.gate.runs import describe_run
from sluicegate.dbt.gate.sieve import Sieve, quarantining_tests
from sluicegate.dbt.job import Job
from sluicegate.dbt.materializations.grants import apply_grants, restrict_quarantine
from sluicegate.dbt.materializations.overridden import query_tag
from sluicegate.dbt.materializations.persist_docs import persist_docs
from sluicegate.engines.base.connection import Rollback
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Restore
from sluicegate.project.overrides import Step
from sluicegate.publish import holds
from sluicegate.publish.candidate import Candidate, NeedsRealName, Producer, WriteStrategy
from sluicegate.publish.holds import Held, Hold, Holding
from sluicegate.publish.members import Previews
from sluicegate.publish.quarantine import Quarantine
from sluicegate.publish.strategies import Replace
from sluicegate.quality.increments.planner import Increment
from sluicegate.quality.increments.proofs import Proof
from sluicegate.quality.options import options_of


class Change(Producer, ABC):
    holding: Holding = "whole"
    is_staged_late = False
    """Whether it is staged only as it is applied, as a view on unpublished tables must be."""
    is_replay = False
    """Whether it is an earlier run's. Its tests need only fail no worse than they already do."""
    is_released = False
    """Whether a person has overruled its tests."""
    is_final = True
    """Whether it can wait to be published with other nodes: no more of this run depends on it."""
    can_be_held = True
    is_published = False
    has_versions = True
    quarantine: Quarantine | None = None
    proof: Proof | None = None
    increment: Increment | None = None
    _needs_indexes = False
    """Whether the project's own `create_indexes` is due."""

    def __init__(self, job: Job, held: Held | None = None) -> None:
        """With `held`, the rows are staged already."""
        self.job = job
        self.target = job.target
        self.held = held
        self.staged = held.relation if held else job.target.aside("new")
        self.resources = ExitStack()
        """Closed once the change is published or held."""
        tests = quarantining_tests(job.project, job.node)
        self.sieve = Sieve(job.project, job.session, job.node, tests) if tests else None
        self._pre_hooks_are_due = bool(
            job.engine.transactional_ddl and job.hooks("pre-hook", inside=True)
        )

    @abstractmethod
    def write(self) -> None:
        """Create `staged`."""

    @abstractmethod
    def strategy(self) -> WriteStrategy: ...

    @cached_property
    def candidate(self) -> Candidate:
        held = self.held.relation if self.held else None
        return Candidate(self.target, self.staged, self.strategy(), producer=self, held=held)

    def begin(self) -> None:
        """Called before any hook, on the session that will promote the change."""
        self.job.project.tester.ledger.rebuilt(self.job.node, self.job.session)

    def fit(self) -> None:
        """Compare the staged rows with what is published and held. May raise `Refused`."""

    def sift(self, previews: Previews) -> None:
        """Set aside the rows to quarantine. `previews` show the tests' other models."""

    def check(self) -> None:
        """Raise `Refused` if the rows that are left cannot be applied."""
        self.candidate.strategy.check(self.job.session, self.candidate.staged)

    def rescue(self) -> AbstractContextManager[Restore]:
        """Carry the staged rows over the rollback of the transaction that wrote them."""
        return self.job.session.spool(f"select * from {self.staged}")

    def as_held(self, held: Relation) -> str:
        """Return a query for the target as it would be, once the staged rows are in `held`."""
        return f"select * from {held}"

    def supersede(self, *, published: bool) -> None:
        """Drop the holds that the staged rows stand in for, whether they are published or held."""
        for relation, hold in self.earlier_holds():
            if hold.node_id and (published or hold.holding in ("whole", "mark")):
                self.job.session.drop(relation)

    def advice(self) -> list[str]:
        """Return what else there is to say once the change is held."""
        return []

    def describe(self) -> Hold:
        run = msgspec.structs.asdict(describe_run(self.job, self.job.sql))
        return Hold(node_id=self.job.node.unique_id, holding=self.holding, **run)

    def earlier_holds(self) -> list[Held]:
        found = holds.holds_of(self.job.session, self.target)
        return [each for each in found if each.relation != self.staged]

    @contextmanager
    def staging(self, rehearsal: Callable[[], None] | None = None) -> Iterator[None]:
        """Stage the rows. What transactional pre-hooks did lasts only if the block publishes them.

        Otherwise it is undone, and those hooks run again when the rows are applied. A `rehearsal`
        puts unpublished parents in place first, and is undone too.
        """
        job, session, were_due = self.job, self.job.session, self._pre_hooks_are_due
        if self._keep:
            from sluicegate.dbt.versions import before_hooks

            before_hooks(job)
        job.run_hooks("pre-hook", inside=False)
        if not were_due:
            job.run_hooks("pre-hook", inside=True)
        if self.held or self.is_staged_late:
            yield
        elif not (were_due or rehearsal):
            self._write_tagged()
            yield
        else:
            with ExitStack() as spools:
                with suppress(Rollback), session.transaction():
                    with session.uncommittable():
                        if rehearsal:
                            rehearsal()
                        job.run_hooks("pre-hook", inside=True)
                        self._write_tagged()
                    self._pre_hooks_are_due = False
                    yield
                    if self.is_published:
                        return
                    restore = spools.enter_context(self.rescue())
                    raise Rollback
                self._pre_hooks_are_due = were_due
                restore(self.staged)

    def _write_tagged(self) -> None:
        with query_tag(self.job):
            self.write()

    def hold(self, tests: Collection[str], skipped: Collection[str], **details: Any) -> Relation:
        """Keep the staged rows, with the reason. Returns where they are."""
        session = self.job.session
        earlier = (each.hold.skipped for each in holds.holds_of(session, self.target))
        hold = msgspec.structs.replace(
            self.held.hold if self.held else self.describe(),
            tests=list(tests),
            failed_before=[],
            adds_no_failure=False,
            skipped=sorted(set(skipped).union(*earlier)),
            **details,
        )
        if not session.find(self.staged):
            self.write()
        with session.transaction():
            apply_grants(self.job, self.staged)  # They may take default privileges away.
            with self._in_one_step(lambda: self.supersede(published=False)):
                self.staged = holds.keep(session, self.staged, self.target, hold)
        return self.staged

    # As a producer.

    def active(self) -> AbstractContextManager[None]:
        return self.job.active()

    def versioning(self, candidate: Candidate) -> AbstractContextManager[None]:
        if self._keep is None:
            return nullcontext()
        from sluicegate.dbt.versions import keeper_for

        job, run = self.job, None
        if job.node.is_incremental and not job.project.invocation.is_trial:
            run = self.held.hold if self.held else self.describe()
        return keeper_for(job, self._keep, run).publishing(job.session, candidate)

    @property
    def _keep(self) -> int | None:
        job = self.job
        versions = (
            options_of(job.node).versions or job.project.invocation.workspace.settings.versions
        )
        return versions.keep if versions and self.has_versions else None

    @contextmanager
    def applying(self) -> Iterator[None]:
        if self._pre_hooks_are_due:
            self.job.run_hooks("pre-hook", inside=True)
        if self.is_staged_late:
            self.job.session.drop(self.staged)
            self._write_tagged()
        if self.quarantine:
            self.quarantine.record()
            restrict_quarantine(self.job, self.quarantine.table)
        self._needs_indexes = self.job.overrides("indexes") and self._makes_a_new_table()
        with query_tag(self.job), self._in_one_step(lambda: self.supersede(published=True)):
            yield

    def _makes_a_new_table(self) -> bool:
        strategy, session = self.candidate.strategy, self.job.session
        if not session.find(self.target):
            return True
        is_refilled = isinstance(strategy, Replace) and strategy.in_place
        is_refilled = is_refilled and session.columns(self.staged) == session.columns(self.target)
        return strategy.replaces and not is_refilled

    def finish(self) -> None:
        if self._needs_indexes:
            self.job.context["create_indexes"](self.job.as_found(self.target))
        apply_grants(self.job, self.target)
        persist_docs(self.job)
        self.job.run_hooks("post-hook", inside=True)

    def rehearse(self, preview: Relation) -> None:
        # An override may do anything to the relation, as a hook may.
        steps: tuple[Step, ...] = ("indexes", "grants", "persist_docs")
        if self._pre_hooks_are_due or any(map(self.job.overrides, steps)):
            raise NeedsRealName
        sent = self.job.run_hooks("post-hook", inside=True, this=preview)
        if any(self.target.name.lower() in sql.replace(preview.name, "").lower() for sql in sent):
            raise NeedsRealName

    @contextmanager
    def _in_one_step(self, bookkeeping: Callable[[], None]) -> Iterator[None]:
        """Where nothing rolls back, records go only once the block's rows are safe."""
        if self.job.engine.transactional_ddl:
            bookkeeping()
        yield
        if not self.job.engine.transactional_ddl:
            bookkeeping()
