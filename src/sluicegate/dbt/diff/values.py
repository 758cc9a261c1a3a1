"""SQL that gives a value one type on both sides, and one that the engine can compare and group."""

import re
from typing import NamedTuple

from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.session import Session
from sluicegate.publish.schema_change import common_type
from sluicegate.sql.types import NUMBERS, TIMES, digits_of, family, unsized

_MOST_DIGITS = 38
_ALSO_COMPARABLE = ("uuid", "time", "time without time zone")


class Value(NamedTuple):
    """A column or an expression of one side."""

    sql: str
    type: str


class Pair(NamedTuple):
    """The same column, or part of the key, on both sides."""

    name: str
    before: Value
    after: Value


def comparable(session: Session, pair: Pair) -> Pair:
    """Return the pair in a type that tells all its values apart: 1.0 equals 1, and 1 equals '1'."""
    name, before, after = _in_one_type(session, pair)
    exact = session.engine.exact_text.format
    return Pair(
        name,
        *(Value(exact(s), t) if family(t) == "text" else Value(s, t) for s, t in (before, after)),
    )


def _in_one_type(session: Session, pair: Pair) -> Pair:
    engine, sides = session.engine, (pair.before, pair.after)
    families = {family(each.type) for each in sides}
    has_equality = families.isdisjoint(("nested", "other"))
    if pair.before.type == pair.after.type and (
        has_equality or unsized(pair.after.type) in _ALSO_COMPARABLE
    ):
        return pair
    if "float" in families and any(_is_whole(each.type) for each in sides):
        return Pair(pair.name, *(_as_digits(engine, each) for each in sides))
    if families <= {"integer", "decimal"}:
        return Pair(pair.name, *_as_exact(engine, *sides))
    if families <= {*NUMBERS}:
        kind = engine.types["float"]
    elif families <= {*TIMES}:
        kind = common_type(session, pair.before.type, pair.after.type)
    else:
        return Pair(pair.name, *(as_text(engine, each) for each in sides))
    return Pair(pair.name, *(_cast(each, kind) for each in sides))


def as_text(engine: Engine, value: Value) -> Value:
    text, sql = engine.types["text"], value.sql
    if family(value.type) == "boolean" and not engine.casts_booleans_to_text:
        return Value(f"case when {sql} then 'true' when not {sql} then 'false' end", text)
    serializer = engine.serializers.get(re.split(r"\W", value.type.lower())[0])
    return Value(f"{serializer}({sql})" if serializer else f"cast({sql} as {text})", text)


def summable(engine: Engine, value: Value) -> str | None:
    """Return a number in a type whose sum does not wrap around or lose digits."""
    match family(value.type):
        case "float":
            return f"cast({value.sql} as {engine.types['float']})"
        case "integer" if engine.sums_overflow_early:
            return f"cast({value.sql} as decimal({_MOST_DIGITS},0))"
        case "integer" | "decimal":
            return value.sql
    return None


def _is_whole(kind: str) -> bool:
    digits = digits_of(kind)
    return digits is not None and not digits[1]


def _as_digits(engine: Engine, value: Value) -> Value:
    """A float cannot hold a long integer, so as floats, an id that lost digits would seem equal."""
    plain = as_text(engine, value)
    if family(value.type) != "float":
        return plain
    whole = as_text(engine, Value(f"cast({value.sql} as bigint)", "bigint"))
    fits = f"abs({value.sql}) < 9.2e18 and {value.sql} = floor({value.sql})"
    return Value(f"case when {fits} then {whole.sql} else {plain.sql} end", plain.type)


def _as_exact(engine: Engine, *sides: Value) -> list[Value]:
    """Where the digits do not all fit, the engine's own common type would round or overflow."""
    sizes = [digits for each in sides if (digits := digits_of(each.type))]
    if len(sizes) < len(sides):
        return [_cast(each, engine.types["numeric"]) for each in sides]
    whole, scale = map(max, zip(*sizes, strict=True))
    room = min(whole, max(_MOST_DIGITS, *map(sum, sizes)) - scale)
    kind = f"decimal({room + scale},{scale})"
    # An integer of 128 bits has some values of 39 digits.
    are_wider = [
        own > room or (own == _MOST_DIGITS and family(each.type) == "integer")
        for each, (own, _) in zip(sides, sizes, strict=True)
    ]
    if not any(are_wider):
        return [_cast(each, kind) for each in sides]

    def as_digits(value: Value, is_wider: bool) -> Value:
        """A value that does not fit equals none that does, so it keeps its own spelling."""
        fitted, own = as_text(engine, _cast(value, kind)), as_text(engine, value)
        fits = f"{value.sql} > -{10**room} and {value.sql} < {10**room}"
        either = f"case when {fits} then {fitted.sql} else {own.sql} end"
        return Value(either, own.type) if is_wider else fitted

    return list(map(as_digits, sides, are_wider))


def _cast(value: Value, kind: str) -> Value:
    return Value(f"cast({value.sql} as {kind})", kind)
