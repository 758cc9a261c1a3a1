"""Finds the steps whose links can never hold together."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import combinations

from sluicegate.pipelines.spec.definition import Link, Pipeline, Step

Needs = dict[str, frozenset[str]]
"""How each of some earlier steps must have ended."""


def dead_links(pipeline: Pipeline) -> Iterator[tuple[Step, str]]:
    """Yield each step that can never run, or has a link that cannot start it, with the reason.

    A step that only follows one that never runs is left out, since the cause is not there.
    """
    needs: dict[str, Needs] = {}
    for step_id in TopologicalSorter(pipeline.waits_for).static_order():
        step = pipeline.steps[step_id]
        of_link = {
            link: needs[link.step] | {link.step: link.statuses}
            for link in (*step.all_of, *step.any_of)
        }
        required = _all(*(of_link[link] for link in step.all_of))
        ways = {link: _all(required, of_link[link]) for link in step.any_of}
        open_ways = [way for way in ways.values() if all(way.values())]
        if not all(required.values()):
            yield step, f"'{step.id}' can never run: {_clash(step.all_of, of_link)}"
            needs[step_id] = {}
            continue
        for link in (link for link, way in ways.items() if way not in open_ways):
            reason = _clash([*step.all_of, link], of_link)
            yield step, f"the link {link} can never start '{step.id}': {reason}"
        needs[step_id] = _any(*open_ways) if open_ways else required


def _all(*each: Needs) -> Needs:
    joined: Needs = {}
    for needs in each:
        joined |= needs | {step: needs[step] & joined[step] for step in needs.keys() & joined}
    return joined


def _any(first: Needs, *others: Needs) -> Needs:
    shared = set(first).intersection(*others)
    return {step: first[step].union(*(other[step] for other in others)) for step in shared}


def _clash(links: list[Link], of_link: dict[Link, Needs]) -> str:
    """Name two links that exclude each other. There are two, since a step has two ends."""
    return next(
        f"it needs both {one} and {other}, so '{step}' would have to succeed and fail."
        for one, other in combinations(links, 2)
        for step, statuses in sorted(_all(of_link[one], of_link[other]).items())
        if not statuses
    )
