"""The dbt commands and their flags. The terminal and the pipelines' `dbt` step share them."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, NoReturn, get_args

import msgspec

from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.workspace.documents import parse_yaml

COMMANDS = {
    "build": "Build and test the selected nodes. What fails a test is not published.",
    "run": "Build the selected models, with no tests.",
    "test": "Run the selected tests.",
    "seed": "Load the selected seed files.",
    "snapshot": "Take the selected snapshots.",
    "retry": "Run again what the last command failed or skipped.",
    "compile": "Write the selected nodes' SQL to the target folder.",
    "show": "Print the first rows of a model or a query, and build nothing.",
    "ls": "List the selected nodes.",
    "parse": "Read the project, and write manifest.json.",
    "check": "Say whether sluice supports all that the project uses, and find missing columns.",
    "lineage": "Trace a column up to its sources or, with --down, to all that it reaches.",
    "debug": "Check the project file, the profile and the connection.",
    "deps": "Install the project's packages.",
    "clean": "Delete the project's clean-targets.",
    "clone": "Copy the selected relations from an earlier manifest's schema.",
    "run-operation": "Call a macro, or run statements.",
    "source freshness": "Check how old the selected sources' newest rows are.",
    "docs generate": "Write manifest.json, catalog.json and index.html.",
    "docs serve": "Serve the page that `docs generate` wrote.",
    "diff": "Compare tables with another target's, with their held rows, or with a kept version.",
    "held": "List the gate's holds and gaps.",
    "release": "Publish a model's oldest hold, and build what was skipped.",
    "discard": "Drop a model's oldest hold or, with none, give up its gaps.",
    "quarantine": "List a model's quarantined rows or, with --retry, publish those that now pass.",
    "backfill": "Run the runs that an incremental model missed, through the gate.",
    "versions": "List the kept versions of a model or a loaded table.",
    "rollback": "Undo the last publish of the selected nodes, or those of a run, in one step.",
}
ALIASES = {"list": "ls", "source snapshot-freshness": "source freshness"}
_ARGUMENT = {
    "run-operation": "MACRO",
    "lineage": "TABLE.COLUMN",
    **dict.fromkeys(["release", "discard", "backfill", "quarantine", "versions"], "MODEL"),
}
_SELECTING = "build run test seed snapshot compile show ls clone source docs rollback diff"


class Flag(NamedTuple):
    help: str
    only: str = ""
    """The first words of the commands that take it. All do, if empty."""
    also: str = ""
    choices: str = ""


Words = list[str]
Text = str | None
Yaml = dict[str, Any]
_SWITCHES = (bool, bool | None)


class Options(msgspec.Struct, kw_only=True):
    """Each field is a flag, and can also be set as DBT_NAME in the environment."""

    which: str
    invocation_command: str = ""
    """For templates, which expect it to start with `dbt`."""
    argument: Text = None

    select: Annotated[Words, Flag("Nodes to include.", _SELECTING, "-s -m --models --model")] = []
    exclude: Annotated[Words, Flag("Nodes to leave out.", _SELECTING)] = []
    selector: Annotated[Text, Flag("A selector in selectors.yml.", _SELECTING)] = None
    resource_types: Annotated[
        Words, Flag("Only these kinds of node.", _SELECTING, "--resource-type")
    ] = []
    exclude_resource_types: Annotated[
        Words, Flag("Not these kinds of node.", _SELECTING, "--exclude-resource-type")
    ] = []
    indirect_selection: Annotated[
        str, Flag("Which tests come along.", choices="eager cautious buildable empty")
    ] = "eager"
    state: Annotated[Text, Flag("The folder of an earlier run's artifacts.")] = None
    defer: Annotated[bool, Flag("Read unselected parents where --state says they are.")] = False
    defer_state: Annotated[Text, Flag("Defer to this folder, and compare with --state.")] = None
    favor_state: Annotated[bool, Flag("Defer even to parents that exist here.")] = False

    vars: Annotated[Yaml, Flag("Variables, as a YAML mapping.")] = {}
    project_dir: Annotated[Text, Flag("Where dbt_project.yml is.")] = None
    profiles_dir: Annotated[Text, Flag("Where profiles.yml is.")] = None
    profile: Annotated[Text, Flag("The profile, in place of the project's.")] = None
    target: Annotated[Text, Flag("The profile's target.", also="-t")] = None
    target_path: Annotated[Text, Flag("Where artifacts are written.")] = None
    threads: Annotated[int | None, Flag("How many nodes run at once.")] = None

    gate: Annotated[
        bool,
        Flag(
            "Test before publishing (the default). Outside `build`, only for held models.",
            "build run seed snapshot retry",
        ),
    ] = True
    atomic: Annotated[bool, Flag("Publish everything in one step, or nothing.", "build retry")] = (
        False
    )
    reuse: Annotated[
        bool | None, Flag("Skip what is proven to come out the same.", "build run seed retry")
    ] = None
    incidents: Annotated[bool, Flag("Open and resolve incidents (the default).")] = True
    full_refresh: Annotated[
        bool, Flag("Rebuild incremental models.", "build run seed compile show clone retry", "-f")
    ] = False
    empty: Annotated[
        bool, Flag("Read no rows from parents.", "build run seed snapshot compile")
    ] = False
    sample: Annotated[Text, Flag("Read only this window, such as '3 days'.", "build run")] = None
    event_time_start: Annotated[Text, Flag("Where microbatches start.", "build run")] = None
    event_time_end: Annotated[Text, Flag("Where microbatches end.", "build run")] = None
    store_failures: Annotated[bool, Flag("Keep failing rows in tables.", "build test")] = False
    show: Annotated[bool, Flag("Print a sample of each seed.", "seed build")] = False
    explain: Annotated[
        bool,
        Flag("Print how tests share scans, or what is reused, and stop.", "build run seed test"),
    ] = False
    fail_fast: Annotated[bool, Flag("Start nothing more after a failure.", also="-x")] = False
    warn_error: Annotated[bool, Flag("Treat warnings as errors.")] = False
    warn_error_options: Annotated[Yaml, Flag("Which warnings are errors.")] = {}

    engine_check: Annotated[
        bool, Flag("Also try all that sluice needs of the warehouse, in a scratch schema.", "debug")
    ] = False
    inline: Annotated[Text, Flag("A query, in place of a selection.", "compile show")] = None
    limit: Annotated[int, Flag("How many rows. -1 is all.", "show quarantine")] = 5
    output: Annotated[Text, Flag("The form of the output.", "ls compile show source", "-o")] = None
    output_keys: Annotated[Words, Flag("The keys of --output json.", "ls")] = []
    args: Annotated[Yaml, Flag("The macro's arguments, as YAML.", "run-operation")] = {}
    sql: Annotated[Text, Flag("Statements to run, in place of a macro.", "run-operation")] = None
    reason: Annotated[
        Text,
        Flag("Why, for the history. Only `discard` can do without.", "release discard rollback"),
    ] = None
    run: Annotated[Text, Flag("Undo what the run with this id published.", "rollback")] = None
    to: Annotated[int | None, Flag("The number of the version to publish.", "rollback")] = None
    held: Annotated[bool, Flag("Show what a release would change.", "diff")] = False
    version: Annotated[
        int | None, Flag("Show what a rollback to this version would change.", "diff")
    ] = None
    key: Annotated[Words, Flag("The columns by which rows are matched.", "diff")] = []
    json: Annotated[bool, Flag("Print records, as JSON.", "diff lineage")] = False
    dry_run: Annotated[bool, Flag("Only count the rows that would be written.", "backfill")] = False
    retry: Annotated[bool, Flag("Put the rows through the gate again.", "quarantine")] = False
    down: Annotated[bool, Flag("Follow the column downstream.", "lineage")] = False
    upgrade: Annotated[bool, Flag("Take newer versions than the lock's.", "deps")] = False
    lock: Annotated[bool, Flag("Only write package-lock.yml.", "deps")] = False
    compile: Annotated[bool, Flag("Compile the nodes too (the default).", "docs")] = True
    empty_catalog: Annotated[bool, Flag("Ask the warehouse nothing.", "docs")] = False
    port: Annotated[int, Flag("The port to serve on.", "docs")] = 8080
    browser: Annotated[bool, Flag("Open a browser (the default).", "docs")] = True
    write_json: Annotated[bool, Flag("Write artifacts (the default).")] = True
    version_check: Annotated[bool, Flag("Check `require-dbt-version` (the default).")] = True

    summary: Annotated[Text, Flag("Also write the summary to this file, as Markdown.")] = None
    quiet: Annotated[bool, Flag("Print only results and errors.", also="-q")] = False
    debug: Annotated[bool, Flag("Print each statement, and debug lines.", also="-d")] = False
    log_level: Annotated[
        str, Flag("The least that is printed.", choices="debug info warn error none")
    ] = "info"
    log_format: Annotated[str, Flag("How lines look.", choices="default text debug json")] = (
        "default"
    )
    use_colors: Annotated[bool, Flag("Colour on a terminal (the default).")] = True


# These tune parts of dbt that sluice does not have, and change no result.
_IDLE_SWITCHES = """
    cache-selected-only clean-project-files-only connection hints-enabled introspect
    log-cache-events macro-debugging manage-state partial-parse partial-parse-file-diff
    populate-cache print send-anonymous-usage-stats show-all-deprecations show-resource-report
    single-threaded snowflake-projects-otel static static-parser use-colors-file
    use-experimental-parser use-fast-test-edges use-v2-parser
