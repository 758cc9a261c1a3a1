"""YAML read into mappings and lists that remember their lines."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from sluicegate.core.errors import Place, UsageError

MAX_BYTES = 50_000_000
MAX_DEPTH = 100
MAX_VALUES = 5_000_000
"""All three hold with every alias expanded."""

_MERGE, _STR = "tag:yaml.org,2002:merge", "tag:yaml.org,2002:str"
# YAML 1.1 would read these as booleans, octal numbers and base 60.
_STAYS_TEXT = re.compile(r"(?i)yes|no|on|off|[-+]?0\d+|[-+]?\d+(:\d+)+(\.\d*)?")


class _Located:
    """`lines` and `words` are by key or index. `words` has each yes, no, on or off as typed
    and, in sluice's own files, each number that would not be written back the same, such as 1.10.
    """

    def __init__(self, file: str = "", line: int | None = None) -> None:
        self.file = file
        self.line = line
        self.lines: dict[Any, int] = {}
        self.words: dict[Any, str] = {}

    def place(self, key: Any = None) -> Place:
        return Place(self.file, self.lines.get(key, self.line))


class Map(_Located, dict[Any, Any]):
    pass


class Seq(_Located, list[Any]):
    pass


def place_in(container: object, key: Any, otherwise: Place) -> Place:
    """Return the line of an item, if its container was read from a file."""
    return container.place(key) if isinstance(container, Map | Seq) else otherwise


def keys_of(container: dict[Any, Any] | list[Any]) -> Iterable[Any]:
    return container if isinstance(container, dict) else range(len(container))


def map_items(container: dict[Any, Any] | list[Any], change: Callable[[Any, Any], Any]) -> Any:
    """Return a copy, lines kept, in which each item is `change(key, item)`."""
    result = copy.copy(container)
    for key in keys_of(container):
        result[key] = change(key, container[key])
    return result


def read_text(path: Path, shown_as: str) -> str:
    try:
        _check_size(path.stat().st_size, shown_as)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError("is not UTF-8 text. Save it as UTF-8.", Place(shown_as, line)) from None
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}.", Place(shown_as)) from None


def load_yaml(path: Path, shown_as: str, *, strict: bool = False) -> Any:
    return parse_yaml(read_text(path, shown_as), shown_as, strict=strict)


def parse_yaml(text: str, file: str, *, strict: bool = False) -> Any:
    """Parse YAML. `strict`, for sluice's own files, keeps yes and no as text, and keys unique."""
    _check_size(len(text), file)
    try:
        return _Reader(text, file, strict).document()
    except yaml.MarkedYAMLError as error:
        # The library's own text quotes the lines nearby, which may hold a password.
        mark = error.problem_mark or error.context_mark
        problem = " ".join(filter(None, [error.problem, error.context]))
        advice = "Check the indentation and quotes here."
        if mark and text[mark.index : mark.index + 1] == "@":
            advice = 'Put a value that starts with @ in quotes, as in "@daily".'
        raise UsageError(
            f"invalid YAML: {problem}. {advice}",
            Place(file, mark.line + 1 if mark else None),
        ) from None
    except yaml.YAMLError:
        raise UsageError("invalid YAML: remove its control characters.", Place(file)) from None


def _check_size(size: int, file: str) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"is larger than {MAX_BYTES:,} bytes. Split it.", Place(file))


