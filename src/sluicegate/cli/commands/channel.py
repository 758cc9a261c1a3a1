"""`sluice channel`."""

import click

from sluicegate.cli.terminal import Terminal, pass_terminal
from sluicegate.notify.delivery import send_test


@click.group("channel")
def command() -> None:
    """Try the channels in sluice.yml."""


@command.command()
@click.argument("name")
@click.option("--to", multiple=True, help="Who gets an email. Default: the channel's `to`.")
@click.option("--target", "-t", help="The target whose overrides apply.")
@pass_terminal
def test(terminal: Terminal, name: str, to: tuple[str, ...], target: str | None) -> None:
    """Send a test message through the channel NAME."""
    workspace = terminal.workspace
    terminal.say(send_test(workspace, workspace.target(target).name, name, to))
