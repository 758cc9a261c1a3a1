"""`sluice incidents`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from sluicegate.cli.project_options import Opener, pass_opener
from sluicegate.cli.terminal import Terminal, pass_terminal
from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.outcomes import now
from sluicegate.history.incidents import Incident, find_incidents, get_incident
from sluicegate.history.store import History
from sluicegate.observability.incidents import actions
from sluicegate.observability.incidents.messages import account, headline
from sluicegate.observability.incidents.routing import notify
from sluicegate.workspace.declarations import Duration

_LONGEST_MUTE = Duration.parse("365d")

_id = click.argument("id", type=int)
_json = click.option("--json", "as_json", is_flag=True, help="Print whole records as JSON.")
_note = click.option("--note", default="", help="For whoever looks next.")


def _pass_history(function: Callable[..., None]) -> Callable[..., None]:
    @click.option("--target", "-t", help="The profile's target.")
    @pass_terminal
    @wraps(function)
    def opened(terminal: Terminal, /, target: str | None, **rest: Any) -> None:
        with History(terminal.workspace, terminal.workspace.target(target).name) as history:
            function(terminal, history, **rest)

    return opened


class _Listing(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


@click.group("incidents", cls=_Listing)
def command() -> None:
    """List incidents, and acknowledge, mute or explain them."""


@command.command("list")
@click.option("--all", "everything", is_flag=True, help="Resolved ones too.")
@click.option("--limit", type=click.IntRange(1, 100_000), default=50, help="How many to show.")
@_json
@_pass_history
def listing(
    terminal: Terminal, history: History, everything: bool, limit: int, as_json: bool
) -> None:
    """List the open incidents, newest first. This is the default."""
    found = find_incidents(history, only_open=not everything, limit=limit)
    if as_json:
        terminal.say_json(found)
    elif found:
        header = ["id", "opened (UTC)", "status", "severity", "what", "signals", "affects"]
        terminal.table(header, map(_row, found))
    else:
        terminal.say("There has been no incident." if everything else "No incident is open.")


@command.command()
@_id
@_json
@click.option(
    "--rows/--no-rows", default=True, help="Ask the warehouse which rows it is about (the default)."
)
@pass_opener
def show(
    terminal: Terminal, target: str | None, opener: Opener, id: int, as_json: bool, rows: bool
) -> None:
    """Say what is wrong in an incident, in which rows, and what it affects."""
    with History(terminal.workspace, terminal.workspace.target(target).name) as history:
        incident = get_incident(history, id)
    if as_json:
        terminal.say_json(incident)
        return
    terminal.say(f"{headline(incident)} ({incident.state})\n{account(incident, whole=True)}")
    from sluicegate.observability.incidents.segments.finder import findings, which_rows

    if rows and findings(incident):
        try:
            with opener() as project, terminal.interruptible() as project.cancellation:
                found = list(which_rows(incident, project))
        except SluiceError as error:
            found = [f"They were not read: {error}"]
        if found:
            terminal.say("\n- ".join(["Which rows:", *found]))


@command.command()
@_id
@_note
@_pass_history
def acknowledge(terminal: Terminal, history: History, id: int, note: str) -> None:
    """Say that somebody is on it. No further channel is told."""
    actions.acknowledge(history, id, note)
    terminal.say(f"Incident {id} is acknowledged.")


@command.command()
@_id
@click.option(
    "--for",
    "span",
    type=Duration.parse,
    metavar="DURATION",
    default="1d",
    help="Such as 4h. Default: 1d.",
)
@_note
@_pass_history
def mute(terminal: Terminal, history: History, id: int, span: Duration, note: str) -> None:
    """Tell nobody of it for a while, unless it ends or gets worse."""
    if span.seconds > _LONGEST_MUTE.seconds:
        raise UsageError(f"a mute lasts at most {_LONGEST_MUTE}. Turn the check off instead.")
    until = now() + span.delta
    actions.mute(history, id, until, note)
    terminal.say(f"Incident {id} is muted until {until:%Y-%m-%d %H:%M} UTC.")


@command.command()
@_id
@_note
@_pass_history
def unmute(terminal: Terminal, history: History, id: int, note: str) -> None:
    """Lift a mute, and send what it kept back."""
    actions.unmute(history, id, note)
    terminal.say(f"Incident {id} is no longer muted.")
    with terminal.reporting() as emit:
        notify(history, terminal.workspace, emit, now())


@command.command()
@_id
@_note
@_pass_history
def expected(terminal: Terminal, history: History, id: int, note: str) -> None:
    """Say that the change was meant, so that the detector takes it as the new normal."""
    incident = actions.mark_expected(history, id, note)
    rest = "is resolved" if incident.resolved_at else "stays open for what else is wrong"
    terminal.say(f"The change counts as normal from now on. Incident {id} {rest}.")
    with terminal.reporting() as emit:
        notify(history, terminal.workspace, emit, now())


@command.command()
@_pass_history
def digest(terminal: Terminal, history: History) -> None:
    """Send now whatever is waiting for a digest."""
    with terminal.reporting() as emit:
        notify(history, terminal.workspace, emit, now(), flush=True)


def _row(incident: Incident) -> list[object]:
    return [
        incident.id,
        f"{incident.opened_at:%Y-%m-%d %H:%M}",
        incident.state,
        incident.severity,
        incident.title,
        len(incident.signals),
        len(incident.affected) + len(incident.exposures),
    ]
