"""Runs of commands and pipelines, and the outcome of each node or step in them."""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

import msgspec

from sluicegate.core.names import Name
from sluicegate.core.outcomes import Outcome, now
from sluicegate.history.store import History, as_json

KEPT_FOR = timedelta(days=180)

RunStatus = Literal["running", "success", "failed", "cancelled", "missed"]

_NAMES = ("trigger", "date", "step", "of_step", "kept", "resumed_at")
"""The details that hold no free text, and so are never masked."""


class Run(msgspec.Struct, kw_only=True):
    id: Name = msgspec.field(default_factory=lambda: str(uuid.uuid4()))
    kind: Literal["command", "pipeline"]
    name: Name
    parent_id: Name | None = None
    status: RunStatus = "running"
    started_at: datetime = msgspec.field(default_factory=now)
    finished_at: datetime | None = None
    details: dict[Name, Any] = {}


COLUMNS = Run.__struct_fields__


def stamp(moment: datetime) -> str:
    """A UTC time as the history stores it."""
    return moment.isoformat(timespec="microseconds")


def save_run(history: History, run: Run) -> None:
    names = {key: value for key, value in run.details.items() if key in _NAMES}
    history.execute(
        f"insert into runs (target, {', '.join(COLUMNS)}) values (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " on conflict (id) do update set status = excluded.status,"
        " finished_at = excluded.finished_at, details = excluded.details",
        *(history.target, run.id, run.kind, run.name, run.parent_id, run.status),
        stamp(run.started_at),
        run.finished_at and stamp(run.finished_at),
        as_json(history.mask.for_storage(run.details) | names),
    )
    if run.finished_at:
        prune(history)


def prune(history: History) -> None:
    """Forget runs older than `KEPT_FOR`, except the newest of each command and pipeline."""
    old = (
        "select id from runs as old where target = ? and started_at < ? and exists ("
        " select 1 from runs where (target, kind, name) = (old.target, old.kind, old.name)"
        " and started_at > old.started_at)"
    )
    values = (history.target, stamp(now() - KEPT_FOR))
    with history.transaction():
        history.execute(f"delete from results where run_id in ({old})", *values)
        history.execute(f"delete from runs where id in ({old})", *values)


def save_outcomes(
    history: History, run_id: str, outcomes: Iterable[Outcome], locations: Mapping[str, str] = {}
) -> None:
    def row(outcome: Outcome) -> tuple[Any, ...]:
        # Compiled SQL is most of an outcome's size, and is wanted later only to see failures.
        kept = outcome.failed or outcome.status == "warn"
        stored = history.mask(outcome if kept else msgspec.structs.replace(outcome, sql=None))
        columns = (outcome.id, outcome.name, outcome.kind, outcome.status)
        timing = (stamp(outcome.started_at), outcome.seconds)
        return (
            run_id,
            history.target,
            *columns,
            *timing,
            as_json(stored),
            locations.get(outcome.id),
        )

    history.execute_many(
        "insert into results values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", map(row, outcomes)
    )


def find_runs(history: History, *, limit: int = 50, **equal: str) -> list[Run]:
    """The newest runs whose columns have the given values, such as `kind` and `name`."""
    conditions = "".join(f" and {column} = ?" for column in equal)
    rows = history.execute(
        f"select {', '.join(COLUMNS)} from runs where target = ?{conditions}"
        " order by started_at desc limit ?",
        *(history.target, *equal.values(), limit),
    )
    return list(map(run_from_row, rows))


def last_build(history: History, pipelines: Collection[str]) -> Run | None:
    """Return the newest command with which any of these pipelines wrote tables."""
    rows = history.execute(
        f"select {', '.join(f'command.{column}' for column in COLUMNS)} from runs as command"
        " join runs as pipeline on pipeline.id = command.parent_id"
        " where command.target = ? and command.kind = 'command'"
        " and command.name in ('build', 'run', 'seed', 'snapshot', 'retry')"
        f" and pipeline.name in ({', '.join('?' * len(pipelines))})"
        " order by command.started_at desc limit 1",
        *(history.target, *pipelines),
    )
    return next(map(run_from_row, rows), None)


def run_from_row(row: Sequence[Any]) -> Run:
    record = dict(zip(COLUMNS, row, strict=True))
    return msgspec.convert(record | {"details": msgspec.json.decode(record["details"])}, Run)


def outcomes_of_run(history: History, run_id: str, among: Sequence[str] = ()) -> list[Outcome]:
    """`among` has the ids of the nodes that are wanted, if not all are."""
    chosen = f" and node_id in ({', '.join('?' * len(among))})" if among else ""
    rows = history.execute(
        f"select outcome from results where run_id = ?{chosen} order by started_at", run_id, *among
    )
    return [msgspec.json.decode(stored, type=Outcome) for (stored,) in rows]


def outcomes_of_node(history: History, node_id: str, *, limit: int = 50) -> list[Outcome]:
    """Return a node's outcomes, newest first."""
    rows = history.execute(
        "select outcome from results where target = ? and node_id = ?"
        " order by started_at desc limit ?",
        *(history.target, node_id, limit),
    )
    return [msgspec.json.decode(stored, type=Outcome) for (stored,) in rows]