def as_typed(value: Any) -> Any:
    """A plain copy in which yes, no, on and off are the words that were typed."""
    words = value.words if isinstance(value, _Located) else {}
    if isinstance(value, dict):
        return {key: words.get(key) or as_typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [words.get(index) or as_typed(item) for index, item in enumerate(value)]
    return value


class _Anchored(NamedTuple):
    value: Any
    values: int
    characters: int
    levels: int


class _Reader:
    """Builds values from parser events: faster than PyYAML's own way, and it can keep limits."""

    def __init__(self, text: str, file: str, strict: bool) -> None:
        self._loader: Any = yaml.CSafeLoader(text)
        self._file = file
        self._strict = strict
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = self._deepest = 0

    def document(self) -> Any:
        documents = []
        for event in self._until(yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                documents.append(self._value(event, 0))
                if sum(document is not None for document in documents) > 1:
                    raise self._error("holds a second YAML document. Remove the `---`.", event)
        return next((document for document in documents if document is not None), None)

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := self._loader.get_event(), end):
            yield event

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        return self._anchored(event, depth) if event.anchor else self._written(event, depth)

    def _written(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, 1, len(event.value), depth)
            return self._scalar(event)
        self._count(event, 1, 0, depth)
        if isinstance(event, yaml.SequenceStartEvent):
            return self._sequence(event, depth + 1)
        return self._mapping(event, depth + 1)

    def _anchored(self, event: Any, depth: int) -> Any:
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        value = self._written(event, depth)
        self._anchors[event.anchor] = _Anchored(
            value, self._values - values, self._characters - characters, self._deepest - depth
        )
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            # It is not quoted, since it may be a password that starts with a star.
            raise self._error("the word after * names no anchor above it. Quote it?", event)
        value, values, characters, levels = self._anchors[event.anchor]
        self._count(event, values, characters, depth + levels)
        return value

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        if depth > self._deepest:
            self._deepest = depth
        if depth > MAX_DEPTH:
            raise self._error(f"is nested more than {MAX_DEPTH} deep. Flatten it.", event)
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            raise self._error(
                f"it and its aliases expand to over {MAX_VALUES:,} values or {MAX_BYTES:,} bytes.",
                event,
            )

    def _scalar(self, event: Any) -> Any:
        tag = event.tag or self._loader.resolve(yaml.ScalarNode, event.value, event.implicit)
        if tag in (_STR, _MERGE) or (self._strict and _STAYS_TEXT.fullmatch(event.value)):
            return event.value
        try:
            return self._loader.yaml_constructors[tag](
                self._loader, yaml.ScalarNode(tag, event.value)
            )
        except (KeyError, ValueError, AttributeError):
            is_known = tag in self._loader.yaml_constructors  # Any other may be a password.
            kind = tag.rpartition(":")[2] if is_known else "tag"
            raise self._error(f"this is not a valid {kind}. Put it in quotes.", event) from None

    def _sequence(self, start: Any, depth: int) -> Seq:
        items = Seq(self._file, start.start_mark.line + 1)
        for index, event in enumerate(self._until(yaml.SequenceEndEvent)):
            items.append(self._item(items, index, event, event, depth))
        return items

    def _mapping(self, start: Any, depth: int) -> Map:
        items = Map(self._file, start.start_mark.line + 1)
        merged: list[Any] = []
        for event in self._until(yaml.MappingEndEvent):
            key = self._value(event, depth)
            if isinstance(key, dict | list):
                raise self._error("a value that starts with `{{` must be in quotes.", event)
            if key == "<<":
                others = self._value(self._loader.get_event(), depth)
                merged += others if isinstance(others, list) else [others]
            elif self._strict and key in items:
                raise self._error(f"'{key}' is also on line {items.lines[key]}. Keep one.", event)
            else:
                items[key] = self._item(items, key, event, self._loader.get_event(), depth)
        for other in merged:
            if not isinstance(other, Map):
                raise self._error("`<<` takes a mapping or a list of mappings.", start)
            for key in [key for key in other if key not in items]:
                items[key], items.lines[key] = other[key], other.lines[key]
                if key in other.words:
                    items.words[key] = other.words[key]
        return items

    def _item(self, parent: _Located, key: Any, start: Any, event: Any, depth: int) -> Any:
        parent.lines[key] = start.start_mark.line + 1
        value = self._value(event, depth)
        if isinstance(value, bool) and _is_word(getattr(event, "value", "true")):
            parent.words[key] = event.value
        elif self._strict and type(value) in (int, float) and isinstance(event, yaml.ScalarEvent):
            parent.words |= {key: event.value} if str(value) != event.value else {}
        return value

    def _error(self, message: str, event: Any) -> UsageError:
        return UsageError(message, Place(self._file, event.start_mark.line + 1))


def _is_word(boolean: str) -> bool:
    return boolean.lower() not in ("true", "false")
