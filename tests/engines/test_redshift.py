"""What is particular to Redshift. Statements that Postgres lacks are only recorded."""

import gzip
import json
import re
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from sluicegate.engines.base.relations import Column
from sluicegate.engines.base.session import Reply
from sluicegate.engines.redshift.session import RedshiftSession
from support.clouds import aws_server
from support.engines import sent

pytestmark = pytest.mark.only_on("redshift")

TESTED = "models: [{name: m, columns: [{name: id, data_tests: [not_null]}]}]"


def model(shop, config, select="select 1 as id"):
    shop.write({"models/m.sql": f"{{{{ config({config}) }}}} {select}"})


def test_a_view_that_cannot_survive_stops_the_publish_unless_it_is_rebuilt(shop):
    model(shop, "materialized='table'")
    shop.write({"models/v.sql": "select * from {{ ref('m') }}"})
    shop.sluice("run")
    model(shop, "materialized='table'", "select 2 as other")
    assert '"v" cannot survive' in shop.sluice("run -s m", exit=1)
    assert (shop.sql("select id from @v"), shop.tables()) == ([(1,)], ["m", "v"])
    shop.sluice("run")
    assert shop.sql("select other from @v") == [(2,)]


@pytest.mark.parametrize(
    ("config", "clauses"),
    [
        ("dist='id', sort=['id', 'n']", "diststyle key distkey (id) compound sortkey (id, n)"),
        ("dist='all', backup=false", "backup no diststyle all"),
        ("dist='auto', sort='id', sort_type='interleaved'", '" interleaved sortkey (id)'),
    ],
)
def test_keys_are_spelled_as_documented(shop, monkeypatch, config, clauses):
    model(shop, f"materialized='table', {config}", "select 1 as id, 2 as n")
    statements = sent(monkeypatch, shop)
    shop.sluice("run")
    assert any(f"{clauses} as (" in sql for sql in statements)


@pytest.fixture
def readers(shop):
    """Default privileges give `bi` and `group_all` every new table."""
    for name in ("ann", "bo", "bi", "group_all", "group_sales"):
        shop.sql(f"do $$ begin create role {name}; exception when duplicate_object then end $$")
    shop.sql("alter default privileges in schema main grant select on tables to bi, group_all")
    granted = "select identity_name from svv_relation_privileges where relation_name = 'm'"
    return lambda: {name for (name,) in shop.sql(granted)} - {"postgres"}


def test_grants_leave_alone_what_dbt_would(shop, readers):
    model(shop, "materialized='incremental', grants={'select': ['ann']}")
    shop.sluice("run")
    assert readers() == {"ann", "bi", "group_all"}
    model(shop, "materialized='incremental', grants={'select': ['bo']}")
    shop.sluice("run")
    assert readers() == {"bo", "group_all"}
    shop.configure(flags={"redshift_grants_extended": True})
    shop.sluice("run")
    assert readers() == {"bo"}


def test_grants_reach_users_groups_and_roles(shop, readers, monkeypatch):
    model(shop, "grants={'select': ['ann', 'group:group_sales', 'role:bo']}")
    statements = sent(monkeypatch, shop)
    shop.sluice("run")
    assert [re.sub(r" on \S+", "", sql) for sql in statements if re.match("grant|revoke", sql)] == [
        'grant select to "ann"',
        'grant select to group "group_sales"',
        'grant select to role "bo"',
    ]


def test_held_rows_have_no_reader_but_the_models(shop, readers):
    model(
        shop, "materialized='table', grants={'select': ['ann']}", "select cast(null as int) as id"
    )
    shop.write({"models/p.yml": TESTED})
    shop.sluice("build", exit=1)
    shop.sql(f"alter table @{shop.tables()[0]} rename to m")
    assert readers() == {"ann"}


def test_a_date_spine_adds_whole_numbers(shop):
    days = """dbt.date_spine('day', "date '2024-02-28'", "date '2024-03-02'")"""
    model(shop, "materialized='table'", f"{{{{ {days} }}}}")
    shop.sluice("run")
    assert [day.day for (day,) in shop.sql("select * from @m order by 1")] == [28, 29, 1]


