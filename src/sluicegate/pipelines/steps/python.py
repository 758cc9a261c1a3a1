"""The `python` step."""

import copy
import inspect
import symtable
import sys
import traceback
import types
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from sluicegate.core.errors import Cancelled, Place, SluiceError, UsageError, did_you_mean
from sluicegate.pipelines.runtime.step_output import printing_to
from sluicegate.pipelines.runtime.timeouts import until_cancelled
from sluicegate.pipelines.step import Action, Outputs, StepContext
from sluicegate.pipelines.templates.sandbox import is_template
from sluicegate.workspace.declarations import about
from sluicegate.workspace.documents import Map, read_text
from sluicegate.workspace.folder import Workspace


class Python(Action, kw_only=True):
    """Call `fn(warehouse, vars, **args)`. What it prints goes to the step's log.

    The warehouse has `execute(sql, parameters)`, which returns a row count, `query(sql,
    parameters)`, which returns a list of mappings, and `write(table, rows, mode="replace")`, which
    takes mappings, a data frame or an Arrow table and can also `append`, or `merge` with `key`.
    In SQL, each `?` stands for a parameter.
    """

    short = "call"
    outputs = {"value": "What the function returned."}
    example = """
        stamp:
          python: {call: "scripts/stamp.py:stamp", args: {table: raw.sales}}
    """

    call: Annotated[str, about("`file.py:fn`, from the workspace's folder.", "path")]
    args: Annotated[dict[str, Any], about("More arguments, by name.")] = {}

    @classmethod
    def check(cls, written: Map, workspace: Workspace) -> None:
        if not is_template(call := written["call"]):
            _source(str(call), workspace, written.place("call"))

    def run(self, step: StepContext) -> Outputs:
        from sluicegate.ingest.staged_load import Retention
        from sluicegate.pipelines.runtime.python_warehouse import PythonWarehouse

        file, name, source = _source(self.call, step.workspace, step.place("call"))
        path = step.path(file)

        def call() -> Any:
            with printing_to(step.log), _explaining(path, file), _module(path, source) as module:
                # Copies, since the outputs of other steps are written once.
                variables, args = copy.deepcopy((dict(step.variables), self.args))
                function = getattr(module, name)
                _check_parameters(function, name, args)
                value = function(warehouse, variables, **args)
                if inspect.iscoroutine(value):
                    import asyncio

                    value = asyncio.run(value)
                return list(value) if isinstance(value, Iterator) else value

        with step.session() as session:
            retention = Retention.of(step.workspace.settings, step.run.id)
            warehouse = PythonWarehouse(step.warehouses[step.target], session, retention)
            return {"value": until_cancelled(call, step.cancellation, step.emit)}


def _source(call: str, workspace: Workspace, place: Place) -> tuple[str, str, str]:
    """The file, the function's name, and the file's text."""
    file, _, name = call.rpartition(":")
    if not file or not name.isidentifier():
        raise UsageError(f"'{call}' must name a file and a function, as in file.py:fn.", place)
    path = workspace.root / Path(file).expanduser()
    if not path.is_file():
        raise UsageError(f"there is no file {file} in the workspace.", place)
    source = read_text(path, file)
    try:
        names = symtable.symtable(source, file, "exec").get_identifiers()
    except (SyntaxError, ValueError) as error:
        problem, line = getattr(error, "msg", error), getattr(error, "lineno", None)
        raise UsageError(f"invalid Python: {problem}.", Place(file, line)) from None
    if name not in names:
        raise UsageError(f"{file} has no function '{name}'.{did_you_mean(name, names)}", place)
    return file, name, source


def _check_parameters(function: Any, name: str, args: dict[str, Any]) -> None:
    try:
        inspect.signature(function, follow_wrapped=False).bind("warehouse", "vars", **args)
    except TypeError as error:
        wanted = ", ".join(["warehouse", "vars", *args])
        raise SluiceError(
            f"{name} cannot be called: {error}. Define it as {name}({wanted}), or change `args`."
        ) from None


@contextmanager
def _module(path: Path, source: str) -> Iterator[types.ModuleType]:
    """Load the file anew for each call, so that edits apply and calls share no globals."""
    module = types.ModuleType(f"{path.stem}_{uuid.uuid4().hex[:8]}")
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), vars(module))
        yield module
    finally:
        del sys.modules[module.__name__]


@contextmanager
def _explaining(path: Path, shown_as: str) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        cause = str(error) if isinstance(error, SluiceError) else f"{type(error).__name__}: {error}"
        raise SluiceError(cause, Place(shown_as, lines[-1]) if lines else None) from None


STEP = Python
