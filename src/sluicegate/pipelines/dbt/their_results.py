"""Reads what the user's own dbt left in the target folder."""

import json
from pathlib import Path
from typing import Any

from sluicegate.core.errors import Cancelled, Place, SluiceError
from sluicegate.core.outcomes import Findings, Outcome, Status
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.options import parse_options, split_command
from sluicegate.dbt.request import Report
from sluicegate.engines.base.engine import engine_for
from sluicegate.history.incidents import active_incidents
from sluicegate.history.store import History
from sluicegate.observability.incidents.observer import observe
from sluicegate.pipelines.dbt.command import Command
from sluicegate.pipelines.step import StepContext
from sluicegate.project.invocation import Invocation

_STATUSES: dict[str, Status] = {"runtime error": "error", "partial success": "error"}


def read_outcomes(folder: Path) -> list[Outcome]:
    manifest = _read(folder / "manifest.json")
    nodes = {**manifest.get("nodes", {}), **manifest.get("sources", {})}
    nodes |= manifest.get("unit_tests", {})
    return [
        _outcome(result, nodes.get(result["unique_id"], {}))
        for file in ("run_results.json", "sources.json")
        for result in _read(folder / file).get("results", ())
    ]


def follow_up(outcomes: list[Outcome], command: Command, step: StepContext) -> None:
    """Sample bad values and update incidents, as sluice does after its own commands."""
    flawed = [outcome for outcome in outcomes if outcome.failed or outcome.status == "warn"]
    with History(command.workspace, command.target.name) as history:
        if not (flawed or (outcomes and active_incidents(history))):
            return
    try:
        with RunContext(_invocation(command, step), step.cancellation, step.warehouses) as project:
            report = Report(
                outcomes=outcomes, manifest=project.manifest, invocation=project.invocation
            )
            observe(report, step.send)
            if tests := {outcome.id: outcome for outcome in flawed if outcome.findings}:
                _add_samples(tests, project)
    except Cancelled:
        raise
    except SluiceError as error:
        lost = "Bad values or incidents may be missing"
        step.log(f"{lost}, as sluice cannot read the project: {error}", "warn")


def _invocation(command: Command, step: StepContext) -> Invocation:
    """Build the invocation without parsing the flags, some of which only dbt may know."""
    which, rest = split_command(command.words) or ("parse", [])
    options = parse_options(which.split(), command.workspace.environ)
    return Invocation(
        workspace=command.workspace,
        project_dir=command.project_dir,
        engine=engine_for(command.target),
        variables=command.variables,
        flags={"which": which, "incidents": options.incidents, "empty": "--empty" in rest},
        emit=step.emit,
    )


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except ValueError:
        raise SluiceError("is not valid JSON. Was dbt stopped?", Place(str(path))) from None


def _outcome(result: dict[str, Any], node: dict[str, Any]) -> Outcome:
    unique_id = result["unique_id"]
    kind = unique_id.partition(".")[0]
    name = node.get("name", unique_id)
    outcome = Outcome(
        id=unique_id,
        name=f"{node.get('source_name')}.{name}" if kind == "source" else name,
        kind="freshness" if kind == "source" else kind,
        status=_STATUSES.get(result["status"], result["status"]),
        message=result.get("message") or result.get("error") or "",
        place=Place(node["original_file_path"]) if node else None,
        seconds=result.get("execution_time", 0.0),
        relation=node.get("relation_name"),
        sql=result.get("compiled_code"),
        rows_affected=result.get("adapter_response", {}).get("rows_affected"),
    )
    if result.get("max_loaded_at"):
        outcome.message = f"the newest row is from {result['max_loaded_at']}"
    if kind == "test" and (failures := result.get("failures")) is not None:
        outcome.findings = Findings(
            failures=failures, bad_rows=failures, failures_table=outcome.relation
        )
    return outcome


def _add_samples(flawed: dict[str, Outcome], project: RunContext) -> None:
    """Query the failed tests again for samples, since dbt keeps only a count."""
    nodes = project.manifest.nodes
    with project.session() as session:
        tests = [nodes[unique_id] for unique_id in flawed if unique_id in nodes]
        ours = project.tester.run(tests, session, store=lambda table, kind, select: None)
    for outcome in ours:
        theirs = flawed[outcome.id]
        if outcome.findings and theirs.findings:
            theirs.place = outcome.place
            theirs.findings.bad_rows = outcome.findings.bad_rows
            theirs.findings.sample = outcome.findings.sample
            theirs.findings.rows_query = outcome.findings.rows_query
            theirs.findings.shown_columns = outcome.findings.shown_columns
