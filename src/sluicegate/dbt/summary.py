"""The closing summary, as plain text that suits a terminal, a log and an email."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from sluicegate.core.outcomes import Findings, Outcome
from sluicegate.core.text_tables import as_table

_MOST_PROBLEMS = 50
_LONGEST_QUERY = 2000
_COUNTED = {
    "success": "succeeded",
    "pass": "passed",
    "reused": "reused",
    "warn": "warned",
    "fail": "failed",
    "held": "held",
    "gap": "with a gap",
    "error": "errored",
    "cancelled": "cancelled",
    "skipped": "skipped",
}


def verdict_of(outcome: Outcome) -> str:
    if outcome.saved is not None:
        return "reused"
    return "held" if outcome.held_in else "gap" if outcome.gap else outcome.status


def counted(number: int, noun: str) -> str:
    plural = re.sub("y$", "ie", noun).replace("ysis", "yse") + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def tally(outcomes: Sequence[Outcome]) -> str:
    counts = Counter(map(verdict_of, outcomes))
    parts = [f"{counts[verdict]:,} {word}" for verdict, word in _COUNTED.items() if counts[verdict]]
    if rows := sum(outcome.quarantined for outcome in outcomes):
        parts.append(f"{counted(rows, 'row')} quarantined")
    if counts["reused"]:
        parts.append(f"{sum(outcome.saved or 0 for outcome in outcomes):,.1f}s of work saved")
    return ", ".join(parts) or "nothing to do"


def summarize(outcomes: Sequence[Outcome]) -> str:
    notable = [o for o in outcomes if o.failed or o.status == "warn" or o.remarks or o.gap]
    notable.sort(key=lambda o: (not o.exposed_to, not (o.failed or o.gap), bool(o.held_in)))
    blocks = [_block(outcome) for outcome in notable[:_MOST_PROBLEMS]]
    if len(notable) > _MOST_PROBLEMS:
        blocks.append(f"{len(notable) - _MOST_PROBLEMS:,} more are in run_results.json.")
    skipped = [
        o.name
        for o in outcomes
        if o.status == "skipped" and o.kind in ("model", "snapshot") and not o.message
    ]
    with_group = Counter(
        o.message for o in outcomes if o.status == "skipped" and o.message.startswith("held with")
    )
    is_held = any(outcome.held_in for outcome in outcomes)
    advice = "Releasing the one at fault publishes them all." if is_held else "Build them again."
    blocks += (
        f"{counted(count, 'node')} not at fault {'is' if count == 1 else 'are'} {why}. " + advice
        for why, count in with_group.items()
    )
    if skipped:
        more = f" and {len(skipped) - 8:,} more" if len(skipped) > 8 else ""
        blocks.append(f"Not built: {', '.join(skipped[:8])}{more}.")
    return "\n\n".join([*blocks, f"{tally(outcomes).capitalize()}."])


def as_markdown(outcomes: Sequence[Outcome]) -> str:
    """For a pull request. Names and data stay inside a fence."""
    built = [o for o in outcomes if o.kind in ("model", "seed", "snapshot")]
    table = as_table(
        ["", "node", "time"], ((verdict_of(o), o.name, f"{o.seconds:.1f}s") for o in built[:200])
    )
    text = f"{table}\n\n{summarize(outcomes)}" if built else summarize(outcomes)
    return f"### sluice: {tally(outcomes)}\n\n{fenced(text)}"


def fenced(text: str) -> str:
    """Return a block of Markdown that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}\n"


def _block(outcome: Outcome) -> str:
    label = (
        "NOTE"
        if verdict_of(outcome) in ("success", "pass", "reused")
        else verdict_of(outcome).upper()
    )
    where = f" ({outcome.place})" if outcome.place else ""
    body = textwrap.indent("\n".join([*_details(outcome), *outcome.remarks]), "  ")
    return f"{label} {outcome.name}{where}\n{body}".rstrip()


def _details(outcome: Outcome) -> Iterator[str]:
    if outcome.exposed_to:
        yield outcome.exposed_to
    if outcome.held_in:
        yield from _hold(outcome)
    elif outcome.gap:
        yield f"The table has a gap: {outcome.gap}."
        yield f"  sluice backfill {outcome.name}   runs what it missed. --dry-run only counts"
        yield f"  sluice discard {outcome.name}    gives the gap up"
    elif outcome.kind == "test" and outcome.findings and outcome.status in ("fail", "warn"):
        yield from _findings(outcome, outcome.findings)
    elif outcome.status not in ("success", "pass"):
        yield outcome.message


def _findings(outcome: Outcome, found: Findings) -> Iterator[str]:
    scope = " in the new rows" if found.scope == "increment" else ""
    rows = counted(found.bad_rows or found.failures, "bad row")
    usual_threshold = outcome.message.endswith("!= 0)")
    if not outcome.sql:  # An anomaly has no rows to count.
        yield outcome.message
    else:
        yield f"{rows}{scope}." if usual_threshold else f"{rows}{scope}: {outcome.message}"
    for sample in found.sample:
        yield f"  {'null' if sample.value is None else sample.value}: {counted(sample.rows, 'row')}"
    stored = found.failures_table and f"select * from {found.failures_table}"
    queries = [_tidy(each) for each in (_whole_rows(found), stored or outcome.sql) if each]
    if query := next((each for each in queries if len(each) <= _LONGEST_QUERY), None):
        yield "To see them all:"
        yield textwrap.indent(query, "  ")
    elif queries:
        yield "The query that shows them all is in run_results.json."
    if stored and query != stored:
        yield f"The test's own result is stored in {found.failures_table}."


def _whole_rows(found: Findings) -> str | None:
    query, columns = found.rows_query, found.shown_columns
    if not query or columns is None:
        return query
    return f"select {', '.join(columns)} from (\n{query}\n) as failing" if columns else None


def _hold(outcome: Outcome) -> Iterator[str]:
    reason = outcome.message.removeprefix("held: ").rstrip(".")
    yield f"Not published: {reason}."
    seen = "Readers still see what they saw before. "
    seen = "Its other batches were published. " if outcome.has_published else seen
    yield f"{'' if outcome.exposed_to else seen}The rejected rows are in {outcome.held_in}."
    yield "Fix the data and build again, or:"
    if outcome.can_release:
        yield f'  sluice release {outcome.name} --reason "..."   publishes them anyway'
    yield f"  sluice discard {outcome.name}                  drops them"


def _tidy(sql: str) -> str:
    return re.sub(r"\n\s*\n", "\n", textwrap.dedent(sql)).strip()
