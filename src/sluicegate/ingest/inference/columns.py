"""Gives each column its type, from what its survey found."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from sluicegate.core.errors import SluiceError
from sluicegate.core.excerpts import excerpt
from sluicegate.engines.base.session import Session
from sluicegate.ingest.cells import SPACES, Cells
from sluicegate.ingest.inference import types, value_formats
from sluicegate.ingest.inference.survey import ColumnSurvey, Rules
from sluicegate.ingest.inference.value_formats import MOMENTS, ValueFormat
from sluicegate.ingest.options import NeedsSetting
from sluicegate.sql.types import TIMES, digits_of, family

_REFUSALS = {
    "nul": "'{name}' has a NUL character, which tables cannot hold. Remove it, or set `encoding` "
    "if the file is UTF-16.",
    "rows": "a quote in '{name}' takes in tabs and line ends, which may be other rows. Set "
    "`quotes: false` if quotes are only text in this file, or else `quotes: true`.",
    "offset": "{value} in '{name}' would lose its offset to fit {type}. Give the column a type "
    "with a time zone.",
    "rounded": "{value} in '{name}' would be rounded to fit {type}. Give the column a wider type.",
    "foreign": "cannot tell whether {value} in '{name}' has decimals or thousands, since the "
    "values come in two spellings. Set `decimal`, or load each kind of file by itself.",
}
"""By the names of the suspects that a survey looks for."""


class ColumnPlan(NamedTuple):
    """A column as it will be stored."""

    name: str
    type: str
    value: str
    """SQL over the cells, which gives text that the type holds exactly."""
    remark: str | None = None


def plan_columns(
    session: Session, cells: Cells, rules: Rules, surveys: Sequence[ColumnSurvey]
) -> dict[str, ColumnPlan]:
    """Return each column's plan, by its name in the file."""
    proven = {each.leading[0].convention for each in surveys if len(each.leading) == 1} - {""}
    plans = {
        each.name: _Planner(session, cells, rules, each).plan(proven)
        for each in surveys
        if each.sample or each.name not in cells.unnamed
    }
    owners: dict[str, str] = {}
    for name, plan in plans.items():
        if (other := owners.setdefault(session.engine.key(plan.name), name)) != name:
            raise SluiceError(f"'{other}' and '{name}' would be one column. Rename one.")
    return plans