def test_a_seeds_text_is_as_wide_as_its_longest_value(shop):
    shop.write({"seeds/m.csv": "a,b,c\nZoë,x,x\nAl,y,y\n"})
    shop.configure(seeds={"+column_types": {"c": "varchar(9)"}})
    shop.sluice("seed")
    widths = "select character_maximum_length from information_schema.columns"
    assert shop.sql(f"{widths} where table_name = 'm' order by column_name") == [(4,), (1,), (9,)]


def test_a_seed_keeps_hand_made_grants_when_its_types_change(shop, readers):
    shop.write({"seeds/m.csv": "name\nAl\n"})
    shop.sluice("seed")
    shop.sql("grant select on @m to ann with grant option; revoke select on @m from bi")
    shop.write({"seeds/m.csv": "name\nAlbert\n"})
    shop.sluice("seed")
    assert readers() == {"ann", "group_all"}
    assert shop.sql("select has_table_privilege('ann', 'm', 'select with grant option')")[0][0]
    shop.sluice("seed --full-refresh")
    assert readers() == {"bi", "group_all"}


def test_rows_with_a_boolean_key_are_quarantined_and_replaced(shop):
    config = "materialized='incremental', unique_key=['is_paid', 'n']"
    meta = "meta={'sluice': {'on_fail': 'quarantine', 'max_quarantined': 9}}"
    select = "select true as is_paid, 1 as n, cast({{ var('id') }} as int) as id"
    model(shop, f"{config}, {meta}", f"{select} union all select false, 1, 1")
    shop.write({"models/p.yml": TESTED})
    for id, quarantined in (("null", 1), ("null", 1), ("2", 0)):
        shop.sluice(f"""build --vars 'id: "{id}"'""")
        assert shop.sql("select count(*) from @m__quarantine") == [(quarantined,)]


def test_a_load_with_a_boolean_key_takes_its_rows_out_of_a_hold(shop):
    table = "{name: m, columns: [{name: id, data_tests: [not_null]}]}"
    load = "{from: 'in/*.csv', into: m, mode: merge, key: is_paid, audit: main.m}"
    shop.write({"models/p.yml": f"sources: [{{name: main, tables: [{table}]}}]"})
    shop.write({"pipelines/p.yml": f"steps: {{s: {{load: {load}}}}}"})
    for id, code in (("", 1), ("2", 0)):
        shop.write({"in/1.csv": f"is_paid,id\nfalse,1\ntrue,{id}\n"})
        shop.sluice("pipeline run p", exit=code)
    assert shop.sql("select id from @m order by 1") == [(1,), (2,)]
    assert not [name for name in shop.tables() if name.startswith("_sluice_held")]


def test_rows_with_booleans_and_no_cursor_are_not_appended_twice(shop):
    with closing(sqlite3.connect(shop.root / "app.db")) as source:
        source.executescript(
            "create table s (is_paid boolean, changed int); insert into s values (true, null)"
        )
    source = "{url: 'sqlite:///app.db', table: s, cursor: {field: changed}}"
    load = f"{{database: {source}, into: m, mode: append}}"
    shop.write({"pipelines/p.yml": f"steps: {{s: {{load: {load}}}}}"})
    shop.sluice("pipeline run p")
    assert "Loaded 0 rows" in shop.sluice("pipeline run p")


def test_increments_are_followed_in_a_table_that_starts_with_a_boolean(shop):
    config = "materialized='incremental', unique_key='id'"
    model(shop, config, "select true as is_paid, {{ var('id') }} as id")
    shop.write({"sluice.yml": "tests: {scope: increment}", "models/p.yml": TESTED})
    shop.sluice("build --vars 'id: 1'")
    assert "increment" in shop.sluice("build --vars 'id: 2'").replace("incremental", "")


def test_booleans_are_sampled_and_matched_without_a_cast_to_text(shop):
    config = "materialized='incremental', unique_key=['n', 'is_paid']"
    select = "select {{ var('n') }} as n, true as is_paid, cast({{ var('id') }} as int) as id"
    model(shop, config, select)
    unpaid = "{name: is_paid, data_tests: [accepted_values: {arguments: {values: [false]}}]}"
    shop.write({"models/p.yml": TESTED})
    shop.sluice("build --vars '{n: 1, id: 1}'")
    shop.sluice("""build --vars '{n: 2, id: "null"}'""", exit=1)
    shop.sluice("build --vars '{n: 2, id: 2}'")
    assert shop.tables() == ["m"]
    shop.write({"models/p.yml": f"models: [{{name: m, columns: [{unpaid}]}}]"})
    assert re.search(r"true.*2", shop.sluice("test --vars '{n: 2, id: 2}'", exit=1))


