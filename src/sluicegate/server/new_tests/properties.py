"""The list of tests of one table or column, within the values of a properties file."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

from sluicegate.observability.advice.project_facts import bare
from sluicegate.project.nodes import Node

Entry = dict[str, Any]

_TESTS = ("tests", "data_tests")


class _Step(NamedTuple):
    """Leads from an entry to the item called `name` in its list `key`."""

    key: str
    name: str

    def find(self, within: Entry) -> Entry | None:
        """A column's name may be written in quotes, or in another case than the warehouse's."""
        label = "v" if self.key == "versions" else "name"
        items = {str(item.get(label)): item for item in within.get(self.key) or ()}
        loose = (item for name, item in items.items() if bare(name) == bare(self.name))
        return items.get(self.name) or (next(loose, None) if self.key == "columns" else None)


@dataclass(frozen=True)
class TestList:
    node: Node
    column: str | None
    of_version: bool = True
    """For a versioned model: whether it is that version's own list, or the one that all share."""

    def find(self, values: Entry) -> list[Any]:
        """Return the list itself, or an empty one if the file has none."""
        entries = self._entries(values)
        is_there = len(entries) > len(self._steps(values))
        return (is_there and entries[-1].get(_tests_key(entries[-1]))) or []

    def make(self, values: Entry, *, quoted: bool) -> list[Any]:
        """Return the list itself, after adding whatever the file lacks on the way to it."""
        entry = values
        for step in self._steps(values):
            if (found := step.find(entry)) is None:
                found = {"name": step.name}
                if step.key == "columns":
                    # A version's column replaces the shared one, but for its tests.
                    shared = self._shared(values, self.column)
                    found |= {key: deepcopy(v) for key, v in shared.items() if key not in _TESTS}
                entry[step.key] = [*(entry.get(step.key) or ()), found]
            entry = found
        if quoted and self.column and str(entry["name"])[0] not in '"`':
            entry |= {"name": self.column, "quote": True}
        key = _tests_key(entry)
        if key not in entry and not self.column:
            # A version's tests of the whole table replace the shared ones.
            shared = self._shared(values, None)
            entry[key] = deepcopy(shared.get(_tests_key(shared)))
        entry[key] = tests = entry.get(key) or []
        return tests

    def tidy(self, values: Entry, original: Entry) -> None:
        """Take out what `make` would add to `original`, as far as nothing else now needs it."""
        *_, entry = entries = self._entries(values)
        made = deepcopy(original)
        self.make(made, quoted=bool(entry.get("quote")))
        steps = self._steps(values)
        keys = [*(step.key for step in steps), _tests_key(entry)]
        were: Sequence[Entry | None] = [*self._entries(original), *[None] * len(steps)]
        levels = list(zip(entries, self._entries(made), were, keys, strict=False))
        for depth, (now, bare_bones, was, key) in enumerate(levels):
            if depth and now == bare_bones:
                siblings = entries[depth - 1][keys[depth - 1]]
                at = siblings.index(now)
                siblings[at : at + 1] = [was] if was else []
                return
            if now[key] == bare_bones.get(key):
                if was and key in was:
                    now[key] = was[key]
                else:
                    del now[key]
                return
        shared = {} if self.column else self._shared(values, None)
        if not (entry[keys[-1]] or shared.get(_tests_key(shared))):
            del entry[keys[-1]]

    def _steps(self, values: Entry) -> list[_Step]:
        node = self.node
        if node.source_name:
            steps = [_Step("sources", node.source_name), _Step("tables", node.name)]
        else:
            # A seed or a snapshot may be listed under `models`.
            own, usual = _Step(f"{node.resource_type}s", node.name), _Step("models", node.name)
            steps = [usual if usual.find(values) and not own.find(values) else own]
        if node.version is not None and self.of_version:
            steps.append(_Step("versions", str(node.version)))
        return [*steps, _Step("columns", self.column)] if self.column else steps

    def _entries(self, values: Entry) -> list[Entry]:
        """Return the file's values and each entry on the way, as far as there are any."""
        entries = [values]
        for step in self._steps(values):
            if (found := step.find(entries[-1])) is None:
                break
            entries.append(found)
        return entries

    def _shared(self, values: Entry, column: str | None) -> Entry:
        """Return the entry that this version inherits from, if any."""
        if self.node.version is None or not self.of_version:
            return {}
        shared = TestList(self.node, column, of_version=False)
        entries = shared._entries(values)
        return entries[-1] if len(entries) > len(shared._steps(values)) else {}


def lists_of(test: Node, subject: Node) -> Iterator[TestList]:
    """Yield the lists that may declare a test."""
    column = test.column_name and test.column_name.strip('"`')
    yield TestList(subject, column)
    if subject.version is not None:
        yield TestList(subject, column, of_version=False)


def name_of(item: Any) -> str:
    """Return the generic test that an item of a list uses."""
    return str(item.get("test_name") or next(iter(item)) if isinstance(item, dict) else item)


def _tests_key(entry: Entry) -> str:
    return "tests" if "tests" in entry else "data_tests"
