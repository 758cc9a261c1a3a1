"""Lock the Postgres relations that a swap changes, without deadlocking their readers."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from sluicegate.core.errors import Unreachable
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.session import Session
from sluicegate.engines.postgres.deadlock_watch import waits_for, watch_for_deadlock
from sluicegate.engines.postgres.protocol import LockTimeout
from sluicegate.engines.postgres.system_catalog import ANY_DEPTH, above, oid, text

# The views that read the relations directly can be pointed at their candidates where they stand,
# unless a column changes. A materialized view must be computed again. Then all above are dropped.
_DEPTH_OF_SWAP = """
case when exists ({above} select from above join pg_class using (oid) where relkind = 'm')
    or exists (
        select from unnest(array[{oids}]::oid[], array[{candidates}]::oid[]) as pair(old, new)
        where old is not null and ({old_columns}) is distinct from ({new_columns})
    )
then {any_depth} else 1 end
"""
_COLUMNS = """
select array_agg((attname, atttypid, atttypmod, attcollation) order by attnum)::text
from pg_attribute where attrelid = {oid} and attnum > 0 and not attisdropped
"""

# In seconds. A reader looks for a deadlock when it has waited for one, and would be killed. So a
# longer attempt is watched.
_BRIEF_WAIT = 0.05
_UNWATCHED_ATTEMPT = 0.8
_MOST_NAMED = 5

_LIMITED_WAITS = """
select set_config('sluice.' || name, current_setting(name), true),
    set_config(name, ceil(seconds * 1000)::text, true)
from (values ('lock_timeout', {each}), ('statement_timeout', {in_all})) as limits(name, seconds)
"""
_USUAL_WAITS = """
select set_config(name, current_setting('sluice.' || name), true)
from (values ('lock_timeout'), ('statement_timeout')) as limits(name)
"""

# Lifting a foreign key locks both its tables.
_WANTED = """
{above}, wanted as (
    select * from above
    union all
    select tgconstrrelid, -1 from pg_trigger
    where tgrelid = any(array(select oid from above where depth = 0)) and tgconstrrelid != 0
)
"""
_HELD = """
select * from pg_locks where granted and pid != pg_backend_pid()
    and database = (select oid from pg_database where datname = current_database())
"""

# LOCK refuses materialized views, and on a view it also takes all the tables beneath. Giving a
# relation to its own owner takes the one lock and changes nothing. Reading a view's definition
# takes a shared lock on all that it reads.
_LOCK = """
declare each record; locked oid[] := array[]::oid[]; is_complete boolean;
    deepest integer := {depth};
begin
    loop
        is_complete := true;
        for each in {wanted}
        select oid, max(depth) as depth, (select relowner from pg_class c where c.oid = wanted.oid)
        from wanted where oid != all(locked) group by 1 order by {order}
        loop
            continue when each.depth < 0 and not pg_has_role(each.relowner, 'usage');
            continue when each.relowner is null;  -- It was dropped meanwhile.
            {before_each}
            execute format('alter table %s owner to %s', each.oid::regclass,
                each.relowner::regrole);
            locked := locked || each.oid;
            is_complete := false;  -- A view may have been added meanwhile.
        end loop;
        exit when is_complete;
    end loop;
    perform set_config('lock_timeout', '{brief}s', true);
    perform pg_get_viewdef(oid) from unnest(locked) as oid;
exception when query_canceled then raise lock_not_available;
end
"""
# A holder that already waits for us may look for a deadlock sooner than the watch does.
_UNLESS_DEADLOCKED = "if {} then raise lock_not_available; end if;".format(
    waits_for(f"select pid from ({_HELD}) as held where relation = each.oid", "pg_backend_pid()")
)


class _Holder(NamedTuple):
    relation: str
    pid: int
    user: str
    transaction: str


class SwapLocks:
    def __init__(
        self, session: Session, lock_wait: float, open_session: Callable[[], Session]
    ) -> None:
        self._session = session
        self._lock_wait = lock_wait
        self._open_session = open_session

    def take_for_swap(self, relations: Sequence[Relation]) -> None:
        """Lock the relations, and those of the views above that their candidates will change."""
        self.take(relations, _depth_of_swap(relations))

    def take(self, relations: Sequence[Relation], depth: int | str = ANY_DEPTH) -> None:
        """Try for all the locks, and let go of them between attempts.

        Later readers queue behind an attempt, so it is brief. But readers that overlap never leave
        a gap. When all have made way for others, the next attempt waits twice as long as they took.
        """
        since = time.monotonic()
        deadline, pause, wait = since + self._lock_wait, 0.01, _BRIEF_WAIT
        readers: set[str] = set()
        while not self._try_lock(relations, depth, wait):
            holders, now, wait = self._holders(relations), time.monotonic(), _BRIEF_WAIT
            if now > deadline:
                raise _stayed_locked(relations[0], holders, self._lock_wait)
            present = {holder.transaction for holder in holders}
            if readers.isdisjoint(present):
                if readers:
                    wait = max(wait, min(2 * (now - since), deadline - now))
                readers, since = present, now
            self._session.cancellation.sleep(random.uniform(0, pause))
            pause = min(pause * 1.5, 1)

    def _try_lock(self, relations: Sequence[Relation], depth: int | str, wait: float) -> bool:
        session, is_watched = self._session, wait > _UNWATCHED_ATTEMPT
        block = _LOCK.format(
            wanted=_WANTED.format(above=above(relations, "deepest")),
            depth=depth,
            # Most readers come from the top view down. Now and then, try another order.
            order="random()" if random.random() < 0.3 else "max(depth) desc",
            before_each=_UNLESS_DEADLOCKED if wait > _BRIEF_WAIT else "",
            brief=_BRIEF_WAIT,
        )
        limits = _LIMITED_WAITS.format(each=wait, in_all=max(wait, _UNWATCHED_ATTEMPT))
        watch = watch_for_deadlock(session, self._open_session) if is_watched else nullcontext()
        try:
            with session.savepoint(), watch:
                session.queries(limits, f"do {text(block)}", _USUAL_WAITS)
        except LockTimeout:
            return False
        return True

    def _holders(self, relations: Sequence[Relation]) -> list[_Holder]:
        rows = self._session.query(
            f"select pg_stat_clear_snapshot(); {_WANTED.format(above=above(relations))}"
            " select distinct relation::regclass::text, pid, usename, virtualtransaction"
            f" from ({_HELD}) as held join pg_stat_activity using (pid)"
            " join wanted on oid = relation order by 1, 2"
        ).rows
        return [_Holder(*row) for row in rows]


def _stayed_locked(relation: Relation, holders: Sequence[_Holder], seconds: float) -> Unreachable:
    tables = ", ".join([*dict.fromkeys(each.relation for each in holders)][:_MOST_NAMED])
    processes = [*dict.fromkeys(f"process {each.pid} ({each.user})" for each in holders)]
    by = f", lately by {', '.join(processes[:_MOST_NAMED])}" if holders else ""
    return Unreachable(
        f"{tables or f'{relation} or a table that goes with it'} stayed locked for {seconds:g} s"
        f"{by}, so nothing was published. End or pause those readers, or raise `lock_wait`."
    )


def _depth_of_swap(relations: Sequence[Relation]) -> str:
    return _DEPTH_OF_SWAP.format(
        above=above(relations),
        oids=", ".join(map(oid, relations)),
        candidates=", ".join(oid(each.aside("new")) for each in relations),
        old_columns=_COLUMNS.format(oid="old"),
        new_columns=_COLUMNS.format(oid="new"),
        any_depth=ANY_DEPTH,
    )
