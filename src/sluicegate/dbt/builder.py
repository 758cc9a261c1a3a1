"""The changes that building a node takes, in order. Each is made once the last one is settled."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from sluicegate.core.errors import SluiceError
from sluicegate.core.graph import reachable
from sluicegate.dbt.gate import gaps
from sluicegate.dbt.gate.missed_runs import note_run, stale_above
from sluicegate.dbt.gate.runs import depends_on_table, reads_own_table
from sluicegate.dbt.job import Job
from sluicegate.dbt.materializations.change import Change
from sluicegate.dbt.materializations.external import External
from sluicegate.dbt.materializations.incremental import Incremental
from sluicegate.dbt.materializations.microbatch import (
    Microbatch,
    held_windows,
    microbatches,
    note_windows,
)
from sluicegate.dbt.materializations.retried_rows import RetriedRows
from sluicegate.dbt.materializations.snapshot import Snapshot
from sluicegate.dbt.materializations.table import MaterializedView, Table, View, is_left_as_it_is
from sluicegate.dbt.materializations.version_pointer import update_pointer
from sluicegate.dbt.reporter import versioned_name
from sluicegate.project.nodes import Node
from sluicegate.publish.gaps import MissedRuns
from sluicegate.publish.holds import Held, Hold, holds_of
from sluicegate.quality.options import options_of

CHANGES: dict[str, type[Change]] = {
    "table": Table,
    "view": View,
    "materialized_view": MaterializedView,
    "dynamic_table": MaterializedView,
    "incremental": Incremental,
    "snapshot": Snapshot,
    "external": External,
}


@dataclass(frozen=True)
class Goal:
    """What a command wants of its nodes."""

    action: Literal["build", "release", "backfill", "retry"] = "build"
    node_id: str = ""
    released: Hold | None = None
    """The hold of `node_id` to publish. The other nodes get the run that it kept from them."""
    companions: Mapping[str, Hold] = field(default_factory=dict)
    """By node, the holds of the same group and run, which go through the gate with it."""


class Builder:
    def __init__(self, job: Job, goal: Goal) -> None:
        self._job, self._goal = job, goal
        self.gap = ""
        """What the table lacks, once all changes are settled."""

    @property
    def has_backlog(self) -> bool:
        """Whether earlier runs may be published one by one, before or after this one."""
        node = self._job.node
        if self._goal.node_id == node.unique_id or (node.is_incremental and self._goal.released):
            return True
        fills_gaps = node.is_microbatch or options_of(node).catch_up
        waits = any(hold.state == "waiting" and not hold.group for _, hold in self._holds())
        return node.is_incremental and (waits or (fills_gaps and bool(self._missed)))

    def changes(self) -> Iterator[Change]:
        job, leftovers, is_published = self._job, self._leftovers(), True
        for change in self._changes():
            yield change
            is_published = change.is_published
        is_late = leftovers and len(self._leftovers()) < len(leftovers)
        if is_late and (names := self._below(reads_own_table)):
            job.remarks.append(
                f"Rows that were left over have come late. Below it, {', '.join(names)} may have "
                "moved past them, and then needs --full-refresh."
            )
        groups = [hold.group for _, hold in self._holds() if hold.state != "leftover"]
        if is_published and any(groups):
            job.remarks.append(
                f"A later run of {max(groups)} is still held. `sluice release "
                f"{versioned_name(job.node)} --reason ...` puts it through the gate."
            )
        self.conclude()

    def _changes(self) -> Iterator[Change]:
        job, released = self._job, self._goal.released
        if released and self._goal.node_id == job.node.unique_id:
            yield from self._release(released)
        elif companion := self._goal.companions.get(job.node.unique_id):
            yield from self._release(companion)
        elif self._goal.action == "retry":
            yield RetriedRows(job)
            job.remarks.append("Rows that pass reach the models below at their next build.")
        elif job.node.is_incremental:
            yield from self._batches()
        elif not is_left_as_it_is(job):
            yield self._change_type()(job)

    def conclude(self) -> None:
        job, name = self._job, versioned_name(self._job.node)
        if not self._is_blocked:
            update_pointer(job)
        for relation, hold in self._leftovers():
            job.remarks.append(
                f"Rows held on {hold.at:%Y-%m-%d} were not in a later batch, and are still kept in "
                f"{relation}. Use `sluice release {name}` or `sluice discard {name}`."
            )
        if not self._missed or self._is_blocked or job.project.invocation.is_trial:
            return
        if not (self._missed.read() if job.node.is_incremental else stale_above(job)):
            self._missed.clear()

    def _batches(self) -> Iterator[Change]:
        job, action = self._job, self._goal.action
        has_missed = bool(self._missed) and not job.project.invocation.is_trial
        stale = stale_above(job) if has_missed else []
        is_due = has_missed and not stale
        if action == "backfill":
            refuse_backfill(job, stale)
        if job.node.is_microbatch:
            requested, may_shrink = action == "build", action == "backfill"
            yield from microbatches(job, requested=requested, noted=is_due, may_shrink=may_shrink)
        elif action == "build":
            yield from self._todays_batch(is_due)
        elif not stale:
            yield from self._backfills()
        if stale:  # Some may have been published together with this model since.
            stale = [
                each for each in stale if each.unique_id not in job.project.selected
            ] or stale_above(job)
        if stale:
            job.remarks.append(f"Its missed runs are checked once {stale[0].name} is up to date.")
            if any(note.run.is_gap for note in self._missed.read()):
                self.gap = "it lacks rows of runs that it missed"
            if action == "build":
                note_run(job, was_built=True)
        elif has_missed and not self._is_blocked:
            if job.full_refresh and action == "build":
                self._missed.clear()
            self._check_missed_runs()
        if action == "backfill" and (names := self._below(_has_missed_runs)):
            job.remarks.append(
                f"Below it, {', '.join(names)} missed runs too. The next build checks for a gap."
            )

    def _below(self, matches: Callable[[Job], bool]) -> list[str]:
        project, session = self._job.project, self._job.session
        ids = reachable([self._job.node.unique_id], project.manifest.children)
        models = (n for n in map(project.manifest.nodes.__getitem__, ids) if n.is_incremental)
        return sorted(n.name for n in models if matches(Job(project, n, session)))

    def _todays_batch(self, is_due: bool) -> Iterator[Change]:
        job = self._job
        catches_up = is_due and options_of(job.node).catch_up and not job.full_refresh
        if not job.full_refresh:
            yield from self._waiting_batches()
        if catches_up and reads_own_table(job):  # Each run builds on the one before it.
            yield from self._backfills()
        yield Incremental(job)
        yield from self._waiting_batches()
        if catches_up and not self._is_blocked:
            gaps.check_missed_runs(job, was_run=True)
            yield from self._backfills()

    def _backfills(self) -> Iterator[Change]:
        job, released = self._job, self._goal.released
        if released and not any(self._is_released_run(each) for each in gaps.replays(job)):
            note_run(job.as_run(released), only_adds=released.state == "leftover")
        for replay in gaps.replays(job):
            if self._is_blocked:
                return
            if released and not self._is_released_run(replay):
                continue
            if self._goal.action == "build" and replay.is_repeated:
                continue
            if self._goal.action != "backfill" and not replay.can_run:
                continue  # The check that follows says why.
            backfill = gaps.Backfill(replay)
            group = released and (released.group or job.node.sluice.get("publish_group"))
            backfill.is_final = bool(group)
            yield backfill
            job.remarks += backfill.caveats() if backfill.is_published else []

    def _is_released_run(self, replay: gaps.Replay) -> bool:
        released = self._goal.released
        assert released
        is_noted = any(note.run.started_at == released.started_at for note in replay.notes)
        return is_noted or (replay.run.variables, replay.run.day) == (
            released.variables,
            released.day,
        )

    def _check_missed_runs(self) -> None:
        job = self._job
        if job.node.is_microbatch:
            found = ["a window that it missed now has fewer rows than are published"]
            found = found if any(note.run.is_gap for note in self._missed.read()) else []
        else:
            found = gaps.check_missed_runs(job, was_run=self._goal.action == "build")
        more = f", and so for {len(found) - 3:,} more runs" if found[3:] else ""
        self.gap = "; ".join(found[:3]) + more

    def _waiting_batches(self) -> Iterator[Change]:
        """Yield the batches that were queued behind a rejected one, now that it is gone."""
        while blocking := [each for each in self._holds() if each.hold.state != "leftover"]:
            # Those of a publish group go only with the rest of their run, by `release`.
            if (held := blocking[0]).hold.state != "waiting" or held.hold.group:
                return
            yield _alone(batch := self._waiting_batch(held))
            if not batch.is_published:
                return

    def _waiting_batch(self, held: Held) -> Change:
        job, then = self._job, self._job.as_run(held.hold)
        was_first = held.hold.is_first and job.has_table and depends_on_table(then)
        if job.node.language == "sql" and (was_first or reads_own_table(then)):
            batch = Incremental(then, refresh=False)
            batch.redoes = held
        else:
            batch = Incremental(then, held)
        batch.is_replay = True
        return batch

    def _release(self, released: Hold) -> Iterator[Change]:
        job = self._job
        yield from self._waiting_batches()
        oldest = next((each for each in self._holds() if each.hold.at == released.at), None)
        if oldest and oldest.hold.started_at != released.started_at and released.state != "waiting":
            raise SluiceError("another run has just replaced the held rows. See `sluice held`.")
        if oldest and (released.state != "waiting" or released.group):
            waits = released.state == "waiting"
            change = self.change_of(oldest)
            is_named = released is self._goal.released
            change.is_released = is_named and released.is_at_fault and not waits
            change.is_final = bool(released.group)
            yield change
            if not change.is_published:
                return
        if job.node.is_microbatch:
            note_windows(
                job,
                sorted(
                    {*held_windows(job, released)} - {*held_windows(job, released, until=False)}
                ),
            )
            yield from map(
                _as_replay, microbatches(job, requested=False, noted=not stale_above(job))
            )
        elif job.node.resource_type == "snapshot":
            for held in self._holds():
                yield (change := _as_replay(Snapshot(job, held)))
                if not change.is_published:
                    return
        else:
            yield from self._waiting_batches()

    def change_of(self, held: Held) -> Change:
        """Return the change that publishes a hold."""
        return (
            self._waiting_batch(held) if held.hold.state == "waiting" else self._held_change(held)
        )

    def _held_change(self, held: Held) -> Change:
        job, kind, hold = self._job.as_run(held.hold), self._change_type(), held.hold
        found = job.session.find(held.relation)
        if hold.holding == "whole" and hold.state == "leftover":
            raise SluiceError(
                "batches have been published since that full refresh, and it would erase them. "
                "Run it again, or discard it."
            )
        if job.node.is_microbatch:
            return Microbatch(job, held_windows(job, hold, until=False), held=held)
        if hold.holding == "batch" and (hold.node_id or kind is Incremental):
            return Incremental(job, held)
        if hold.holding == "input" or (kind is Snapshot and not hold.node_id):
            return Snapshot(job, held)
        if found and found.kind == "view":
            return View(job, held)
        return (Table if kind in (View, Snapshot) else kind)(job, held)

    def _change_type(self) -> type[Change]:
        materialized = str(self._job.config.get("materialized"))
        if materialized == "seed":
            from sluicegate.dbt.materializations.seed import Seed

            return Seed
        if materialized not in CHANGES:
            raise SluiceError(f"there is no materialization '{materialized}'.")
        return CHANGES[materialized]

    def _holds(self) -> list[Held]:
        return holds_of(self._job.session, self._job.target)

    def _leftovers(self) -> list[Held]:
        return [each for each in self._holds() if each.hold.state == "leftover"]

    @property
    def _is_blocked(self) -> bool:
        return any(each.hold.state != "leftover" for each in self._holds())

    @property
    def _missed(self) -> MissedRuns:
        return MissedRuns(self._job.session, self._job.target)


def refuse_backfill(job: Job, stale: list[Node]) -> None:
    """Raise an error if the model is held, or any node above it is `stale`."""
    if stale:
        raise SluiceError(
            f"{stale[0].name}, above it, is held or has missed runs too. Settle that first: "
            "`sluice held` says how."
        )
    if any(each.hold.state != "leftover" for each in holds_of(job.session, job.target)):
        raise SluiceError(
            f"{versioned_name(job.node)} is held. Build, release or discard it first."
        )


def _has_missed_runs(job: Job) -> bool:
    return bool(MissedRuns(job.session, job.target))


def _alone(change: Change) -> Change:
    change.is_final = False
    return change


def _as_replay(change: Change) -> Change:
    change.is_replay = True
    return _alone(change)
