"""The `dbt` step."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import msgspec

from sluicegate.core.errors import Place, SluiceError, UsageError
from sluicegate.core.events import Event, Note, Unlogged
from sluicegate.engines.base.engine import engine_for
from sluicegate.pipelines.dbt.command import (
    SECRET_KEY,
    Command,
    CommandResult,
    check_flag,
    flags_as_environment,
    own_words,
)
from sluicegate.pipelines.runtime.timeouts import until_cancelled
from sluicegate.pipelines.step import Access, Action, DbtProject, Outputs, StepContext, StepFailed
from sluicegate.pipelines.templates.sandbox import is_template
from sluicegate.pipelines.templates.values import as_json, as_text
from sluicegate.pipelines.templates.word_values import split
from sluicegate.workspace.declarations import Declared, about
from sluicegate.workspace.documents import Map
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.profiles import Target

_CAN_GO_ON = ("build", "run", "test", "seed", "snapshot")

Fetch = Callable[[Workspace, str, str, str | None, str | None], tuple[Path, str]]
"""Takes a repository's address, a ref, a user and a password, and gives a folder and its commit."""


class Git(Declared, kw_only=True):
    url: Annotated[str, about("The repository's address or path.")]
    ref: Annotated[str, about("A branch, tag or commit. A run resolves it once.")] = "HEAD"
    folder: Annotated[str, about("The project's folder in the repository.")] = "."
    user: Annotated[str | None, about("The user, for HTTPS.")] = None
    password: Annotated[str | None, about("The password or token, for HTTPS.", "secret")] = None


