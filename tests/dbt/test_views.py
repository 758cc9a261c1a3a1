"""A view's tests gate the tables beneath it, and what cannot be kept back is a lasting hold."""

import pytest

TABLE = "{{ config(materialized='table') }}"
BOARD = "select o.id, p.name from {{ ref('orders') }} o left join {{ ref('people') }} p using (id)"
TESTED = "models: [{name: board, columns: [{name: name, data_tests: [not_null]}]}]"
SOURCE = "sources: [{name: main, tables: [{name: raw_orders}]}]"
EXPOSURE = (
    "exposures: [{name: sales, type: dashboard, owner: {name: BI}, depends_on: [ref('board')]}]"
)


@pytest.fixture
def shop(shop):
    shop.sql("create table main.raw_orders as select 1 as id")
    shop.sql("create table main.raw_people as select 1 as id, cast('a' as text) as name")
    shop.write(
        {
            "models/orders.sql": f"{TABLE} select * from main.raw_orders",
            "models/people.sql": f"{TABLE} select * from main.raw_people",
            "models/board.sql": BOARD,
            "models/schema.yml": TESTED,
        }
    )
    shop.sluice("build")
    return shop


def board(shop):
    return shop.sql("select * from main.board order by 1")


@pytest.mark.parametrize("selection", ["", "-s orders people", "--exclude board+"])
def test_only_the_table_at_fault_is_held_whether_or_not_the_view_is_selected(shop, selection):
    shop.sql("insert into main.raw_orders values (2); update main.raw_people set name = 'b'")
    said = shop.sluice(f"build {selection}", exit=1)
    assert (shop.status("shop.orders"), shop.status("shop.people")) == ("error", "success")
    assert board(shop) == [(1, "b")]
    query = said.partition("To see them all:")[2].partition("HELD")[0]
    assert shop.sql(query) == [(2, None)]


@pytest.mark.parametrize("flags", ["--exclude not_null_board_name", "--exclude-resource-type test"])
def test_a_test_that_is_left_out_gates_nothing(shop, flags):
    shop.sql("insert into main.raw_orders values (2)")
    shop.sluice(f"build {flags}")
    assert board(shop) == [(1, "a"), (2, None)]


def test_a_table_that_needs_its_held_sibling_is_held_too(shop):
    shop.write({"tests/no_b.sql": "select * from {{ ref('people') }} where name = 'b'"})
    shop.sql("insert into main.raw_orders values (2); insert into main.raw_people values (2, 'b')")
    shop.sluice("build", exit=1)
    assert board(shop) == [(1, "a")]
    shop.sluice("release people --reason known")
    shop.sluice("release orders --reason known")
    assert board(shop) == [(1, "a"), (2, "b")]


def test_a_view_that_fails_just_as_badly_holds_no_table(shop):
    shop.sql("insert into main.raw_orders values (2)")
    shop.sluice("run")
    shop.sql("update main.raw_people set name = 'b'")
    said = shop.sluice("build", exit=1)
    assert said.index("Readers of board see the failing rows now") < said.index("FAIL")
    assert board(shop) == [(1, "b"), (2, None)]


def test_a_release_overrules_the_views_test_and_builds_what_is_below(shop):
    shop.write({"models/total.sql": f"{TABLE} select count(*) as n from {{{{ ref('board') }}}}"})
    shop.sql("insert into main.raw_orders values (2)")
    shop.sluice("build", exit=1)
    shop.sluice("release orders --reason known")
    assert shop.sql("select n from main.total") == [(2,)]


@pytest.mark.parametrize(
    "people",
    [
        "select id, 'n' || id as name from {{ ref('orders') }}",
        "select id, 'n' || id as name from main.orders -- {{ ref('orders') }}",
        "select id, 'n' || id as name from {{ ref('ids') }}",
        "select id, 'n' || id as name from {{ ref('orders') }}"
        " where '{{ ref('orders') }}' like '%.\"orders\"'",
        "select {{ adapter.get_columns_in_relation(ref('orders')) | map(attribute='name') | join }}"
        ","
        " 'n' || id as name from {{ ref('orders') }}",
    ],
)
@pytest.mark.parametrize("kind", ["table", "incremental"])
def test_a_child_under_the_same_view_reads_its_parents_candidate(shop, people, kind):
    config = f"{{{{ config(materialized='{kind}', unique_key='id') }}}}"
    shop.write(
        {
            "models/orders.sql": f"{config} select * from main.raw_orders",
            "models/ids.sql": "select id from {{ ref('orders') }}",
            "models/people.sql": f"{TABLE} {people}",
        }
    )
    shop.sql("insert into main.raw_orders values (2)")
    shop.sluice("build")
    assert board(shop) == [(1, "n1"), (2, "n2")]
    assert not [name for name in shop.tables() if name.startswith("_sluice")]


