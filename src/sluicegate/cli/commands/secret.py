"""`sluice secret`."""

import sys

import click

from sluicegate.cli.terminal import Terminal, pass_terminal
from sluicegate.server.tokens import check_token
from sluicegate.workspace.secrets import FILE, SecretStore, names_in_environment


@click.group("secret")
def command() -> None:
    """Keep the values that secret('name') reads, encrypted."""


@command.command("set")
@click.argument("name")
@pass_terminal
def set_secret(terminal: Terminal, name: str) -> None:
    """Store the secret NAME. Its value is asked for, or read from standard input."""
    # Never an argument, which the shell's history and the list of processes would show.
    store = _store(terminal)
    if sys.stdin.isatty():
        if name.lower() in store.names():
            click.confirm(f"'{name}' is already set. Replace it?", abort=True)
        value = click.prompt("Value", hide_input=True)
    else:
        value = sys.stdin.read().removesuffix("\n").removesuffix("\r")
    check_token(name, value, terminal.workspace)
    store.set(name, value)
    terminal.say(f"Stored '{name}' in {FILE}, under the key in {store.key_source}.")


@command.command("list")
@pass_terminal
def list_secrets(terminal: Terminal) -> None:
    """Show each secret's name and where it comes from, but no value."""
    sources = dict.fromkeys(_store(terminal).names(), FILE)
    sources |= dict.fromkeys(names_in_environment(terminal.workspace.environ), "environment")
    if sources:
        terminal.table(["secret", "from"], sorted(sources.items()))
    else:
        terminal.say("There are no secrets. Add one with: sluice secret set NAME")


@command.command()
@click.argument("name")
@pass_terminal
def remove(terminal: Terminal, name: str) -> None:
    """Delete the stored secret NAME."""
    _store(terminal).remove(name)
    terminal.say(f"Removed '{name}'.")


def _store(terminal: Terminal) -> SecretStore:
    return SecretStore(terminal.workspace.root, terminal.workspace.environ)
