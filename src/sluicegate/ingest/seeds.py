"""Loads seeds, with dbt's column types except where those would change a value."""

import io
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sluicegate.core.errors import Place, SluiceError, UsageError
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.ingest.bulk import local_duckdb
from sluicegate.ingest.cells import Cells
from sluicegate.ingest.formats.delimited import Delimited, split
from sluicegate.ingest.formats.table_cells import table_cells
from sluicegate.ingest.inference import value_formats
from sluicegate.ingest.inference.columns import ColumnPlan, plan_columns
from sluicegate.ingest.inference.survey import Rules, survey
from sluicegate.ingest.options import Reading
from sluicegate.ingest.tables import Plans, create_table, fill_table
from sluicegate.workspace.declarations import convert


def load_seed(
    session: Session,
    path: Path,
    shown_as: str,
    table: Relation,
    *,
    column_types: Mapping[str, str] = {},
    delimiter: str | None = None,
    quote_columns: bool | None = None,
    empty: bool = False,
    options: Mapping[str, Any] = {},
    remark: Callable[[str], object] = str,
    hides: Callable[[str], bool] = lambda name: False,
) -> int:
    """Create `table` and fill it. `options` is the seed's `meta.sluice.read`."""
    reading = _reading(delimiter, options, shown_as)
    rules = _rules(session.engine, reading, column_types, quoted=quote_columns is not False)
    rules = replace(rules, hides=hides)
    # An engine that reads the file for dbt refuses short rows. dbt's own reader pads them.
    pads_rows = not session.engine.reads_local_files
    file = Delimited(path, shown_as, reading, like_dbt=True, pads_rows=pads_rows)
    with (
        tempfile.TemporaryDirectory(prefix="sluice") as name,
        local_duckdb(session, folder := Path(name)) as duck,
    ):
        try:
            cells = replace(table_cells([file], folder, session.cancellation), unnamed=(), files=0)
            plans = plan_columns(session, cells, rules, survey(duck, cells, rules))
            if session.engine.sizes_seed_text:
                plans |= _sized(duck, cells, plans, session.engine.types["text"], column_types)
            for said in filter(None, (plan.remark for plan in plans.values())):
                remark(said)
            create_table(session, table, plans)
            return 0 if empty else fill_table(session, table, duck, cells, plans, folder)
        except SluiceError as error:
            raise error.at(Place(shown_as)) from None


def seed_columns(
    engine: Engine, path: Path, shown_as: str, config: Mapping[str, Any], options: Mapping[str, Any]
) -> list[str]:
    """Return the names under which a seed's columns are stored."""
    reading = _reading(config.get("delimiter"), options, shown_as)
    quotes = config.get("quote_columns")
    rules = _rules(
        engine, reading, {}, quoted=engine.quotes_by_default if quotes is None else quotes
    )
    header = Delimited(path, shown_as, reading, like_dbt=True, pads_rows=True).layout.names
    return list(map(rules.stored_name, header))


def _reading(delimiter: str | None, options: Mapping[str, Any], shown_as: str) -> Reading:
    given = {} if delimiter in (None, ",") else {"delimiter": delimiter}
    return convert({**given, **options}, Reading, Place(shown_as))


def _sized(
    duck: Session, cells: Cells, plans: Plans, text: str, declared: Collection[str]
) -> dict[str, ColumnPlan]:
    """Return the plans of the text columns, with room for the bytes of the longest value."""
    texts = {n: plan for n, plan in plans.items() if plan.type == text and n not in declared}
    longest = (f"greatest(max(strlen({plan.value})), 1)" for plan in texts.values())
    select = f"select {', '.join(['count(*)', *longest])} from ({cells.select})"
    widths = zip(texts.items(), duck.query(select).rows[0][1:], strict=True)
    return {name: plan._replace(type=f"varchar({width})") for (name, plan), width in widths}


def _rules(engine: Engine, reading: Reading, types: Mapping[str, str], *, quoted: bool) -> Rules:
    def stored_name(name: str) -> str:
        bare, mark = name.strip(), engine.quote_mark
        if not quoted and len(bare) > 2 and bare[0] == bare[-1] == mark:  # Unquoted, it is SQL.
            return engine.shortened(bare[1:-1].replace(mark * 2, mark))
        return engine.shortened(name if quoted else engine.fold(bare))

    # Where the engine does not read the file for it, dbt is looser about what NULL looks like.
    is_loose, nulls = not engine.reads_local_files, {"", "null", "NULL", "Null", *reading.nulls}
    nulls = {word.lower() for word in nulls} if is_loose else nulls
    formats = value_formats.seed_formats(reading)
    return Rules(reading, formats, stored_name, nulls, types, like_dbt=True, loose_nulls=is_loose)


def read_rows(text: str, shown_as: str) -> list[dict[str, str | None]]:
    """A small CSV as text cells. An empty cell is None, and so is one that a row leaves out."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="")
    rows = [row for row in split(lines, shown_as, ",") if len(row.cells) > 1 or row.filled]
    names = [name.strip() for name in rows[0].cells] if rows else []
    for line, cells in rows[1:]:
        if len(cells) > len(names):
            message = f"has {len(cells)} cells, but the header has {len(names)}."
            raise UsageError(message, Place(shown_as, line))
    return [
        dict.fromkeys(names) | {n: cell or None for n, cell in zip(names, cells, strict=False)}
        for _, cells in rows[1:]
    ]