def test_a_conflict_with_another_transaction_is_tried_again(shop, monkeypatch):
    model(shop, "materialized='table'")
    shop.write({"models/v.sql": "select * from {{ ref('m') }}"})
    shop.sluice("run")
    model(shop, "materialized='table', post_hook='select 7'", "select 2 as id")
    faults = {
        "^create table": "could not open relation with OID 1",
        '^create or replace view [^ ]*"v"': "deadlock detected",
    }
    send = RedshiftSession._send

    def failing_once(session, sql):
        for pattern in [pattern for pattern in faults if re.search(pattern, sql)]:
            sql = f"do $$ begin raise '{faults.pop(pattern)}'; end $$"
        return send(session, sql)

    monkeypatch.setattr(RedshiftSession, "_send", failing_once)
    shop.sluice("run -s m")
    assert (faults, shop.sql("select id from @v"), shop.tables()) == ({}, [(2,)], ["m", "v"])
    faults["^select 7"] = "deadlock detected"  # What a hook did before it may have committed.
    assert "deadlock" in shop.sluice("run -s m", exit=1)


def test_a_runs_swaps_under_views_take_turns(shop):
    for name in "ab":
        shop.sql(f"create table @{name} as select 1 as id; create table @new_{name} (id int)")
        shop.sql(f"create view @on_{name} as select * from @{name}")

    def swap(name, then=lambda: None):
        with warehouse.session() as session:
            new, old = (session.engine.relation(None, None, n) for n in (f"new_{name}", name))
            session.swap(new, old, then=then)
            done.append(name)

    def start_the_other():
        other.start()
        other.join(0.5)
        assert not done

    done, other = [], threading.Thread(target=swap, args="b")
    with shop.warehouse() as warehouse:
        swap("a", start_the_other)
        other.join()
    assert sorted(done) == ["a", "b"]


def test_the_profiles_role_is_taken(shop, readers):
    shop.connect_to(shop.output | {"role": "ann"})
    assert shop.sql("select current_user") == [("ann",)]


def test_a_file_is_copied_from_s3_and_removed_from_there(shop, monkeypatch, tmp_path):
    shop.connect_to(shop.output | {"load_prefix": "s3://stage/in/", "load_role": "arn:role"})
    shop.write({"rows.csv": 'id,t\n1,\n2,""\n3,"a,b"\n'})
    copied = []

    def copy(sql):
        options = r"iam_role 'arn:role' csv gzip null as '(\w+)' .* roundec$"
        key, null = re.search(rf"'s3://stage/(.*?)' {options}", sql).groups()
        body = aws.client("s3").get_object(Bucket="stage", Key=key)["Body"].read()
        copied.append(gzip.decompress(body).decode().replace(null, "NULL"))
        return Reply()

    sent(monkeypatch, shop, {"^copy ": copy, "pg_last_copy_count": Reply(rows=[(3,)])})
    with aws_server() as aws, shop.warehouse() as warehouse, warehouse.session() as session:
        monkeypatch.setenv("AWS_ENDPOINT_URL", aws.endpoint)
        aws.upload("stage", {})
        table = session.engine.relation(None, None, "t")
        session.create_empty(table, [Column("id", "integer"), Column("t", "text")])
        session.load_csv(table, tmp_path / "rows.csv", header=True)
        assert aws.client("s3").list_objects_v2(Bucket="stage")["KeyCount"] == 0
    assert copied == ['1,NULL\n2,\n3,"a,b"\n']


def test_inserted_json_is_parsed(shop, monkeypatch, tmp_path):
    shop.sql("create table @t (id integer, doc text)")
    shop.write({"rows.csv": "1,[1]\n2,\n"})
    types = Reply(rows=[("integer", "super")])
    statements = sent(monkeypatch, shop, {"^select format_type": types, "^insert": Reply()})
    with shop.warehouse() as warehouse, warehouse.session() as session:
        session.load_csv(session.engine.relation(None, None, "t"), tmp_path / "rows.csv")
    assert statements[-2].endswith("values ('1', json_parse('[1]')), ('2', null)")


