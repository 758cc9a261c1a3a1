"""A pipeline run's folder, and the log of events in it."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from sluicegate.core.events import Emit, Event
from sluicegate.core.outcomes import now
from sluicegate.history.runs import Run
from sluicegate.workspace.folder import Workspace

KEPT_FOLDERS = 50
"""How many runs of each pipeline keep their log and their dbt artifacts."""


def folder_of(workspace: Workspace, record: Run) -> Path:
    return workspace.state_dir / "runs" / record.name / record.id


def make_folder(workspace: Workspace, record: Run) -> Path:
    """Make a run's folder the newest of its pipeline, and delete the oldest."""
    folder = folder_of(workspace, record)
    folder.mkdir(parents=True, exist_ok=True)
    folder.touch()
    with suppress(FileNotFoundError):  # Another run may be doing the same.
        for old in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-KEPT_FOLDERS]:
            shutil.rmtree(old, ignore_errors=True)
    return folder


def log_of(workspace: Workspace, record: Run, root: Run) -> Path:
    """Return the path of a run's log. A child's lies in the folder of the outermost run."""
    name = "events.jsonl" if record.id == root.id else f"events-{record.id}.jsonl"
    return folder_of(workspace, root) / name


@contextmanager
def logging_to(path: Path, workspace: Workspace, emit: Emit) -> Iterator[Emit]:
    """Yield an `Emit` that masks an event, logs it with its time, and passes it on."""
    in_order = threading.RLock()

    def report(event: Event) -> None:
        masked = workspace.mask(event)
        with in_order:
            if not log.closed:  # A Python step that was left behind may still print.
                log.write(msgspec.json.encode(msgspec.structs.replace(masked, time=now())) + b"\n")
                emit(masked)

    with path.open("ab", buffering=0) as log:
        yield report


def within(name: str, event: Event) -> Event:
    """The event as its caller reports it: `build` within `daily` is `daily.build`."""
    return msgspec.structs.replace(event, step=".".join(filter(None, [name, event.step])))


def read_events(path: Path) -> list[Event]:
    """Return all that a run has reported so far, or nothing if its log is gone."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return list(map(msgspec.json.Decoder(Event).decode, lines))
