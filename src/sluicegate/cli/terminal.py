"""What every command is handed: the workspace, a way to print, and a way to be stopped."""

import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from sluicegate.cli import lines
from sluicegate.cli.log_file import LogFile
from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import Place, SluiceError
from sluicegate.core.events import Emit, Event, Note, Unlogged
from sluicegate.core.text_tables import as_table
from sluicegate.workspace import settings
from sluicegate.workspace.folder import Workspace

T = TypeVar("T")


class Terminal:
    def __init__(self) -> None:
        self.level = "info"
        self.as_json = False
        self.colour = not os.environ.get("NO_COLOR")

    def configure(self, *, level: str = "info", as_json: bool = False, colour: bool = True) -> None:
        self.level = level
        self.as_json |= as_json
        self.colour &= colour

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace.around(Path.cwd(), os.environ)

    def enter_project(self, folder: Path | None) -> None:
        """Make `folder` the workspace, unless the current folder has a sluice.yml."""
        if folder and not Path(settings.FILE).exists():
            self.workspace = Workspace.open(folder, os.environ)

    def say(self, text: str = "") -> None:
        click.echo(lines.printable(self._masked(text)))

    def say_json(self, records: object) -> None:
        click.echo(msgspec.json.encode(self._masked(records)).decode())

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Print names and stored records. Mask any other text first."""
        cells = self.workspace.mask.for_storage(list(rows))
        click.echo(lines.printable(as_table(header, cells)))

    def conclude(self, summary: str, *, failed: bool) -> None:
        """Print the closing summary. With --quiet, print it only if something failed."""
        if self.as_json:
            click.echo(lines.as_json(Note(self._masked(summary))))
        elif self.level != "none" and (failed or self.level != "error"):
            text = lines.highlighted(lines.printable(self._masked(summary)))
            click.echo(f"\n{text}", color=None if self.colour else False)

    def print_error(self, error: SluiceError) -> None:
        text = self._masked(f"Error: {error}")
        if self.level != "none":
            click.echo(
                lines.as_json(Note(text, "warn")) if self.as_json else lines.printable(text),
                err=True,
            )

    def report_crash(self, crash: Exception) -> None:
        import traceback

        if isinstance(crash, OSError):  # Such as a full disk, or a folder that is read-only.
            place = Place(str(crash.filename)) if crash.filename else None
            self.print_error(SluiceError(f"{crash.strerror or crash}.", place))
            return
        with suppress(SluiceError), LogFile(self.workspace) as log:
            log.write(self._masked("".join(traceback.format_exception(crash))))
        advice = "This is a fault in sluice. Please report it, with the end of .sluice/sluice.log."
        self.print_error(SluiceError(f"{type(crash).__name__}: {crash}\n{advice}"))

    @contextmanager
    def reporting(self) -> Iterator[Emit]:
        """Yield an `Emit` that writes events to the screen and to `.sluice/sluice.log`."""
        mask, turn = self.workspace.mask, threading.Lock()
        with ExitStack() as stack:
            log = stack.enter_context(LogFile(self.workspace))
            progress = None
            if sys.stdout.isatty() and not self.as_json and self.level in ("debug", "info"):
                from sluicegate.cli.progress import Progress

                progress = stack.enter_context(Progress(colour=self.colour))

            def emit(event: Event) -> None:
                event = mask(event)
                line = lines.as_text(event)
                with turn:
                    if progress:
                        progress.note(event)
                    if line is not None and not isinstance(event, Unlogged):
                        log.write(click.unstyle(line) if "\x1b" in line else line)
                    if not lines.is_shown(event, self.level):
                        return
                    if self.as_json:
                        click.echo(lines.as_json(event))
                    elif line is not None and progress:
                        progress.print(line)
                    elif line is not None:
                        click.echo(line, color=None if self.colour else False)

            yield emit

    @contextmanager
    def interruptible(self) -> Iterator[Cancellation]:
        """Yield a cancellation that Ctrl-C and SIGTERM fire. A second signal ends the process."""
        cancellation = Cancellation()

        def stop(number: int, frame: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            reason = f"cancelled by {signal.Signals(number).name}"
            threading.Thread(target=cancellation.cancel, args=[reason]).start()

        usual = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield cancellation
        finally:
            for number, handler in usual.items():
                signal.signal(number, handler)

    def _masked(self, value: T) -> T:
        return self.workspace.mask(value) if "workspace" in vars(self) else value


pass_terminal = click.make_pass_decorator(Terminal)
