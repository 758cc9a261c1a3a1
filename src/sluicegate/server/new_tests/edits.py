"""Adds a test to the project's YAML, or removes one. Each edit is parsed before it is saved."""

from dataclasses import dataclass, replace
from typing import Any

from sluicegate.core.errors import Place, UsageError
from sluicegate.core.events import ignore
from sluicegate.dbt.context import RunContext
from sluicegate.observability.advice.project_facts import bare
from sluicegate.project.loader import load_manifest
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.server.editing.files import DbtYamlFile
from sluicegate.server.editing.spans import count_comments
from sluicegate.server.new_tests.originals import Original
from sluicegate.server.new_tests.properties import Entry, TestList, lists_of, name_of
from sluicegate.server.new_tests.spelling import Declaration
from sluicegate.server.refusals import Conflict

_NEW_FILE = {"version": 2}


@dataclass(frozen=True)
class Addition:
    """A test that is not saved yet, and the project as it would be with it."""

    file: DbtYamlFile
    text: str
    manifest: Manifest
    test: Node

    def save(self) -> None:
        original = Original(self.file)
        if not original.is_restorable:
            original.renew()
        original.keep(self.file.write(self.text))


def addition(project: RunContext, node: Node, declared: Declaration) -> Addition:
    file = _file_of(project, node)
    values, already = _values(file), Conflict("already has that test.", Place(file.name))
    tests = TestList(node, declared.column).make(values, quoted=declared.is_quoted)
    if declared.item in tests:
        raise already
    tests.append(declared.item)
    text = file.text_with(values)
    manifest = _parsed_with(project, file, text)
    if manifest.disabled.keys() - project.manifest.disabled.keys():
        raise UsageError("that test would be disabled, and never run. Check the project's config.")
    own = [test for test in manifest.tests_by_subject[node.unique_id] if test.test_metadata]
    new = [
        test
        for test in own
        if test.unique_id not in project.manifest.nodes and _uses(test, declared.item)
    ]
    if not new or [*map(_question, own)].count(_question(new[-1])) > 1:
        raise already
    return Addition(file, text, manifest, new[-1])


def remove_test(project: RunContext, test: Node) -> str:
    """Remove a generic test from the file that declares it, and return the file's name."""
    if not (test.test_metadata and test.attached_node):
        raise UsageError(
            "only a test that is listed under a table can be removed here.", test.place
        )
    subject = project.manifest.nodes[test.attached_node]
    file = _file_of(project, subject)
    original = Original(file)
    for tests in lists_of(test, subject):
        for index, item in enumerate(tests.find(file.values())):
            if not _uses(test, item):
                continue
            values = file.values()
            del tests.find(values)[index]
            untidy = file.text_with(values)
            if not _takes_out(test, project, _parsed_with(project, file, untidy)):
                continue
            tests.tidy(values, _values(original.file))
            if original.is_restorable and values == _values(original.file):
                original.restore()
            else:
                # An emptied list or entry stays if a person's comments would go with it.
                original.keep(file.write(max(file.text_with(values), untidy, key=count_comments)))
            return file.name
    raise UsageError("this test cannot be removed alone. Remove it in an editor.", test.place)


def _takes_out(test: Node, project: RunContext, edited: Manifest) -> bool:
    """Whether an edit removes this test, and no other, such as another version's."""
    gone = project.manifest.nodes.keys() - edited.nodes.keys()
    # Tests that differ only in config are numbered in order, so one may take the other's id.
    heir = edited.nodes.get(test.unique_id)
    return len(gone) == 1 and not (heir and heir.config == test.config)


def _uses(test: Node, item: Any) -> bool:
    used = test.test_metadata
    return used is not None and name_of(item).rpartition(".")[2] == used.name


def _question(test: Node) -> tuple[Any, ...]:
    """Return what a test asks of its table, whatever its name and severity."""
    assert test.test_metadata
    used, where = test.test_metadata, test.config.get("where")
    column = bare(str(used.kwargs.get("column_name")))
    return used.namespace, used.name, used.kwargs | {"column_name": column}, where


def _values(file: DbtYamlFile) -> Entry:
    return dict(_NEW_FILE) if file.content is None else file.values()


def _parsed_with(project: RunContext, file: DbtYamlFile, text: str) -> Manifest:
    unsaved = {file.workspace.root / file.name: text.removeprefix("\ufeff")}
    return load_manifest(replace(project.invocation, emit=ignore), unsaved)


def _file_of(project: RunContext, node: Node) -> DbtYamlFile:
    workspace, own = project.invocation.workspace, project.manifest.project
    if node.package_name != own.name:
        raise UsageError(f"'{node.name}' is the package {node.package_name}'s. Edit it there.")
    path = own.root / node.properties_path
    name = path.relative_to(workspace.root) if path.is_relative_to(workspace.root) else path
    return DbtYamlFile.read(workspace, str(name))
