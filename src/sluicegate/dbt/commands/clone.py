"""`clone`: where an engine cannot copy a table for free, a view of it stands in, as in dbt."""

from functools import partial

from sluicegate.core.errors import SluiceError
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.preflight import create_schemas, earlier_relations
from sluicegate.dbt.reporter import Reporter
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.run_record import conclude
from sluicegate.engines.base.relations import Relation
from sluicegate.project.nodes import Node
from sluicegate.project.override_support import clone_overrides, refusal_of


def execute(request: Request) -> Report:
    with request.open() as project:
        if overrides := clone_overrides(project.manifest):
            raise refusal_of(overrides[0])
        earlier, nodes = earlier_relations(request, project), project.manifest.nodes
        project.selected = {id for id in request.choose(project) if nodes[id].is_built}
        create_schemas(project)
        reporter = Reporter(project, request.emit)
        for id in sorted(project.selected):
            clone = partial(_clone, project, nodes[id], earlier.get(id))
            reporter.report(reporter.attempt(nodes[id], clone))
        return conclude(request, project, reporter.outcomes)


def _clone(project: RunContext, node: Node, original: Relation | None, outcome: Outcome) -> None:
    target = project.compiler.relation(node)
    with project.session() as session, project.warehouse.building(session, target):
        state = project.invocation.project_dir / (project.invocation.flags["state"] or "-")
        if original == target and state.resolve() == project.target_path.resolve():
            raise SluiceError(
                "would be cloned from itself, since --state is this target's own folder. "
                "Name a copy of the other target's artifacts."
            )
        if original is None or original == target:
            outcome.message = "nothing to clone"
        elif session.find(target) and not project.invocation.flags["full_refresh"]:
            outcome.message = "already there"
        else:
            project.tester.ledger.rebuilt(node, session)
            candidate = target.aside("new")
            session.drop(candidate)
            session.create(candidate, "view", f"select * from {original}")
            session.swap(candidate, target)
            outcome.message = f"cloned from {original}"
