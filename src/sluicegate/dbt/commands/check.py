"""`check`: what is not supported, missing columns, changed ones, and each kind of remark once."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from sluicegate.core.events import Event, Note
from sluicegate.dbt.column_reports import change_lines, column_lineage
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.gate.exposures import unprotected_exposures
from sluicegate.dbt.remarks import grouped
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.summary import counted
from sluicegate.project.config_support import passed_over
from sluicegate.project.lineage.missing_columns import missing_columns
from sluicegate.project.override_support import override_remarks
from sluicegate.project.project_file import unread

_PLACED = re.compile(r"(?:(\S+\.\w+(?::\d+)?): )?(.*)", re.DOTALL)


def execute(request: Request) -> Report:
    said: list[Event] = []
    with replace(request, emit=said.append).open() as project:
        refusals = grouped((e.place, e.message) for _, e in project.refusals(thorough=True))
        remarks, engine = list(_remarks(project)), project.invocation.engine.name
        lineage = column_lineage(request, project)
        missing = missing_columns(lineage)
        state = request.path(request.options.state)
        changes = list(change_lines(lineage, state)) if state else []
    if refusals:
        request.say(f"{counted(len(refusals), 'thing')} that sluice does not support on {engine}:")
    else:
        request.say(f"sluice supports all that this project uses on {engine}.")
    for line in refusals:
        request.say(line)
    remarks += (f"{each.place}: {each.message}" for each in missing if not each.is_certain)
    if errors := [f"{each.place}: {each.message}" for each in missing if each.is_certain]:
        request.say("\n".join([f"\n{counted(len(errors), 'missing column')}:", *errors]))
    if changes:
        request.say("\n".join(["", *changes]))
    notes = [each.text for each in said if isinstance(each, Note) and each.level != "debug"]
    remarks = list(dict.fromkeys([*remarks, *notes]))
    if lines := remarks if request.options.debug else list(_by_kind(remarks)):
        request.say(
            f"\n{counted(len(lines), 'remark')}, which stop{'s' * (len(lines) == 1)} nothing:"
        )
    for line in lines:
        request.say(line)
    return Report(int(bool(refusals or errors)))


def _remarks(project: RunContext) -> Iterator[str]:
    manifest, engine = project.manifest, project.invocation.engine
    models = (node for node in manifest.nodes.values() if node.resource_type == "model")
    custom = {n.unique_id for n in models if manifest.materialization(n.config["materialized"])}
    yield from unprotected_exposures(manifest, custom)
    yield from unread(manifest.project)
    yield from passed_over(manifest)
    yield from override_remarks(manifest)
    for node in () if engine.transactional_ddl else manifest.nodes.values():
        if node.is_built and node.config.get("post-hook"):
            yield f"{node.place}: on {engine.name}, tests see the rows before post-hooks."


def _by_kind(remarks: list[str]) -> Iterator[str]:
    """Yield the first remark of each kind, with a count. Remarks of a kind differ only in names."""
    kinds = defaultdict(list)
    for remark in remarks:
        found = _PLACED.fullmatch(remark)
        assert found
        sentence = re.sub(r" Did you mean .*", "", found[2])
        kinds[re.sub(r"'[^']*'|`[^`]*`|\S*\w[_.]\w\S*|\d+", "", sentence)].append(remark)
    for first, *others in kinds.values():
        count = f" ({len(others) + 1:,} times like this. --debug lists them all.)"
        yield first + count * bool(others)
