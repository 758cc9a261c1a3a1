"""`compile`."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

import msgspec

from sluicegate.core.events import ignore
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.preflight import prepare
from sluicegate.dbt.reporter import Reporter
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.run_record import conclude
from sluicegate.project.nodes import Node

KINDS = ("model", "snapshot", "test", "analysis", "operation", "function")


def execute(request: Request) -> Report:
    options = request.options
    with request.open() as project:
        nodes = chosen_nodes(request, project, KINDS)
        outcomes = compile_nodes(project, nodes)
        for outcome in outcomes:
            if outcome.sql and (options.inline or outcome.name in options.select):
                as_json = {"node": outcome.name, "compiled": outcome.sql}
                project.say_unhidden(
                    msgspec.json.encode(as_json).decode()
                    if options.output == "json"
                    else outcome.sql.strip()
                )
        return conclude(request, project, outcomes, run_results=not options.inline)


def chosen_nodes(request: Request, project: RunContext, kinds: Sequence[str]) -> list[Node]:
    """The selection, or the query given by --inline."""
    inline = request.options.inline
    selected = set() if inline else request.choose(project, kinds)
    prepare(request, project, selected)
    if inline:
        return [project.compiler.inline(inline)]
    return [node for id, node in project.manifest.nodes.items() if id in selected]


def compile_nodes(project: RunContext, nodes: Sequence[Node]) -> list[Outcome]:
    reporter = Reporter(project, ignore)
    with project.session() if nodes else nullcontext() as session:

        def compile_one(node: Node, outcome: Outcome) -> None:
            outcome.sql = project.compiler.context(node, session).compile()

        return [reporter.attempt(node, partial(compile_one, node)) for node in nodes]
