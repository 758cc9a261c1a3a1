"""Adding, trying and removing a table's tests and monitors."""

from dataclasses import dataclass, replace
from difflib import ndiff
from textwrap import dedent

import msgspec

from sluicegate.core.names import Name
from sluicegate.dbt.summary import counted
from sluicegate.observability.incidents.observer import observe_removal
from sluicegate.project.compiler import Compiler
from sluicegate.quality.privacy import privacy_of
from sluicegate.server.api import Done, Routes
from sluicegate.server.health.overview import name_of
from sluicegate.server.new_tests import edits
from sluicegate.server.new_tests.packages import package_names
from sluicegate.server.new_tests.spelling import NewTest, Speller, columns_of, tables_by_call
from sluicegate.server.new_tests.trial import count_failures
from sluicegate.server.refusals import Refusal
from sluicegate.server.site import RequestContext
from sluicegate.sql.types import TIMES, family

routes = Routes()


class Failing(Refusal):
    status = 412


class TestableColumn(msgspec.Struct):
    name: Name
    is_time: bool


@routes("GET /api/tables/{id}/testable-columns")
def list_testable_columns(context: RequestContext, id: str) -> list[TestableColumn]:
    """The columns that the table has in the warehouse, whatever its docs say."""
    node = context.node(id)
    with context.session() as session:
        stored = columns_of(node, context.project, session)
    columns = privacy_of(context.project.compiler).nameable(node, stored)
    return [TestableColumn(name, family(kind) in TIMES) for name, kind in columns]


class TestableTable(msgspec.Struct):
    id: Name
    name: Name
    call: Name
    """The `ref` or `source` that names it."""


@routes("GET /api/testable-tables")
def list_testable_tables(context: RequestContext) -> list[TestableTable]:
    tables = tables_by_call(context.project.manifest).items()
    found = (TestableTable(node.unique_id, name_of(node), call) for call, node in tables)
    return sorted(found, key=lambda table: table.name)


class Packages(msgspec.Struct):
    names: list[Name]


@routes("GET /api/packages")
def list_packages(context: RequestContext) -> Packages:
    """The project and its packages. dbt could run no test of any other."""
    return Packages(sorted(package_names(context.project)))


class TriedTest(msgspec.Struct):
    message: str
    failures: int
    file: Name
    lines: str
    """Those that the file would gain or change."""


@routes("POST /api/tables/{id}/tests/trial")
def try_test(context: RequestContext, id: str, test: NewTest) -> TriedTest:
    """Runs a test on the published table, and saves nothing."""
    addition, failures = _tried(context, id, test)
    changes = ndiff(addition.file.text.splitlines(), addition.text.splitlines())
    lines = "\n".join(line[2:] for line in changes if line.startswith("+"))
    return TriedTest(_verdict(failures), failures or 0, addition.file.name, dedent(lines))


@dataclass
class WantedTest(NewTest):
    must_pass: bool = False
    """Whether to refuse, with status 412, a test that fails on the table's present rows."""


@routes("POST /api/tables/{id}/tests")
def add_test(context: RequestContext, id: str, test: WantedTest) -> Done:
    """Tries a generic test and, if it can run, writes it into the table's properties file."""
    addition, failures = _tried(context, id, test)
    if failures and test.must_pass:
        raise Failing(f"{_verdict(failures)} With such rows, the next build would not publish.")
    addition.save()
    return Done(f"Added {test.name} to {addition.file.name}. {_verdict(failures)}")


@routes("DELETE /api/tests/{id}")
def remove_test(context: RequestContext, id: str) -> Done:
    context.require_editable_project()
    test = context.node(id)
    project, file = context.project, edits.remove_test(context.project, test)
    invocation = replace(project.invocation, emit=context.site.emit)
    observe_removal(test.unique_id, project.history, project.manifest, invocation)
    return Done(f"Removed {test.name} from {file}.")


def _tried(context: RequestContext, id: str, test: NewTest) -> tuple[edits.Addition, int | None]:
    context.require_editable_project()
    node, project = context.node(id), context.project
    with context.session() as session:
        declared = Speller(node, project, session).declaration(test)
        addition = edits.addition(project, node, declared)
        compiler = Compiler(addition.manifest, project.invocation)
        return addition, count_failures(addition.test, compiler, session)


def _verdict(failures: int | None) -> str:
    if failures is None:
        return "It can measure this table."
    return f"It finds {counted(failures, 'failure')} now." if failures else "It passes now."
