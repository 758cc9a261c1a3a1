"""Turns what was chosen and typed into a test as YAML declares it, or says what is wrong."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from sluicegate.core.errors import QueryError, UsageError, did_you_mean
from sluicegate.dbt.context import RunContext
from sluicegate.engines.base.bare_names import needing_quotes
from sluicegate.engines.base.relations import Column
from sluicegate.engines.base.session import Session
from sluicegate.observability.subjects import shown
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node, Ref
from sluicegate.sql.types import NUMBERS, family

Arguments = dict[str, Any]


@dataclass
class NewTest:
    name: str
    column: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    """Values and bounds are given as they are in the data, not as SQL."""
    config: dict[str, Any] = field(default_factory=dict)


class Declaration(NamedTuple):
    item: str | dict[str, Any]
    """For a list of `data_tests`."""
    column: str | None
    is_quoted: bool


def columns_of(node: Node, project: RunContext, session: Session) -> list[Column]:
    """Return the columns that a test of this table could read now."""
    if node.is_ephemeral:
        return session.describe(project.compiler.context(node, session).compile())
    if not (node.relation_name and session.find(relation := project.compiler.relation(node))):
        raise UsageError(
            f"{shown(node)} is not in the warehouse, so no test can be tried on it. "
            f"{'Load' if node.source_name else 'Build'} it first."
        )
    return session.columns(relation)


def tables_by_call(manifest: Manifest) -> dict[str, Node]:
    """Return the tables that a test can read, by the `ref` or `source` that names each."""
    found = {}
    for node in manifest.nodes.values():
        if node.resource_type == "source":
            found[f"source({node.source_name!r}, {node.name!r})"] = node
        elif node.is_refable:
            package = None if node.package_name == manifest.project.name else node.package_name
            found[str(Ref(node.name, package, node.version))] = node
    return found


class Speller:
    """Spells tests of one table, against its columns in the warehouse."""

    def __init__(self, node: Node, project: RunContext, session: Session) -> None:
        self._node, self._project, self._session = node, project, session

    def declaration(self, test: NewTest) -> Declaration:
        column = self._column(self._node, test.column) if test.column else None
        arguments = dict(test.arguments)
        if dating := arguments.get("timestamp_column"):
            arguments["timestamp_column"] = self._sql_name(self._column(self._node, dating))
        spellers: dict[str, Callable[[Column, Arguments], Arguments]] = {
            "accepted_values": self._values,
            "dbt_utils.accepted_range": self._range,
            "relationships": self._relationship,
        }
        if column and test.name in spellers:
            arguments = spellers[test.name](column, arguments)
        settings = {k: v for k, v in (("arguments", arguments), ("config", test.config)) if v}
        item = {test.name: settings} if settings else test.name
        if not column:
            return Declaration(item, None, is_quoted=False)
        return Declaration(item, column.name, self._sql_name(column) != column.name)

    def _values(self, column: Column, arguments: Arguments) -> Arguments:
        given = arguments.get("values")
        typed = (
            dict.fromkeys(str(each).strip() for each in given) if isinstance(given, list) else {}
        )
        values = [self._value(column, each) for each in typed if each]
        if not values:
            raise UsageError("give at least one value.")
        unquoted = {"quote": False} if family(column.type) in NUMBERS else {}
        return {**arguments, "values": values, **unquoted}

    def _range(self, column: Column, arguments: Arguments) -> Arguments:
        typed = {key: arguments.pop(key, None) for key in ("min_value", "max_value")}
        given = {key: str(each).strip() for key, each in typed.items() if each is not None}
        bounds = {key: self._value(column, each) for key, each in given.items() if each}
        if not bounds:
            raise UsageError("give a least value, a greatest value or both.")
        compared = "{}"
        if family(column.type) not in NUMBERS:
            bounds = {key: self._session.engine.literal(each) for key, each in bounds.items()}
            compared = f"cast({{}} as {column.type})"
        order = " > ".join(map(compared.format, bounds.values()))
        if len(bounds) > 1 and self._session.value(f"select {order}"):
            raise UsageError(
                "no value is at least {min_value} and at most {max_value}. Swap them.".format(
                    **given
                )
            )
        return bounds | arguments

    def _relationship(self, _: Column, arguments: Arguments) -> Arguments:
        tables, call = tables_by_call(self._project.manifest), str(arguments.get("to"))
        if call not in tables:
            raise UsageError(f"{call} names no table.{did_you_mean(call, tables)}")
        field = self._column(tables[call], arguments.get("field", ""))
        return {**arguments, "field": self._sql_name(field)}

    def _value(self, column: Column, typed: str) -> str | int | float:
        """Return a typed value as YAML should hold it, if the column could hold it."""
        if family(column.type) in NUMBERS:
            return _number(typed, column)
        if family(column.type) != "text":
            try:
                literal = self._session.engine.literal(typed)
                self._session.value(f"select cast({literal} as {column.type})")
            except QueryError:
                raise _misfit(typed, column) from None
        if any(opening in typed for opening in ("{{", "{%", "{#")):
            raise UsageError(f"'{typed}' would be run as a template. Add this test in an editor.")
        return typed

    def _column(self, node: Node, name: object) -> Column:
        columns = {c.name: c for c in columns_of(node, self._project, self._session)}
        folded = {each.lower(): column for each, column in columns.items()}
        wanted = str(name).strip('"`')
        if column := columns.get(wanted) or folded.get(wanted.lower()):
            return column
        raise UsageError(f"{shown(node)} has no column '{name}'.{did_you_mean(wanted, columns)}")

    def _sql_name(self, column: Column) -> str:
        is_quoted = needing_quotes([column.name], self._session)
        return self._session.engine.quote(column.name) if is_quoted else column.name


def _number(typed: str, column: Column) -> str | int | float:
    """A number that a float would round stays text, which the tests put into SQL as it is."""
    try:
        number = Decimal(typed)
    except InvalidOperation:
        raise _misfit(typed, column) from None
    if not number.is_finite():
        raise _misfit(typed, column)
    if not abs(number) < 2**53 or Decimal(str(float(number))) != number:
        return str(number)
    return int(number) if number == int(number) else float(number)


def _misfit(typed: str, column: Column) -> UsageError:
    return UsageError(f"'{typed}' cannot be a value of {column.name}, which is {column.type}.")