@pytest.mark.parametrize(
    ("hook", "people"),
    [
        ("delete from {{ this }} where id = 3", "{{ ref('orders') }}"),
        ("delete from {{ this }} where id = 3", "main.by_hand /* {{ ref('orders') }} */"),
    ],
)
def test_a_child_sees_its_parent_as_dbt_would_where_no_preview_can_show_that(shop, hook, people):
    shop.sql("create view main.by_hand as select * from main.orders")
    orders = (
        f"{{{{ config(materialized='table', post_hook='{hook}') }}}} select * from main.raw_orders"
    )
    shop.write(
        {
            "models/orders.sql": orders,
            "models/people.sql": f"{TABLE} select id, 'n' || id as name from {people}",
        }
    )
    shop.sql("insert into main.raw_orders values (2), (3)")
    shop.sluice("build")
    assert shop.sql("select id from main.people order by 1") == [(1,), (2,)]


def test_a_child_of_a_rejected_candidate_is_skipped_even_if_it_broke_on_it(shop):
    shop.write(
        {
            "models/people.sql": f"{TABLE} select id, cast(cast('1' || id as int) as text) as name"
            " from {{ ref('orders') }}",
            "tests/positive.sql": "select * from {{ ref('orders') }} where id < 0",
        }
    )
    shop.sql("insert into main.raw_orders values (-2)")
    shop.sluice("build", exit=1)
    assert (shop.status("shop.orders"), shop.status("shop.people")) == ("error", "skipped")


def test_a_column_is_renamed_through_a_table_and_its_view_in_one_build(shop):
    renamed = BOARD.replace("p.name", "p.label as name")
    people = f"{TABLE} select id, name as label from main.raw_people"
    shop.write({"models/people.sql": people, "models/board.sql": renamed})
    shop.sluice("build")
    assert board(shop) == [(1, "a")]


def test_a_table_is_not_published_if_that_breaks_a_view_whose_new_sql_is_held(shop):
    broken = BOARD.replace("p.name", "cast(null as text) as name")
    people = f"{TABLE} select id, name as label from main.raw_people"
    shop.write({"models/people.sql": people, "models/board.sql": broken})
    shop.sluice("build", exit=1)
    assert board(shop) == [(1, "a")]


def test_pre_hooks_under_a_view_take_effect_once_and_fall_with_a_hold(shop):
    shop.sql("create table main.log (n int)")
    config = "{{ config(materialized='table', pre_hook='insert into main.log values (1)') }}"
    shop.write({"models/orders.sql": f"{config} select * from main.raw_orders"})
    shop.sluice("build")
    shop.sql("insert into main.raw_orders values (2)")
    shop.sluice("build", exit=1)
    assert shop.sql("select n from main.log") == [(1,)]


def test_a_failed_source_is_a_hold_until_it_passes_or_is_released(shop):
    source = SOURCE.replace("raw_orders", "raw_orders, columns: [{name: id, data_tests: [unique]}]")
    shop.write(
        {
            "models/orders.sql": f"{TABLE} select * from {{{{ source('main', 'raw_orders') }}}}",
            "models/sources.yml": source,
        }
    )
    shop.sql("insert into main.raw_orders values (1)")
    shop.sluice("build", exit=1)
    assert "main.raw_orders" in shop.sluice("held")
    shop.sluice("run -s orders", exit=1)
    assert board(shop) == [(1, "a")]
    shop.sluice("release main.raw_orders --reason known")
    assert board(shop) == [(1, "a"), (1, "a")]
    shop.sluice("build", exit=1)
    shop.sql("delete from main.raw_orders")
    shop.sluice("run -s orders")
    assert "Nothing is held" in shop.sluice("held")


def test_exposures_that_cannot_be_protected_are_named(shop):
    shop.write(
        {
            "models/orders.sql": "select * from {{ source('main', 'raw_orders') }}",
            "models/more.yml": f"{SOURCE}\n{EXPOSURE}",
        }
    )
    assert "cannot protect sales" in shop.sluice("check")
    shop.sluice("build")
    shop.sql("insert into main.raw_orders values (2)")
    assert "Exposures: sales" in shop.sluice("build", exit=1)


@pytest.mark.parametrize("selection", ["", "-s orders"])
def test_readers_on_postgres_do_not_wait_for_a_views_tests(pg_shop, selection):
    shop = pg_shop
    shop.write(
        {
            "models/orders.sql": f"{TABLE} select 1 as id",
            "models/board.sql": "select * from {{ ref('orders') }}",
            "tests/unlocked.sql": """
                select * from {{ ref('board') }} where exists (
                    select 1 from pg_locks join pg_class c on c.oid = relation
                    where relname in ('ord' || 'ers', 'bo' || 'ard')
                    and mode = 'AccessExclusiveLock'
                )
            """,
        }
    )
    shop.sluice("run")
    shop.sluice(f"build {selection}")
    assert "Nothing is held" in shop.sluice("held")
