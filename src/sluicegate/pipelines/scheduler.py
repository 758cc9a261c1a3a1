"""Starts pipelines at their scheduled times, and reports those that are missed or late.

All that it knows is in the history, so it can be restarted, and several can share one history.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import takewhile
from pathlib import Path

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import Cancelled, SluiceError
from sluicegate.core.events import Emit, Event, Note, ignore
from sluicegate.core.outcomes import now
from sluicegate.history.runs import Run, RunStatus, find_runs, save_run
from sluicegate.history.schedules import (
    Progress,
    forget_progress,
    last_target,
    read_progress,
    save_progress,
)
from sluicegate.history.steps import claiming
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.alerts import Courier
from sluicegate.pipelines.runtime.launcher import launch
from sluicegate.pipelines.runtime.planner import new_record, plan_run, url_of
from sluicegate.pipelines.runtime.run_log import within
from sluicegate.pipelines.runtime.run_state import claiming_run, mark_lost, root_of
from sluicegate.pipelines.runtime.summary import without_steps
from sluicegate.pipelines.runtime.warehouse_lock import Turns
from sluicegate.pipelines.schedules import (
    doubts_about,
    pulse_file,
    read_scheduling,
    scheduled_target,
)
from sluicegate.pipelines.spec.declaration import Schedule
from sluicegate.pipelines.spec.definition import pipeline_files, read_pipeline
from sluicegate.pipelines.spec.run_date import can_backfill
from sluicegate.workspace.folder import Workspace

_POLL = timedelta(seconds=5)
"""The longest pause between two looks at the files."""


@dataclass(frozen=True)
class _Job:
    workspace: Workspace
    name: str
    schedule: Schedule
    target: str
    on_failure: Sequence[str] = ()
    fault: SluiceError | None = None
    """Why the file's schedule or target cannot be used. The last known ones then stand in."""

    def date(self, moment: datetime) -> date:
        return moment.astimezone(self.schedule.zone).date()

    def times(self, after: datetime, until: datetime) -> Iterator[datetime]:
        return takewhile(lambda due: due <= until, self.schedule.times_after(after))

    def local(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.schedule.zone):%Y-%m-%d %H:%M %Z}"