"""
_IDLE_VALUES = """
    log-file-max-bytes log-format-file log-level-file log-path maximum-seed-size-mib
    partial-parse-file-path printer-width sqlparse v2-parser
"""


class HelpWanted(UsageError):
    """Its message is the help."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        unknown = message.partition("unrecognized arguments: ")[2].split()[:1]
        hint = did_you_mean(unknown[0], self._option_string_actions) if unknown else ""
        raise UsageError(f"{self.prog}: {message}.{hint or ' See --help.'}")

    def print_help(self, file: Any = None) -> None:
        raise HelpWanted(self.format_help())


def split_command(words: Sequence[str]) -> tuple[str, list[str]] | None:
    """The dbt command among `words`, and the rest. Flags may come before it."""
    for at, word in enumerate(words):
        for length in (2, 1):
            name = " ".join(words[at : at + length])
            if (name := ALIASES.get(name, name)) in COMMANDS:
                return name, [*words[at + length :], *words[:at]]
        if not word.startswith("-") and not (at and words[at - 1].startswith("-")):
            break
    return None


def parse_options(words: Sequence[str], environ: Mapping[str, str]) -> Options:
    found = split_command(words)
    if not found:
        typed = " ".join(words[:2])
        hint = did_you_mean(typed, COMMANDS) or did_you_mean("".join(words[:1]), COMMANDS)
        raise UsageError(f"there is no command '{typed}'.{hint}")
    command, rest = found
    parser = _Parser(f"sluice {command}", description=COMMANDS[command], allow_abbrev=False)
    if command in _ARGUMENT:
        count = "?" if command == "run-operation" else None
        parser.add_argument("argument", metavar=_ARGUMENT[command], nargs=count)
    if command in ("rollback", "diff"):
        parser.add_argument("selection", nargs="*", metavar="SELECTION")
    given: dict[str, Any] = {"limit": 50} if command == "quarantine" else {}
    for name, kind, flag in flags_of(command):
        _add_flag(parser, name, kind, flag)
        given |= _from_environment(name, kind, environ)
    for name in _IDLE_SWITCHES.split():
        parser.add_argument(
            f"--{name}", f"--no-{name}", action="count", dest="idle", help=argparse.SUPPRESS
        )
    parser.add_argument(
        *(f"--{name}" for name in _IDLE_VALUES.split()),
        dest="idle",
        type=len,
        help=argparse.SUPPRESS,
    )
    given |= {k: v for k, v in vars(parser.parse_args(rest)).items() if v is not None}
    if selection := given.pop("selection", None):
        given["select"] = [*selection, *given.get("select", ())]
    if {"-m", "--models", "--model"} & set(rest) and command == "ls":
        given["resource_types"] = ["model"]
    try:
        named = {"which": command, "invocation_command": " ".join(["dbt", *words])}
        return msgspec.convert(given | named, Options, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"a DBT_ variable in the environment is wrong: {error}") from None


