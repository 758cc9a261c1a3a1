"""Build a group of nodes that are published together. Most groups are a single node."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial

from sluicegate.core.errors import SluiceError
from sluicegate.core.events import Started
from sluicegate.core.graph import run_graph
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.builder import Goal
from sluicegate.dbt.gate.gate import Candidates, Gate
from sluicegate.dbt.gate.lineage import Lineage, sets_up_its_session
from sluicegate.dbt.gate.previews import redirect
from sluicegate.dbt.node_build import NodeBuild
from sluicegate.dbt.progress import Progress
from sluicegate.engines.base.session import Session
from sluicegate.publish.members import NO_PREVIEWS, AuditResult, Previews, previews_of
from sluicegate.publish.promoter import TransactionPromoter


class Group:
    def __init__(
        self,
        progress: Progress,
        session: Session,
        ids: Sequence[str],
        goal: Goal,
        slots: threading.Semaphore,
    ) -> None:
        """Parents come before their children. A slot is the right to keep one more thread busy."""
        self._progress, self._project = progress, progress.project
        self._session, self._slots = session, slots
        self._lineage = lineage = Lineage(self._project, session, progress.graph, ids)
        self._subjects, self._together = lineage.subjects, progress.scope.together
        self._gate = Gate(self._project, session, progress.scope, self._subjects)
        for id in lineage.selected:
            lineage.jobs[id].is_gated = id in progress.scope.gated
        self._builds = {id: NodeBuild(lineage.jobs[id], goal) for id in lineage.selected}
        self._pending: set[str] = set()
        """Nodes that are staged, or otherwise wait for the next publication."""
        self._doomed: set[str] = set()
        """Of those, the ones that are known not to be published."""
        self._fallen = {self._together.get(id) for id in ids if progress.is_blocked(id)}
        """Publish groups of which a node has failed or was skipped."""

    def use_sql(self, rendered: Mapping[str, str]) -> None:
        """Take models' SQL as it has been rendered already, by id."""
        for id in self._builds.keys() & rendered.keys():
            job = self._builds[id].job
            job.sql = job.ready_sql = rendered[id]

    def run(self, before_unlocking: Callable[[Session], None] | None = None) -> None:
        self._session.rebuilt_later = self._progress.rebuilt_later
        try:
            with self._locks(), self._gate.spools:
                for wave in self._lineage.waves:
                    self._start(wave)
                self._publish(self._pending)
                if before_unlocking:
                    before_unlocking(self._session)
        except SluiceError as error:
            for id in (each for each in self._subjects if each not in self._progress.done):
                if id in self._builds and not self._progress.is_blocked(id):
                    self._builds[id].fail(error)
                    self._finish(id)
                else:
                    self._skip(id)

    @contextmanager
    def _locks(self) -> Iterator[None]:
        """All are taken first and in one order, so that two runs cannot wait for each other."""
        jobs = [
            job for id, job in self._lineage.jobs.items() if id in self._builds or job.node.is_view
        ]
        with ExitStack() as stack:
            for job in sorted(jobs, key=lambda job: str(job.target)):
                if job.node.unique_id in self._builds or self._session.find(job.target):
                    stack.enter_context(job.locked())
            yield

    def _start(self, wave: list[str]) -> None:
        for id in filter(self._needs_published_parents, wave):
            self._publish(self._pending & self._subjects[id].above)
        live = [id for id in wave if self._may_start(id)]
        tested = [id for id in live if self._progress.graph.unit_tests.get(id)]
        with self._previews(tested) as previews:
            failed = [id for id in tested if not self._progress.passes_unit_tests(id, previews)]
        staged = []
        for id in live:
            if id in failed:
                self._skip(id)
            elif id in self._lineage.functions:
                self._create_function(id)
            elif id not in self._builds:
                self._pending.add(id)
            elif self._begin(id):
                staged.append(id)
        self._stage(staged)

    def _create_function(self, id: str) -> None:
        """A function can read only what is published."""
        from sluicegate.dbt.functions import build_function

        self._publish(self._pending & self._subjects[id].above)
        if self._progress.is_blocked(id):
            self._skip(id)
        else:
            build_function(self._progress, self._session, id)

    def _may_start(self, id: str) -> bool:
        progress, group = self._progress, self._together.get(id)
        is_blocked = progress.is_blocked(id) or (group is not None and group in self._fallen)
        if is_blocked or progress.reporter.stopped:
            self._skip(id, is_missed=is_blocked)
            return False
        if not self._doomed.isdisjoint(self._subjects[id].above):
            self._pending.add(id)
            return False
        return True

    def _begin(self, id: str) -> bool:
        """Publish what cannot wait for the group. Returns whether a change is left to stage."""
        build, node = self._builds[id], self._subjects[id].node
        self._project.invocation.emit(Started(id, node.name, node.resource_type))
        if custom := build.job.context.materialization(str(node.config.get("materialized"))):
            build.run_custom(custom)
        can_wait = len(self._subjects) > 1 and not self._lineage.why_it_cannot_wait(id)
        while change := build.advance():
            if change.is_final and can_wait:
                return True
            self._publish_alone(id)
        self._finish(id)
        return False

    def _stage(self, ids: list[str]) -> None:
        builds, lineage = self._builds, self._lineage
        children = {id: parents for id in ids if (parents := self._unpublished_above(id))}
        views = {id for id in ids if self._subjects[id].node.is_view}
        for change in filter(None, (builds[id].change for id in views.intersection(children))):
            change.is_staged_late = True
        readers = [id for id in children if id not in views and builds[id].is_this_runs]
        readers = [id for id in readers if lineage.can_read_previews(id, children[id])]
        rehearsed = set(children).difference(views, readers)
        here = {*views, *rehearsed, *(id for id in ids if sets_up_its_session(builds[id].job))}
        # An earlier run's job cannot move to another session.
        here.update(id for id in ids if not builds[id].is_this_runs)
        apart = [id for id in ids if id not in here]
        with self._previews(readers) as previews:
            for id in readers:
                job = builds[id].job
                job.sql = lineage.plain_sql(id)
                job.ready_sql = redirect(job, job.sql or "", previews)
            if apart[1:]:
                self._stage_side_by_side(apart)
            elif apart:
                builds[apart[0]].stage()
        for id in (id for id in ids if id in here):
            builds[id].stage(rehearsal=partial(self._rehearse, id) if id in rehearsed else None)
        sifted = [id for id in ids if (staged := builds[id].change) and staged.sieve]
        with self._previews([], tested=sifted) as previews:
            for id in ids:
                builds[id].check(previews)
        for id in [id for id in ids if builds[id].is_broken and id not in self._together]:
            if builds[id].job.config.get("on_error") == "continue":
                ids.remove(id)
                self._finish(id)
        self._pending.update(ids)
        self._doomed.update(id for id in ids if builds[id].is_broken or builds[id].refusal)

    def _stage_side_by_side(self, ids: list[str]) -> None:
        def stage(id: str) -> None:
            build = self._builds[id]
            try:
                with self._project.session() as session:
                    build.job.move_to(session)
                    build.stage()
            except SluiceError as error:
                build.fail(error)
            build.job.move_to(self._session)

        with ExitStack() as borrowed:
            workers = 1
            while workers < len(ids) and self._slots.acquire(blocking=False):
                borrowed.callback(self._slots.release)
                workers += 1
            run_graph(dict.fromkeys(ids, ()), stage, workers)

    def _publish_alone(self, id: str) -> None:
        build, results = self._builds[id], dict[str, AuditResult]()

        def decide() -> None:
            build.check(NO_PREVIEWS)
            if not build.is_broken:
                results.update(
                    self._gate.decide(self._candidates([id]), [id] if build.refusal else [])
                )

        # Views' tests are compared with how they fare on what is published, pre-hooks undone.
        if len(self._subjects) == 1:
            build.stage(then=decide)
        else:
            build.stage()
            decide()
        if not build.is_broken:
            self._settle([id], results)

    def _publish(self, pending: Collection[str]) -> None:
        if not (ids := [id for id in self._subjects if id in pending]):
            return
        withheld = self._doomed.intersection(ids)
        withheld.update(id for id in ids if self._together.get(id) in self._fallen - {None})
        self._pending.difference_update(ids)
        self._doomed.difference_update(ids)
        started = time.monotonic()
        results = self._gate.decide(self._candidates(ids), withheld)
        tested = sum(outcome.seconds for each in results.values() for outcome in each.outcomes)
        for id in (id for id in ids if id in self._builds):
            self._builds[id].outcome.seconds += (time.monotonic() - started - tested) / len(ids)
        self._settle(ids, results)
        for id in ids:
            build, result = self._builds.get(id), results[id]
            if build and build.outcome.status == "skipped":
                build.close()
                self._progress.held.add(id)
                self._progress.reporter.report(build.outcome)
                self._progress.abandon(id, result.outcomes)
            elif self._is_dragged(id, result):
                self._skip(id, answered=result.outcomes)
            elif build:
                while build.advance():
                    self._publish_alone(id)
                self._finish(id)
            else:
                self._progress.finish(id, result.outcomes, self._session)

    def _is_dragged(self, id: str, result: AuditResult) -> bool:
        """Whether a node was withheld only because another was."""
        build = self._builds.get(id)
        has_own_fault = (
            result.failed_tests or result.error or (build and (build.is_broken or build.refusal))
        )
        if id in self._together and has_own_fault:
            return False
        return result.is_skipped or not (result.is_published or has_own_fault)

    def _candidates(self, ids: Collection[str]) -> Candidates:
        builds = {id: self._builds.get(id) for id in ids}
        changes = {id: b.change for id, b in builds.items() if b and not b.is_broken}
        return {id: change.candidate if (change := changes.get(id)) else None for id in ids}

    def _settle(self, ids: Sequence[str], results: dict[str, AuditResult]) -> None:
        """Finish the changes that were published, and hold those that were not."""
        held, skipped = {}, cache(partial(self._skipped_by_group, results))
        failed = sorted({test.name for each in results.values() for test in each.failed_tests})
        for id in (id for id in ids if id in self._builds and not self._builds[id].is_broken):
            build, result, audit = self._builds[id], results[id], self._gate.audits[id]
            group = self._together.get(id, "")
            if result.is_published:
                build.after_publishing(result, audit)
                build.outcome.passed_guards = self._gate.passed_guards
            elif self._is_dragged(id, result):
                if group and build.change and build.job.is_gated and not build.job.node.is_view:
                    build.hold_with_group(group, failed, skipped(group))
            elif result.error:
                build.fail(result.error)
            elif rows := build.hold(
                result, skipped(group) if group else self._progress.below(id), group
            ):
                held[id] = rows
        self._gate.store_failures(results)
        self._gate.point_at(held, results)
        for id in held:
            self._builds[id].blame_published_rows(results[id])
        # The tests of a view that takes part only for its readers, if they held something.
        for id in (id for id in results if id not in ids):
            self._progress.tell_early(results[id].outcomes)

    def _skipped_by_group(self, results: Mapping[str, AuditResult], group: str) -> list[str]:
        """Return what a group's release must go on to build. The rest of it is held."""
        ids = [id for id in self._builds if self._together.get(id) == group]
        has_rows = {
            id
            for id in ids
            if id in results and self._builds[id].change and not self._builds[id].is_broken
        }
        has_rows -= {id for id in ids if self._subjects[id].node.is_view}
        return [*{*ids, *self._progress.below(*ids)} - has_rows]

    def _finish(self, id: str) -> None:
        build, progress = self._builds[id], self._progress
        build.close()
        outcome = build.outcome
        if len(self._subjects) == 1 and self._gate.audits and self._gate.audits[id].blocking:
            outcome.seconds -= sum(each.seconds for each in build.tests)
        outcome.seconds = max(0, outcome.seconds)
        if not outcome.failed:
            progress.reporter.report(outcome)
            progress.finish(id, build.tests)
            return
        self._fallen.add(self._together.get(id))
        (progress.held if outcome.held_in else progress.failed).add(id)
        progress.reporter.report(outcome)
        progress.abandon(id, build.tests)

    def _skip(self, id: str, *, answered: Sequence[Outcome] = (), is_missed: bool = True) -> None:
        self._fallen.add(self._together.get(id))
        if id in self._builds:
            self._builds[id].close()
        self._progress.skip(id, answered, is_missed=is_missed)

    # Children of candidates.

    def _unpublished_above(self, id: str) -> list[str]:
        return [each for each in self._pending & self._subjects[id].above if each in self._builds]

    def _needs_published_parents(self, id: str) -> bool:
        parents, lineage = self._unpublished_above(id), self._lineage
        if (
            id not in self._builds
            or not parents
            or not self._doomed.isdisjoint(self._subjects[id].above)
        ):
            return False
        if lineage.why_it_cannot_wait(id) or lineage.why_it_needs_published(id, parents):
            return True
        # Batches that wait are published one by one. A publish group is not broken up for them.
        involved = [id] if self._subjects[id].node.is_view else [id, *parents]
        is_grouped = not self._together.keys().isdisjoint(parents)
        return not is_grouped and any(self._builds[each].builder.has_backlog for each in involved)

    def _rehearse(self, id: str) -> None:
        if not (engine := self._session.engine).transactional_ddl:
            raise SluiceError(
                f"on {engine.name}, its missed run cannot be built on parents that are not yet "
                "published. Fix the data and build again, or discard the hold."
            )
        candidates = self._candidates(self._unpublished_above(id))
        TransactionPromoter(self._session).rehearse(self._gate.members(candidates), candidates)

    @contextmanager
    def _previews(self, readers: Sequence[str], tested: Sequence[str] = ()) -> Iterator[Previews]:
        """Show the unpublished nodes that the `readers` read, and the tests of the `tested`."""
        others = {
            p for id in tested for test in self._subjects[id].tests for p in test.depends_on.nodes
        }
        others = others.difference(tested).intersection(self._subjects)
        needed = others.union(*(self._subjects[id].above for id in [*readers, *others]))
        candidates = self._candidates((needed & self._pending) - self._doomed)
        members = (
            [each for each in self._gate.members(candidates) if each.id in needed]
            if candidates
            else []
        )
        with previews_of(self._session, members, candidates) as previews:
            yield previews
