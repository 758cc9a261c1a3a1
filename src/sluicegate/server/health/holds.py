"""What the gate is holding, and which runs were missed. Only the warehouse knows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import msgspec

from sluicegate.core.errors import UsageError
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.descriptions import what_was_missed, why_held
from sluicegate.dbt.gate.exposures import readers_of
from sluicegate.dbt.gate.held import (
    all_holds,
    all_missed_runs,
    batch_id,
    fingerprint,
    held_with,
    name_of,
    next_to_release,
    next_to_settle,
)
from sluicegate.dbt.summary import counted
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.history.results import last_published, last_skipped
from sluicegate.history.store import History
from sluicegate.project.elementary import is_monitor
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.publish.gaps import Note
from sluicegate.publish.holds import Held, Hold, Run
from sluicegate.server.health.records import Batch, HeldTable, Missed, NamedTest, PastRun

_MOST_NAMED = 8


def held_tables(project: RunContext) -> list[HeldTable]:
    holds, missed, manifest = all_holds(project), all_missed_runs(project), project.manifest
    nodes = (manifest.nodes[id] for id in {**holds, **missed} if id in manifest.nodes)
    tests = {
        node.name: NamedTest(id, node.name, has_rows=not is_monitor(node))
        for id, node in manifest.nodes.items()
        if holds and node.resource_type == "test"
    }
    found = []
    with project.session() as session:
        for node in nodes:
            id = node.unique_id
            own = _Holds(node, holds, manifest)
            rebuilt = own.built_since(project.history)
            blocking = [each.hold for each in own.held if each.hold.state != "leftover"]
            is_ours = node.is_built or any(hold.load for hold in blocking)
            exists = not is_ours or project.exists(node, session)
            table = HeldTable(
                table_id=id,
                name=name_of(id),
                is_held=bool(blocking),
                is_exposed=any(hold.is_exposed for hold in blocking),
                readers=own.what_readers_see(exists=exists),
                batches=[own.batch(each, tests, project, session) for each in own.held],
                skipped=[name for name in own.skipped if name not in rebuilt],
                built_without=rebuilt,
                missed=_missed(id, missed[id]) if id in missed else None,
            )
            found.append(table)
    return found


class _Holds:
    """Those of one node, and what `release` and `discard` would do to them, in words."""

    def __init__(self, node: Node, holds: Mapping[str, Sequence[Held]], manifest: Manifest) -> None:
        self._node, self._holds, self._manifest = node, holds, manifest
        self.held = holds.get(node.unique_id, [])
        ids = {id for each in self.held for id in each.hold.skipped if id in manifest.nodes}
        self._below = [id for id in ids if manifest.nodes[id].is_built]
        self.skipped = sorted(map(name_of, self._below))

    def built_since(self, history: History) -> list[str]:
        """Return the tables that it kept back, and that a later build has got to all the same."""
        blocking = (hold for _, hold in self.held if hold.state != "leftover")
        since = min((hold.started_at or hold.at for hold in blocking), default=None)
        published, skipped = (
            last_published(history, self._below),
            last_skipped(history, self._below),
        )
        later = (id for id, at in published.items() if since and at > since and id not in skipped)
        return sorted(map(name_of, later))

    def what_readers_see(self, *, exists: bool) -> str:
        if not exists:
            return "It has never been published, so readers find no table."
        if not any(each.hold.is_exposed for each in self.held):
            return "Readers still see what they saw before."
        return readers_of(self._manifest, self._node) or "Its readers see the failing rows now."

    def batch(
        self, held: Held, tests: Mapping[str, NamedTest], project: RunContext, session: Session
    ) -> Batch:
        hold, node = held.hold, self._node
        is_new = node.is_built and _redefines(session, held, project.compiler.relation(node))
        is_refused = hold.node_id and hold.state == "rejected" and not hold.tests
        is_released = held == next_to_release(self.held) and not (is_refused and hold.is_at_fault)
        return Batch(
            id=batch_id(session, held),
            run=_past_run(hold),
            state=hold.state,
            why=why_held(hold, self.held),
            is_at_fault=hold.is_at_fault and hold.state != "waiting" and not hold.adds_no_failure,
            failed_before=hold.failed_before,
            is_new_definition=is_new,
            tests=[tests[name] for name in hold.tests if name in tests],
            relation=None if hold.holding == "mark" else str(held.relation),
            release=" ".join(self._release(held, is_new)) if is_released else None,
            discard=" ".join(self._discard(held, is_new))
            if held == next_to_settle(self.held)
            else None,
        )

    def _release(self, held: Held, is_new_definition: bool) -> Iterator[str]:
        hold = held.hold
        if is_new_definition:
            yield "The view's new definition is published, and readers see the rows that it gives."
        elif hold.is_exposed:
            yield "Readers see the failing rows already, and go on seeing them. The hold ends."
        elif hold.state == "waiting" or not hold.is_at_fault:
            yield "This batch goes through the gate, and is published if it passes."
        elif hold.adds_no_failure:
            yield "These rows are written to the table. The published rows that fail stay in it."
        elif hold.holding == "whole":
            yield "These rows replace the table, although tests failed."
        else:
            yield "These rows are written to the table, although tests failed."
        if names := self._companions(held):
            yield f"The same run of {names} goes through the gate with it."
        elif waiting := sum(each != held and each.hold.state == "waiting" for each in self.held):
            yield f"What waits ({counted(waiting, 'run')}) goes through the gate too."
        if self.skipped:
            yield f"Then {_listed(self.skipped)} will be built, still behind the gate."

    def _discard(self, held: Held, is_new_definition: bool) -> Iterator[str]:
        hold = held.hold
        if hold.state == "waiting":
            yield "This batch is not tested yet: it only waited, so its rows may be good or bad."
        elif not hold.is_at_fault:
            yield "This batch is not at fault: it is held only with the rest of its group."
        elif hold.failed_before:
            yield "A discard does not fix the published rows that fail."
        if is_new_definition:
            yield "The view's new definition is dropped, and readers keep the published one."
        if hold.is_exposed or not is_new_definition:
            yield _what_is_lost(hold)
        if names := self._companions(held):
            yield f"The same run of {names} is dropped with it."
        if others := len(self.held) - 1:
            yield f"What else is held of this table ({counted(others, 'run')}) stays."

    def _companions(self, held: Held) -> str:
        with suppress(UsageError):  # The command refuses, and says what to settle first.
            return _listed(sorted(map(name_of, held_with(self._holds, held))))
        return ""


def _redefines(session: Session, held: Held, target: Relation) -> bool:
    if not (found := session.find(held.relation)) or found.kind != "view":
        return False
    if not (published := session.find(target)) or published.kind != "view":
        return bool(published)
    return session.view_query(held.relation) != session.view_query(target)


def _what_is_lost(hold: Hold) -> str:
    if hold.is_exposed:
        return (
            "No row is dropped, and readers go on seeing the failing ones. "
            "The hold ends, until a build next finds them."
        )
    if hold.holding == "whole":
        return "These rows are dropped for good. The published table stays, until its next build."
    return (
        "All the rows of this batch are dropped for good, any sound ones too. "
        "The table lacks them, unless a later run reads them again."
    )


def _missed(id: str, notes: Sequence[Note]) -> Missed:
    return Missed(
        id=fingerprint(notes),
        is_gap=any(note.run.is_gap for note in notes),
        why=what_was_missed(name_of(id), notes),
        runs=[_past_run(note.run) for note in notes],
    )


def _past_run(run: Run) -> PastRun:
    at = run.started_at or (run.at if isinstance(run, Hold) and run.node_id else None)
    given = (f"{k}: {msgspec.json.encode(v).decode()}" for k, v in run.variables.items())
    return PastRun(at, ", ".join(given))


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
