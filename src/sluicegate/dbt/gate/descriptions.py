"""Holds and gaps in words, for the terminal, the web app and incidents alike."""

from collections.abc import Sequence

from sluicegate.dbt.summary import counted
from sluicegate.publish.gaps import Note
from sluicegate.publish.holds import Held, Hold


def why_held(hold: Hold, among: Sequence[Held]) -> str:
    """`among` has all the holds of its table."""
    if not hold.node_id:
        return "its record cannot be read"
    if hold.state == "waiting":
        if any(other.at < hold.at and other.state != "leftover" for _, other in among):
            return "waits behind an earlier batch, and is not tested yet"
        return "is not tested yet, and goes through the gate next"
    if hold.state == "leftover":
        return "left over: a later batch lacked these rows"
    if not hold.is_at_fault:
        return f"held with the rest of {hold.group}"
    tests = ", ".join(hold.tests) or "rows repeat, or lack a key"
    before = f"rows that are already published fail {', '.join(hold.failed_before)}"
    if hold.adds_no_failure:
        return f"this batch is not at fault: {before}"
    if hold.failed_before:
        return f"{tests}; {before} too"
    return f"{tests}; readers see the failing rows" if hold.is_exposed else tests


def what_was_missed(name: str, notes: Sequence[Note]) -> str:
    runs = {repr((each.run.variables, each.run.flags, each.run.day)) for each in notes}
    missed = f"missed {counted(len(runs), 'run')}"
    if any(note.run.is_gap for note in notes):
        return f"has a gap: it {missed}. `sluice backfill {name}` fills it"
    return f"{missed}. Its next build finds out whether that left a gap"
