"""Finds the format that reads every cell of a column.

A sample proposes the narrowest format, and one query tries it on all cells. A cell that does not
fit joins the sample, and the query is run again for its column.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from sluicegate.engines.base.session import Session
from sluicegate.ingest.cells import SPACES, Cells, text
from sluicegate.ingest.inference import value_formats
from sluicegate.ingest.inference.types import Extent, scale_sql
from sluicegate.ingest.inference.value_formats import ValueFormat
from sluicegate.ingest.options import Reading
from sluicegate.sql.types import NUMBERS, TIMES, digits_of, family, length_of, unsized

SAMPLE_ROWS = 200
_COLUMNS_AT_ONCE = 300
"""DuckDB's time to plan a query grows faster than its width."""


@dataclass(frozen=True)
class Rules:
    """How cells become columns. Seeds follow dbt, and loads follow the file."""

    reading: Reading
    formats: Sequence[ValueFormat]
    stored_name: Callable[[str], str]
    nulls: Collection[str]
    declared: Mapping[str, str] = field(default_factory=dict)
    """Types that the user gave, by the file's name for the column."""
    existing: Mapping[str, str] = field(default_factory=dict)
    """Types in the table that the rows will be added to, by the file's name for the column."""
    hides: Callable[[str], bool] = lambda name: False
    """Tells whether a column's values must stay out of messages."""
    like_dbt: bool = False
    loose_nulls: bool = False
    """Whether `nulls` match in any letter case, and with spaces around them."""

    def is_null(self, cell: str) -> bool:
        return (cell.strip(SPACES).lower() if self.loose_nulls else cell) in self.nulls

    def nulled(self, cell: str, also: Iterable[str] = ()) -> str:
        """Return SQL for a cell that is NULL if it means no value."""
        listed = ", ".join(map(text, sorted({*self.nulls, *also})))
        compared = f"lower({_trimmed(cell)})" if self.loose_nulls else cell
        return f"case when {compared} not in ({listed}) then {cell} end" if listed else cell

    def formats_for(self, name: str, kinds: Collection[str] | None) -> Sequence[ValueFormat]:
        if not (declared := self.declared.get(name)):
            is_text = family(self.existing.get(name, "")) == "text"
            return [] if is_text else [f for f in self.formats if kinds is None or f.kind in kinds]
        match kind := family(declared):
            case "integer" | "decimal" | "float":
                return value_formats.declared("number", self.reading)
            case "date" | "timestamp" | "timestamptz":
                casts = [value_formats.DATE_OF_TIME] * (kind == "date" and self.like_dbt)
                return [*value_formats.declared(kind, self.reading), *casts]
        return []


