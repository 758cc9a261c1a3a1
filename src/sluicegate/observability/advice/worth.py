"""Tables that nobody reads, and much-read ones that nothing tests."""

from collections.abc import Iterator, Mapping

from sluicegate.core.graph import reachable
from sluicegate.observability.advice.findings import Finding, properties
from sluicegate.observability.advice.project_facts import ProjectFacts
from sluicegate.observability.usage.table_usage import Usage, measure_usage

MUCH_READ = 10


def by_usage(facts: ProjectFacts) -> Iterator[Finding]:
    found, _ = measure_usage(facts.project, facts.session, facts.days)
    usage = {each.node_id: each for each in found}
    yield from _unused(facts, usage)
    yield from _untested(facts, usage)


def _unused(facts: ProjectFacts, usage: Mapping[str, Usage]) -> Iterator[Finding]:
    """Yield the tables that nobody reads, and that feed no exposure or table in use."""
    idle = {id for id, each in usage.items() if each.reads == 0 and each.is_exact}
    wanted = usage.keys() - idle
    wanted |= {id for id, node in facts.nodes.items() if node.resource_type == "exposure"}
    idle -= reachable(wanted, facts.project.manifest.parents)
    for model in (model for model in facts.own("model") if model.unique_id in idle):
        use = usage[model.unique_id]
        since = f" since {use.counted_since:%Y-%m-%d}" if use.counted_since else ""
        yield Finding(
            kind="unused",
            node_id=model.unique_id,
            table_id=model.unique_id,
            title=f"Nobody reads {model.name}",
            evidence=f"No query has read it, or anything built on it,{since or ' on record'}. In "
            f"{facts.days} days it took {use.build_seconds:,.2f} s to build and "
            f"{use.test_seconds:,.2f} s to test.",
            remedy="If no rarer job needs it, stop building it:",
            yaml=properties(model, {"config": {"enabled": False}}),
            place=model.place,
            seconds=use.build_seconds + use.test_seconds,
        )


def _untested(facts: ProjectFacts, usage: Mapping[str, Usage]) -> Iterator[Finding]:
    for node in facts.own("model", "source", "snapshot"):
        use = usage.get(node.unique_id)
        if use and (use.reads or 0) >= MUCH_READ and not facts.tests(node):
            readers = sorted(use.readers, key=use.readers.__getitem__, reverse=True)[:3]
            yield Finding(
                kind="used_untested",
                node_id=node.unique_id,
                table_id=node.unique_id,
                title=f"{use.name} is much read, and has no test",
                evidence=f"It was {'read' if use.is_exact else 'scanned'} {use.reads:,} times"
                + (f", most of all by {', '.join(readers)}." if readers else "."),
                remedy="Test its key, and keep half a load from its readers:",
                yaml=properties(node, {"data_tests": ["elementary.volume_anomalies"]}),
                place=node.place,
            )
