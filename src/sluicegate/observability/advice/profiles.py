"""Tests that the data suggests: what holds of a table's first rows probably should hold of all."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sluicegate.core.errors import QueryError
from sluicegate.engines.base.relations import Column
from sluicegate.observability.advice.findings import Finding, column_entry, properties
from sluicegate.observability.advice.project_facts import ProjectFacts, generic_name
from sluicegate.observability.subjects import shown
from sluicegate.project.nodes import Node
from sluicegate.quality.privacy import privacy_of
from sluicegate.sql.types import family

FEWEST_ROWS = 20
"""In fewer, a pattern is too likely to be chance."""
MOST_VALUES = 8
ROWS_PER_VALUE = 10
MOST_COLUMNS = 500

_KEY_NAME = re.compile(r"(^|_)(id|key|code|number|no|sku|uuid)$", re.IGNORECASE)


class _Profile(NamedTuple):
    column: Column
    rows: int
    filled: int
    distinct: int


def suggested_tests(facts: ProjectFacts, most_rows: int) -> Iterator[Finding]:
    for node in facts.own("source", "seed", "model") if most_rows else ():
        if relation := facts.relation(node):
            first_rows = f"(select * from {relation} limit {most_rows}) as first_rows"
            try:
                yield from _finding(node, first_rows, facts)
            except QueryError:
                continue  # Such as a view that fails when it is read, which is for `test` to say.


def _finding(node: Node, first_rows: str, facts: ProjectFacts) -> Iterator[Finding]:
    profiles = _profiles(facts.columns(node)[:MOST_COLUMNS], first_rows, facts)
    if not profiles or profiles[0].rows < FEWEST_ROWS:
        return
    tests, evidence = {}, []
    for profile in profiles:
        name = profile.column.name
        present = set(map(generic_name, facts.tests_of(node, name)))
        found = list(_suggestions(node, profile, present, first_rows, facts))
        if found:
            tests[name] = [test for test, _ in found]
            evidence.append(f"{name} {' and '.join(fact for _, fact in found)}")
    if tests:
        quoted = facts.needing_quotes(list(tests))
        columns = [column_entry(node, c, tests[c], quoted=c in quoted) for c in tests]
        yield Finding(
            kind="suggested",
            node_id=node.unique_id,
            table_id=node.unique_id,
            title=f"The data of {shown(node)} suggests more tests",
            evidence=f"In the {profiles[0].rows:,} rows read: {'; '.join(evidence)}.",
            remedy="Add those that must always hold:",
            yaml=properties(node, {"columns": columns}),
            place=node.place,
        )


def _profiles(columns: Sequence[Column], first_rows: str, facts: ProjectFacts) -> list[_Profile]:
    counts = ["count(*)"]
    for name, kind in columns:
        quoted = facts.session.engine.quote(name)
        is_counted = _is_text(kind) or (_may_be_key(kind) and _KEY_NAME.search(name))
        counts += [f"count({quoted})", f"count(distinct {quoted})" if is_counted else "0"]
    ((rows, *found),) = facts.session.scan(f"select {', '.join(counts)} from {first_rows}").rows
    return [
        _Profile(column, rows, *found[2 * at : 2 * at + 2]) for at, column in enumerate(columns)
    ]


def _suggestions(
    node: Node, profile: _Profile, present: set[str], first_rows: str, facts: ProjectFacts
) -> Iterator[tuple[Any, str]]:
    """Each test as YAML declares it, with the fact behind it."""
    (name, kind), rows, filled, distinct = profile
    if filled == rows and "not_null" not in present:
        yield "not_null", "is never null"
    if distinct == rows and _KEY_NAME.search(name) and "unique" not in present:
        yield "unique", "never repeats"
    has_few = 1 < distinct <= min(MOST_VALUES, filled // ROWS_PER_VALUE) and _is_text(kind)
    is_open = has_few and not present & {"accepted_values", "relationships"}
    if is_open and privacy_of(facts.project.compiler).shows_column(node, name):
        quoted = facts.session.engine.quote(name)
        listing = (
            f"select distinct {quoted} from {first_rows} where {quoted} is not null order by 1"
        )
        values = [value for (value,) in facts.session.query(listing).rows]
        # A test's arguments are rendered, so a value with braces would run as a template.
        if not any("{" in value for value in values):
            yield {"accepted_values": {"arguments": {"values": values}}}, f"has {distinct} values"


def _is_text(kind: str) -> bool:
    return family(kind) == "text" or (family(kind) == "other" and kind.lower().startswith("enum"))


def _may_be_key(kind: str) -> bool:
    return _is_text(kind) or family(kind) == "integer" or kind.lower() == "uuid"
