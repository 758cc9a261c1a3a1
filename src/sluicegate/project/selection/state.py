"""The artifacts of an earlier command, as `--state` names them."""

import re
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from sluicegate.core.errors import Place, UsageError
from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import Relation
from sluicegate.project.invocation import Invocation
from sluicegate.project.manifest import Manifest
from sluicegate.project.selection.changes import Changes, OldManifest
from sluicegate.project.selection.syntax import one_of

T = TypeVar("T")

_STATUSES = (
    *("success", "error", "skipped", "fail", "warn", "pass"),
    *("no-op", "partial success", "runtime error", "reused"),
)
_WRITERS = {"sources.json": "source freshness", "catalog.json": "docs generate"}
_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|`((?:[^`]|``)*)`|([^."`]+)')


class _Result(msgspec.Struct):
    unique_id: str
    status: str
    max_loaded_at: datetime | None = None


class _Results(msgspec.Struct):
    results: list[_Result]


class _Built(msgspec.Struct):
    resource_type: str
    relation_name: str | None = None
    database: str | None = None
    schema: str | None = None
    alias: str | None = None


class _BuiltNodes(msgspec.Struct):
    nodes: dict[str, _Built]
    functions: dict[str, _Built] = {}


class State:
    def __init__(
        self, folder: Path | None, target_path: Path, manifest: Manifest, invocation: Invocation
    ) -> None:
        self._folder = folder
        self._target_path = target_path
        self._manifest = manifest
        self._invocation = invocation

    def compared(self, comparison: str) -> set[str]:
        return self._changes.matching(comparison)

    def with_result(self, status: str) -> set[str]:
        one_of("result", status, _STATUSES)
        results = read_artifact(self._file("run_results.json", "result"), _Results).results
        return {r.unique_id for r in results if r.status == status} & self._manifest.nodes.keys()

    def with_source_status(self, status: str) -> set[str]:
        one_of("source status", status, ["fresher"])
        before = _load_times(self._file("sources.json", "source_status"))
        return {
            unique_id
            for unique_id, loaded_at in _load_times(self._target_path / "sources.json").items()
            if unique_id not in before or loaded_at > before[unique_id]
        } & self._manifest.nodes.keys()

    @cached_property
    def _changes(self) -> Changes:
        old = read_artifact(self._file("manifest.json", "state"), OldManifest)
        return Changes(old, self._manifest, self._invocation)

    def _file(self, name: str, method: str) -> Path:
        if not self._folder:
            raise UsageError(f"`{method}:` needs --state, the folder of an earlier {name}.")
        return self._folder / name


def deferred_relations(state: Path, engine: Engine) -> dict[str, Relation]:
    """Where an earlier manifest.json has its relations and functions, by unique id."""
    built = read_artifact(state / "manifest.json", _BuiltNodes)
    stored = str if engine.quotes_by_default else engine.fold
    return {
        unique_id: engine.relation(
            stored(f.database or ""), stored(f.schema or ""), stored(f.alias or "")
        )
        for unique_id, f in built.functions.items()
    } | {
        unique_id: _relation(node.relation_name, engine)
        for unique_id, node in built.nodes.items()
        if node.relation_name and node.resource_type in ("model", "seed", "snapshot")
    }


def read_artifact(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        problem = f"is not an artifact of dbt or sluice ({error})"
    writer = _WRITERS.get(path.name, "build")
    advice = f"Check the folder, or write the file with `sluice {writer}`."
    raise UsageError(f"{problem}. {advice}", Place(str(path)))


def _load_times(path: Path) -> dict[str, datetime]:
    times = {r.unique_id: r.max_loaded_at for r in read_artifact(path, _Results).results}
    return {key: at.replace(tzinfo=at.tzinfo or UTC) for key, at in times.items() if at}


def _relation(spelled: str, engine: Engine) -> Relation:
    """Parse a relation's name. Its quotes show which letter case is stored."""
    parts = [
        engine.fold(bare) if bare else double.replace('""', '"') or back.replace("``", "`")
        for double, back, bare in _NAME_PART.findall(spelled)
    ]
    *_, database, schema, name = "", "", "", *parts
    return engine.relation(database, schema, name)
