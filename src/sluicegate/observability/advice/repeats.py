"""Tests that cannot fail unless the same test has already failed upstream."""

from collections.abc import Iterator
from typing import Any

from sluicegate.observability.advice.findings import Finding, declaration
from sluicegate.observability.advice.project_facts import ProjectFacts, bare, generic_name
from sluicegate.observability.subjects import shown
from sluicegate.project.lineage.graph import ColumnLineage
from sluicegate.project.nodes import Node
from sluicegate.quality.thresholds import COUNT, Thresholds
from sluicegate.sql.lineage.trails import Trail

# What else than a changed value can break each test. Fewer rows break none of them.
_NULLS = {"not_null", "expect_column_values_to_not_be_null", "expect_column_values_to_be_in_set"}
_REPEATS = {"unique", "expect_column_values_to_be_unique"}
_NEITHER = {
    *("accepted_values", "accepted_range", "not_accepted_values", "not_empty_string"),
    *("relationships", "expect_column_values_to_be_between", "expect_column_values_to_match_regex"),
}
_STRICT = Thresholds(COUNT, "!= 0", "!= 0", None)


def repeated_tests(facts: ProjectFacts) -> Iterator[Finding]:
    lineage = ColumnLineage(facts.project.manifest, facts.project.invocation, facts.columns)
    for model in facts.own("model"):
        tests = [t for t in facts.tests(model) if generic_name(t) in _NULLS | _REPEATS | _NEITHER]
        # An incremental model keeps rows that its parent has lost, and a hook may change any.
        is_a_copy = model.config.get("materialized") in ("table", "view", "ephemeral")
        if not (tests and is_a_copy and model.language == "sql") or model.config.get("post-hook"):
            continue
        for test in tests:
            if origin := _origin(test, model, bare(test.column_name or ""), lineage):
                yield from _finding(test, model, *origin, facts)


def _origin(
    test: Node, model: Node, column: str, lineage: ColumnLineage
) -> tuple[Node, str] | None:
    """Return the stored column whose passing of `test` means that the model's column passes."""
    trail = lineage.traced(model).columns.column(column)
    if not (trail and _survives(test, trail)):
        return None
    [edge] = trail.edges
    parent = lineage.manifest.nodes[edge.table]
    return (
        _origin(test, parent, edge.column, lineage)
        if parent.is_ephemeral
        else (parent, edge.column)
    )


def _survives(test: Node, trail: Trail) -> bool:
    name = generic_name(test)
    is_broken = (name in _NULLS and trail.adds_nulls) or (name in _REPEATS and trail.repeats_rows)
    return trail.is_copy and not is_broken


def _finding(
    test: Node, model: Node, parent: Node, column: str, facts: ProjectFacts
) -> Iterator[Finding]:
    for upstream in facts.tests_of(parent, column):
        if _question(upstream) == _question(test) and _is_strict(upstream, facts):
            yield Finding(
                kind="repeated",
                node_id=test.unique_id,
                table_id=model.unique_id,
                title=f"{test.name} repeats a test upstream",
                evidence=f"{model.name}.{test.column_name} is {shown(parent)}.{column} "
                f"unchanged, and {upstream.name} ({upstream.place}) already tests that.",
                remedy=f"Unless it is there to catch a later change to {model.name}, turn it off:",
                yaml=declaration(test, model, {"enabled": False}),
                place=test.place,
                seconds=facts.seconds([test]),
            )
            return


def _question(test: Node) -> tuple[str, dict[str, Any]]:
    arguments = test.test_metadata.kwargs if test.test_metadata else {}
    return generic_name(test), {
        k: v for k, v in arguments.items() if k not in ("model", "column_name")
    }


def _is_strict(test: Node, facts: ProjectFacts) -> bool:
    """Whether one bad row anywhere in its table stops what is downstream."""
    narrowed = test.config.get("where") or _question(test)[1].get("row_condition")
    return (
        not narrowed and Thresholds.of(test.config) == _STRICT and facts.project.tester.blocks(test)
    )