class _Planner:
    def __init__(self, session: Session, cells: Cells, rules: Rules, survey: ColumnSurvey) -> None:
        self._session, self._cells, self._rules, self._survey = session, cells, rules, survey
        self._name, self._types = survey.name, session.engine.types

    def plan(self, proven: Collection[str]) -> ColumnPlan:
        """`proven` has the conventions, such as a decimal comma, that some column shows."""
        survey, name = self._survey, self._name
        for suspect, refusal in _REFUSALS.items():
            if value := (survey.found.get(suspect) or "").strip(SPACES):
                message = refusal.format(
                    value=self._told(value), name=name, type=survey.target_type
                )
                raise SluiceError(message, self._cells.place_of(name, value))
        form = self._format(proven)
        if declared := self._rules.declared.get(name):
            return self._as_declared(declared, form)
        plan, existing = self._as_found(form), self._rules.existing.get(name, "")
        was_typed = family(existing) not in ("text", "nested", "other")
        if survey.sample and was_typed and family(plan.type) == "text":
            raise self._refusal(self._misfit()[1], existing)
        return plan

    def _format(self, proven: Collection[str]) -> ValueFormat | None:
        survey, delimiters = self._survey, {*self._cells.delimiters}
        rivals = {form.convention: form for form in survey.leading}
        if len(rivals) < 2 or not (value := survey.found["doubt"]):
            return next(iter(survey.leading), None)
        shown = [convention for convention in rivals if convention in proven]
        if "dmy" in rivals:
            settled, guess = shown[0] if len(shown) == 1 else None, {"date_format": "dmy"}
            advice = "has the day or the month first. Set `date_format` to dmy or mdy"
        else:
            # Where a comma is the decimal mark, spreadsheets separate cells with something else.
            mark = "," if "," in value else "."
            is_usual = ";" not in delimiters if self._rules.like_dbt else delimiters <= {",", ""}
            plain = survey.found["largest_plain"]
            is_thousands = plain is not None and plain < 1000 and not self._rules.like_dbt
            if shown == [mark]:
                settled = mark
            else:
                is_point = not shown if mark == "." else is_thousands and "," not in shown
                settled = "." if is_usual and is_point else None
            advice, guess = (
                "has decimals or thousands. Set `decimal` to '.' or ','",
                {"decimal": mark},
            )
        if settled or (self._rules.like_dbt and self._name not in self._rules.declared):
            return rivals.get(settled or "")
        message = f"cannot tell whether {self._told(value)} in '{self._name}' {advice}."
        raise NeedsSetting(message, self._cells.place_of(self._name, value), **guess)

    def _as_found(self, form: ValueFormat | None) -> ColumnPlan:
        survey, engine, like_dbt = self._survey, self._session.engine, self._rules.like_dbt
        if not survey.sample:
            placeholder = self._types[engine.seed_integer if like_dbt else "text"]
            return self._plan(self._rules.existing.get(self._name, placeholder))
        if not form:
            return self._plan(self._types["text"], remark=self._why_text())
        if form.takes_dates and not survey.found[form, "has_time"]:
            return self._plan(self._types["date"], form, cast="date")
        if form.kind != "number":
            cast = form.kind if form.kind in MOMENTS else ""
            return self._plan(self._types[form.kind], form, cast=cast)
        is_float = "float" in self._cells.kinds.get(self._name, ())
        found = survey.extent(form).type(engine, narrow=like_dbt, is_float=is_float)
        return self._number(found, form) if found else self._plan(self._types["text"])

    def _misfit(self) -> tuple[ValueFormat | None, str, float]:
        """Return the format that reads most values, one that it does not, and its share of them."""
        survey = self._survey
        values = dict(islice(survey.sample.items(), 50))
        fits = {f: sum(n for v, n in values.items() if f.matches(v)) for f in survey.misfits}
        # Of equals, the one that lasted longest shows the value that is really at fault.
        order = {value: n for n, value in enumerate(survey.sample)}
        best = max(fits, key=lambda form: (fits[form], order[survey.misfits[form]]), default=None)
        if not best:
            return None, next(iter(values)), 0
        return best, survey.misfits[best], fits[best] / sum(values.values())

    def _why_text(self) -> str | None:
        """Return a remark if one value makes a column text, or raise if text would be wrong."""
        name, (best, value, share) = self._name, self._misfit()
        if not (best and share) or self._survey.leading:
            return None
        kind: str = "date" if best.kind in MOMENTS else best.kind
        may_be_text = self._rules.like_dbt or (name in self._cells.kinds and kind != "number")
        if not may_be_text and value_formats.look_like(best.kind, self._survey.sample):
            matching = {form.kind for form in self._survey.tried if form.matches(value)}
            if matching and ("timestamptz" in matching) != (best.kind == "timestamptz"):
                kind = f"time with{'out' * ('timestamptz' in matching)} an offset"
            raise self._needs_null(
                f"{self._shown(value)} in '{name}' is not a {kind} like the rest. Fix it, "
                "list it under `nulls`, or make the column text with `columns`.",
                value,
            )
        if value.isdigit() or share <= 0.5:
            return None
        return (
            f"{self._where(value)}'{name}' is loaded as text, because {self._shown(value)} is "
            f"not a {kind} like the rest. If it means no value, list it under `nulls`."
        )

    def _as_declared(self, declared: str, form: ValueFormat | None) -> ColumnPlan:
        name, survey = self._name, self._survey
        if not form and survey.tried and survey.sample:
            best, value, _ = self._misfit()
            if not (best and best.kind == "number" and best.matches(value)):
                raise self._refusal(value, declared)
            message = _REFUSALS["rounded"].format(value=self._told(value), name=name, type=declared)
            raise SluiceError(message, self._cells.place_of(name, value))
        if form is value_formats.DATE_OF_TIME:
            remark = f"'{name}' is declared as {declared}, so its times of day are left out."
            return self._plan(declared, form, remark=remark)
        if not form or form.kind != "number":
            is_exact = form and form.is_checked and form.kind == family(declared)
            return self._plan(declared, form, cast=family(declared) if is_exact else "")
        if family(declared) == "decimal" and not digits_of(declared):
            declared = self._wide_enough(declared, survey.extent(form))
        return self._number(declared, form)

    def _wide_enough(self, bare_decimal: str, extent: types.Extent) -> str:
        """Return `bare_decimal`, or a wider type if the engine's default scale is too small."""
        (column,) = self._session.describe(f"select cast(null as {bare_decimal}) as n")
        digits = digits_of(column.type)
        if digits and (extent.whole_digits > digits[0] or extent.scale > digits[1]):
            return types.decimal_type(self._session.engine, max(extent.scale, digits[1]))
        return bare_decimal

    def _number(self, type_name: str, form: ValueFormat) -> ColumnPlan:
        extent = self._survey.extent(form)
        drops_point = family(type_name) == "integer" and (extent.has_point or extent.has_exponent)
        plan = self._plan(type_name, form, cast="hugeint" if drops_point else "")
        return plan._replace(remark=self._lost_zero(form))

    def _lost_zero(self, form: ValueFormat) -> str | None:
        """Point out 1.10 beside 1.9, as version and section numbers are written."""
        if self._rules.like_dbt or self._name in (*self._rules.declared, *self._cells.kinds):
            return None
        fractions = {v: v.partition(form.convention or ".")[2] for v in self._survey.sample}
        shortest = min((len(digits) for digits in fractions.values() if digits), default=0)
        for value, digits in fractions.items():
            if len(digits) > shortest and digits.isdigit() and digits.endswith("0"):
                return (
                    f"{self._where(value)}'{self._name}' is loaded as numbers, so {value} equals "
                    f"{value[:-1]}. If these are codes, make the column text with `columns`."
                )
        return None

    def _plan(
        self,
        type_name: str,
        form: ValueFormat | None = None,
        *,
        cast: str = "",
        remark: str | None = None,
    ) -> ColumnPlan:
        survey = self._survey
        if form:
            value = form.rewritten(f"({survey.value})")
        elif family(type_name) in ("text", "nested", "other"):
            value = self._rules.nulled(survey.cell)
        else:
            value = survey.value if survey.sample else "null"
        value = f"cast({value} as {cast})" if cast else value
        return ColumnPlan(self._rules.stored_name(self._name), type_name, value, remark)

    def _where(self, value: str) -> str:
        place = self._cells.place_of(self._name, value)
        return f"{place}: " if place else ""

    def _refusal(self, value: str, type_name: str) -> SluiceError:
        option = "date_format" if family(type_name) in TIMES else "decimal"
        return self._needs_null(
            f"{self._shown(value)} does not fit '{self._name}', which is {type_name}. "
            f"Fix the value, list it under `nulls`, set `{option}`, or change the column's type.",
            value,
        )

    def _needs_null(self, message: str, value: str) -> SluiceError:
        place = self._cells.place_of(self._name, value)
        return NeedsSetting(message, place, nulls=[*self._rules.reading.nulls, value])

    def _shown(self, value: str) -> str:
        return repr(excerpt(self._told(value), 60))

    def _told(self, value: str) -> str:
        return "…" if self._rules.hides(self._name) else value
