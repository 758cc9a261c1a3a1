"""The `sql` step."""

from contextlib import nullcontext
from typing import Annotated

from sluicegate.pipelines.step import Action, Outputs, StepContext
from sluicegate.sql.statements import first_word, split
from sluicegate.workspace.declarations import about

_OUTSIDE_TRANSACTIONS = {
    *("begin", "start", "commit", "end", "rollback", "abort"),
    *("vacuum", "checkpoint", "force", "attach", "detach"),
}


class Sql(Action, kw_only=True):
    """Run statements. If one fails, all are undone, as far as the engine can roll them back."""

    short = "statements"
    outputs = {"row_count": "How many rows the last statement wrote or returned."}
    example = """
        purge:
          sql: delete from raw.events where day < {{ run.date | add_days(-90) }}
    """

    statements: Annotated[str, about("One statement, or several with `;` between.", "sql")]
    transaction: Annotated[
        bool, about("Run them in one transaction, unless they `begin`, `vacuum` or the like.")
    ] = True

    def run(self, step: StepContext) -> Outputs:
        dialect = step.engine.dialect
        verbs = [first_word(statement, dialect) for statement in split(self.statements, dialect)]
        atomic = self.transaction and len(verbs) > 1 and _OUTSIDE_TRANSACTIONS.isdisjoint(verbs)
        with step.session() as session, session.transaction() if atomic else nullcontext():
            count = session.run(self.statements).row_count
        if count is not None:
            step.conclude(f"{count:,} row{'s' * (count != 1)}")
        return {"row_count": count or 0}


STEP = Sql
