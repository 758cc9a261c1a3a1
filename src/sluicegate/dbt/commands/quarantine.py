"""`quarantine`."""

from sluicegate.core.errors import UsageError
from sluicegate.core.text_tables import as_table
from sluicegate.dbt.builder import Goal
from sluicegate.dbt.commands.build import run_selection
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.held import node_named, require_as_seen
from sluicegate.dbt.gate.sieve import quarantining_tests
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.run_record import conclude
from sluicegate.dbt.summary import counted
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node
from sluicegate.publish.quarantine import find_quarantine, quarantine_of
from sluicegate.quality.failing_rows import showable
from sluicegate.quality.privacy import privacy_of


def execute(request: Request) -> Report:
    options, name = request.options, str(request.options.argument)
    with request.open() as project:
        tables = (
            id
            for id, n in project.manifest.nodes.items()
            if n.is_built or n.resource_type == "source"
        )
        node = node_named(project, name, tables, "is no model, seed or source", hint="")
        with project.session(node) as session:
            table = quarantine_of(session.engine, target := project.compiler.relation(node))
            count = session.count(table) if find_quarantine(session, target) else 0
            if not count:
                how = (
                    ""
                    if quarantining_tests(project, node)
                    else " It has no test with `on_fail: quarantine`."
                )
                request.say(f"No row of {name} is quarantined.{how}")
                return Report()
            if not options.retry:
                _list(project, session, node, table, options.limit)
                request.say(f"{counted(count, 'row')} in {table}.")
                return Report()
            if request.seen:
                require_as_seen(request.seen, session.checksum(table), node.name)
        if node.is_view:
            raise UsageError(
                f"{name} is a view, so a row returns to it as soon as it is fixed beneath."
            )
        if node.resource_type != "source":
            return run_selection(request, project, {node.unique_id}, Goal("retry", node.unique_id))
        from sluicegate.dbt.gate.loads import retry_quarantine

        return conclude(request, project, retry_quarantine(project, name, node), run_results=False)


def _list(project: RunContext, session: Session, node: Node, table: Relation, limit: int) -> None:
    """A column is left out if it is, or may come from, one with `samples: false`."""
    names = [column.name for column in session.columns(table)]
    shown = showable(names, node, project.compiler)
    listed = ", ".join(map(session.engine.quote, shown))
    rows = session.query(f"select {listed} from {table}" + f" limit {limit}" * (limit >= 0)).rows
    project.say(as_table(shown, [["null" if v is None else v for v in row] for row in rows]))
    privacy = privacy_of(project.compiler)
    if hidden := [privacy.shown_name(node, name) for name in names if name not in shown]:
        project.say(f"Not shown, because of `samples: false`: {', '.join(hidden)}.")
