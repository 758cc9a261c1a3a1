"""Compare this target's tables with those that another manifest names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import get_args

from sluicegate.core.errors import QueryError
from sluicegate.core.graph import reachable, run_graph
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.diff.records import Status, TableDiff
from sluicegate.dbt.diff.release import Release
from sluicegate.dbt.diff.subjects import Subject
from sluicegate.dbt.gate.held import name_of
from sluicegate.engines.base.relations import Relation
from sluicegate.project.lineage.earlier_project import earlier_project
from sluicegate.project.manifest import Manifest
from sluicegate.project.selection.changes import OldManifest
from sluicegate.project.selection.state import deferred_relations, read_artifact
from sluicegate.quality.privacy import Privacy


class StateDiff:
    def __init__(self, project: RunContext, state: Path, key: Sequence[str] = ()) -> None:
        self._project, self._key = project, key
        self._others = deferred_relations(state, project.invocation.engine)
        old = read_artifact(state / "manifest.json", OldManifest)
        self._earlier = earlier_project(old, project.manifest)
        self._earlier_privacy = Privacy(self._earlier, project.invocation)

    def removed(self) -> list[str]:
        """Return the ids that have a table in the other manifest, and make none now."""
        nodes = self._project.manifest.nodes
        stored = self._others.keys() & self._earlier.nodes.keys()
        return [id for id in stored if id not in nodes or nodes[id].is_ephemeral]

    def run(self, ids: Collection[str], outcomes: Iterable[Outcome] = ()) -> list[TableDiff]:
        """Return the diffs, biggest first. With a build's `outcomes`, they are of what it made."""
        project, diffs, by_id = self._project, [], {each.id: each for each in outcomes}
        invocation, relations = project.invocation, project.compiler.relation

        def compare(id: str) -> None:
            if not (node := project.manifest.nodes.get(id)) or node.is_ephemeral:
                notes = ["It is ephemeral now."] if node else []
                diffs.append(
                    TableDiff(name=name_of(id), unique_id=id, status="removed", notes=notes)
                )
                return
            with project.session(node) as session:
                was = self._earlier.nodes.get(id)
                earlier = (self._earlier_privacy, was) if was else None
                subject = Subject(
                    project, session, name_of(id), relations(node), node, [self._key], earlier
                )
                subject.shares_history = False
                diffs.append(subject.attempt(partial(self._compare, subject, id, by_id.get(id))))

        threads = max(1, invocation.flags.get("threads") or invocation.engine.threads)
        run_graph(dict.fromkeys(sorted(ids), ()), compare, threads)
        _add_exposures(project.manifest, {each.unique_id: each for each in diffs})
        return sorted(diffs, key=_rank)

    def _compare(self, subject: Subject, id: str, outcome: Outcome | None) -> TableDiff:
        session, table, other = subject.session, subject.table, self._others.get(id)
        release = Release.of(subject)
        is_held = bool(outcome and (outcome.held_in or outcome.message.startswith("held with")))
        if outcome and outcome.status != "success" and not is_held:
            return subject.record("skipped", "This run did not build it.")
        if other and session.engine.key(str(other)) == session.engine.key(str(table)):
            why = "Both manifests name the same relation. Build it in another schema or database."
            return subject.record("skipped", why)
        if not (session.find(table) or (is_held and release)):
            how = f" `sluice diff {subject.name} --held` shows its held rows." if release else ""
            return subject.record("skipped", f"It is not built in this target.{how}")
        if other and (problem := self._unreadable(subject, other)):
            return problem
        before, after = f"select * from {other}" if other else None, f"select * from {table}"
        if self._project.invocation.is_trial:
            diff = subject.record("skipped", "Rows are not compared under --empty or --sample.")
            if before and not is_held:
                diff.schema_changes = subject.comparison(before, after).schema_changes()
                diff.status = "changed" if diff.schema_changes else "skipped"
            return diff
        if is_held and release and release.held.hold.holding != "mark":
            diff = release.compare_with(before)
            diff.notes.insert(0, "It is held. These are its rows as a release would publish them.")
            return diff
        diff = subject.compare(before, after)
        if release and not outcome:
            diff.notes.append("It is held. These are its published rows, not the held ones.")
        return diff

    def _unreadable(self, subject: Subject, other: Relation) -> TableDiff | None:
        session, key = subject.session, subject.session.engine.key
        if key(other.database or "") == key(session.engine.database or ""):
            missing = f"The other manifest names {other}, which this connection does not find."
            return None if session.find(other) else subject.record("failed", missing)
        try:
            session.describe(f"select * from {other}")
        except QueryError as error:
            return subject.record(
                "failed",
                f"It is in the database {other.database}, and cannot be read from this connection. "
                f"{session.engine.reaching_other_databases}",
                error.message.partition("\n")[0],
            )
        return None


def _rank(diff: TableDiff) -> tuple[object, ...]:
    status = "changed" if diff.status == "removed" else diff.status
    return get_args(Status).index(status), *(-part for part in diff.size), diff.name


def _add_exposures(manifest: Manifest, diffs: Mapping[str, TableDiff]) -> None:
    """A change does not get past a table that came out the same."""
    same = {id for id, diff in diffs.items() if diff.status == "same"}
    onward = {id: children for id, children in manifest.children.items() if id not in same}
    for id, diff in diffs.items():
        if diff.status in ("changed", "new"):
            below = (manifest.nodes[each] for each in reachable([id], onward))
            diff.exposures = sorted(n.name for n in below if n.resource_type == "exposure")
