"""Sample the commonest bad values of a failed test, and count the rows that hold them."""

from collections.abc import Sequence

from msgspec.structs import replace

from sluicegate.core.excerpts import excerpt
from sluicegate.core.outcomes import BadValue, Outcome
from sluicegate.project.nodes import Node
from sluicegate.quality.privacy import Privacy
from sluicegate.quality.shared_scans.screener import Screened, Screener
from sluicegate.quality.thresholds import without_rows
from sluicegate.sql.analysis.query_shape import ROW, SUBJECT, all_of
from sluicegate.sql.lineage.trails import ALL
from sluicegate.sql.tokens import has_word
from sluicegate.sql.types import family
from sluicegate.workspace.masker import Masker

MAX_VALUES = 5
MAX_COLUMNS = 4
MAX_CHARACTERS = 100

_COUNT = "n_records"
"""dbt's name, which packages keep, for how many rows a line of a test's result stands for."""
_VALUE_NAMES = ("unique_field", "value_field", "from_field")


def sample(
    test: Node, template: str, screened: Screened, screener: Screener, privacy: Privacy
) -> tuple[int, list[BadValue]]:
    """Return how many of the table's rows fail the test, and a few of their values."""
    engine, sql = screener.engine, screened.narrowed or template
    names = screener.ask(without_rows(sql)).columns
    weight = next((engine.quote(name) for name in names if name.lower() == _COUNT), "1")
    shown = [name for name in names if name.lower() != _COUNT]
    value_columns = _value_columns(test, shown)
    is_complete = weight != "1" or (
        value_columns and not has_word(sql, ("distinct", "group"), engine.dialect)
    )
    if test.test_metadata and not is_complete and (traced := _sample_table(test, sql, screener)):
        return traced if privacy.shows_what_it_tests(test) else (traced[0], [])
    shown = [name for name in (value_columns or shown)[:MAX_COLUMNS] if names.count(name) == 1]
    shown = [name for name in shown if privacy.shows_column(test, name)]
    values = [engine.quote(name) for name in shown]
    return _commonest(f"(\n{sql}\n) as failing", shown, values, weight, screener)


def as_shown_now(outcome: Outcome, test: Node, privacy: Privacy) -> Outcome:
    """Return a stored result, less a sample or SQL that may have values which are hidden by now."""
    outcome = privacy.shown_outcome(outcome)
    if not (outcome.findings and outcome.findings.sample) or privacy.hides_nothing:
        return outcome
    names = _value_columns(test, privacy.listed_columns(test)) or [ALL]
    if privacy.shows_what_it_tests(test) and all(privacy.shows_column(test, n) for n in names):
        return outcome
    return replace(outcome, findings=replace(outcome.findings, sample=[]))


def _value_columns(test: Node, names: Sequence[str]) -> list[str]:
    tested = (test.column_name or "").strip('"`').lower()
    return [name for name in names if name.lower() in (tested, *_VALUE_NAMES)]


def _sample_table(test: Node, sql: str, screener: Screener) -> tuple[int, list[BadValue]] | None:
    """Sample the table itself, for a test whose result omits the values or their counts."""
    shape = screener.shape_of(sql)
    if isinstance(shape, str):
        return None
    rows = f"{shape.table} as {ROW} where {all_of(shape.guards)}"
    is_stored = screener.subject != SUBJECT  # An ephemeral model's columns are not its table's.
    if shape.kind == "rows" and test.column_name and is_stored:
        return _commonest(rows, [test.column_name], [test.column_name], "1", screener)
    if shape.kind == "repeats":
        aliases = [f"key_{number}" for number, _ in enumerate(shape.keys)]
        keys = ", ".join(
            f"{key} as {alias}" for key, alias in zip(shape.keys, aliases, strict=True)
        )
        groups = (
            f"(select {', '.join(aliases)}, count(*) as n from (select {keys} from {rows}) as keyed"
            f" group by {', '.join(aliases)} having count(*) > 1) as failing"
        )
        return _commonest(groups, [key.strip("()") for key in shape.keys], aliases, "n", screener)
    return None


def _commonest(
    rows: str, names: Sequence[str], values: Sequence[str], weight: str, screener: Screener
) -> tuple[int, list[BadValue]]:
    text = screener.engine.types["text"]
    casts = "".join(f", cast({value} as {text})" for value in _castable(rows, values, screener))
    positions = ", ".join(str(number + 3) for number, _ in enumerate(values))
    grouping = f" group by {positions} order by 2 desc, {positions}" if values else ""
    lines = screener.ask(
        f"select sum(sum({weight})) over (), sum({weight}){casts}"
        f" from {rows}{grouping} limit {MAX_VALUES}"
    ).rows
    total = int(lines[0][0] or 0) if lines else 0
    return total, [
        BadValue(_formatted(names, cells, screener.mask), int(n or 0))
        for _, n, *cells in lines
        if cells
    ]


def _castable(rows: str, values: Sequence[str], screener: Screener) -> Sequence[str]:
    if screener.engine.casts_booleans_to_text or not values:
        return values
    select = screener.render(f"select {', '.join(values)} from {rows}")
    with screener.session.savepoint():
        kinds = [family(column.type) for column in screener.session.describe(select)]
    return [
        f"case when {v} then 'true' when not {v} then 'false' end" if kind == "boolean" else v
        for v, kind in zip(values, kinds, strict=True)
    ]


def _formatted(names: Sequence[str], cells: Sequence[str | None], mask: Masker) -> str | None:
    cut = [cell and excerpt(mask(cell), MAX_CHARACTERS) for cell in cells]
    if len(cut) == 1:
        return cut[0]
    pairs = zip(names, cut, strict=True)
    return ", ".join(f"{name}={'NULL' if cell is None else cell}" for name, cell in pairs)
