"""How far a command has come with its tasks, and what their outcomes mean for the others."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property

from sluicegate.core.errors import SluiceError
from sluicegate.core.events import Note, Started
from sluicegate.core.graph import reachable
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.exposures import readers_of
from sluicegate.dbt.gate.held import hold_site
from sluicegate.dbt.gate.marks import update_mark
from sluicegate.dbt.gate.scope import GateScope
from sluicegate.dbt.materializations.version_pointer import pointer_of
from sluicegate.dbt.reporter import Reporter, outcome_of
from sluicegate.dbt.tasks import TaskGraph
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node
from sluicegate.publish.members import NO_PREVIEWS, Previews
from sluicegate.publish.quarantine import quarantine_of


def is_reported(node: Node) -> bool:
    """Whether a selected node has a line in the results."""
    kinds = ("test", "unit_test", "exposure", "saved_query", "function")
    return node.is_built or node.resource_type in kinds


class Progress:
    """Threads share it."""

    def __init__(
        self, project: RunContext, reporter: Reporter, graph: TaskGraph, scope: GateScope
    ) -> None:
        self.project, self.reporter, self.graph, self.scope = project, reporter, graph, scope
        self._nodes = project.manifest.nodes
        self.held: set[str] = set()
        self.failed: set[str] = set()
        self.skipped: set[str] = set()
        """Selected nodes that were not built because of a failure."""
        self.done: set[str] = set()
        self._told: set[str] = set()
        self._missing: set[str] = set()
        """Tasks that failed or were skipped."""
        self._blocking: set[str] = set()
        """Those, and nodes that were published but failed a test."""

    def is_blocked(self, id: str) -> bool:
        causes = self._missing if self._nodes[id].resource_type == "test" else self._blocking
        return not causes.isdisjoint(self.graph.needs[id])

    def lacks_a_parent(self, test: Node) -> bool:
        return not self._missing.isdisjoint(test.depends_on.nodes)

    def selected_tests(self, id: str) -> list[Node]:
        """Return the data tests that a task reports."""
        node = self._nodes[id]
        tests = [node] if node.resource_type == "test" else self.graph.tests.get(id, ())
        return [test for test in tests if test.unique_id in self.project.selected]

    def passes_unit_tests(self, id: str, previews: Previews = NO_PREVIEWS) -> bool:
        """Run a model's unit tests."""
        if not (tests := self.graph.unit_tests.pop(id, None)):
            return True
        from sluicegate.dbt.unit_tests import run_unit_test

        outcomes = [run_unit_test(self.project, self.reporter, test, previews) for test in tests]
        self.reporter.report(*outcomes)
        return not any(outcome.failed for outcome in outcomes)

    def skip(self, id: str, answered: Sequence[Outcome] = (), *, is_missed: bool = True) -> None:
        """Report a node as skipped, with its tests but those that are `answered`."""
        node = self._nodes[id]
        self.reporter.skip(*self.graph.unit_tests.pop(id, ()))
        if id in self.project.selected and is_reported(node):
            self.reporter.skip(node)
            self.skipped.update([id] if is_missed and node.is_built else [])
        self.abandon(id, answered)

    def abandon(self, id: str, answered: Sequence[Outcome] = ()) -> None:
        """Nothing below the node will be built, unless it failed with `on_error: continue`."""
        self._missing.add(id)
        if not (id in self.failed and self._nodes[id].config.get("on_error") == "continue"):
            self._blocking.add(id)
        self._report_tests(answered)
        self.reporter.skip(*self._unanswered(id, answered))
        self.done.add(id)

    def finish(
        self, id: str, answered: Sequence[Outcome] = (), locked: Session | None = None
    ) -> None:
        """Run the tests that a node has left, and report all. `locked` has the node's lock."""
        node, selected = self._nodes[id], self.project.selected
        rest = (
            [node]
            if node.resource_type == "test" and not answered
            else self._unanswered(id, answered)
        )
        lacking = list(filter(self.lacks_a_parent, rest))
        self.reporter.skip(*lacking)
        rest = [test for test in rest if test not in lacking]
        if id not in selected or not node.is_built:
            answers = {each.id for each in answered}
            again = self.scope.required_tests
            rest += [
                t
                for t in self.graph.tests.get(id, ())
                if t.unique_id in again and t.unique_id not in answers
            ]
        subject = None if node.resource_type == "test" else node
        outcomes = [*answered, *(run_tests(self.project, rest, subject) if rest else ())]
        failed = [each for each in outcomes if each.failed and self._stops_children(each, node)]
        if failed:
            self._blocking.add(id)
        if failed and self.scope.is_on and node.is_ephemeral:
            failed[0].remarks.append(
                f"{node.name} is ephemeral, so it has no rows to hold. Only its "
                "descendants are held."
            )
        subject = self.project.manifest.subject_of(node)
        if failed and subject and subject.config.get("materialized") == "view":
            failed[0].exposed_to = readers_of(self.project.manifest, subject)
        is_unbuilt = node.resource_type == "source" or (node.is_view and id not in selected)
        failed_tests = [each for each in failed if each.kind == "test"]
        if self.scope.is_on and is_unbuilt and (failed_tests or id in self.scope.marked):
            self._mark(node, failed_tests, locked)
        self._report_tests(outcomes)
        self.done.add(id)

    def _report_tests(self, outcomes: Sequence[Outcome]) -> None:
        """A failure that a release accepts is no warning. The release's last tests report it."""
        accepted = self.scope.accepted
        self.reporter.report(*(o for o in outcomes if not (o.is_excused and o.id in accepted)))

    def _mark(self, node: Node, failed: list[Outcome], locked: Session | None) -> None:
        project, site = self.project, hold_site(self.project, node)
        self.held.update([node.unique_id] if failed else [])
        try:
            with ExitStack() as stack:
                session = locked or stack.enter_context(project.session())
                if not locked:
                    session.create_schema(site.database, site.schema or session.engine.schema)
                    stack.enter_context(project.warehouse.building(session, site))
                update_mark(project, session, node, failed, self.below(node.unique_id))
        except SluiceError as error:
            problem = f"The hold on {node.name} could not be recorded: {error.message}"
            project.invocation.emit(Note(problem, "warn"))

    def tell_early(self, outcomes: Sequence[Outcome]) -> None:
        """Report tests of a view that have held a table, before or without the view's own turn."""
        fresh = [each for each in outcomes if each.id not in self._told]
        self._told.update(each.id for each in fresh)
        self.reporter.report(*fresh)

    def below(self, *ids: str) -> list[str]:
        """Return the selected nodes that a hold on these keeps from being built."""
        children, together = self.project.manifest.children, self.scope.together
        below, own = reachable(ids, children), {together.get(id) for id in ids}
        # A publish group that lacks one member is skipped whole.
        while groups := {together[id] for id in below if id in together} - own:
            members = [id for id, group in together.items() if group in groups]
            below, own = below.union(members, reachable(members, children)), own | groups
        return [
            each for each in below if each in self.project.selected and self._nodes[each].is_refable
        ]

    def rebuilt_later(self, relation: Relation) -> bool:
        """A view of a test's failures counts, since its test makes it again whenever it runs."""
        name = relation.schema, relation.name
        id = self._builders.get(name)
        return id not in self.done if id else name in self._stored_failures

    def _unanswered(self, id: str, answered: Sequence[Outcome]) -> list[Node]:
        done, selected = self._told.union(each.id for each in answered), self.project.selected
        tests = self.graph.tests.get(id, ())
        return [test for test in tests if test.unique_id in selected and test.unique_id not in done]

    def _stops_children(self, outcome: Outcome, subject: Node) -> bool:
        if outcome.kind != "test":
            return True
        test = self._nodes[outcome.id]
        if self.project.tester.is_excused(test):
            return False
        # As in dbt, a test whose other model is absent stops only what is below that one too.
        others = [self._nodes[id] for id in test.depends_on.nodes if id != subject.unique_id]
        if outcome.status != "error" or subject is test or not others:
            return True
        with self.project.session() as session:
            return all(self.project.exists(each, session) for each in others if each.is_built)

    @cached_property
    def _builders(self) -> dict[tuple[str | None, str], str]:
        built = [self._nodes[id] for id in self.project.selected if self._nodes[id].is_built]
        pointers = ((pointer_of(self.project, n), n.unique_id) for n in built if n.pointer_alias)
        relations = ((self.project.compiler.relation(node), node.unique_id) for node in built)
        engine = self.project.invocation.engine
        both = (
            (each, id) for table, id in relations for each in (quarantine_of(engine, table), table)
        )
        return {(relation.schema, relation.name): id for relation, id in (*both, *pointers)}

    @cached_property
    def _stored_failures(self) -> set[tuple[str | None, str]]:
        tests = (node for node in self._nodes.values() if node.resource_type == "test")
        relations = filter(None, map(self.project.tester.failures_relation, tests))
        return {(relation.schema, relation.name) for relation in relations}


def run_tests(project: RunContext, tests: list[Node], subject: Node | None = None) -> list[Outcome]:
    for test in tests:
        project.invocation.emit(Started(test.unique_id, test.name, "test"))
    try:
        with project.session(tests[0] if len(tests) == 1 else subject) as session:
            return project.tester.run(tests, session, subject=subject)
    except SluiceError as error:
        return [outcome_of(test, "error", message=error.message) for test in tests]
