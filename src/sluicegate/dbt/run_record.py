"""What a command leaves behind: artifacts in the target folder, and a run in the history."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sluicegate.core.errors import Place, UsageError
from sluicegate.core.outcomes import Outcome, now
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.summary import as_markdown
from sluicegate.history import runs
from sluicegate.project.artifacts.entries import compiled_path
from sluicegate.project.artifacts.manifest import write_manifest
from sluicegate.project.artifacts.results import write_run_results
from sluicegate.quality.privacy import privacy_of


def conclude(
    request: Request,
    project: RunContext,
    outcomes: list[Outcome],
    *,
    run_results: bool = True,
    artifacts: bool = True,
) -> Report:
    failed = any(outcome.failed or outcome.gap for outcome in outcomes) or bool(
        project.cancellation.reason
    )
    compiled = {outcome.id: outcome.sql for outcome in outcomes if outcome.sql}
    if artifacts:
        save_artifacts(project, compiled if run_results else {})
    if artifacts and run_results and project.invocation.flags["write_json"]:
        write_run_results(outcomes, project.manifest, project.invocation, project.target_path)
    shown = map(privacy_of(project.compiler).shown_outcome, outcomes)
    outcomes = [outcome.as_reported(project.cancellation.reason) for outcome in shown]
    _save_run(request, project, outcomes, failed)
    masked = request.workspace.mask(outcomes)
    if request.options.summary:
        _write_summary(request, project, request.here / request.options.summary, masked)
    manifest = None if project.cancellation.reason else project.manifest
    return Report(int(failed), masked, project.target_path, manifest, project.invocation)


def _write_summary(
    request: Request, project: RunContext, path: Path, outcomes: Sequence[Outcome]
) -> None:
    """The outcomes are written first, since a diff may take long enough to be killed."""
    with _writing(path):
        path.write_text(as_markdown(outcomes), encoding="utf-8")
    builds = request.options.which in ("build", "run", "seed", "snapshot")
    if (
        builds
        and (state := request.path(request.options.state))
        and not project.cancellation.reason
    ):
        from sluicegate.dbt.diff.review import diff_section

        section = diff_section(project, state, outcomes)
        with _writing(path), path.open("a", encoding="utf-8") as file:
            file.write(section)


def save_artifacts(project: RunContext, compiled: Mapping[str, str]) -> None:
    with _writing(project.target_path):
        _write_sql(project, "compiled", compiled)
        sent = {id: _script(each) for id, each in project.statements.items() if each}
        _write_sql(project, "run", sent)
        if project.invocation.flags["write_json"]:
            write_manifest(project.manifest, project.invocation, project.target_path, compiled)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "Make room, or choose another path."
        place = Place(str(error.filename or path))
        raise UsageError(f"cannot be written: {error.strerror}. {advice}", place) from None


def _script(statements: list[str]) -> str:
    """Join a node's statements. The gate may send one twice, first as a trial."""
    return "\n\n".join(f"{sql.strip().removesuffix(';')}\n;" for sql in dict.fromkeys(statements))


def _write_sql(project: RunContext, kind: str, by_node: Mapping[str, str]) -> None:
    mask, made = project.invocation.workspace.mask, set()
    for id, sql in by_node.items():
        # A source's query is that of its freshness, and its path is a folder for its tests.
        if not (node := project.manifest.nodes.get(id)) or node.resource_type == "source":
            continue
        path = project.target_path / compiled_path(node, kind)
        if (folder := path.parent) not in made:
            folder.mkdir(parents=True, exist_ok=True)
            made.add(folder)
        # Most are as the last run left them, and reading one costs far less than writing it.
        content = mask(sql).encode()
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)


def _save_run(
    request: Request, project: RunContext, outcomes: Sequence[Outcome], failed: bool
) -> None:
    options, invocation = request.options, project.invocation
    details = {"select": options.select, "model": options.argument, "reason": options.reason}
    details["of_step"] = request.step_id
    run = runs.Run(
        id=invocation.id,
        kind="command",
        name=options.which,
        parent_id=request.parent_id,
        status="cancelled" if project.cancellation.reason else "failed" if failed else "success",
        started_at=invocation.started_at,
        finished_at=now(),
        details={key: value for key, value in details.items() if value},
    )
    with project.history.transaction():
        runs.save_run(project.history, run)
        project.save_outcomes(run.id, outcomes)