class Dbt(Action, kw_only=True):
    """Run a dbt command on the workspace's warehouse, whatever profile the project asks for."""

    short = "command"
    outputs = {
        "nodes": "A list: `id`, `name`, `kind`, `status`, `message`, `rows_affected`, `table`.",
        "tests": "By name: `status`, `failures`, `bad_rows`, `sample`, `failures_table`.",
        "lines": "What the command printed as its result, such as the names that `list` gives.",
        "commit": "The commit, for a project in Git.",
    }
    example = """
        build:
          dbt:
            command: build -s +sales_by_store
            git: {url: "https://git.example.com/shop.git", ref: main, folder: analytics}
            env: {SOURCE_SCHEMA: raw}
    """

    command: Annotated[list[str], about("The command, with or without the word `dbt`.", "words")]
    project: Annotated[
        str | None, about("The project's folder. Default: the workspace.", "path")
    ] = None
    git: Annotated[Git | None, about("Take the project from Git instead.")] = None
    env: Annotated[dict[str, str], about("Environment variables, for this step alone.")] = {}
    vars: Annotated[dict[str, Any], about("The project's variables, as with `--vars`.")] = {}
    connection: Annotated[
        dict[str, Any], about("Settings that go over the profile's output, such as `schema`.")
    ] = {}
    flags: Annotated[dict[str, Any], about("dbt's global flags, such as `fail_fast`.")] = {}
    artifacts: Annotated[
        str | None, about("A path or bucket that the target folder is copied to.", "path")
    ] = None
    executable: Annotated[
        str | None, about("Your own dbt program, to run instead of sluice's engine.", "path")
    ] = None

    @classmethod
    def check(cls, written: Map, workspace: Workspace) -> None:
        if written.get("git") and written.get("project"):
            raise UsageError(
                "a dbt step takes `project` or `git`, not both. Set the other to null.",
                written.place("project"),
            )
        flags = written.get("flags")
        if isinstance(flags, Map) and not written.get("executable"):
            for name in flags:
                check_flag(str(name), flags.place(name))
        command = written["command"]
        if is_template(as_json(command)):
            return
        try:
            is_split = isinstance(command, list)
            words = own_words(list(map(as_text, command)) if is_split else split(as_text(command)))
            if not written.get("executable"):
                from sluicegate.dbt.invoke import check_words

                check_words(words)
        except UsageError as error:
            raise error.at(written.place("command")) from None

    def access(self, target: Target) -> Access:
        return "alone" if self.executable and engine_for(target).has_exclusive_file else "shared"

    def run(self, step: StepContext) -> Outputs:
        from sluicegate.dbt.summary import tally
        from sluicegate.pipelines.dbt.outputs import outputs_of

        for key, value in self.connection.items():
            if SECRET_KEY.search(key) and isinstance(value, str):
                step.workspace.mask.add(value)
        project = self.located(step)
        command = Command(
            own_words(self.command),
            project.workspace,
            project.folder,
            replace(step.target, settings={**step.target.settings, **self.connection}),
            self.vars,
            step.folder / "target",
        )
        command, earlier = self._from_where_it_failed(command, step)
        ending = self._carry_out(command, step)
        self._copy_artifacts(command.target_path, step)
        outputs = outputs_of(ending, step.engine, earlier) | {"commit": project.commit}
        if not ending.succeeded:
            raise StepFailed(step.cancellation.reason or _report(ending), outputs)
        if any(outcome.status == "warn" for outcome in ending.outcomes):
            step.log(_report(ending), "warn")
        step.conclude(tally(ending.outcomes) if ending.outcomes else f"Ran dbt {command.words[0]}")
        return outputs

    def located(self, step: StepContext) -> DbtProject:
        def fetch(*source: Any) -> tuple[Path, str]:
            return until_cancelled(partial(step.run.checkouts.fetch, *source), step.cancellation)

        return self.find_project(step.workspace, fetch, step.place)

    def find_project(
        self, workspace: Workspace, fetch: Fetch, place: Callable[..., Place]
    ) -> DbtProject:
        """`place` gives the line of a setting, by its keys."""
        if not (git := self.git):
            shown = self.project or "."
            folder, commit = workspace.root / Path(shown).expanduser(), None
        else:
            url = git.url if ":" in git.url else str(workspace.root / Path(git.url).expanduser())
            if url.startswith("http") and (parts := urlsplit(url)).username:
                workspace.mask.add(unquote(parts.password or parts.username or ""))
            root, commit = fetch(workspace, url, git.ref, git.user, git.password)
            folder, shown = (root / git.folder.strip("/")).resolve(), f"{git.folder} at {git.ref}"
            if not folder.is_relative_to(root.resolve()):
                raise UsageError("`folder` leaves the repository.", place("git", "folder"))
        if not (folder / "dbt_project.yml").is_file():
            raise UsageError(
                f"there is no dbt_project.yml in '{shown}'. Set `project`, or `git.folder`.",
                place("git", "folder") if git else place("project"),
            )
        workspace = workspace.with_environment(flags_as_environment(self.flags) | self.env)
        return DbtProject(workspace, folder, self.vars, commit)

    def _from_where_it_failed(self, command: Command, step: StepContext) -> tuple[Command, Outputs]:
        """On a resume, run only the nodes that did not succeed, unless the step has been edited."""
        settings = step.workspace.mask.as_key(as_json(msgspec.to_builtins(self, enc_hook=str)))
        digest = hashlib.sha256(settings.encode()).hexdigest()
        step.keep({"settings": digest})
        before, earlier = step.folder / "before", step.earlier
        shutil.rmtree(before, ignore_errors=True)
        if command.target_path.exists():
            command.target_path.rename(before)
        if (
            earlier
            and earlier.kept == {"settings": digest}
            and command.words[0] in _CAN_GO_ON
            and _has_nodes_left(earlier.outputs.get("nodes", []))
            and (before / "run_results.json").exists()
        ):
            return replace(command, words=["retry", "--state", str(before)]), earlier.outputs
        return command, {}

    def _carry_out(self, command: Command, step: StepContext) -> CommandResult:
        if self.executable:
            from sluicegate.pipelines.dbt.executable import run_executable

            return run_executable(self.executable, command, step)
        from sluicegate.dbt.invoke import invoke
        from sluicegate.observability.incidents.observer import observe

        listed: list[str] = []

        def emit(event: Event) -> None:
            if isinstance(event, Unlogged):  # All that a step says is kept.
                event = Note("Not shown, since it may have hidden values.", event.level)
            if isinstance(event, Note) and event.level == "output":
                listed.append(event.text)
            step.emit(event)

        report = invoke(
            [*command.words, "--target-path", str(command.target_path)],
            command.workspace,
            project_dir=command.project_dir,
            target=command.target,
            variables=command.variables,
            emit=emit,
            cancellation=step.cancellation,
            warehouses=step.warehouses,
            parent_id=step.run.id,
            step_id=step.id,
        )
        observe(report, step.send, step.warehouses)
        return CommandResult(report.exit_code == 0, report.outcomes, listed)

    def _copy_artifacts(self, folder: Path, step: StepContext) -> None:
        if not self.artifacts or not folder.exists():
            return
        try:
            if "://" in self.artifacts.removeprefix("file://"):
                _upload(folder, self.artifacts, step)
            else:
                into = step.path(self.artifacts.removeprefix("file://"))
                shutil.copytree(folder, into, dirs_exist_ok=True)
        except (OSError, ImportError, ValueError) as error:
            raise SluiceError(
                f"cannot copy the artifacts: {error}", step.place("artifacts")
            ) from None


def _report(ending: CommandResult) -> str:
    """Return the step's message, with the tally first, since its line shows only the first."""
    from sluicegate.dbt.summary import summarize

    details, _, tally = summarize(ending.outcomes).rpartition("\n\n")
    return f"{tally.rstrip('.')}\n{details}".rstrip()


def _upload(folder: Path, url: str, step: StepContext) -> None:
    import fsspec

    store, root = fsspec.url_to_fs(url, skip_instance_cache=True)
    for file in filter(Path.is_file, folder.rglob("*")):
        step.cancellation.check()
        store.put_file(str(file), f"{root.rstrip('/')}/{file.relative_to(folder).as_posix()}")


def _has_nodes_left(nodes: list[dict[str, Any]]) -> bool:
    """Whether a node remains for `retry`, which does nothing if only a hook failed."""
    left = [node for node in nodes if node["status"] in ("fail", "error", "skipped", "cancelled")]
    return any(node["kind"] != "operation" for node in left)


STEP = Dbt
