"""Runs a pipeline for each date of a range, in order, and goes on from where it last stopped."""

import datetime
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.events import Emit, Note
from sluicegate.history.runs import Run, find_runs
from sluicegate.history.steps import backfill_runs, claiming, forget_backfill, save_backfill_run
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.alerts import alert_of, channels_of, tell
from sluicegate.pipelines.runtime.launcher import launch
from sluicegate.pipelines.runtime.planner import RunPlan, Variables, plan_resume, plan_run
from sluicegate.pipelines.runtime.run_resources import DeferredMessage
from sluicegate.pipelines.runtime.warehouse_lock import Turns
from sluicegate.pipelines.spec.run_date import can_backfill
from sluicegate.pipelines.templates.values import as_json
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.profiles import Target

MAX_DATES = 10_000


@dataclass(frozen=True)
class Backfill:
    workspace: Workspace
    name: str
    target: Target
    first: datetime.date
    last: datetime.date
    variables: Variables = field(default_factory=dict)
    turns: Turns = field(default_factory=Turns)

    def run(
        self, emit: Emit, cancellation: Cancellation, *, again: bool = False
    ) -> tuple[bool, str]:
        """Run the dates left, or all if `again`. Return whether all succeeded, and a summary."""
        dates, opening = self._dates(), self._plan(self.first)
        if not can_backfill(opening.pipeline, self.workspace):
            raise UsageError(
                f"'{self.name}' never reads `run.date`, so each date would repeat today's run. "
                'Hand it to a step, as with `vars: {day: "{{ run.date }}"}` for dbt.'
            )
        unsent: list[DeferredMessage] = []
        with (
            History(self.workspace, self.target.name) as history,
            claiming(history, self.workspace.state_dir, self._key) as is_free,
        ):
            if not is_free:
                raise UsageError("this backfill is already running. Wait for it, or stop it.")
            ran: list[Run] = []
            had_begun = bool(backfill_runs(history, self._key))
            try:
                if again:
                    forget_backfill(history, self._key)
                for plan in self._unfinished(dates, history):
                    emit(Note(f"{plan.date} ({dates.index(plan.date) + 1} of {len(dates)})"))
                    ran.append(launch(plan, emit, cancellation, turns=self.turns, unsent=unsent))
                    if ran[-1].status != "success":
                        break
            except SluiceError as error:  # What earlier dates held back must still go out.
                self._send(unsent, [], f"{self._subject} failed.\n{error}", False, emit)
                raise
        summary = self._summary(dates, ran)
        succeeded = all(run.status == "success" for run in ran)
        on_failure = channels_of(opening)
        delivered = self._send(unsent, [] if succeeded else on_failure, summary, succeeded, emit)
        if succeeded and ran and had_begun:
            self._resolve_alert(on_failure, summary, emit)
        return succeeded and delivered, summary

    @property
    def _subject(self) -> str:
        return f"Backfill of {self.name} from {self.first} to {self.last}"

    @property
    def _alert_key(self) -> str:
        return f"sluice/backfill/{self._key}"

    @property
    def _key(self) -> str:
        facts = [self.name, self.target.name, self.first, self.last, self.variables]
        return hashlib.sha256(as_json(facts, sort_keys=True).encode()).hexdigest()[:32]

    def _dates(self) -> list[datetime.date]:
        count = (self.last - self.first).days + 1
        if count < 1:
            raise UsageError(f"--from {self.first} is after --to {self.last}. Swap them.")
        if count > MAX_DATES:
            raise UsageError(f"a backfill has at most {MAX_DATES:,} dates, not {count:,}.")
        return [self.first + datetime.timedelta(days) for days in range(count)]

    def _plan(self, date: datetime.date) -> RunPlan:
        return plan_run(
            self.workspace,
            self.name,
            self.target,
            variables=self.variables,
            date=date,
            trigger="backfill",
        )

    def _unfinished(self, dates: list[datetime.date], history: History) -> Iterator[RunPlan]:
        begun = backfill_runs(history, self._key)
        for date in dates:
            records = find_runs(history, id=begun[str(date)]) if str(date) in begun else []
            if not records:
                plan = self._plan(date)
                save_backfill_run(history, self._key, str(date), plan.record.id)
                yield plan
            elif records[0].status != "success":
                yield plan_resume(self.workspace, records[0], self.target, history, self.variables)

    def _summary(self, dates: list[datetime.date], ran: list[Run]) -> str:
        subject = self._subject
        if not ran:
            return f"{subject} was already complete. To run it all anew, add --again."
        if ran[-1].status == "success":
            before = len(dates) - len(ran)
            earlier = f", after {before:,} that had succeeded before" if before else ""
            return f"{subject} succeeded.\nDates run: {len(ran):,}{earlier}."
        stopped_at = datetime.date.fromisoformat(ran[-1].details["date"])
        verdict = "was cancelled" if ran[-1].status == "cancelled" else "failed"
        return (
            f"{subject} {verdict} at {stopped_at}.\n"
            f"{dates.index(stopped_at):,} of {len(dates):,} dates have succeeded. "
            f"The same command goes on from {stopped_at}.\n\n{ran[-1].details['summary']}"
        )

    def _send(
        self,
        unsent: list[DeferredMessage],
        alerted: list[str],
        summary: str,
        succeeded: bool,
        emit: Emit,
    ) -> bool:
        """Send the summary once to `alerted`, and to each recipient of a message held back."""
        about = {"pipeline": self.name, "status": "failed", "target": self.target.name}
        alert = alert_of(self.workspace.mask(summary), about)
        alert = replace(alert, alerts={self._alert_key: alert})
        alerts = [DeferredMessage(self.target.name, channel, alert) for channel in alerted]
        audiences: dict[tuple[object, ...], DeferredMessage] = {}
        for target, channel, message in [*alerts, *unsent]:
            audience = (target, channel, *map(tuple, (message.to, message.cc, message.bcc)))
            first = audiences[audience].message if audience in audiences else None
            merged = replace(
                first or message,
                title=alert.title,
                text=alert.text,
                html=None,
                data=about if message is alert else first.data if first else {},
                attachments=(),
                owners=(),
                # A pager must still hear of each incident that opened or ended.
                alerts={**(first.alerts if first else {}), **message.alerts},
                severity="info" if succeeded else "error",
            )
            audiences[audience] = DeferredMessage(target, channel, merged)
        delivered = [tell(self.workspace, *each, emit) for each in audiences.values()]
        return all(delivered)

    def _resolve_alert(self, channels: list[str], summary: str, emit: Emit) -> None:
        """Close the alert that an earlier failure of this backfill opened in a pager."""
        from sluicegate.notify.delivery import channel_kind

        ended = replace(alert_of(summary, {}), alerts={self._alert_key: None})
        for channel in dict.fromkeys(channels):
            if (kind := channel_kind(self.workspace, self.target.name, channel)) and kind.is_pager:
                tell(self.workspace, self.target.name, channel, ended, emit)
