"""`rollback`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime

import msgspec

from sluicegate.core.errors import UsageError
from sluicegate.core.graph import reachable
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.commands.versions import HOW_TO_KEEP, SHORT_ID, loaded_table, stored_nodes
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.held import name_of, require_as_seen
from sluicegate.dbt.job import Job
from sluicegate.dbt.reporter import outcome_of
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.restorer import NodeRestorer
from sluicegate.dbt.retest import recall
from sluicegate.dbt.run_record import conclude
from sluicegate.dbt.summary import counted
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.history.runs import find_runs, outcomes_of_run
from sluicegate.project.nodes import Node
from sluicegate.publish.rollback import Restorer, Revert, refuse, roll_back
from sluicegate.publish.versions import Log, Versions, all_logs
from sluicegate.quality.options import options_of

_VERSIONED = ("table", "view", "incremental", "seed", "snapshot")
_RUNS_SEARCHED = 10_000


@dataclass(eq=False)
class _Subject:
    """A node, or a loaded table that is no source."""

    name: str
    table: Relation
    node: Node | None
    log: Log | None
    above: frozenset[str] = frozenset()

    @property
    def id(self) -> str:
        return self.node.unique_id if self.node else self.name


def execute(request: Request) -> Report:
    options = request.options
    if not (options.reason or "").strip():
        raise UsageError('say why this is rolled back, with --reason "...".')
    if not (options.select or options.selector or options.run):
        raise UsageError("say what to roll back: a selection, such as `orders+`, or --run ID.")
    if options.run and options.to is not None:
        raise UsageError("give --run or --to, not both.")
    with request.open() as project:
        with project.session() as session:
            plan = _Plan(request, project, session)
            reverts = plan.reverts()
            with ExitStack() as locks:
                for subject in sorted(reverts, key=lambda each: str(each.table)):
                    with reverts[subject].restorer.active():
                        locks.enter_context(project.warehouse.building(session, subject.table))
                    if subject.node:
                        project.tester.ledger.rebuilt(subject.node)
                roll_back(session, [*reverts.values()])
            outcomes = [_outcome(subject, revert) for subject, revert in reverts.items()]
            outcomes += plan.still_affected(reverts)
        for sentence in _split_groups(project, {each.id for each in reverts}):
            request.say(sentence)
        request.say(
            f"To undo this: sluice rollback --run {project.invocation.id[:SHORT_ID]} --reason ..."
        )
        report = conclude(request, project, outcomes, run_results=False)
        restored = [
            (subject.node, version)
            for subject, revert in reverts.items()
            for version in revert.log.versions
            if subject.node and version.number == revert.to
        ]
        return recall(project, report, restored)


class _Plan:
    def __init__(self, request: Request, project: RunContext, session: Session) -> None:
        self._request, self._options = request, request.options
        self._project, self._session = project, session
        self._nodes = {self._key(project.compiler.relation(n)): n for n in stored_nodes(project)}
        # A source may name the table of a model.
        self._nodes |= {
            self._key(project.compiler.relation(n)): n for n in stored_nodes(project) if n.is_built
        }

    def reverts(self) -> dict[_Subject, Revert]:
        """Parents come before their children."""
        options, invocation = self._options, self._project.invocation
        runs = self._runs(options.run) if options.run else set()
        subjects = self._written_by(runs) if runs else self._selected()
        subjects.sort(key=lambda each: (len(each.above), each.name))
        if options.to is not None and subjects[1:]:
            raise UsageError("each table numbers its own versions, so select only one with --to.")
        for subject in subjects:
            require_as_seen(self._request.seen, subject.log, subject.name)
        if not runs:
            subjects = [each for each in subjects if not self._is_unaffected(each, subjects)]
        goals = {subject: self._goal(subject, runs) for subject in subjects}
        refuse([(each.name, goal) for each, goal in goals.items() if isinstance(goal, str)])
        reason = invocation.workspace.mask.for_storage(options.reason or "")
        return {
            each: Revert(
                each.name,
                Versions(self._session, each.table),
                each.log,
                int(goal),
                invocation.id,
                reason,
                NodeRestorer(Job(self._project, each.node, self._session))
                if each.node and each.node.is_built
                else Restorer(),
            )
            for each, goal in goals.items()
            if each.log
        }

    def still_affected(self, reverts: dict[_Subject, Revert]) -> Iterator[Outcome]:
        """Yield a warning for each table below whose rows come from a version that was left."""
        manifest, logs = self._project.manifest, {s.id: r.log for s, r in reverts.items()}
        below = reachable([each.id for each in reverts if each.node], manifest.children)
        for node in (manifest.nodes[id] for id in sorted(below)):
            table = self._project.compiler.relation(node) if node.is_built else None
            if not table or not (found := self._session.find(table)) or found.kind == "view":
                continue
            subject = self._subject(table, logs.get(node.unique_id))
            log = subject.log
            # Without a log that is up to date, nothing says when it was built.
            built = log[log.current].at if log and self._keeps_versions(node) else None
            causes = [
                parent.name
                for parent, revert in reverts.items()
                if parent.id in subject.above and (not built or _is_stale(built, revert))
            ]
            if causes:
                refresh = " --full-refresh" if node.is_incremental else ""
                rebuild = f"sluice build -s {subject.name}{refresh}"
                advice = "Roll it back too" if built else "It keeps no versions. Fix it by hand"
                advice += "" if node.resource_type == "snapshot" else f", or run `{rebuild}`"
                yield outcome_of(
                    node,
                    "warn",
                    relation=str(table),
                    message=f"{subject.name} {'still has' if built else 'may still have'} rows "
                    f"from the undone version of {', '.join(causes)}. {advice}.",
                )

    def _keeps_versions(self, node: Node) -> bool:
        settings = options_of(node).versions or self._project.invocation.workspace.settings.versions
        return bool(settings and settings.keep)

    def _key(self, table: Relation) -> str:
        engine = self._session.engine
        return engine.key(str(engine.relation(table.database, table.schema, table.name)))

    def _subject(self, table: Relation, log: Log | None = None) -> _Subject:
        log = log or Versions(self._session, table).read()
        if not (node := self._nodes.get(self._key(table))):
            return _Subject(f"{table.schema}.{table.name}", table, None, log)
        above = frozenset(reachable([node.unique_id], self._project.manifest.parents))
        return _Subject(name_of(node.unique_id), table, node, log, above)

    def _selected(self) -> list[_Subject]:
        project, options = self._project, self._options
        named = {word: loaded_table(project, self._session, word) for word in options.select}
        tables = [table for table in named.values() if table]
        rest = msgspec.structs.replace(options, select=[w for w in named if not named[w]])
        if rest.select or rest.selector:
            ids = replace(self._request, options=rest).choose(project)
            tables += [
                project.compiler.relation(n) for n in stored_nodes(project) if n.unique_id in ids
            ]
        found = [self._subject(table) for table in {self._key(t): t for t in tables}.values()]
        if not found:
            raise UsageError("the selection has no table or view. Try it with `sluice ls`.")
        # Sources that other tools write come along with a selection such as `+orders`.
        return [each for each in found if each.log or (each.node and each.node.is_built)] or found

    def _runs(self, typed: str) -> set[str]:
        """Return the ids of a run and of those within it, as a pipeline's dbt steps are."""
        if len(typed) < SHORT_ID:
            raise UsageError(f"--run takes a run's id, or its first {SHORT_ID} characters.")
        known = find_runs(self._project.history, limit=_RUNS_SEARCHED)
        ids = {typed, *(run.id for run in known if run.id.startswith(typed))}
        for run in reversed(known):
            ids |= {run.id} if run.parent_id in ids else set()
        return ids

    def _written_by(self, runs: set[str]) -> list[_Subject]:
        project, session, options = self._project, self._session, self._options
        found = [
            self._subject(session.engine.relation(*log.table), log) for log in all_logs(session)
        ]
        found = [each for each in found if each.log and _has_run(each.log, runs)]
        # The history also knows what the run built without keeping a version.
        built = {
            outcome.id
            for run in runs
            for outcome in outcomes_of_run(project.history, run)
            if outcome.status == "success" and outcome.relation
        }.difference(each.id for each in found)
        nodes = (node for node in stored_nodes(project) if node.unique_id in built)
        found += [self._subject(project.compiler.relation(node)) for node in nodes]
        left_out = self._request.excluded(project).union(options.exclude)
        found = [each for each in found if each.id not in left_out]
        if options.select or options.selector:
            chosen = {each.id for each in self._selected()}
            found = [each for each in found if each.id in chosen]
        if not found:
            raise UsageError(
                f"no kept version is from the run {options.run}. `sluice history` lists the runs, "
                "and `sluice versions MODEL` what is kept."
            )
        return found

    def _is_unaffected(self, subject: _Subject, selected: Sequence[_Subject]) -> bool:
        """Whether it was last written before each selected parent was, and so is left alone."""
        log, parents = subject.log, [s.log for s in selected if s.log and s.id in subject.above]
        if not (log and parents and all(log.at < p.at and log.run != p.run for p in parents)):
            return False
        self._request.say(f"{subject.name} is older than what is undone above it, and stays.")
        return True

    def _goal(self, subject: _Subject, runs: set[str]) -> int | str:
        """Return the number of the version to publish, or why there is none."""
        node, log, to = subject.node, subject.log, self._options.to
        leave_out = f"Leave it out with --exclude {subject.name}"
        if node and node.is_built and not _is_versioned(Job(self._project, node, self._session)):
            kind = node.config.get("materialized")
            return f"sluice keeps no versions of the materialization '{kind}'. {leave_out}"
        if not self._session.find(subject.table) and not log:
            return f"it has never been published. {leave_out}"
        if not log:
            return f"no versions of it are kept. {HOW_TO_KEEP}"
        if runs and not log.run.startswith(tuple(runs)):
            return (
                f"run {log.run[:SHORT_ID]} has written to it since. Choose one of `sluice versions "
                f"{subject.name}` with --to. {leave_out}"
            )
        goal = log.previous if to is None else to
        while runs and not log.reason and (v := log.get(goal)) and v.run.startswith(tuple(runs)):
            goal -= 1
        if goal == log.current:
            return f"version {goal} is the published one already"
        if log.get(goal):
            return goal
        if to is None and goal < 1:
            return f"that was its first build, so there is nothing earlier. {leave_out}, or drop it"
        return f"version {goal} is not kept. `sluice versions {subject.name}` lists those that are"


