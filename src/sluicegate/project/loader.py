"""A project's files in, a manifest out. Nothing is cached, and nothing connects."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.events import Note
from sluicegate.jinja.macros import Macro, MacroIndex, library_macros, read_macros
from sluicegate.jinja.renderer import check_syntax
from sluicegate.project import elementary
from sluicegate.project.config_translation import translate_configs
from sluicegate.project.definition import (
    Project,
    read_definition,
    read_packages,
)
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest
from sluicegate.project.parsing import properties
from sluicegate.project.parsing.checks import check
from sluicegate.project.parsing.code import read_code
from sluicegate.project.parsing.dependencies import link
from sluicegate.project.parsing.descriptive import add_descriptive
from sluicegate.project.parsing.docs import read_docs
from sluicegate.project.parsing.files import Files
from sluicegate.project.parsing.generic_tests import add_tests
from sluicegate.project.parsing.parser import Draft, Parser
from sluicegate.project.parsing.sources import add_sources
from sluicegate.project.project_file import check_project_file


def load_manifest(invocation: Invocation, unsaved: Mapping[Path, str] | None = None) -> Manifest:
    """`unsaved` has properties files to read in place of those on disk, by path."""
    try:
        return _load(invocation, unsaved or {})
    except SluiceError as error:
        raise UsageError(error.message, error.place) from None


def _load(invocation: Invocation, unsaved: Mapping[Path, str]) -> Manifest:
    root = read_definition(invocation.project_dir, invocation.surroundings)
    check_project_file(root, invocation.surroundings)
    packages = read_packages(root, invocation.surroundings)
    jinja_endings = root.flag("allow_jinja_file_extensions")
    files = {
        name: Files(each, jinja_endings=jinja_endings, unsaved=unsaved)
        for name, each in packages.items()
    }
    if elementary.PACKAGE in packages and root.name != elementary.PACKAGE:
        users = (each for name, each in packages.items() if name != elementary.PACKAGE)
        if not elementary.is_needed(users, invocation.flags):
            del packages[elementary.PACKAGE]
            invocation.emit(Note(elementary.NOTICE))
    macros = (m for name, project in packages.items() for m in _macros(project, files[name]))
    index = MacroIndex(
        macros, list(packages), invocation.surroundings.spoken.dispatch_prefixes, root.search_orders
    )
    parser = Parser(Manifest(root, packages, index, invocation.engine), invocation)
    _add_nodes(parser, files)
    link(parser)
    check(parser)
    if dialect := invocation.surroundings.dialect:
        for node in parser.manifest.nodes.values():
            translate_configs(node, dialect)
    return parser.manifest


def _macros(project: Project, files: Files) -> Iterator[Macro]:
    monitors = {}
    if project.name == elementary.PACKAGE and project.shown_root:
        monitors = library_macros(project.name)
        yield from monitors.values()
    generic_tests = [f"{path}/generic" for path in project.settings.test_paths]
    for file in files.under([*project.settings.macro_paths, *generic_tests], ".sql"):
        text, _ = file.read_with_checksum()
        for macro in read_macros(text, project.name, file.original, file.shown):
            # A package's macros are many, mostly unused and seldom edited: they wait for a call.
            if macro.place and not project.shown_root:
                check_syntax(macro.source, macro.place)
            if macro.name not in monitors:
                yield macro


def _add_nodes(parser: Parser, files: Mapping[str, Files]) -> None:
    manifest = parser.manifest
    drafts: list[Draft] = []
    pages: list[properties.PropertiesFile] = []
    for name, project in manifest.packages.items():
        read_docs(parser.stage, project, files[name])
        drafts += read_code(parser, project, files[name])
        pages += properties.read_properties(parser, project, files[name])
    drafts += properties.yaml_snapshots(parser, pages)
    subjects = list(properties.Describer(parser, drafts).describe(pages))
    for draft in (draft for draft in drafts if not draft.is_absorbed):
        manifest.add(parser.finish(draft))
    subjects += add_sources(parser, pages)
    add_tests(parser, subjects)
    add_descriptive(parser, pages)
    properties.describe_macros(parser, pages)
    for file, entry in properties.listed(pages, "unit_tests"):
        from sluicegate.project.parsing.unit_tests import add_unit_test

        add_unit_test(parser, file, entry, files[file.project.name])
