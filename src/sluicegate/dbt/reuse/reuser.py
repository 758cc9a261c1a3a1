"""Take from each group of tasks those that can be reused, and report them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from sluicegate.core.errors import SluiceError
from sluicegate.core.outcomes import Findings, Outcome
from sluicegate.dbt.gate.sieve import quarantining_tests
from sluicegate.dbt.job import Job
from sluicegate.dbt.progress import Progress, run_tests
from sluicegate.dbt.reporter import outcome_of
from sluicegate.dbt.reuse.inputs import Unproven
from sluicegate.dbt.reuse.prover import HAS_PASSED, Prover, proving
from sluicegate.dbt.reuse.recorder import Recorder
from sluicegate.dbt.reuse.turn import Turn
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node

_REUSED = "reused"


class Reuser:
    """One for each command. Threads share it."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._project = progress, progress.project
        self._nodes = progress.project.manifest.nodes
        self._prover = Prover(self._project)
        self.recorder = Recorder(progress, self._prover)
        with suppress(SluiceError), self._project.session() as session:
            self._prover.prefetch(session)

    @contextmanager
    def turn(self, ids: Sequence[str]) -> Iterator[Turn]:
        """Yield what is left of a group, for the block to run. Parents come before children."""
        progress, together = self._progress, self._progress.scope.together
        turn = Turn(self.recorder)
        has_fallen = any(id in together and progress.is_blocked(id) for id in ids)
        try:
            with self._project.session() as session:
                for id in ids:
                    if has_fallen or progress.is_blocked(id) or progress.reporter.stopped:
                        turn.add(session, id, is_due=False)
                    elif turn.has_any_of(progress.graph.waits_for[id]) or not self._reuse(
                        session, self._nodes[id], turn, is_alone=not ids[1:]
                    ):
                        turn.add(session, id)
        except SluiceError:  # The connection is lost, or the command is cancelled.
            turn.give_up([id for id in ids if id not in progress.done])
        try:
            yield turn
        finally:
            turn.end()

    def _reuse(self, session: Session, node: Node, turn: Turn, *, is_alone: bool) -> bool:
        """Report a task if its node need not be built. Returns whether it did."""
        if node.resource_type == "function":
            return False
        progress, id = self._progress, node.unique_id
        is_built = node.is_built and id in self._project.selected
        outcome = self._reused_node(session, node, turn) if is_built else None
        if is_built and not outcome:
            return False
        tests = progress.selected_tests(id)
        if any(map(progress.lacks_a_parent, tests)):
            return False
        answered = [each for test in tests if (each := self._reused_test(session, test))]
        proven = {each.id for each in answered}
        others = [test for test in tests if test.unique_id not in proven]
        if not outcome and (is_alone or others or progress.graph.unit_tests.get(id)):
            turn.answered += answered if is_alone else []
            return False
        if others:
            turn.watch_tests(session, others)
            answered += (ran := run_tests(self._project, others, node))
            if not self._can_stand(node, ran):
                return False  # The gate decides what a failure means.
            turn.tested += ran
        if not self._passes_unit_tests(id):
            return False
        progress.reporter.report(*filter(None, [outcome]))
        progress.finish(id, answered)
        return True

    def _reused_node(self, session: Session, node: Node, turn: Turn) -> Outcome | None:
        job = turn.jobs[node.unique_id] = Job(self._project, node, session)
        with suppress(Unproven), proving():
            proof = self._prover.prove(job)
            if proof.is_renewed:
                self.recorder.renew(job, proof.receipt)
            details = {"relation": str(job.target), "sql": job.sql, "message": _REUSED}
            saved = proof.receipt.seconds
            return outcome_of(node, "success", saved=saved, why_reused=proof.why, **details)
        return None

    def _reused_test(self, session: Session, test: Node) -> Outcome | None:
        with suppress(Unproven), proving():
            receipt, sql = self._prover.prove_test(session, test)
            subject = self._project.manifest.subject_of(test)
            return outcome_of(
                test,
                "pass",
                relation=subject and subject.relation_name,
                sql=sql,
                findings=Findings(failures=0, plan=_REUSED),
                saved=receipt.seconds,
                why_reused=HAS_PASSED,
            )
        return None

    def _can_stand(self, node: Node, outcomes: Sequence[Outcome]) -> bool:
        """Whether a build that met these results would publish the same rows."""
        sifting = {test.unique_id for test in quarantining_tests(self._project, node)}
        return not any(
            (each.failed and not self._project.tester.is_excused(self._nodes[each.id]))
            or (each.id in sifting and (each.status != "pass" or each.message))
            for each in outcomes
        )

    def _passes_unit_tests(self, id: str) -> bool:
        """They are reported only if all pass. Otherwise the node's build runs them again."""
        if not (tests := self._progress.graph.unit_tests.get(id)):
            return True
        from sluicegate.dbt.unit_tests import run_unit_test

        outcomes = [run_unit_test(self._project, self._progress.reporter, test) for test in tests]
        if any(each.failed for each in outcomes):
            return False
        self._progress.reporter.report(*outcomes)
        del self._progress.graph.unit_tests[id]
        return True
