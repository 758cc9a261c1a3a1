"""`source freshness`."""

from typing import Any

from sluicegate.core.events import Planned, Started
from sluicegate.core.graph import run_graph
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.preflight import prepare
from sluicegate.dbt.reporter import Reporter
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.run_hooks import run_hooks, start_run
from sluicegate.dbt.run_record import conclude
from sluicegate.project.artifacts.results import write_sources
from sluicegate.quality.freshness import check_freshness, has_freshness


def execute(request: Request) -> Report:
    options = request.options
    with request.open() as project:
        nodes = project.manifest.nodes
        chosen = sorted(
            id for id in request.choose(project, ["source"]) if has_freshness(nodes[id])
        )
        prepare(request, project, chosen)
        with project.session():
            """A warehouse that is down is one error, and not one for each source."""
        request.emit(Planned(len(chosen)))
        reporter = Reporter(project, request.emit)
        measured: list[tuple[Outcome, dict[str, Any]]] = []

        def check(id: str) -> None:
            request.emit(Started(id, nodes[id].name, "freshness"))
            with project.session(nodes[id]) as session:
                result = check_freshness(nodes[id], project.compiler, session)
            measured.append(result)
            reporter.report(result[0])

        hooked = chosen and project.manifest.project.flag("source_freshness_run_project_hooks")
        if hooked and not start_run(project, reporter):
            reporter.skip(*(nodes[id] for id in chosen))
        else:
            threads = max(1, options.threads or project.invocation.engine.threads)
            run_graph(dict.fromkeys(chosen, ()), check, threads)
        if hooked:
            run_hooks(project, reporter, "on-run-end")
        if project.invocation.flags["write_json"]:
            write_sources(measured, project.invocation, project.target_path)
        if output := options.output:
            (request.here / output).write_bytes((project.target_path / "sources.json").read_bytes())
        return conclude(request, project, reporter.outcomes, run_results=False)
