"""How a step ended: as later steps read it, and as the history keeps it."""

import datetime
import json
import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, Literal

import msgspec

from sluicegate.core.errors import Place
from sluicegate.core.names import Name
from sluicegate.core.outcomes import Outcome, Status, now
from sluicegate.engines.base.relations import Relation
from sluicegate.pipelines.spec.declaration import Wiring
from sluicegate.pipelines.templates.values import missing
from sluicegate.workspace.masker import Masker

StepStatus = Literal["success", "failed", "skipped", "cancelled"]

_AS_OUTCOME: Mapping[StepStatus, Status] = {
    "success": "success",
    "failed": "error",
    "skipped": "skipped",
    "cancelled": "cancelled",
}
_TYPE = "$type"
_TYPES: Mapping[str, type] = {
    kind.__name__: kind
    for kind in (
        *(datetime.datetime, datetime.date, datetime.time, datetime.timedelta),
        *(Decimal, uuid.UUID, bytes, Relation),
    )
}


class StepResult(msgspec.Struct, kw_only=True):
    status: StepStatus
    message: str = ""
    """One line on what happened. A failure may have more."""
    place: Place | None = None
    warnings: list[str] = []
    started_at: datetime.datetime = msgspec.field(default_factory=now)
    seconds: float = 0.0
    cut_short: bool = False
    """Whether the whole run was stopped before this step could end by itself."""
    outputs: dict[str, Any] = {}
    kept: dict[Name, Any] = {}

    def fails_run(self, wiring: Wiring) -> bool:
        return self.cut_short or (self.status == "failed" and not wiring.allow_failure)

    def readable(self) -> dict[str, Any]:
        """What `steps.ID` is in a template."""
        common = {"status": self.status, "message": self.message, "rows": []}
        return _Readable(common | self.outputs, self.status)

    def outcome(self, pipeline: str, step_id: str) -> Outcome:
        table, rows = self.outputs.get("table"), self.outputs.get("row_count")
        table = table if isinstance(table, Relation) else None
        return Outcome(
            id=f"step.{pipeline}.{step_id}",
            name=step_id,
            kind="step",
            status=_AS_OUTCOME[self.status],
            message=self.message,
            place=self.place,
            started_at=self.started_at,
            seconds=self.seconds,
            relation=str(table) if table else None,
            rows_affected=rows if table and isinstance(rows, int) else None,
            remarks=self.warnings,
        )


class _Readable(dict[str, Any]):
    def __init__(self, outputs: Mapping[str, Any], status: StepStatus) -> None:
        super().__init__(outputs)
        self._status = status

    def __missing__(self, key: str) -> Any:
        if self._status == "success":
            raise KeyError(key)
        if key == "items":
            return []
        ended = "was skipped" if self._status == "skipped" else "failed"
        return missing(f"that step {ended}, so it has no '{key}'. Give it a `| default(...)`.")


def stored(result: StepResult, mask: Masker) -> str:
    """JSON that keeps the types of outputs, and none of their secrets."""

    def packed(value: Any) -> Any:
        if isinstance(value, str | int | float | Decimal) and mask.reveals(value):
            return {_TYPE: "it held a secret"}
        if isinstance(value, dict):
            if any(isinstance(key, tuple) for key in value):
                return {_TYPE: "its keys are tuples"}
            pairs = [[packed(key), packed(item)] for key, item in value.items()]
            return {_TYPE: "mapping", "value": pairs}
        if isinstance(value, list | tuple):
            return list(map(packed, value))
        if value is None or isinstance(value, str | int | float):
            return value
        name = next((name for name, kind in _TYPES.items() if isinstance(value, kind)), None)
        if name is None:
            return {_TYPE: f"it is a {type(value).__name__}"}
        return {_TYPE: name, "value": msgspec.to_builtins(value, enc_hook=str)}

    facts = msgspec.to_builtins(mask(msgspec.structs.replace(result, outputs={})))
    return json.dumps(facts | {"outputs": packed(result.outputs)})


def restored(text: str) -> StepResult:
    facts = json.loads(text)
    outputs = _unpacked(facts.pop("outputs"), missing)
    return msgspec.structs.replace(msgspec.convert(facts, StepResult), outputs=outputs)


def _unpacked(value: Any, lost: Callable[[str], Any]) -> Any:
    match value:
        case list():
            return [_unpacked(item, lost) for item in value]
        case {"$type": "mapping", "value": pairs}:
            return {_unpacked(key, str): _unpacked(item, lost) for key, item in pairs}
        case {"$type": name, "value": simple}:
            return msgspec.convert(simple, _TYPES[name])
        case {"$type": why}:
            return lost(f"this output was not kept, since {why}. Start a new run.")
    return value