def usage_of(command: str) -> str:
    """Return a command's name, and its argument if it takes one."""
    return f"{command} {_ARGUMENT.get(command, '')}".strip()


def flags_of(command: str) -> list[tuple[str, Any, Flag]]:
    parts = {name: get_args(hint) for name, hint in Options.__annotations__.items()}
    declared = [(n, p[0], p[1]) for n, p in parts.items() if p and isinstance(p[1], Flag)]
    return [each for each in declared if command.split()[0] in (each[2].only or command).split()]


def _add_flag(parser: _Parser, name: str, kind: Any, flag: Flag) -> None:
    spelling = f"--{name.replace('_', '-')}"
    how: dict[str, Any] = {"choices": flag.choices.split() or None}
    if kind in _SWITCHES:
        how = {"action": argparse.BooleanOptionalAction}
    elif kind == Words:
        how = {"action": "extend", "nargs": "+"}
    elif kind == Yaml:
        how = {"type": lambda text: read_mapping(text, spelling)}
    elif int in (kind, *get_args(kind)):
        how = {"type": int}
    parser.add_argument(spelling, *flag.also.split(), dest=name, help=flag.help, **how)


def _from_environment(name: str, kind: Any, environ: Mapping[str, str]) -> dict[str, Any]:
    variable = f"DBT_{name.upper()}"
    text = environ.get(variable.replace("DBT_", "DBT_ENGINE_")) or environ.get(variable)
    # The target has its own order, and dbt reads none of the others from the environment.
    unread = (
        "target select exclude vars args limit output run to sql show held version key json down"
    )
    if not text or name in unread.split():
        return {}
    if kind in _SWITCHES:
        return {name: text.lower() in ("1", "true", "t", "yes", "y", "on")}
    return {
        name: text.split()
        if kind == Words
        else read_mapping(text, variable)
        if kind == Yaml
        else text
    }


def read_mapping(text: str, flag: str) -> Yaml:
    value = parse_yaml(text, flag) or {}
    if not isinstance(value, dict):
        raise UsageError(f"{flag} takes a YAML mapping, such as '{{key: value}}'.")
    return {str(key): item for key, item in value.items()}
