"""`show`."""

from functools import partial

import msgspec

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.events import Note, ignore
from sluicegate.core.outcomes import Outcome
from sluicegate.core.text_tables import as_table
from sluicegate.dbt.commands.compile import chosen_nodes
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.reporter import Reporter
from sluicegate.dbt.request import Report, Request
from sluicegate.engines.base.session import Session
from sluicegate.project.nodes import Node
from sluicegate.sql.statements import first_word, split


def execute(request: Request) -> Report:
    options = request.options
    if not (options.inline or options.select or options.selector):
        raise UsageError("name what to show, with --select or --inline.")
    with request.open() as project:
        nodes = chosen_nodes(request, project, ("model", "snapshot", "seed", "analysis", "test"))
        # A model's tests come along with it, but are shown only when asked for alone.
        nodes = [node for node in nodes if node.resource_type != "test"] or nodes
        reporter = Reporter(project, ignore)
        outcomes = [reporter.attempt(n, partial(_show, request, project, n)) for n in nodes]
    failed = [outcome for outcome in outcomes if outcome.failed]
    return Report(int(bool(failed)), request.workspace.mask(failed))


def show_seeds(project: RunContext, outcomes: list[Outcome]) -> None:
    """`seed --show`: print a sample of each seed that was loaded."""
    with project.session() as session:
        for seed in (each for each in outcomes if (each.kind, each.status) == ("seed", "success")):
            reply = session.query(f"select * from {seed.relation} limit 10")
            project.say_unhidden(f"{seed.name}\n{as_table(reply.columns, reply.rows)}")


def _show(request: Request, project: RunContext, node: Node, outcome: Outcome) -> None:
    if node.language == "python":
        raise SluiceError("a Python model cannot be shown. Run it, then show its table.")
    limit = request.options.limit
    with project.session() as session:
        if node.resource_type == "seed":
            sql = f"select * from {project.compiler.relation(node)}"
        else:
            sql = project.compiler.context(node, session).compile().rstrip().removesuffix(";")
        if header := node.config.get("sql_header"):
            sql = _after_header(session, header, sql)
        reply = session.run(
            f"select * from (\n{sql}\n) as shown limit {limit}" if limit >= 0 else sql
        )
    if request.options.output == "json":
        rows = [dict(zip(reply.columns, row, strict=True)) for row in reply.rows]
        shown = {"show": rows} if request.options.inline else {"node": node.name, "show": rows}
        project.say_unhidden(msgspec.json.encode(shown, enc_hook=str).decode())
        return
    if not request.options.inline:
        request.emit(Note(node.name))
    project.say_unhidden(as_table(reply.columns, reply.rows))


def _after_header(session: Session, header: str, sql: str) -> str:
    """Run a header's statements. Returns the query, which an unfinished `with` is a part of."""
    dialect = session.engine.dialect
    *statements, last = split(header, dialect) or [""]
    if first_word(last, dialect) == "with" and not header.rstrip().endswith(";"):
        header, sql = ";\n".join(statements), f"{last}\n{sql}"
    if header:
        session.run(header)
    return sql
