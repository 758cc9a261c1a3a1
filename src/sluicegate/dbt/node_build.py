"""One selected node on its way through the gate: its current change, and its outcome."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sluicegate.core.errors import SluiceError
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.builder import Builder, Goal
from sluicegate.dbt.gate.audits import TestAudit
from sluicegate.dbt.gate.blame import blame_published_rows
from sluicegate.dbt.gate.exposures import readers_of
from sluicegate.dbt.gate.held_batches import Waits
from sluicegate.dbt.job import Job
from sluicegate.dbt.materializations.change import Change
from sluicegate.dbt.reporter import outcome_of, place_of
from sluicegate.engines.base.relations import Relation
from sluicegate.project.compiler import BrokenEphemeral
from sluicegate.project.elementary import is_monitor
from sluicegate.publish.candidate import Refused
from sluicegate.publish.holds import clear_leftovers
from sluicegate.publish.members import AuditResult, Previews
from sluicegate.quality.privacy import privacy_of
from sluicegate.sql.statements import rewrites


class NodeBuild:
    def __init__(self, job: Job, goal: Goal) -> None:
        self.job, self.builder = job, Builder(job, goal)
        self.outcome = outcome_of(job.node, "success", relation=str(job.target))
        self.outcome.message = str(job.config.get("materialized"))
        job.remarks = self.outcome.remarks
        self.tests: list[Outcome] = []
        self.change: Change | None = None
        self.refusal: Refused | None = None
        self.is_broken = False
        """Whether an error has ended it. A hold does not, since later changes must be kept too."""
        self._changes = self.builder.changes()
        released = goal.released and (goal.released.group_run or goal.released.started_at)
        self._run = released or job.project.invocation.started_at

    @property
    def is_this_runs(self) -> bool:
        """Whether the change is worked out now and with this run's variables and clock."""
        return bool(self.change and self.change.job is self.job and not self.change.held)

    @contextmanager
    def step(self) -> Iterator[None]:
        """Time some work on the node. An error in it becomes the node's outcome."""
        started = time.monotonic()
        try:
            with self.job.active():
                yield
        except SluiceError as error:
            self.fail(error)
        finally:
            self.outcome.seconds += time.monotonic() - started

    def fail(self, error: SluiceError) -> None:
        node, outcome = self.job.node, self.outcome
        self._redact(error)
        self.is_broken, outcome.held_in = True, None
        outcome.status, outcome.message = "error", error.message
        outcome.place = error.place or place_of(error, node)
        outcome.is_parents_fault = isinstance(error, BrokenEphemeral)
        if self.change and self.change.is_replay:
            outcome.remarks.append(
                f"That was in the run of {self.change.job.project.invocation.started_at:%F %R}. "
                f"`sluice discard {outcome.name}` gives it up."
            )

    def advance(self) -> Change | None:
        """Close the last change, and begin the next if there is one."""
        self.close()
        if not self.is_broken:
            with self.step():
                if change := next(self._changes, None):
                    self.change = change
                    change.begin()
        return None if self.is_broken else self.change

    def stage(
        self, then: Callable[[], None] = lambda: None, rehearsal: Callable[[], None] | None = None
    ) -> None:
        """Stage the change, and call `then` while its pre-hooks' effects are still there."""
        assert self.change
        with self.step(), self.change.staging(rehearsal):
            with self._refusals():
                self.change.fit()
            then()

    def check(self, previews: Previews) -> None:
        """Set aside the staged rows that are to be quarantined, and check the others."""
        if self.change and not (self.is_broken or self.refusal):
            with self.step(), self._refusals():
                self.change.sift(previews)
                self.change.check()

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            if not self.job.is_gated or (self.change and self.change.is_released):
                raise
            self._redact(refusal)
            self.refusal = refusal

    def _redact(self, error: SluiceError) -> None:
        error.message = privacy_of(self.job.project.compiler).shown_message(error, self.job.node)

    def after_publishing(self, result: AuditResult, audit: TestAudit) -> None:
        change, job, id = self.change, self.job, self.job.node.unique_id
        assert change
        outcomes, self.outcome.has_published = result.outcomes, True
        with self.step():
            late_hooks = change.job.run_hooks("post-hook", inside=False)
            if not audit.blocking and not change.is_released:
                outcomes = audit.run({}, [id])
                self.outcome.seconds -= sum(each.seconds for each in outcomes)
                job.remarks += audit.store_failures()
            elif any(rewrites(sql, job.target.name, job.engine.dialect) for sql in late_hooks):
                outcomes = self._test_again(outcomes, audit)
            if change.proof:
                change.proof.published(outcomes)
        if change.sieve and change.sieve.failed:
            self.outcome.quarantined += change.sieve.count
        if not self.outcome.held_in:
            self.tests = outcomes or self.tests

    def hold(
        self, result: AuditResult, skipped: list[str], group: str = ""
    ) -> Relation | str | None:
        """Keep the change's rows. Returns what shows the node as it would have been."""
        change, job, outcome = self.change, self.job, self.outcome
        assert change
        sifted = change.sieve.failed.values() if change.sieve else ()
        failed = [*dict.fromkeys(each.name for each in [*result.failed_tests, *sifted])]
        waits = isinstance(self.refusal, Waits)
        is_exposed = result.is_exposed and job.config.get("materialized") == "view"
        with self.step():
            if change.sieve and change.sieve.objection:
                job.remarks.append(change.sieve.objection)
            if not change.can_be_held:
                self.tests = result.outcomes
                why = self.refusal.message if self.refusal else f"{', '.join(failed)} would fail."
                raise SluiceError(f"no row was published, and all stay quarantined: {why}")
            state = "waiting" if waits else "rejected"
            held = change.hold(
                failed, skipped, state=state, is_exposed=is_exposed, **self._in_group(group)
            )
            job.remarks += change.advice()
            if outcome.held_in:  # The first says what is wrong. This one is queued behind it.
                return None
            self.tests = result.outcomes
            reason = self.refusal.message if self.refusal else f"{', '.join(failed)} failed"
            if change.is_replay:
                reason = f"in the run of {change.job.project.invocation.started_at:%F %R}, {reason}"
            outcome.status, outcome.message, outcome.held_in = "error", f"held: {reason}", str(held)
            outcome.can_release = waits or not self.refusal
            if is_exposed:
                outcome.exposed_to = readers_of(job.project.manifest, job.node)
                job.remarks.append(
                    "A view shows whatever lies beneath it, so only its new definition and its "
                    "descendants are held. Make it a table to keep bad rows from its readers."
                )
            rows = change.as_held(held) if failed else None
            return held if rows == f"select * from {held}" else rows
        return None

    def blame_published_rows(self, result: AuditResult) -> None:
        """Find out whether the tests that have just held a batch fail without it too."""
        change = self.change
        assert change
        with self.step():
            if not change.candidate.strategy.replaces and self.job.has_table:
                self.job.remarks += filter(
                    None, [blame_published_rows(change, result.failed_tests)]
                )

    def hold_with_group(self, group: str, tests: list[str], skipped: list[str]) -> None:
        """Keep rows that are not at fault, for as long as others of their group are held."""
        assert self.change
        with self.step():
            self.change.hold(
                tests, skipped, state="rejected", is_at_fault=False, **self._in_group(group)
            )
            self.outcome.status = "skipped"
            self.outcome.message = f"held with the rest of {group}"

    def run_custom(self, materialization: Callable[[], object]) -> None:
        job = self.job
        with self.step():
            job.project.tester.ledger.rebuilt(job.node, job.session)
            with job.session.transaction():
                materialization()
            self.builder.conclude()
        self._changes = iter(())

    def close(self) -> None:
        if change := self.change:
            self.outcome.sql = change.job.sql or self.outcome.sql
            if change.job.rows is not None:
                self.outcome.rows_affected = (self.outcome.rows_affected or 0) + change.job.rows
            change.job.rows = None
            change.resources.close()
            # After a lost connection or a cancel, the next run clears them.
            with suppress(SluiceError):
                clear_leftovers(self.job.session, self.job.target)
        self.change = self.refusal = None
        self.outcome.gap = self.builder.gap

    def _in_group(self, group: str) -> dict[str, object]:
        return {"group": group, "group_run": self._run if group else None}

    def _test_again(self, outcomes: list[Outcome], audit: TestAudit) -> list[Outcome]:
        """Monitors judge an arrival, and there has been only one."""
        job, answered = self.job, {each.id for each in outcomes}
        tests = [
            test for test in audit.tests if test.unique_id in answered and not is_monitor(test)
        ]
        again = audit.project.tester.run(tests, job.session, subject=job.node)
        if any(outcome.failed and outcome.id in audit.blocking for outcome in again):
            job.remarks.append(
                "It passed its tests and was published, and fails them after a post-hook outside "
                "the transaction. Only its descendants are held. Move the hook inside."
            )
        return [*{each.id: each for each in [*outcomes, *again]}.values()]