class ColumnSurvey:
    def __init__(self, name: str, cell: str, cells: Cells, rules: Rules) -> None:
        self.name, self.cell, self._rules = name, cell, rules
        self.tried = rules.formats_for(name, cells.kinds.get(name))
        self.sample = Counter[str]()
        """Trimmed values, in the order in which they were met."""
        self.misfits: dict[ValueFormat, str] = {}
        """For each format that is ruled out, a value that it does not read."""
        self.found: dict[Any, Any] = {}
        """The answers to `measures`."""
        self.sums: dict[int, list[float]] = {}
        """By origin: the sum of the numbers, how many are not zero, and the smallest."""
        self._is_padded = False
        self._declared, self._delimiters = rules.declared.get(name, ""), {*cells.delimiters}
        self.target_type = self._declared or rules.existing.get(name, "")

    def see(self, cells: Iterable[str | None]) -> None:
        for cell in (cell for cell in cells if cell and not self._rules.is_null(cell)):
            value = cell.strip(SPACES)
            self._is_padded |= value != cell
            if value and not self._rules.is_null(value):
                self.sample[value] += 1
        for form in self.tried:
            misfit = self.misfits.get(form) or next(
                (value for value in self.sample if not form.matches(value)), None
            )
            if misfit:
                self.misfits[form] = misfit

    @property
    def leading(self) -> list[ValueFormat]:
        """The narrowest format that is not ruled out, and then its rival, if it has one."""
        possible = [form for form in self.tried if self.sample and form not in self.misfits]
        if not (possible and (best := possible[0]).convention):
            return possible[:1]
        others = (form for form in possible if form.convention not in ("", best.convention))
        return [best, *islice((form for form in others if form.kind == best.kind), 1)]

    @property
    def value(self) -> str:
        """SQL for the cell as a format is given it."""
        return self._rules.nulled(_trimmed(self.cell) if self._is_padded else self.cell, [""])

    def extent(self, form: ValueFormat) -> Extent:
        about = {key[1]: value for key, value in self.found.items() if key[0] == form and value}
        return Extent(**{name: about[name] for name in vars(Extent()) if name in about})

    def projections(self) -> list[str]:
        """Return SQL for the columns that `measures` reads."""
        cell = self.cell
        read = (f"{form.read(f'{cell}v')} as {cell}f{n}" for n, form in enumerate(self.leading))
        return [cell, f"{self.value} as {cell}v", *read]

    def measures(self) -> dict[Any, str]:
        """Return aggregates by name. Those for a format have it and a word as their name."""
        cell, value = self.cell, f"{self.cell}v"
        measures: dict[Any, str] = {
            name: f"min(if({test}, {cell}, null))" for name, test in self._suspects().items()
        }
        if all(re.fullmatch(value_formats.GAP, each) for each in self.sample):
            measures["any"] = f"min({self._rules.nulled(_trimmed(cell), ['', *self.sample])})"
        for n, form in enumerate(self.leading):
            read = f"{cell}f{n}"
            measures[form, "misfit"] = f"min(if({self._is_misfit(form, read)}, {value}, null))"
            if form.kind == "number":
                about = Extent.measures(read, form, narrow=self._rules.like_dbt)
                measures |= {(form, name): f"max({sql})" for name, sql in about.items()}
            elif form.takes_dates:
                measures[form, "has_time"] = f"max(contains({value}, ':'))"
        if self.leading[1:]:
            kind = "timestamp" if self.leading[0].kind in TIMES else "varchar"
            first, second = (f"try_cast({cell}f{n} as {kind})" for n in range(2))
            measures["doubt"] = f"min(if({first} <> {second}, {value}, null))"
            plain = f"try_cast(if({cell}f0 = {cell}f1, {cell}f0, null) as double)"
            measures["largest_plain"] = f"max(abs({plain}))"
        return measures

    def _suspects(self) -> dict[str, str]:
        """Return conditions for the cells that some check needs to know of."""
        rules, target, patterns = self._rules, self.target_type, {}
        nul = {"nul": f"contains({self.cell}, chr(0))"}
        if rules.like_dbt:
            return nul
        is_naive = family(target) == "timestamp" or unsized(target) == "time"
        if is_naive:
            patterns["offset"] = value_formats.OFFSET
        is_time = family(target) in TIMES or is_naive
        if is_time and (digits := length_of(target)) is not None:
            patterns["rounded"] = rf":\d\d\.\d{{{digits}}}\d*[1-9]"
        if "\t" in self._delimiters and rules.reading.quotes is None:
            patterns["rows"] = r"(?s)\t.*\n|\n.*\t"
        has_decimals = self.leading and self.leading[0].convention in (".", ",")
        if has_decimals and not rules.reading.decimal:
            # A workbook's numbers have points, and files with other separators may differ.
            if len({each or "," for each in self._delimiters}) > 1:
                patterns["foreign"] = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
            elif "" in self._delimiters and self.leading[0].convention == ",":
                patterns["foreign"] = r"^-?[1-9]\d{0,2}\.\d{3}$"
        return nul | {
            name: f"regexp_matches({self.cell}, {text(each)})" for name, each in patterns.items()
        }

    def sum_sql(self) -> str:
        if not self.leading or self.leading[0].kind != "number":
            return "null"
        number = f"try_cast({self.cell}f0 as double)"
        return f"[sum({number}), count_if({number} <> 0), min({number})]"

    def _is_misfit(self, form: ValueFormat, read: str) -> str:
        kind = {"number": "double"}.get(form.kind, form.kind)
        is_misfit = f"try_cast({read} as {kind}) is null" if form.is_checked else f"{read} is null"
        digits = digits_of(self._declared)
        if digits and family(self._declared) in NUMBERS and form is not value_formats.INTEGER:
            is_misfit += f" or {scale_sql(read)} > {digits[1]}"  # Engines would round it.
        return is_misfit

    def learn(self, found: dict[Any, Any]) -> bool:
        """Take in the answers to `measures`, and return whether they must be asked again."""
        before, was_padded, self.found = self.leading, self._is_padded, found
        misfits = {form: found[form, "misfit"] for form in before if found[form, "misfit"]}
        self.see([found.get("any"), *misfits.values()])
        if self._is_padded == was_padded:  # Such as 31 February, which its pattern lets through.
            self.misfits = {f: cell.strip(SPACES) for f, cell in misfits.items()} | self.misfits
        has_new = any(form not in before for form in self.leading)
        is_first = self.leading[:1] in ([], before[:1])
        return has_new or not is_first or (bool(self.leading) and self._is_padded != was_padded)


def survey(duck: Session, cells: Cells, rules: Rules) -> list[ColumnSurvey]:
    columns = [ColumnSurvey(name, f"c{n}", cells, rules) for n, name in enumerate(cells.names)]
    sample = duck.query(f"select * from ({cells.select}) limit {SAMPLE_ROWS}").rows
    for column, values in zip(columns, islice(zip(*sample, strict=True), 1, None), strict=False):
        column.see(values)
    unsettled = columns if sample else []
    while unsettled:
        some, unsettled = unsettled[:_COLUMNS_AT_ONCE], unsettled[_COLUMNS_AT_ONCE:]
        unsettled += _measure(duck, cells, some)
    return columns


def _measure(duck: Session, cells: Cells, columns: Sequence[ColumnSurvey]) -> list[ColumnSurvey]:
    """Scan all cells of some columns, and return those that must be scanned again."""
    measures = [column.measures() for column in columns]
    aggregates = [sql for of_column in measures for sql in of_column.values()]
    sums = [column.sum_sql() for column in columns] if cells.files else []
    projections = ", ".join(sql for column in columns for sql in column.projections())
    grouped = "group by 1" if cells.files > 1 else ""
    rows = duck.query(
        f"select {', '.join(['origin' if grouped else '0', *sums, *aggregates])}"
        f" from (select origin, {projections} from ({cells.select})) {grouped}"
    ).rows
    for n, column in enumerate(columns if sums else (), 1):
        column.sums = {row[0]: row[n] for row in rows if row[n]}
    answers = map(_merged, aggregates, islice(zip(*rows, strict=True), 1 + len(sums), None))
    return [
        column
        for column, names in zip(columns, measures, strict=True)
        if column.learn(dict(zip(names, answers, strict=False)))
    ]


def _merged(aggregate: str, by_file: Iterable[Any]) -> Any:
    values = [value for value in by_file if value is not None]
    if aggregate.startswith("min"):
        return min(values, default=None)
    return max(values, key=lambda value: (value != value, value), default=None)  # NaN is highest.


def _trimmed(cell: str) -> str:
    return f"trim({cell}, {text(SPACES)})"
