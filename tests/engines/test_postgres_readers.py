"""What other programs see while Postgres tables are swapped."""

import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from sluicegate.core.errors import SluiceError
from sluicegate.engines.base.relations import Column
from sluicegate.engines.postgres import old_snapshots
from support.engines import sent
from support.swaps import named, stage, swap, swap_together


@pytest.fixture
def session(pg_shop):
    """Of an ordinary role, which sees little of other roles' processes."""
    role = f"builder_{uuid.uuid4().hex[:8]}"
    pg_shop.sql(f"create role {role} login; grant all on schema main to {role}")
    pg_shop.connect_to(pg_shop.output | {"user": role, "lock_wait": 2})
    with pg_shop.warehouse() as warehouse, warehouse.session() as session:
        session.run("create table a as select 1 as id; create table b as select 1 as id")
        yield session


@pytest.fixture
def old_reader(session, connect, monkeypatch):
    monkeypatch.setattr(old_snapshots, "BRIEF_WAIT", 0.1)
    reader = connect()
    reader.execute("begin isolation level repeatable read; select 1")
    return reader


def oid(session, name):
    return session.value(f"select '{name}'::regclass::oid")


@pytest.mark.parametrize("how", [swap, swap_together])
@pytest.mark.parametrize("in_one_transaction", [False, True])
def test_a_reader_that_began_earlier_keeps_its_rows(session, old_reader, how, in_one_transaction):
    with session.transaction() if in_one_transaction else nullcontext():
        stage(session, "a")
        how(session, "a")
    assert old_reader.execute("select id from a").fetchall() == [(1,)]
    assert session.value("select id from a") == 2


def test_a_table_that_is_refilled_for_a_reader_has_the_grants_of_a_new_one(session, old_reader):
    session.run("grant select on a to pg_monitor; comment on table a is 'old'")
    stage(session, "a")
    swap(session, "a")
    assert old_reader.execute("select id from a").fetchall() == [(1,)]
    left = "select has_table_privilege('pg_monitor', 'a', 'select'), obj_description('a'::regclass)"
    assert session.query(left).rows == [(False, None)]


def test_so_does_one_that_began_before_the_candidate_was_filled(session, connect):
    stage(session, "a", "select 2 as id where false")
    reader = connect()
    reader.execute("begin isolation level repeatable read; select 1")
    session.insert_rows(named(session, "a").aside("new"), [[2]])
    swap(session, "a")
    assert reader.execute("select id from a").fetchall() == [(1,)]


def test_so_does_one_that_begins_while_the_locks_are_gathered(session, connect, monkeypatch):
    reader, lock = connect(), session._locks.take

    def begin_and_lock(*arguments):
        reader.execute("begin isolation level repeatable read; select 1")
        lock(*arguments)

    monkeypatch.setattr(session._locks, "take", begin_and_lock)
    with session.transaction():
        stage(session, "a")
        swap(session, "a")
    assert reader.execute("select id from a").fetchall() == [(1,)]


def test_views_on_a_candidate_that_is_copied_read_the_published_table(session, old_reader):
    stage(session, "a")
    stage(session, "v", f"select id from {named(session, 'a').aside('new')}", "view")
    swap_together(session, "a", "v")
    assert session.value("select id from v") == 2
    assert old_reader.execute("select id from v").fetchall() == [(1,)]


@pytest.mark.parametrize("how", [swap, swap_together])
def test_new_columns_wait_for_the_reader_and_then_name_it(session, old_reader, how):
    stage(session, "a", "select 2 as id, 3 as more")
    with pytest.raises(SluiceError, match=f"process {old_reader.info.backend_pid} "):
        how(session, "a")
    assert old_reader.execute("select id from a").fetchall() == [(1,)]
    threading.Timer(0.4, old_reader.execute, ["commit"]).start()
    how(session, "a")
    assert session.value("select more from a") == 3


def test_so_does_a_new_type_for_a_column_unless_it_is_longer_text(session, connect):
    session.run("alter table a add column word varchar(1)")
    reader, table = connect(), named(session, "a")
    reader.execute("begin isolation level repeatable read; select 1")
    session.retype_column(table, Column("word", "character varying(9)"))
    with pytest.raises(SluiceError, match=f"process {reader.info.backend_pid} "):
        session.retype_column(table, Column("id", "bigint"))
    assert reader.execute("select id from a").fetchall() == [(1,)]
    reader.execute("commit")
    session.retype_column(table, Column("id", "bigint"))
    assert session.value("select pg_typeof(id)::text from a") == "bigint"


def test_a_materialized_view_that_is_made_again_is_not_empty_to_an_older_snapshot(session, connect):
    session.run("create materialized view m as table a")
    stage(session, "a")
    reader = connect()
    reader.execute("begin isolation level repeatable read; select 1")
    swap(session, "a")
    assert reader.execute("select id from m").fetchall() == [(2,)]