def _split_groups(project: RunContext, ids: set[str]) -> Iterator[str]:
    """Say of which publish groups only some members were rolled back."""
    nodes = [each for each in project.manifest.nodes.values() if each.is_built]
    groups = {node.sluice.get("publish_group") for node in nodes if node.unique_id in ids}
    for group in sorted(filter(None, groups)):
        members = (node for node in nodes if node.sluice.get("publish_group") == group)
        if rest := sorted(node.name for node in members if node.unique_id not in ids):
            yield f"The group {group} may now mix two runs. Not rolled back: {', '.join(rest)}."


def _is_versioned(job: Job) -> bool:
    materialized = str(job.config.get("materialized"))
    return materialized in _VERSIONED and not job.context.materialization(materialized)


def _has_run(log: Log, runs: set[str]) -> bool:
    ids = [log.run, *(version.run for version in log.versions)]
    return any(id.startswith(tuple(runs)) for id in ids)


def _is_stale(built: datetime, revert: Revert) -> bool:
    """Whether a table that was built then has read a version other than the restored one."""
    if revert.to < revert.start:
        undone = revert.log[revert.to + 1].at
        return not undone or built >= undone
    redone = revert.log[revert.to].at
    return not redone or built < redone or built > revert.since


def _outcome(subject: _Subject, revert: Revert) -> Outcome:
    message = f"rolled back from version {revert.start} to {revert.to}: {revert.reason}"
    outcome = (
        outcome_of(subject.node, "success")
        if subject.node
        else Outcome(id=subject.id, name=subject.name, kind="source", status="success")
    )
    outcome.message, outcome.relation = message, str(subject.table)
    outcome.is_rolled_back = revert.to < revert.log.versions[-1].number
    outcome.remarks.append(f"{message[0].upper()}{message[1:].rstrip('.')}.")
    restored = revert.log[revert.to]
    if restored.rows not in (None, restored.stamp.rows):
        outcome.remarks.append(
            f"It has {counted(restored.stamp.rows, 'row')}, and was published with "
            f"{restored.rows:,}. Something else changed that version before it was replaced."
        )
    if any(version.made_by and version.notes for version, _, _ in revert.steps()):
        outcome.remarks.append(
            "What was undone counts as a missed run. The next build finds out whether that left a "
            f"gap, unless you give it up with `sluice discard {subject.name}`."
        )
    return outcome
