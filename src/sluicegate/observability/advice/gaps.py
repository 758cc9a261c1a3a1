"""Keys and sources that nothing tests."""

from collections.abc import Iterator
from typing import Any

from sluicegate.engines.base.relations import Column
from sluicegate.observability.advice.findings import Finding, column_entry, properties
from sluicegate.observability.advice.project_facts import ProjectFacts, bare, generic_name
from sluicegate.observability.subjects import shown
from sluicegate.project.nodes import Node
from sluicegate.quality.freshness import has_freshness
from sluicegate.sql.types import TIMES, family


def untested_keys(facts: ProjectFacts) -> Iterator[Finding]:
    for node in facts.own("model", "seed"):
        key, why = _key(node, facts.columns(node))
        if not key or has_key_test(node, facts):
            continue
        keys: dict[str, Any] = {"columns": [_key_entry(node, key[0], facts)]}
        if len(key) > 1:
            combination = {"arguments": {"combination_of_columns": key}}
            keys = {"data_tests": [{"dbt_utils.unique_combination_of_columns": combination}]}
        yield Finding(
            kind="untested_key",
            node_id=node.unique_id,
            table_id=node.unique_id,
            title=f"The key of {node.name} has no test",
            evidence=f"{', '.join(key)} {why}, and nothing tests that the rows are unique.",
            remedy="Add:",
            yaml=properties(node, keys),
            place=node.place,
        )


def untested_sources(facts: ProjectFacts) -> Iterator[Finding]:
    for source in facts.own("source"):
        readers = [
            facts.nodes[child] for child in facts.project.manifest.children[source.unique_id]
        ]
        if not readers or facts.tests(source) or has_freshness(source):
            continue
        columns = facts.columns(source)
        key = _key(source, columns)[0]
        keys: dict[str, Any] = {}
        if dated := [name for name, kind in columns if family(kind) in TIMES]:
            stale = {"warn_after": {"count": 1, "period": "day"}}
            is_quoted = facts.needing_quotes(dated[-1:])
            field = facts.session.engine.quote(dated[-1]) if is_quoted else dated[-1]
            keys["config"] = {"loaded_at_field": field, "freshness": stale}
        if key:
            keys["columns"] = [_key_entry(source, key[0], facts)]
        not_empty = {
            "dbt_expectations.expect_table_row_count_to_be_between": {"arguments": {"min_value": 1}}
        }
        yield Finding(
            kind="untested_source",
            node_id=source.unique_id,
            table_id=source.unique_id,
            title=f"The source {shown(source)} has no test",
            evidence=f"It has no freshness either, and is read by {readers[0].name}"
            + (f" and {len(readers) - 1:,} more." if readers[1:] else "."),
            remedy="Start with:",
            yaml=properties(source, keys or {"data_tests": [not_empty]}),
            place=source.place,
        )


def has_key_test(node: Node, facts: ProjectFacts) -> bool:
    return any("unique" in (generic_name(test) or test.name) for test in facts.tests(node))


def _key_entry(node: Node, key: str, facts: ProjectFacts) -> dict[str, Any]:
    """A `unique_key` is SQL already. Only a name from the warehouse may lack its quotes."""
    is_stored = key in dict(facts.columns(node)) and not node.config.get("unique_key")
    quoted = is_stored and bool(facts.needing_quotes([key]))
    return column_entry(node, key, ["unique", "not_null"], quoted=quoted)


def _key(node: Node, columns: list[Column]) -> tuple[list[str], str]:
    """Return a node's likely key, and the reason for the guess."""
    # Under delete+insert a `unique_key` may name a partition, whose rows share it.
    declared = node.config.get("unique_key")
    if declared and node.config.get("incremental_strategy") != "delete+insert":
        return [declared] if isinstance(declared, str) else list(declared), "is its unique_key"
    noun = node.name.lower().rpartition("_")[2].removesuffix("s")
    for name in [column.name for column in columns] or list(node.columns):
        if bare(name) in ("id", f"{noun}_id", f"{noun}_key"):
            return [name], "is named like its key"
    return [], ""