@pytest.mark.parametrize("by_hook", [False, True])
def test_a_key_is_not_lost_to_a_copy(session, old_reader, by_hook):
    def add_key(table):
        session.run(f"alter table {table} add primary key (id)")

    stage(session, "a")
    add_key("a" if by_hook else named(session, "a").aside("new"))
    threading.Timer(0.4, old_reader.execute, ["commit"]).start()
    swap(session, "a", then=lambda: by_hook and add_key("a"))
    keys = "select count(*) from pg_constraint where conrelid = 'a'::regclass and contype = 'p'"
    assert (session.value(keys), session.value("select id from a")) == (1, 2)


def test_later_readers_and_sluices_own_sessions_cause_no_copy(pg_shop, session, connect):
    with pg_shop.warehouse() as warehouse, warehouse.session() as ours:
        ours.query("begin isolation level repeatable read; select 1")
        stage(session, "a")
        new = oid(session, named(session, "a").aside("new"))
        reader = connect()
        reader.execute("begin isolation level repeatable read; select 1")
        swap(session, "a")
    assert oid(session, "a") == new
    assert reader.execute("select id from a").fetchall() == [(2,)]


def test_a_first_build_waits_for_nobody(session, old_reader):
    stage(session, "first")
    swap(session, "first")
    assert session.value("select id from first") == 2


def test_a_vacuum_is_no_reader(session, connect):
    session.run("create table big as select generate_series(1, 200000) as id")
    cleaner = connect()
    cleaner.execute("set vacuum_cost_delay = 100; set vacuum_cost_limit = 1")
    with ThreadPoolExecutor() as pool:
        pool.submit(cleaner.execute, "vacuum big")
        while not session.value("select count(*) from pg_stat_progress_vacuum"):
            time.sleep(0.01)
        try:
            stage(session, "a", "select 2 as id, 3 as more")
            swap(session, "a")
        finally:
            cleaner.cancel()
    assert session.value("select more from a") == 3


# Several tables at once.


def test_all_the_locks_are_taken_at_once(session, connect):
    session.run("""
        alter table a add primary key (id); create table child (id int references a);
        create view v as select * from b; create materialized view m as select * from v
    """)
    with session.transaction():
        session.lock_for_swap([named(session, "a"), named(session, "b"), named(session, "absent")])
        locked = connect().execute(
            "select relation::regclass::text from pg_locks where mode = 'AccessExclusiveLock'"
        )
        assert {name for (name,) in locked} == {"a", "b", "child", "m", "v"}
        assert session.value("show statement_timeout") == "0"


def test_a_view_survives_a_change_that_fits_only_when_all_its_tables_are_swapped(session):
    session.run("create view v as select id from a join b using (id); create view w as table v")
    for name in "ab":
        stage(session, name, "select 'x' as id")
    with pytest.raises(SluiceError, match="cannot survive"), session.transaction():
        session.lock_for_swap([named(session, "a"), named(session, "b")])
        swap(session, "a")
    assert session.value("select id from w") == 1
    swap_together(session, "a", "b")
    assert session.value("select id from w") == "x"


def test_a_view_survives_on_a_view_that_is_swapped_with_its_table(session):
    session.run("create view v as select id from a; create view w as table v")
    stage(session, "a", "select 2 as renamed")
    stage(session, "v", f"select renamed as id from {named(session, 'a').aside('new')}", "view")
    swap_together(session, "a", "v")
    assert session.value("select id from w") == 2


def test_the_work_for_each_table_does_not_grow_with_the_views_above(pg_shop, session, monkeypatch):
    names = [f"t{n}" for n in range(200)]
    session.run("".join(f"create table {name} as select 1 as id;" for name in names))
    session.run("create view every as " + " union all ".join(f"table {name}" for name in names))
    session.run("".join(f"create view top{n} as table every;" for n in range(30)))
    for name in names:
        stage(session, name)
    statements = sent(monkeypatch, pg_shop)
    swap_together(session, *names)
    assert len(statements) < 20 * len(names)
    assert session.value("select sum(id) from top29") == 400


def test_the_relations_read_are_known_however_they_were_reached(session):
    session.run("""
        create view v as select * from a;
        create function f() returns bigint language plpgsql as 'begin return count(*) from b; end'
    """)
    with session.transaction():
        with pytest.raises(KeyError), session.savepoint():
            session.query("select f()")
            assert session.relations_read() == {("main", "b")}
            raise KeyError
        session.query("select * from v")
        assert session.relations_read() == {("main", "v"), ("main", "a")}


def test_duckdb_needs_no_locks_and_cannot_tell_what_was_read(duck_shop):
    with duck_shop.warehouse() as warehouse, warehouse.session() as session:
        stage(session, "a")
        swap_together(session, "a")
        with session.transaction():
            assert (session.value("select id from a"), session.relations_read()) == (2, None)
