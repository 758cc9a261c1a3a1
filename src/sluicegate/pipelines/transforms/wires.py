"""Which operations read which, in a transform that is still being written."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from sluicegate.core.errors import UsageError
from sluicegate.pipelines.templates.analysis import blanked, gives_sql
from sluicegate.pipelines.templates.sandbox import is_template
from sluicegate.pipelines.templates.setting_types import Shape
from sluicegate.pipelines.transforms.operations import Operation
from sluicegate.sql.bare_tables import bare_names, renaming_edits
from sluicegate.sql.edits import spliced
from sluicegate.workspace.documents import keys_of

_BEFORE_A_PART = "select 1 order by "
"""Makes a query of a condition, an expression or an ordering."""


class _Setting(NamedTuple):
    holder: Any
    key: Any
    shape: Shape

    @property
    def text(self) -> str:
        return str(self.holder[self.key])

    def change(self, change: Callable[[str], str]) -> None:
        if (changed := change(self.text)) != self.text:
            self.holder[self.key] = changed


def read_in_sql(operations: dict[str, Any], dialect: str) -> dict[str, list[str]]:
    """Return, by operation, the others that its SQL names as tables."""
    found = {name: _tables(operation, dialect) for name, operation in operations.items()}
    return {
        name: [other for other in operations if other != name and other.lower() in tables]
        for name, tables in found.items()
        if tables
    }


def inputs_of(operation: Any, names: Iterable[str], dialect: str) -> set[str]:
    """Return the operations among `names` that one reads, by a wire or in its SQL."""
    wired = {setting.text for setting in _settings(operation, "operation")}
    tables = _tables({kind: it for kind, it in operation.items() if it is not None}, dialect)
    return {name for name in names if name in wired or name.lower() in tables}


def follow_rename(name: str, operation: Any, old: str, new: str, dialect: str) -> None:
    """Make the operation `name` read `new` wherever it read `old`. Raise if its meaning changes."""
    if name == new:  # An operation never reads itself, so there both names are the warehouse's.
        return
    if old.lower() != new.lower() and new.lower() in _tables(operation, dialect):
        raise UsageError(f"it reads the table '{new}', and would read the operation instead.")
    inputs = [each for each in _settings(operation, "operation") if each.text == old]
    for setting in inputs:
        setting.change(lambda _: new)
    before = _before(operation)

    def renamed(text: str) -> str:
        edits = renaming_edits(before + blanked(text), dialect, old, new, is_outer=bool(inputs))
        return spliced(before + text, edits).removeprefix(before)

    for setting in _settings(operation, "sql"):
        setting.change(renamed)


def has_unknown_inputs(operation: Any, *, may_get_sql: bool) -> bool:
    """Whether only a template's value tells which operations this one reads.

    `may_get_sql` says that any value may be SQL already, with no filter in the operation.
    """
    templates = (each for each in _texts(operation, Shape(Operation)) if is_template(each.text))
    return is_template(operation) or any(
        each.shape.holds == "operation"
        or each.shape.record_for({})
        or (each.shape.holds == "sql" and (may_get_sql or gives_sql(each.text)))
        for each in templates
    )


def _tables(operation: Any, dialect: str) -> set[str]:
    tables: set[str] = set()
    for setting in _settings(operation, "sql"):
        with suppress(UsageError):  # A quote or a tag is still open.
            tables |= bare_names(_before(operation) + blanked(setting.text), dialect)
    return tables


def _before(operation: Any) -> str:
    return "" if isinstance(operation, dict) and "sql" in operation else _BEFORE_A_PART


def _settings(operation: Any, holds: str) -> Iterator[_Setting]:
    return (each for each in _texts(operation, Shape(Operation)) if each.shape.holds == holds)


def _texts(within: Any, shape: Shape) -> Iterator[_Setting]:
    for key in keys_of(within) if isinstance(within, dict | list) else ():
        inner = shape.inside(within, key)
        if isinstance(within[key], str):
            yield _Setting(within, key, inner)
        yield from _texts(within[key], inner)
