"""Writes docs/commands.md from the declarations: `python -m sluicegate.cli.reference`."""

from collections.abc import Iterator

import click

from sluicegate.cli.main import cli
from sluicegate.dbt.options import COMMANDS, flags_of, usage_of

_OPENING = """\
# Commands

The exit code is 0 when all went well, 1 when something failed or was held, and 2 when a file, flag
or connection is wrong. This page is made from the code, by
`python -m sluicegate.cli.reference > docs/commands.md`.
"""


def reference_page() -> str:
    return "\n".join(
        [_OPENING, *_dbt_commands(), "", "## Other commands", *_own(cli, "sluice"), ""]
    )


def _dbt_commands() -> Iterator[str]:
    yield "## Commands on a dbt project\n\n| command | does |\n|---|---|"
    yield from (f"| `{usage_of(name)}` | {help} |" for name, help in COMMANDS.items())
    yield "\nA switch is turned off with `--no-`. Most flags can be set as `DBT_NAME` too.\n"
    yield "| flag | does | for |\n|---|---|---|"
    flags = {name: flag for command in COMMANDS for name, _, flag in flags_of(command)}
    for name, flag in flags.items():
        spellings = ", ".join(f"`{s}`" for s in [f"--{name.replace('_', '-')}", *flag.also.split()])
        choices = f" One of: {', '.join(flag.choices.split())}." if flag.choices else ""
        yield f"| {spellings} | {flag.help}{choices} | {', '.join(flag.only.split()) or 'all'} |"


def _own(command: click.Command, path: str) -> Iterator[str]:
    context = click.Context(command, info_name=path)
    if command is not cli:
        usage = " ".join([path, *command.collect_usage_pieces(context)[1:]])
        yield f"\n### `{usage}`\n\n{' '.join((command.help or '').split())}"
        records = [
            p.get_help_record(context) for p in command.params if isinstance(p, click.Option)
        ]
        if options := [f"- `{flag}`: {help}" for flag, help in filter(None, records)]:
            yield "\n" + "\n".join(options)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            inner = command.get_command(context, name)
            if inner and not (command is cli and name in COMMANDS):
                yield from _own(inner, f"{path} {name}")


if __name__ == "__main__":
    print(reference_page(), end="")