def test_a_merge_reads_from_a_table(shop, monkeypatch):
    config = "materialized='incremental', incremental_strategy='merge', unique_key='id'"
    statements = sent(monkeypatch, shop)
    for n in (1, 2):
        model(shop, config, f"select 1 as id, {n} as n")
        shop.sluice("run")
    assert re.findall(r"merge into \S+ using (\S+)", "\n".join(statements)) == ["sluice_merged"]
    assert shop.sql("select id, n from @m") == [(1, 2)]


def test_a_late_binding_view_is_described_but_not_its_columns(shop, monkeypatch):
    model(shop, "bind=false, persist_docs={'relation': true, 'columns': true}")
    described = "models: [{name: m, description: All, columns: [{name: id, description: Key}]}]"
    shop.write({"models/p.yml": described})
    statements = sent(monkeypatch, shop)
    shop.sluice("run")
    assert re.findall(r"comment on (\w+)", "\n".join(statements)) == ["view"]


HISTORY = """
    create table @sys_query_history as
    select usesysid as user_id, 'success' as status, cast(query_text as text) as query_text,
        localtimestamp - interval '2 days' as start_time
    from pg_user, (values ('select 1 as a\\\\nfrom main.m where id in (1, 2,')) as cut(query_text)
    where usename = current_user
"""


def test_reads_are_known_only_from_everyones_queries_and_as_far_back_as_those_go(shop):
    model(shop, "materialized='table'")
    shop.sluice("run")
    shop.sql(HISTORY)
    assert "SYSLOG ACCESS" in shop.sluice("usage")
    shop.sql("insert into @sys_query_history values (1, 'success', 'select 1', localtimestamp)")
    (usage,) = json.loads(shop.sluice("usage --json"))
    age = datetime.now(UTC) - datetime.fromisoformat(usage["counted_since"])
    assert (usage["reads"], round(age / timedelta(days=1))) == (1, 2)


def test_no_table_is_called_unused_where_a_query_was_cut_short(shop):
    model(shop, "materialized='table'")
    shop.sluice("run")
    shop.sql(HISTORY.replace("main.m", "main.other"))
    shop.sql("create role reader_" + shop.output["dbname"] + " login")
    others = "select usesysid, 'success', {}, localtimestamp from pg_user where not usesuper"
    shop.sql(f"insert into @sys_query_history {others.format(repr('select 1'))}")
    assert "Nobody reads m" in shop.sluice("advise")
    shop.sql(f"insert into @sys_query_history {others.format(repr('select 1' + ',1' * 1996))}")
    assert "Nobody reads m" not in shop.sluice("advise")


def test_iam_gives_the_login(shop, monkeypatch):
    shop.connect_to(shop.output | {"method": "iam", "cluster_id": "shop", "retries": 0})
    with aws_server() as aws:
        monkeypatch.setenv("AWS_ENDPOINT_URL", aws.endpoint)
        assert "ClusterNotFound" in shop.sluice("debug", exit=1)
        aws.client("redshift").create_cluster(
            ClusterIdentifier="shop", NodeType="ra3", MasterUsername="a", MasterUserPassword="b"
        )
        assert 'role "IAM:postgres" does not exist' in shop.sluice("debug", exit=1)


def test_the_default_is_never_plain_text(shop):
    shop.connect_to({key: value for key, value in shop.output.items() if key != "sslmode"})
    assert "SSL" in shop.sluice("debug", exit=1)


@pytest.mark.only_on("redshift")
def test_tables_that_are_swapped_together_are_locked_in_one_statement(shop, monkeypatch):
    shop.sql("create table @b (id int); create table @a (id int); create view @v as select 1 as id")
    statements = sent(monkeypatch, shop)
    with shop.warehouse() as warehouse, warehouse.session() as session, session.transaction():
        b, a, *others = (session.engine.relation(None, None, name) for name in "bavx")
        session.lock_for_swap([b, a, *others])
        assert statements[-1] == f"lock {a}, {b}"
