"""A publication on Postgres gets its locks among busy readers, and none of them fails."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from sluicegate.core.errors import SluiceError
from sluicegate.engines.postgres import deadlock_watch
from support.swaps import named, stage, swap_together


@pytest.fixture
def session(pg_shop):
    with pg_shop.warehouse() as warehouse, warehouse.session() as session:
        session.run("create table a as select 1 as id; create table b as select 1 as id")
        yield session


@contextmanager
def reading(connect, *selects):
    """Repeat each query on a connection of its own. Gives the rows that any of them saw."""
    done, seen = threading.Event(), set()

    def read(reader, select):
        while not done.is_set():
            seen.add(tuple(reader.execute(f"select {select}").fetchall()))

    with ThreadPoolExecutor(len(selects)) as pool:
        readers = [pool.submit(read, connect(), select) for select in selects]
        try:
            yield seen
        finally:
            done.set()
    for reader in readers:
        reader.result()


def await_waiter(connection, table):
    waiters = f"select 1 from pg_locks where not granted and relation = '{table}'::regclass"
    while not connection.execute(waiters).fetchall():
        time.sleep(0.01)


def test_readers_of_several_tables_see_them_change_together_and_never_deadlock(session, connect):
    session.run("create view v as select a.id as x, b.id as y from a, b")
    selects = ("a.id - b.id from a, b", "a.id - b.id from b, a", "x - y from b, v")
    with reading(connect, *selects) as seen:
        for id in range(2, 12):
            stage(session, "a", f"select {id} as id")
            stage(session, "b", f"select {id} as id")
            swap_together(session, "a", "b")
    assert seen == {((0,),)}


def test_readers_that_always_overlap_do_not_keep_a_table_from_being_published(session, connect):
    """Each reader stays until another has its lock, or waits for it behind the publication."""
    session.run("create view v as table a")
    stage(session, "a")
    done = threading.Event()

    def relay(current, following):
        while not done.is_set():
            started = pool.submit(following.execute, "begin; select from v")
            time.sleep(0.3)
            current.execute("commit")
            started.result()
            current, following = following, current
        current.execute("commit")

    first = connect()
    first.execute("begin; select from v")
    with ThreadPoolExecutor(2) as pool:
        readers = pool.submit(relay, first, connect())
        try:
            swap_together(session, "a")
        finally:
            done.set()
            readers.result()
    assert session.value("select id from v") == 2


def test_one_long_reader_does_not_make_the_others_queue(session, connect, monkeypatch):
    locks, waits = session._locks, []
    try_lock = locks._try_lock
    monkeypatch.setattr(locks, "_lock_wait", 1)
    monkeypatch.setattr(locks, "_try_lock", lambda *how: waits.append(how[-1]) or try_lock(*how))
    long_reader = connect()
    long_reader.execute("begin; select from a")
    stage(session, "a")
    blocker = rf"a stayed locked for 1 s, lately by .*process {long_reader.info.backend_pid} \("
    with reading(connect, "id from a"), pytest.raises(SluiceError, match=blocker):
        swap_together(session, "a")
    assert set(waits) == {0.05}


def test_a_long_wait_ends_when_the_reader_asks_for_a_lock_in_hand(session, connect):
    reader = connect()
    reader.execute("begin; select from b")

    def read_on():
        await_waiter(reader, "b")
        time.sleep(1.2)  # By now Postgres has looked for a deadlock on the publication's behalf.
        return reader.execute("select id from a").fetchall()

    with ThreadPoolExecutor() as pool:
        rows = pool.submit(read_on)
        with session.transaction():
            session._locks.take([named(session, "a")])
            reader_is_spared = not session._locks._try_lock([named(session, "b")], 0, 60)
    assert reader_is_spared and rows.result() == [(1,)]


def test_no_long_wait_begins_for_a_reader_that_waits_already(session, connect, monkeypatch):
    monkeypatch.setattr(deadlock_watch, "_INTERVAL", 60)
    reader = connect()
    reader.execute("begin; select from b")
    with ThreadPoolExecutor() as pool, session.transaction():
        session._locks.take([named(session, "a")])
        rows = pool.submit(lambda: reader.execute("select id from a").fetchall())
        await_waiter(connect(), "a")
        assert not session._locks._try_lock([named(session, "b")], 0, 60)
    assert rows.result() == [(1,)]


@pytest.mark.parametrize("locked", ["a", "b"])
@pytest.mark.parametrize("tested", ["x", "y"])
def test_a_lock_on_one_table_under_a_view_keeps_all_back_and_holds_none(
    pg_shop, connect, locked, tested
):
    table = "{{ config(materialized='table') }} select {{ var('n', 1) }} as id"
    column = f"{{name: {tested}, data_tests: [not_null]}}"
    pg_shop.connect_to(pg_shop.output | {"lock_wait": 0.1})
    pg_shop.write(
        {
            "models/a.sql": table,
            "models/b.sql": table,
            "models/v.sql": "select a.id as x, b.id as y"
            " from {{ ref('a') }} a full join {{ ref('b') }} b using (id)",
            "models/v.yml": f"models: [{{name: v, columns: [{column}]}}]",
        }
    )
    pg_shop.sluice("build")
    reader = connect()
    reader.execute(f"begin; select from {locked}")

    said = pg_shop.sluice("build --vars '{n: 2}'", exit=1)

    assert f"{locked} stayed locked" in said and "HELD" not in said
    assert reader.execute("select * from v").fetchall() == [(1, 1)]
    reader.execute("commit")
    pg_shop.sluice("retry")
    assert reader.execute("select * from v").fetchall() == [(2, 2)]
