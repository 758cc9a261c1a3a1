"""`sluice sample`."""

import click

from sluicegate.cli.commands.pipeline import Variables, with_target, with_vars
from sluicegate.cli.terminal import Terminal, pass_terminal
from sluicegate.core.errors import UsageError
from sluicegate.engines.base.pool import Warehouses
from sluicegate.pipelines.runtime.planner import plan_run
from sluicegate.pipelines.transforms.compiler import Compiler
from sluicegate.pipelines.transforms.rehearsal import sample_of
from sluicegate.pipelines.transforms.samples import operations_of


@click.command("sample")
@click.argument("pipeline")
@click.argument("step")
@click.argument("operation", required=False)
@click.option("--sql", "show_sql", is_flag=True, help="Print the query instead of its rows.")
@click.option("--limit", type=click.IntRange(0, 10_000), default=20, help="How many rows.")
@with_vars
@with_target
@pass_terminal
def command(
    terminal: Terminal,
    pipeline: str,
    step: str,
    operation: str | None,
    show_sql: bool,
    limit: int,
    variables: Variables,
    target: str | None,
) -> None:
    """Show rows of a transform's OPERATION, by default its last, or of the table of a load."""
    workspace = terminal.workspace
    plan = plan_run(
        workspace, pipeline, workspace.target(target), variables=variables, for_step=step
    )
    operations, chosen = operations_of(plan, step)
    if not operations:
        raise UsageError(f"'{step}' has no operations.")
    name = operation or list(operations)[-1]
    with (
        terminal.interruptible() as cancellation,
        Warehouses(terminal.say) as warehouses,
        warehouses[chosen].session(cancellation) as session,
    ):
        if show_sql:
            terminal.say(Compiler(operations, session).sql(name))
            return
        columns, rows, _, note = sample_of(operations, session, name, limit)
    cells = [["NULL" if cell is None else str(cell) for cell in row] for row in rows]
    types = [column.type.lower() for column in columns]
    terminal.table([column.name for column in columns], [types, *terminal.workspace.mask(cells)])
    if note:
        terminal.say(note)