class Scheduler:
    """Call `serve`, or `tick` from a loop of your own. Files are read anew at every tick."""

    def __init__(
        self,
        root: Path,
        environ: Mapping[str, str],
        *,
        target: str | None = None,
        emit: Emit = ignore,
        clock: Callable[[], datetime] = now,
        turns: Turns | None = None,
    ) -> None:
        self._workspace = Workspace.open(root, environ)
        self._target = target or environ.get("SLUICE_TARGET")
        self._emit, self._clock, self._turns = emit, clock, turns or Turns()
        self._running: dict[str, Cancellation] = {}
        self._threads: list[threading.Thread] = []
        self._courier = Courier()
        self._jobs: dict[str, _Job] = {}
        self._reported: dict[str, str] = {}

    def serve(self, cancellation: Cancellation) -> None:
        """Tick until cancelled. Runs in progress are then cancelled too, and can be resumed."""
        try:
            with suppress(Cancelled):
                while True:
                    ticked_at = self._clock()
                    self.tick()
                    cancellation.sleep(self._pause(ticked_at))
        finally:
            self._cancel_all(cancellation.reason or "the scheduler stopped")
            pulse_file(self._workspace).unlink(missing_ok=True)
            self.wait()

    def run_once(self, cancellation: Cancellation) -> None:
        with cancellation.interrupting(lambda: self._cancel_all(str(cancellation.reason))):
            self.tick()
            self.wait()

    def tick(self) -> None:
        """Start what is due, without waiting for it."""
        self._guarded("sluice.yml", self._reopen)
        for name in sorted({*pipeline_files(self._workspace), *self._jobs}):
            self._guarded(name, self._attend, name)

    def cancel(self, name: str, reason: str) -> bool:
        """Cancel a pipeline's run, and return whether this scheduler was running it."""
        if cancellation := self._running.get(name):
            cancellation.cancel(reason)
        return bool(cancellation)

    def wait(self) -> None:
        """Wait for the runs that this scheduler started, and for its alerts."""
        for thread in self._threads:
            thread.join()
        self._courier.wait()

    def _pause(self, ticked_at: datetime) -> float:
        moment = self._clock()
        upcoming = (
            due for job in self._jobs.values() for due in job.times(ticked_at, moment + _POLL)
        )
        return max(0.0, (min(upcoming, default=moment + _POLL) - moment).total_seconds())

    def _cancel_all(self, reason: str) -> None:
        for name in list(self._running):
            self.cancel(name, reason)

    def _reopen(self) -> None:
        pulse_file(self._workspace).touch()
        self._workspace = Workspace.open(self._workspace.root, self._workspace.environ)

    def _guarded(self, subject: str, work: Callable[..., None], *arguments: object) -> None:
        """Call `work`, and report its error once instead of raising it."""
        try:
            work(*arguments)
            self._reported.pop(subject, None)
        except (SluiceError, OSError) as error:
            if self._reported.get(subject) != str(error):
                self._reported[subject] = str(error)
                text = f"The scheduler cannot use {subject}.\n{error}"
                self._report(self._jobs.get(subject), text, "broken", subject=subject)

    def _attend(self, name: str) -> None:
        job, before = self._job(name), self._jobs.get(name)
        if job is None:
            if before:
                with History(self._workspace, before.target) as history:
                    forget_progress(history, name)
                del self._jobs[name]
            return
        self._jobs[name], moment = job, self._clock()
        if not job.fault and (before is None or before.schedule.cron != job.schedule.cron):
            upcoming = job.local(next(job.schedule.times_after(moment)))
            self._emit(Note(f"{name} runs on {job.target}, next at {upcoming}."))
            for doubt in doubts_about(job.schedule, job.workspace, self._target):
                self._emit(Note(f"{name}: {doubt.message}", "warn"))
        self._start_if_due(job, moment)
        if job.fault:
            raise job.fault

    def _start_if_due(self, job: _Job, moment: datetime) -> None:
        with ExitStack() as resources:
            history = resources.enter_context(History(job.workspace, job.target))
            self._watch_deadline(job, history, moment)
            # Held from before a time is claimed until its run ends, so no other scheduler overlaps.
            lock = claiming(history, job.workspace.state_dir, f"schedule-{job.target}-{job.name}")
            if job.name in self._running or not resources.enter_context(lock):
                return
            if self._is_busy(job, history) or not (due := self._claim(job, history, moment)):
                return
            if job.fault:  # One alert has said so, or is about to.
                self._record_failed_start(job, due, job.fault)
            else:
                self._start(job, due, resources.pop_all())

    def _job(self, name: str) -> _Job | None:
        """Return a pipeline's job, unless it has no schedule or is a draft with no steps yet."""
        workspace, found = self._workspace, None
        try:
            found = read_scheduling(workspace, name)
            if not found or not (found.has_steps or name in self._jobs):
                return None
            target = scheduled_target(workspace, found.schedule, self._target).name
            return _Job(workspace, name, found.schedule, target, found.on_failure)
        except SluiceError as error:
            if before := self._jobs.get(name):
                return replace(before, workspace=workspace, fault=error)
            target = self._last_target(name)
            if not (schedule := found.schedule if found else self._last_schedule(name, target)):
                raise
            return _Job(workspace, name, schedule, target, found.on_failure if found else (), error)

    def _progress(self, job: _Job, history: History, moment: datetime) -> Progress:
        """Return a schedule's progress. One that is new or has changed starts from now."""
        rule = f"{job.schedule.cron} {job.schedule.timezone}"
        progress = read_progress(history, job.name)
        if progress is None or progress.rule != rule:
            start = max(moment, progress.handled_until) if progress else moment
            save_progress(history, job.name, progress := Progress(rule, start, start))
        return progress

    def _is_busy(self, job: _Job, history: History) -> bool:
        """Whether anyone is running the pipeline. Marks a run whose process died as failed."""
        for run in find_runs(history, kind="pipeline", name=job.name, status="running"):
            with claiming_run(root_of(run, history), history, job.workspace) as is_free:
                if not is_free:
                    return True
                for lost in find_runs(history, id=run.id, status="running"):
                    mark_lost(lost, history, job.workspace)
                    save_run(history, lost)
                    self._report_run(job, lost)
        return False

    def _claim(self, job: _Job, history: History, moment: datetime) -> datetime | None:
        """Claim and return the latest due time. Earlier ones that never started count as missed."""
        with history.transaction():
            progress = self._progress(job, history, moment)
            times = list(job.times(progress.handled_until, moment))
            if not times:
                return None
            save_progress(history, job.name, progress._replace(handled_until=times[-1]))
        *missed, due = times
        if missed:
            summary = _missed(job, missed, due)
            self._report_run(job, _record_unstarted(job, missed[-1], "missed", summary, missed[-1]))
        return due

    def _watch_deadline(self, job: _Job, history: History, moment: datetime) -> None:
        if not (deadline := job.schedule.deadline):
            return
        with history.transaction():
            progress = self._progress(job, history, moment)
            expired = deque(job.times(progress.watched_until, moment - deadline.delta), maxlen=1)
            if not expired:
                return
            runs = find_runs(history, kind="pipeline", name=job.name, status="success")
            in_time = any(
                run.finished_at and run.finished_at >= expired[0]
                for run in runs
                if run.details["trigger"] not in ("backfill", "step")
            )
            # An alert speaks for all times so far, or a frequent schedule would send a flood.
            watched = expired[0] if in_time else moment - timedelta(microseconds=1)
            save_progress(history, job.name, progress._replace(watched_until=watched))
        if not in_time:
            text = (
                f"Pipeline {job.name} missed its deadline.\nIt was due at {job.local(expired[0])}, "
                f"and no run has succeeded within {deadline}."
            )
            self._report(job, text, "late")

    def _start(self, job: _Job, due: datetime, resources: ExitStack) -> None:
        cancellation = self._running[job.name] = Cancellation()
        resources.callback(self._running.pop, job.name)

        def emit(event: Event) -> None:
            self._emit(within(job.name, event))

        def run() -> None:
            try:
                with resources:
                    self._emit(Note(f"Starting {job.name}, due at {job.local(due)}."))
                    target, day = job.workspace.target(job.target), job.date(due)
                    plan = plan_run(job.workspace, job.name, target, date=day, trigger="schedule")
                    record = launch(
                        plan,
                        emit,
                        cancellation,
                        turns=self._turns,
                        clock=self._clock,
                        on_end=resources.close,  # The next run need not wait for the alerts.
                    )
                self._emit(Note(without_steps(record.details["summary"])))
            except (SluiceError, OSError) as error:
                self._report_run(job, self._record_failed_start(job, due, error))

        thread = threading.Thread(target=run, name=job.name)
        thread.start()
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def _record_failed_start(self, job: _Job, due: datetime, error: Exception) -> Run:
        summary = f"Pipeline {job.name} failed to start.\n{error}"
        return _record_unstarted(job, due, "failed", summary, now())

    def _last_target(self, name: str) -> str:
        """Return the target of a pipeline whose file cannot be read, from the history."""
        usual = self._workspace.target(self._target).name
        with History(self._workspace, usual) as history:
            return self._target or last_target(history, name) or usual

    def _last_schedule(self, name: str, target: str) -> Schedule | None:
        with History(self._workspace, target) as history:
            progress = read_progress(history, name)
        if not progress:
            return None
        cron, _, timezone = progress.rule.rpartition(" ")
        return Schedule(cron=cron, timezone=timezone)

    def _report_run(self, job: _Job, run: Run) -> None:
        self._report(job, run.details["summary"], run.status, url=url_of(job.workspace, run))

    def _report(
        self, job: _Job | None, text: str, status: str, *, subject: str = "", url: str | None = None
    ) -> None:
        workspace = job.workspace if job else self._workspace
        self._emit(Note(workspace.mask(text), "warn"))
        channels = [*workspace.settings.on_failure, *(job.on_failure if job else ())]
        about = {"pipeline": job.name if job else subject, "status": status}
        try:
            target = job.target if job else self._last_target(subject)
        except SluiceError:
            return  # Without a target, there is no telling which channels are meant.
        self._courier.alert(workspace, target, channels, text, self._emit, about, url)


