"""Rows to look at before deciding: those that fail a test, are held, or are quarantined."""

from collections.abc import Collection

import msgspec

from sluicegate.core.errors import QueryError
from sluicegate.core.names import Name
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.held import all_holds
from sluicegate.dbt.job import Job
from sluicegate.dbt.materializations.snapshot import Snapshot
from sluicegate.engines.base.relations import ASIDE, Relation
from sluicegate.engines.base.session import Session
from sluicegate.history.results import past_outcomes, published_outcomes
from sluicegate.project.nodes import Node
from sluicegate.publish.holds import Held
from sluicegate.publish.matching import RowMatcher
from sluicegate.quality.failing_rows import showable
from sluicegate.quality.privacy import is_near_hidden, privacy_of
from sluicegate.server.grids import Grid, grid_of
from sluicegate.server.refusals import Forbidden
from sluicegate.sql.edits import with_ctes
from sluicegate.sql.tokens import tokenize

MOST_ROWS = 100_000
_RESULTS_SEARCHED = 100
_PUBLISHED = "These are published rows, which readers see now."
_TOGETHER = (
    "The batch was tested together with the published rows. "
    "One of those shows only if the batch makes it fail, as by repeating its key."
)
_SHARED = "Rows that are already published fail this test too, and may be among these."
_LEFT_OUT = "Rows that are already published fail this test too. They are left out here."
_INPUT = "as_it_would_be"


class Excerpt(msgspec.Struct):
    """The first rows of a query."""

    grid: Grid
    total: int
    hidden: list[Name]
    """The columns that `samples: false` keeps out."""
    note: str = ""


def table_rows(project: RunContext, reader: Node, query: str, limit: int) -> Excerpt:
    """`query` gives whole rows of `reader`, or of the table that it tests."""
    with project.session() as session:
        names = [column.name for column in session.describe(query)]
        if not (shown := showable(names, reader, project.compiler)):
            raise Forbidden("`samples: false` hides every column of these rows.")
        privacy, table = privacy_of(project.compiler), project.manifest.subject_of(reader) or reader
        if hidden := [privacy.shown_name(table, name) for name in names if name not in shown]:
            listed = ", ".join(map(session.engine.quote, shown))
            query = f"select {listed} from (\n{query}\n) as shown"
        return Excerpt(*_read(project, session, reader, query, limit), hidden)


def failing_rows(project: RunContext, test: Node, batch: Held | None, limit: int) -> Excerpt:
    """Return the rows that fail a test: in a held batch, or else among the published rows."""
    held = {each.relation.name.lower() for holds in all_holds(project).values() for each in holds}
    outcome, note = _failure(project, test, batch), "" if batch else _PUBLISHED
    if outcome and outcome.sql and outcome.findings and _can_read(project, outcome.sql, held):
        whole, own = outcome.findings.rows_query, outcome.sql
        if batch and batch.hold.holding == "batch" and not batch.hold.is_first:
            note = _TOGETHER
    else:
        whole, own, note = _asked_anew(project, test, batch)
    is_shared = bool(batch and test.name in batch.hold.failed_before)
    if whole and privacy_of(project.compiler).shows_text(test, own):
        if is_shared:
            whole, note = _less_published(project, test, whole, note)
        return msgspec.structs.replace(table_rows(project, test, whole, limit), note=note)
    if is_near_hidden(test, project.manifest):
        raise Forbidden(
            "This test's result is not shown. sluice cannot tell which rows it points at, and "
            "it may have values of a column with `samples: false`. Run its SQL in the warehouse."
        )
    note = _SHARED if is_shared else note
    note = f"{note} This test points at no single rows, so this is its own result.".lstrip()
    with project.session() as session:
        return Excerpt(*_read(project, session, test, own.strip(), limit), [], note)


def _less_published(project: RunContext, test: Node, rows: str, note: str) -> tuple[str, str]:
    """Return a query for the `rows` that do not fail just so without their batch, and a note."""
    if note == _PUBLISHED:
        return rows, note
    with project.session(test) as session:
        if not (published := project.tester.failing_rows(test, session)):
            return rows, _SHARED
        return RowMatcher(session).different(rows, published), f"{note} {_LEFT_OUT}"


def _failure(project: RunContext, test: Node, batch: Held | None) -> Outcome | None:
    """Return the test's last result that was about a batch alone, or about the published rows."""
    if not batch:
        found = published_outcomes(project.history, [test.unique_id]).get(test.unique_id)
        # A held view's query is that of its new definition.
        return None if found and f"{ASIDE}held" in str(found.sql) else found
    if batch.hold.holding == "input" and batch.hold.node_id in test.depends_on.nodes:
        return None  # It was tested together with the snapshot's earlier inputs.
    newest_first = reversed(past_outcomes(project.history, test.unique_id, _RESULTS_SEARCHED))
    return next((o for o in newest_first if str(batch.relation) in str(o.sql)), None)


def _can_read(project: RunContext, sql: str, held: Collection[str]) -> bool:
    """Whether every held table that a query reads is still there."""
    names = (token.name or "" for token in tokenize(sql, project.invocation.engine.dialect))
    return all(name in held for name in names if name.startswith(f"{ASIDE}held"))


def _asked_anew(project: RunContext, test: Node, batch: Held | None) -> tuple[str | None, str, str]:
    """Return a query for whole rows if there is one, the test's own, and what they read."""
    overrides: dict[str, Relation | str] = {batch.hold.node_id: batch.relation} if batch else {}
    if overrides.keys() & test.depends_on.nodes:
        note = "These rows fail within the batch. The published rows were not read."
    else:
        note = _PUBLISHED
    with project.session(test) as session:
        ctes, dialect = [], session.engine.dialect
        if batch and batch.hold.holding == "input":
            job = Job(project, project.manifest.nodes[batch.hold.node_id], session)
            ctes.append((_INPUT, Snapshot(job, batch).as_held(batch.relation)))
            overrides[batch.hold.node_id] = _INPUT
        own = project.compiler.context(test, session, ref_overrides=overrides).compile()
        whole = project.tester.failing_rows(test, session, overrides)
    return whole and with_ctes(whole, ctes, dialect), with_ctes(own, ctes, dialect), note


def _read(
    project: RunContext, session: Session, reader: Node, query: str, limit: int
) -> tuple[Grid, int]:
    source = f"from (\n{query}\n) as found"
    try:
        rows = session.query(f"select * {source} limit {limit}").rows
        total = len(rows) if len(rows) < limit else session.value(f"select count(*) {source}")
    except QueryError as error:
        error.message = privacy_of(project.compiler).shown_message(error, reader)
        raise
    return grid_of(session.describe(query), rows, query, project.invocation.workspace.mask), total
