"""Where the time of testing goes."""

from collections.abc import Iterator
from itertools import islice

from sluicegate.dbt.summary import counted
from sluicegate.history.results import latest_outcomes
from sluicegate.observability.advice.findings import Finding, declaration, properties
from sluicegate.observability.advice.project_facts import ProjectFacts
from sluicegate.project.nodes import Node
from sluicegate.quality.options import options_of

_BY_INCREMENT = {"config": {"meta": {"sluice": {"scope": "increment"}}}}


def costliest_tests(facts: ProjectFacts, top: int, slow: float) -> Iterator[Finding]:
    costs = {test_id: cost for test_id, cost in facts.costs.items() if test_id in facts.nodes}
    total = sum(cost.seconds for cost in costs.values())
    dear = (pair for pair in costs.items() if total and pair[1].seconds >= slow)
    for test_id, cost in islice(dear, top):
        test = facts.nodes[test_id]
        subject = facts.project.manifest.subject_of(test)
        latest = latest_outcomes(facts.project.history, [test_id])[test_id].findings
        if subject and _could_go_by_increment(subject, facts):
            remedy, yaml = "Test only its model's new rows:", properties(subject, _BY_INCREMENT)
        else:
            remedy = "If it need not run in every build, tag it and use --exclude tag:nightly:"
            yaml = declaration(test, subject, {"tags": ["nightly"]})
        yield Finding(
            kind="costly",
            node_id=test_id,
            table_id=subject.unique_id if subject else None,
            title=f"{test.name} takes {cost.seconds / total:.0%} of the time spent on tests",
            evidence=f"In {facts.days} days: {cost.seconds:,.2f} s over "
            f"{counted(cost.runs, 'run')}, and it found a fault in {cost.failures}."
            + (f" Last plan: {latest.plan}." if latest else ""),
            remedy=remedy,
            yaml=yaml,
            place=test.place,
            seconds=cost.seconds,
        )


def tested_in_full(facts: ProjectFacts, big: int) -> Iterator[Finding]:
    for model in facts.own("model"):
        tests = facts.tests(model)
        relation = tests and _could_go_by_increment(model, facts) and facts.relation(model)
        if not relation or (rows := facts.session.value(f"select count(*) from {relation}")) < big:
            continue
        seconds = facts.seconds(tests)
        spent = f" They took {seconds:,.2f} s in {facts.days} days." if seconds else ""
        yield Finding(
            kind="tested_in_full",
            node_id=model.unique_id,
            table_id=model.unique_id,
            title=f"{model.name} is built by increments, but tested in full",
            evidence=f"Each build runs {counted(len(tests), 'test')} on all {rows:,} rows.{spent}",
            remedy="If nothing else rewrites its old rows, test only the new ones:",
            yaml=properties(model, _BY_INCREMENT),
            place=model.place,
            seconds=seconds,
        )


def _could_go_by_increment(node: Node, facts: ProjectFacts) -> bool:
    usual = facts.project.invocation.workspace.settings.tests.scope
    is_incremental = node.config.get("materialized") == "incremental"
    return is_incremental and (options_of(node).scope or usual) == "full"