def _record_unstarted(
    job: _Job, due: datetime, status: RunStatus, summary: str, moment: datetime
) -> Run:
    """Store a scheduled time at which no step ran, so that it is listed among the runs."""
    run = new_record(job.name, job.date(due), "schedule")
    run.status, run.started_at, run.finished_at = status, moment, moment
    run.details["summary"] = summary
    # The history may be what failed, and the alert must still go out.
    with suppress(SluiceError, OSError), History(job.workspace, job.target) as history:
        save_run(history, run)
    return run


def _missed(job: _Job, missed: list[datetime], due: datetime) -> str:
    first, last = missed[0], missed[-1]
    when = job.local(first) if first == last else f"{job.local(first)} to {job.local(last)}"
    dates = f"--from {job.date(first)} --to {job.date(last)}"
    advice = ""
    with suppress(SluiceError):  # The run that starts now reports a fault in the file.
        if can_backfill(read_pipeline(job.workspace, job.name), job.workspace):
            command = f"sluice pipeline backfill {job.name} {dates} --target {job.target}"
            advice = f" To make up for the rest: {command}"
    return (
        f"Pipeline {job.name} missed {len(missed):,} run{'s' * (len(missed) > 1)}.\n"
        f"Due: {when}. The scheduler was not running, or an earlier run was still going.\n"
        f"The run due at {job.local(due)} starts now.{advice}"
    )
