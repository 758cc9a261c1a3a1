"""`backfill`."""

from sluicegate.core.errors import SluiceError
from sluicegate.dbt.builder import Goal, refuse_backfill
from sluicegate.dbt.commands.build import run_selection
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.gaps import replays
from sluicegate.dbt.gate.held import all_missed_runs, node_named, require_as_seen
from sluicegate.dbt.gate.missed_runs import stale_above
from sluicegate.dbt.job import Job
from sluicegate.dbt.materializations.microbatch import count_missed_windows
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.summary import counted
from sluicegate.project.nodes import Node


def execute(request: Request) -> Report:
    with request.open() as project:
        name, missed = str(request.options.argument), all_missed_runs(project)
        node = node_named(project, name, missed, "has missed no run", seen=request.seen)
        require_as_seen(request.seen, missed[node.unique_id], node.name)
        if request.options.dry_run:
            return _dry_run(project, node)
        with project.session(node) as session:  # Refused here, it leaves no failed run.
            job = Job(project, node, session)
            refuse_backfill(job, stale_above(job))
        return run_selection(request, project, {node.unique_id}, Goal("backfill", node.unique_id))


def _dry_run(project: RunContext, node: Node) -> Report:
    with project.session(node) as session:
        job, exit_code = Job(project, node, session), 0
        with job.locked(), job.active():
            if stale := stale_above(job):
                project.say(f"{stale[0].name}, above it, is out of date, so these may be too low.")
            if node.is_microbatch:
                for (start, end), rows in count_missed_windows(job):
                    project.say(f"{start:%F %R} to {end:%F %R} would have {counted(rows, 'row')}.")
                return Report()
            for replay in replays(job):
                try:
                    project.say(f"For {replay}: {counted(replay.count_lacking(), 'row')} to write.")
                except SluiceError as error:
                    project.say(f"For {replay}: {error.message}")
                    exit_code = 1
    return Report(exit_code)
