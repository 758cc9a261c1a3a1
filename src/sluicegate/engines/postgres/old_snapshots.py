"""Find and wait for readers whose snapshots are older than a candidate's rows.

Names are looked up outside of snapshots, so after a swap such a reader finds the new table, empty.
"""

import time
from typing import NamedTuple

from sluicegate.core.errors import Unreachable
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session

BRIEF_WAIT = 1.0
"""Seconds for which a publish waits for old readers before it copies the rows instead."""

# Only these columns of other roles' processes are visible to an ordinary role. Autovacuum has no
# user. A process with our role and application name is sluice, which reads at READ COMMITTED.
_OTHERS = """
select pg_stat_clear_snapshot();
select {columns} from pg_stat_get_activity(null) a, pg_stat_get_activity(pg_backend_pid()) own
where a.datid = own.datid and a.backend_xmin is not null and a.usesysid is not null
    and (a.usesysid, a.application_name) != (own.usesysid, own.application_name)
"""

_READERS = (
    _OTHERS.format(
        columns="a.pid, pg_get_userbyid(a.usesysid),"
        " (select min(virtualtransaction) from pg_locks where pid = a.pid),"
        " own.pid = any(pg_blocking_pids(a.pid))"
    )
    + "and a.pid not in (select pid from pg_stat_progress_vacuum union all"
    " select pid from pg_stat_progress_analyze union all select pid from pg_stat_replication) "
)


class Reader(NamedTuple):
    pid: int
    user: str
    transaction: str


class OldSnapshots:
    def __init__(self, session: Session, lock_wait: float) -> None:
        self._session = session
        self._lock_wait = lock_wait
        self.before_locks: set[Reader] | None = None
        """The readers at the time of `lock_for_swap`, if this transaction has called it."""

    def readers(self) -> set[Reader]:
        """Return the transactions of other programs that have a snapshot."""
        return set(self._find()) if self._may_have_readers() else set()

    def older_than(self, candidate: Relation) -> set[Reader]:
        if not self._may_have_readers():
            return set()
        newest_row = f"select min(age(xmin)) from {candidate}"
        return set(self._find(f"and age(a.backend_xmin) >= ({newest_row})"))

    def _may_have_readers(self) -> bool:
        """Usually there are none, which this finds far more cheaply than the full query."""
        return bool(self._session.query(_OTHERS.format(columns="1")).rows)

    def wait_briefly(self, readers: set[Reader]) -> set[Reader]:
        return self._wait(readers, min(BRIEF_WAIT, self._lock_wait))

    def wait_or_fail(self, readers: set[Reader], target: Relation) -> None:
        if left := self._wait(readers, self._lock_wait):
            names = ", ".join(f"process {pid} ({user})" for pid, user, _ in sorted(left))
            raise Unreachable(
                f"{names} began reading before {target} was rebuilt, and would see it empty. Its "
                "rows cannot be replaced in place this time, so nothing was published. "
                "End that transaction, or raise `lock_wait`."
            )

    def _wait(self, readers: set[Reader], seconds: float) -> set[Reader]:
        """Return those that remain. One that waits for our locks will not end, so stop then."""
        deadline, pause = time.monotonic() + seconds, 0.01
        while readers:
            waits_for_us = self._find()
            readers = readers & set(waits_for_us)
            if not readers or any(map(waits_for_us.get, readers)) or time.monotonic() > deadline:
                break
            self._session.cancellation.sleep(pause)
            pause = min(pause * 1.5, 1)
        return readers

    def _find(self, condition: str = "") -> dict[Reader, bool]:
        """Return each reader, and whether it waits for a lock of ours."""
        rows = self._session.query(_READERS + condition).rows
        return {Reader(*reader): is_blocked for *reader, is_blocked in rows}
