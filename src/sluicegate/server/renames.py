"""Brings a pipeline's links, templates and SQL after a new name, and leaves all other text be."""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sluicegate.core.errors import UsageError
from sluicegate.pipelines.spec.passwords import Keys
from sluicegate.pipelines.templates.analysis import is_only, with_key_renamed
from sluicegate.pipelines.templates.sandbox import as_template, is_template
from sluicegate.pipelines.transforms.wires import follow_rename
from sluicegate.server.editing.hidden_values import mapped

Values = dict[str, Any]


@dataclass
class Renamed:
    """Keys that have been renamed, while what refers to them has not."""

    within: list[str]
    """`[vars]`, `[vars, GRID_OR_MAPPING]`, `[steps]` or `[steps, STEP, transform]`."""
    names: dict[str, str]
    """Each new name, by the old."""
    are_copies: bool = False
    """Whether the old ones stay, so that only the new refer to each other by the new names."""

    @property
    def is_in_a_variable(self) -> bool:
        return len(self.within) == 2 and self.within[0] == "vars"

    def pairs(self) -> Iterator[tuple[str, str]]:
        """The last comes first, since a copy may have been given the name of a later original."""
        return ((old, new) for old, new in reversed(self.names.items()) if old != new)

    def reaches(self, name: object) -> bool:
        return not self.are_copies or name in self.names.values()


def followed(values: Values, renamed: Renamed, dialect: str) -> Values:
    """Return the values with every reference changed. Raise if one cannot be."""
    values = copy.deepcopy(values)
    for old, new in renamed.pairs():
        if not (renamed.are_copies or renamed.is_in_a_variable or new.isidentifier()):
            raise UsageError("a name has only letters, digits and _, with no digit first.")
        match renamed.within:
            case ["steps" | "vars" as root]:
                values = mapped(values, _follower(renamed, (root,), old, new))
            case ["vars", name]:
                values = mapped(values, _follower(renamed, ("vars", name), old, new))
                follow = _follower(renamed, ("item",), old, new)
                for step in loops_over(values, name):
                    values["steps"][step] = mapped(values["steps"][step], follow, ("steps", step))
            case ["steps", step, "transform"] if operations := transforms_of(values).get(step):
                _follow_operation(operations, renamed, old, new, dialect)
            case _:
                raise UsageError(
                    "only a step, a variable, its keys or an operation can be renamed."
                )
    return values


def transforms_of(values: Values) -> dict[str, Values]:
    """Return the operations of each step that spells some out."""
    steps = values.get("steps")
    return {
        name: step["transform"]
        for name, step in (steps.items() if isinstance(steps, dict) else ())
        if isinstance(step, dict) and isinstance(step.get("transform"), dict)
    }


def loops_over(values: Values, variable: str) -> list[str]:
    """Return the steps whose `item` is a row of a variable."""
    steps, found = values.get("steps"), []
    for name, step in steps.items() if isinstance(steps, dict) else ():
        each = step.get("for_each") if isinstance(step, dict) else None
        with suppress(UsageError):
            if isinstance(each, str) and is_only(as_template(each), ("vars", variable)):
                found.append(name)
    return found


def names_in(values: Values) -> set[str]:
    """Return the names of a pipeline's variables, steps and operations."""
    holders = [values.get("vars"), values.get("steps"), *transforms_of(values).values()]
    return {name for holder in holders if isinstance(holder, dict) for name in holder}


def prefixing_joins(operations: Values, renamed: Renamed) -> Iterator[tuple[str, Values, str]]:
    """Yield each join that may name columns after a renamed operation, and its prefix until now."""
    for name, operation in operations.items():
        join = operation.get("join") if isinstance(operation, dict) else None
        if not isinstance(join, dict) or "prefix" in join or not renamed.reaches(name):
            continue
        is_finished = join.get("using") or join.get("on") or join.get("how") == "cross"
        if is_finished and join.get("how") not in ("semi", "anti"):
            olds = (old for old, new in renamed.pairs() if join.get("right") == new)
            yield from ((name, join, f"{old}_") for old in olds)


def _follow_operation(
    operations: Values, renamed: Renamed, old: str, new: str, dialect: str
) -> None:
    if sum(name.lower() == new.lower() for name in operations) > 1:
        raise UsageError(f"SQL cannot tell '{new}' from a name that differs only in letter case.")
    for name in filter(renamed.reaches, operations):
        try:
            follow_rename(name, operations[name], old, new, dialect)
        except UsageError as error:
            raise UsageError(f"'{old}' cannot be '{new}' in '{name}': {error.message}") from None


def _follower(
    renamed: Renamed, root: tuple[str, ...], old: str, new: str
) -> Callable[[Any, Keys | None], Any]:
    def follow(value: Any, keys: Keys | None) -> Any:
        if not (keys and isinstance(value, str) and old in value):
            return value
        if renamed.are_copies and not (keys[0] == "steps" and renamed.reaches(keys[1])):
            return value
        with suppress(UsageError):  # A broken template is a fault already.
            match keys:
                case ["description"] | ["steps" | "defaults", _, "description"]:
                    return value
                case ["steps" | "defaults", _, "after" | "after_any", *_]:
                    step, dot, outcome = value.partition(".")
                    return new + dot + outcome if (*root, step) == ("steps", old) else value
                case ["steps" | "defaults", _, "if" | "for_each"] if as_template(value) != value:
                    return with_key_renamed(as_template(value), root, old, new)[3:-3]
                case _ if is_template(value):
                    return with_key_renamed(value, root, old, new)
        return value

    return follow
