"""Find the columns that models, tests and contracts name, and that their tables lack."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from sluicegate.core.errors import Place, did_you_mean
from sluicegate.project.elementary import is_monitor
from sluicegate.project.lineage.graph import ColumnLineage
from sluicegate.project.lineage.links import has_query
from sluicegate.project.nodes import Node
from sluicegate.sql.lineage.trails import Missing


class MissingColumn(NamedTuple):
    place: Place
    message: str
    is_certain: bool


def missing_columns(lineage: ColumnLineage) -> list[MissingColumn]:
    found: list[MissingColumn] = []
    for node in lineage.manifest.nodes.values():
        if has_query(node) and not is_monitor(node):
            traced = lineage.traced(node)
            queries = lineage.sql.get(node.unique_id, [])
            found += (_report(each, _place(each, node, queries)) for each in traced.missing)
            found += _broken_contract(node, lineage)
    return sorted(
        set(found), key=lambda each: (each.place.file, each.place.line or 0, each.message)
    )


def _broken_contract(node: Node, lineage: ColumnLineage) -> Iterator[MissingColumn]:
    if node.resource_type == "model" and node.contract["enforced"]:
        columns = lineage.traced(node).columns
        for name, declared in node.columns.items():
            if not columns.column(name := name.strip('"`').lower()):
                missing = Missing(name, 0, (node.shown_name,), (*columns.named,), columns.caveat)
                yield _report(missing, declared.place or node.place, " for its contract")


def _report(missing: Missing, place: Place, purpose: str = "") -> MissingColumn:
    where = f" in {' or '.join(missing.tables)}" if missing.tables else ""
    unless = f", unless {missing.caveat}" if missing.caveat else ""
    hint = did_you_mean(missing.name, missing.others)
    kind, where = ("table or alias", " in this query") if missing.is_table else ("column", where)
    message = f"there is no {kind} '{missing.name}'{where}{purpose}{unless}.{hint}"
    return MissingColumn(place, message, not missing.caveat)


def _place(missing: Missing, node: Node, queries: list[str]) -> Place:
    """Return the line of the node's file that is most like the rendered line with the name."""
    word = re.compile(rf"(?<!\w){re.escape(missing.name)}(?!\w)", re.IGNORECASE)
    rendered = (sql.split("\n")[missing.line - 1 : missing.line] for sql in queries)
    seen = next((line for lines in rendered for line in lines if word.search(line)), missing.name)
    written = enumerate(node.raw_code.split("\n") if not node.test_metadata else [])
    likeness = {
        at: (SequenceMatcher(None, line, seen).ratio(), -abs(at + 1 - missing.line))
        for at, line in written
        if word.search(line)
    }
    start = node.code_place
    return Place(start.file, (start.line or 1) + max(likeness, key=likeness.__getitem__, default=0))
