"""Give up a wait for locks before Postgres would end a deadlock by killing a reader.

A process looks for a deadlock once, when it has waited for a second, and dies if it is in one.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from sluicegate.core.errors import QueryError, Unreachable
from sluicegate.engines.base.session import Session
from sluicegate.engines.postgres.protocol import LockTimeout

_INTERVAL = 0.1

_WAITS_FOR = """
exists (
    with recursive blocker(pid) as (
        select unnest(pg_blocking_pids(pid)) from ({waiters}) as waiter(pid)
        union
        select unnest(pg_blocking_pids(pid)) from blocker
    )
    select from blocker where pid = {holder}
)
"""


def waits_for(waiters: str, holder: str) -> str:
    """Return SQL for whether a process that `waiters` selects waits for `holder`, at any remove."""
    return _WAITS_FOR.format(waiters=waiters, holder=holder)


@contextmanager
def watch_for_deadlock(session: Session, open_session: Callable[[], Session]) -> Iterator[None]:
    """Stop the session's statement, with LockTimeout, once it waits for one that waits for it."""
    pid = session.value("select pg_backend_pid()")
    is_deadlocked = f"select {waits_for(f'select {pid}', str(pid))}"
    done, interrupted = threading.Event(), threading.Event()

    def watch(watcher: Session) -> None:
        try:
            while not done.wait(_INTERVAL) and not watcher.value(is_deadlocked):
                pass
        finally:  # A wait that can no longer be watched must end too.
            if not done.is_set():
                interrupted.set()
                session.interrupt()

    try:
        watcher = open_session()
    except Unreachable as error:
        raise LockTimeout(error.message, "") from None
    with closing(watcher), ThreadPoolExecutor(1) as pool:
        pool.submit(watch, watcher)
        try:
            yield
        except QueryError as error:
            if not interrupted.is_set():
                raise
            raise LockTimeout(error.message, "") from None
        finally:
            done.set()
