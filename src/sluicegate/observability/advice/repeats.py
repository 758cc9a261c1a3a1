"""Tests that cannot fail unless the same test has already failed upstream."""

import json
from collections.abc import Iterator
from typing import Any

from sluicegate.core.errors import SluiceError
from sluicegate.observability.advice.findings import Finding, declaration
from sluicegate.observability.advice.project_facts import ProjectFacts, bare, generic_name
from sluicegate.observability.subjects import shown
from sluicegate.project.nodes import Node
from sluicegate.quality.thresholds import COUNT, Thresholds
from sluicegate.sql.analysis.origin import Origin
from sluicegate.workspace.analysis_cache import AnalysisCache

# What else than a changed value can break each test. Fewer rows break none of them.
_NULLS = {"not_null", "expect_column_values_to_not_be_null", "expect_column_values_to_be_in_set"}
_REPEATS = {"unique", "expect_column_values_to_be_unique"}
_NEITHER = {
    *("accepted_values", "accepted_range", "not_accepted_values", "not_empty_string"),
    *("relationships", "expect_column_values_to_be_between", "expect_column_values_to_match_regex"),
}
_STRICT = Thresholds(COUNT, "!= 0", "!= 0", None)


def repeated_tests(facts: ProjectFacts) -> Iterator[Finding]:
    workspace, dialect = facts.project.invocation.workspace, facts.session.engine.dialect
    origins = AnalysisCache(workspace, dialect, "origins", dict[str, Origin], _trace)
    for model in facts.own("model"):
        tests = [t for t in facts.tests(model) if generic_name(t) in _NULLS | _REPEATS | _NEITHER]
        # An incremental model keeps rows that its parent has lost, and a hook may change any.
        is_a_copy = model.config.get("materialized") in ("table", "view", "ephemeral")
        if not (tests and is_a_copy and model.language == "sql") or model.config.get("post-hook"):
            continue
        parents = {
            (r.database, r.schema, r.name): node
            for node in facts.project.manifest.stored_parents(model)
            if (r := facts.relation(node))
        }
        try:
            sql = facts.project.compiler.context(model, None).compile()
        except SluiceError:
            continue  # Rendering it would run the project's statements, which advice must not.
        tables = [(table, [c.name for c in facts.columns(node)]) for table, node in parents.items()]
        traced = origins(f"{json.dumps(tables)}\n{sql}")
        for test in tests:
            origin = traced.get(bare(test.column_name or ""))
            if origin and _survives(test, origin):
                yield from _finding(test, model, parents[origin.table], origin, facts)


def _trace(question: str, dialect: str) -> dict[str, Origin]:
    """The question's first line has the tables and their columns, and the rest is the query."""
    from sluicegate.sql.lineage import origins

    tables, _, sql = question.partition("\n")
    return origins(sql, {tuple(table): columns for table, columns in json.loads(tables)}, dialect)


def _survives(test: Node, origin: Origin) -> bool:
    name = generic_name(test)
    return not (name in _NULLS and origin.adds_nulls) and not (
        name in _REPEATS and origin.repeats_rows
    )


def _finding(
    test: Node, model: Node, parent: Node, origin: Origin, facts: ProjectFacts
) -> Iterator[Finding]:
    for upstream in facts.tests_of(parent, origin.column):
        if _question(upstream) == _question(test) and _is_strict(upstream, facts):
            yield Finding(
                kind="repeated",
                node_id=test.unique_id,
                table_id=model.unique_id,
                title=f"{test.name} repeats a test upstream",
                evidence=f"{model.name}.{test.column_name} is {shown(parent)}.{origin.column} "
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
