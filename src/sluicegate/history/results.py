"""Queries over the results of many runs."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

import msgspec

from sluicegate.core.outcomes import Outcome, now
from sluicegate.history.runs import stamp
from sluicegate.history.store import History

_AT_ONCE = 400
_RECENT = timedelta(days=7)
_DECODER = msgspec.json.Decoder(Outcome)
_WAS_TO_RUN = (
    "not exists (select 1 from runs where runs.id = run_id"
    " and runs.kind = 'command'"
    " and runs.name in ('compile', 'show', 'docs generate', 'discard'))"
)
_WAS_RUN = f"status not in ('skipped', 'cancelled') and {_WAS_TO_RUN}"
"""Of a result: its node was built or tested, and not skipped, cancelled or only compiled."""
_IS_HERE = "coalesce(location = nullif({}, ''), true)"
"""A result from before locations were recorded counts everywhere."""


class Cost(NamedTuple):
    runs: int
    seconds: float
    failures: int
    """In how many runs it failed or warned."""


def costs_of_tests(history: History, since: datetime) -> dict[str, Cost]:
    """Return each test's cost since a time, by test id, the costliest first."""
    rows = history.execute(
        "select node_id, count(*), sum(seconds),"
        " sum(case when status in ('fail', 'warn') then 1 else 0 end) from results"
        f" where target = ? and kind = 'test' and started_at >= ? and {_WAS_RUN}"
        " group by node_id order by 3 desc, 1",
        *(history.target, stamp(since)),
    )
    return {node_id: Cost(*cost) for node_id, *cost in rows}


def seconds_spent(history: History, since: datetime) -> list[tuple[str, str, float]]:
    """Each node's id, the kind of its results, and how long those took."""
    return history.execute(
        "select node_id, kind, sum(seconds) from results"
        f" where target = ? and started_at >= ? and {_WAS_RUN} group by node_id, kind",
        *(history.target, stamp(since)),
    )


def latest_outcomes(history: History, ids: Sequence[str]) -> dict[str, Outcome]:
    """Return each node's newest outcome, at the cost of one index lookup a node."""
    stored = _newest(history, ids, "outcome", _WAS_RUN)
    return {id: _DECODER.decode(outcome) for id, outcome in stored.items()}


def published_outcomes(history: History, ids: Sequence[str]) -> dict[str, Outcome]:
    """Return each node's newest outcome, but for a test its newest on rows that were published.

    The pages and the incidents both judge a table by these.
    """
    condition = f"{_WAS_RUN} and (outcome not like ? or outcome like ?)"
    patterns = '%"is_of_unpublished":true%', '%"published":{%'
    stored = _newest(history, ids, "outcome", condition, *patterns)
    return {
        id: _DECODER.decode(outcome).without_its_batch().as_verdict_on_rows()
        for id, outcome in stored.items()
    }


def last_attempts(history: History, ids: Sequence[str]) -> dict[str, tuple[str, Outcome]]:
    """Return the id of the last run that ran or skipped each node, and the node's outcome."""
    stored = _newest(history, ids, "run_id || ' ' || outcome", _WAS_TO_RUN)
    parts = {id: text.split(" ", 1) for id, text in stored.items()}
    return {id: (run_id, _DECODER.decode(outcome)) for id, (run_id, outcome) in parts.items()}


def last_skipped(history: History, ids: Sequence[str]) -> dict[str, str]:
    """Return the nodes that their last run skipped or was cancelled before, with its status."""
    of_run = "coalesce((select runs.status from runs where runs.id = run_id), 'running')"
    value = f"case when status in ('skipped', 'cancelled') then {of_run} end"
    return _newest(history, ids, value, _WAS_TO_RUN)


def last_writes(history: History, ids: Sequence[str]) -> dict[str, Outcome]:
    """Return each node's last build that published anything. One that was reused did not."""
    was_built = "status = 'success' and (outcome like ? or outcome not like ?)"
    condition = f"({was_built} or outcome like ?) and {_WAS_TO_RUN}"
    patterns = '%"saved":null%', '%"saved":%', '%"has_published":true%'
    stored = _newest(history, ids, "outcome", condition, *patterns)
    return {id: _DECODER.decode(outcome) for id, outcome in stored.items()}


def last_published(history: History, ids: Sequence[str]) -> dict[str, datetime]:
    """Return when each node's last build that succeeded began."""
    times = _newest(history, ids, "started_at", f"status = 'success' and {_WAS_TO_RUN}")
    return {id: datetime.fromisoformat(at) for id, at in times.items()}


def last_run_elsewhere(history: History, ids: Sequence[str]) -> dict[str, str]:
    """Return the status of each node whose newest result is not at its location."""
    value = f"case when not {_IS_HERE.format('wanted.here')} then status end"
    return _newest_anywhere(history, ids, value, _WAS_RUN)


def _newest(
    history: History, ids: Sequence[str], value: str, condition: str, *parameters: str
) -> dict[str, str]:
    is_here = _IS_HERE.format("wanted.here")
    return _newest_anywhere(history, ids, value, f"{is_here} and {condition}", *parameters)


def _newest_anywhere(
    history: History, ids: Sequence[str], value: str, condition: str, *parameters: str
) -> dict[str, str]:
    found: dict[str, str] = {}
    for start in range(0, len(ids), _AT_ONCE):
        wanted = [(id, history.locations.get(id, "")) for id in ids[start : start + _AT_ONCE]]
        rows = history.execute(
            f"with wanted (id, here) as (values {', '.join(['(?, ?)'] * len(wanted))})"
            f" select id, (select {value} from results where target = ? and node_id = wanted.id"
            f"  and {condition} order by started_at desc limit 1) from wanted",
            *(*chain(*wanted), history.target, *parameters),
        )
        found |= {id: stored for id, stored in rows if stored}
    return found


def past_outcomes(history: History, id: str, limit: int) -> list[Outcome]:
    """Return a node's newest `limit` outcomes, oldest first."""
    rows = history.execute(
        f"select outcome from results where target = ? and node_id = ? and {_WAS_RUN}"
        f" and {_IS_HERE.format('?')} order by started_at desc limit ?",
        *(history.target, id, history.locations.get(id, ""), limit),
    )
    return [_DECODER.decode(outcome) for (outcome,) in reversed(rows)]


def steps_between(history: History, start: datetime, end: datetime) -> list[Outcome]:
    """Return the outcomes of the pipeline steps that succeeded, newest first."""
    rows = history.execute(
        "select outcome from results where target = ? and kind = 'step' and status = 'success'"
        " and started_at between ? and ? order by started_at desc",
        *(history.target, stamp(start), stamp(end)),
    )
    return [_DECODER.decode(outcome) for (outcome,) in rows]


def recently_run(history: History) -> list[str]:
    rows = history.execute(
        "select distinct node_id from results where target = ? and kind <> 'step'"
        " and started_at > ?",
        *(history.target, stamp(now() - _RECENT)),
    )
    return [id for (id,) in rows]


def names_with_results(history: History) -> dict[str, str]:
    """The name of each node that has ever run, by its id."""
    listing = "select distinct node_id, name from results where target = ?"
    return dict(history.execute(listing, history.target))


def tallies(history: History, run_id: str) -> dict[str, int]:
    """How many of a run's results have each status."""
    listing = "select status, count(*) from results where run_id = ? group by status order by 1"
    return dict(history.execute(listing, run_id))
