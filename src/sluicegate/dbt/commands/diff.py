"""`diff`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from sluicegate.core.errors import UsageError
from sluicegate.dbt.commands.versions import loaded_table, stored_node, stored_nodes
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.diff.records import TableDiff
from sluicegate.dbt.diff.release import diff_release
from sluicegate.dbt.diff.rollback import diff_rollback
from sluicegate.dbt.diff.state import StateDiff
from sluicegate.dbt.diff.text import as_text
from sluicegate.dbt.gate.held import all_holds, name_of, node_named, site_of
from sluicegate.dbt.request import Report, Request
from sluicegate.sql.statements import split_list


def execute(request: Request) -> Report:
    options, state = request.options, request.path(request.options.state)
    is_pending = options.held or options.version is not None
    if options.held and options.version is not None:
        raise UsageError("give --held or --version, not both.")
    if is_pending and (len(options.select) != 1 or options.exclude or options.selector):
        raise UsageError("--held and --version take one model, as in `sluice diff orders --held`.")
    if not (is_pending or state):
        raise UsageError(
            "say what to compare with: --state DIR, the folder of another target's manifest.json, "
            "or a model with --held or --version N."
        )
    with request.open() as project:
        dialect = project.invocation.engine.dialect
        key = [part for each in options.key for part in split_list(each, dialect)]
        if state and not is_pending:
            diffs = _against_state(request, project, state, key)
        else:
            diffs = [_pending(request, project, key)]
    matched = [each for each in diffs if each.rows and each.status != "new"]
    if key and matched and all(each.key != key for each in matched):
        raise UsageError(
            f"no table has --key {', '.join(key)} on both sides. Name columns that both have."
        )
    request.say(json.dumps(msgspec.to_builtins(diffs)) if options.json else as_text(diffs))
    statuses = {each.status for each in diffs}
    return Report(int("failed" in statuses or (statuses == {"skipped"} and not is_pending)))


def _against_state(
    request: Request, project: RunContext, state: Path, key: Sequence[str]
) -> list[TableDiff]:
    diff, options, nodes = StateDiff(project, state, key), request.options, project.manifest.nodes
    # A node that is gone cannot be selected, but it is among the changes that `state:` asks for.
    is_whole = not (options.select or options.selector) or "state:" in " ".join(options.select)
    removed = [id for id in diff.removed() if is_whole or name_of(id) in options.select]
    gone = {name_of(id) for id in removed if id not in nodes}
    rest = msgspec.structs.replace(options, select=[w for w in options.select if w not in gone])
    is_all_gone = options.select and not rest.select
    chosen = set() if is_all_gone else replace(request, options=rest).choose(project)
    ids = {id for id in chosen if nodes[id].is_built}.union(removed)
    if not ids and not is_whole:
        raise UsageError(
            "the selection has no table or view, and an ephemeral model has no rows of its own. "
            "Try it with `sluice ls`."
        )
    return diff.run(ids)


def _pending(request: Request, project: RunContext, key: Sequence[str]) -> TableDiff:
    (name,), version = request.options.select, request.options.version
    if version is None:
        holds = all_holds(project)
        node = node_named(project, name, holds, "is not held")
        site_of(project, node, holds[node.unique_id][-1])  # It refuses a model that was renamed.
        return diff_release(project, node, key)
    is_node = any(name.removeprefix("source:") == name_of(id) for id in project.manifest.nodes)
    with project.session() as session:
        table = None if is_node else loaded_table(project, session, name)
    # By any name, a node's table keeps the node's `samples: false`.
    owners = (n for n in stored_nodes(project) if project.compiler.relation(n) == table)
    subject = next(owners, table) if table else stored_node(project, name)
    return diff_rollback(project, subject, version, key)
