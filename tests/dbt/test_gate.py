"""The gate's promises beyond the acceptance cases, on every engine."""

import pytest

from sluicegate.core.errors import QueryError

TABLE = "{{ config(materialized='table') }}"
EPHEMERAL = "{{ config(materialized='ephemeral') }}"
NOT_NULL = "models: [{name: orders, columns: [{name: amount, data_tests: [not_null]}]}]"


def orders(shop, config, select="select * from main.raw", schema=NOT_NULL):
    shop.write(
        {"models/orders.sql": f"{{{{ config({config}) }}}} {select}", "models/schema.yml": schema}
    )


def load(shop, rows):
    shop.sql("create table if not exists main.raw (id int, amount int); delete from main.raw")
    shop.sql(f"insert into main.raw values {rows}")


def test_a_build_that_passes_leaves_nothing_behind(shop):
    orders(shop, "materialized='table'")
    load(shop, "(1, null)")
    shop.sluice("build", exit=1)
    load(shop, "(1, 5)")
    shop.sluice("build")
    assert shop.tables() == ["orders", "raw"]
    assert "Nothing is held" in shop.sluice("held")


@pytest.mark.parametrize("config", ["materialized='table'", "materialized='incremental'"])
def test_the_summary_says_where_what_and_how_to_see_the_rest(shop, config):
    orders(
        shop,
        config,
        schema="""
        models:
          - name: orders
            columns:
              - name: amount
                data_tests: [accepted_values: {name: known, arguments: {values: [5]}}]
    """,
    )
    load(shop, "(1, 5)")
    shop.sluice("build")
    load(shop, "(2, 7), (3, 7)")
    said = shop.sluice("build", exit=1)
    assert "FAIL known (models/schema.yml:6)" in said
    assert "7: 2 rows" in said
    assert "sluice release orders" in said
    query = said.partition("To see them all:")[2].partition("HELD")[0]
    assert sorted(shop.sql(query)) == [(2, 7), (3, 7)]


def test_discard_drops_the_held_rows_and_publishes_nothing(shop):
    orders(shop, "materialized='table'")
    load(shop, "(1, null)")
    shop.sluice("build", exit=1)
    assert "not_null_orders_amount" in shop.sluice("held")
    assert "Did you mean 'orders'" in shop.sluice("discard order", exit=2)
    shop.sluice("discard orders")
    assert shop.tables() == ["raw"]


def test_a_release_publishes_the_rows_as_held_and_still_gates_what_follows(shop):
    orders(shop, "materialized='table', post_hook='update {{ this }} set id = id + 100'")
    shop.write(
        {
            "models/report.sql": f"{TABLE} select * from {{{{ ref('orders') }}}}",
            "tests/complete.sql": "select * from {{ ref('report') }} where amount is null",
        }
    )
    load(shop, "(1, null)")
    shop.sluice("build", exit=1)
    load(shop, "(2, 2)")
    assert "--reason" in shop.sluice("release orders", exit=2)
    shop.sluice("release orders --reason known", exit=1)
    assert shop.sql("select * from main.orders") == [(101, None)]
    assert "report" not in shop.tables()
    assert "report" in shop.sluice("held")


@pytest.mark.parametrize("way_out", ["--no-gate", "meta"])
def test_without_the_gate_rows_are_published_and_children_skipped(shop, way_out):
    meta = ", meta=dict(sluice=dict(gate=false))" * (way_out == "meta")
    orders(shop, f"materialized='table'{meta}")
    shop.write({"models/report.sql": "select * from {{ ref('orders') }}"})
    load(shop, "(1, null)")
    shop.sluice(f"build {way_out.removeprefix('meta')}", exit=1)
    assert (shop.status("shop.orders"), shop.status("report")) == ("success", "skipped")
    assert shop.sql("select * from main.orders") == [(1, None)]


def test_what_a_pre_hook_deleted_comes_back_with_a_hold(shop):
    hook = "{% if is_incremental() %} delete from {{ this }} {% endif %}"
    orders(shop, f"materialized='incremental', pre_hook='{hook}'")
    load(shop, "(1, 5)")
    shop.sluice("build")
    load(shop, "(2, null), (3, 3)")
    shop.sluice("build", exit=1)
    assert shop.sql("select * from main.orders") == [(1, 5)]
    shop.sluice("release orders --reason fine")
    assert shop.sql("select * from main.orders order by id") == [(2, None), (3, 3)]


@pytest.mark.parametrize("config", ["materialized='table'", "materialized='incremental'"])
def test_stored_failures_outlive_the_hold_and_a_broken_neighbour(shop, config):
    shop.configure(data_tests={"+store_failures": True})
    orders(shop, f"{config}, post_hook='select 1'")
    load(shop, "(1, 5)")
    shop.sluice("build")
    shop.write({"tests/broken.sql": "select nope from {{ ref('orders') }}"})
    load(shop, "(2, null)")
    shop.sluice("build", exit=1)
    assert (shop.status("broken"), shop.status("not_null")) == ("error", "fail")
    assert shop.sql("select * from main_dbt_test__audit.not_null_orders_amount") == [(2, None)]
    assert shop.sql("select * from main.orders") == [(1, 5)]


def test_a_hook_that_names_the_table_itself_is_seen_by_the_tests(shop):
    orders(shop, "materialized='table', post_hook='update main.orders set amount = 0'")
    load(shop, "(1, null)")
    for _ in range(2):
        shop.sluice("build")
        assert shop.sql("select * from main.orders") == [(1, 0)]


def test_the_summary_blames_rows_that_are_already_published(shop):
    orders(shop, "materialized='incremental'")
    load(shop, "(1, null)")
    shop.sluice("run")
    load(shop, "(2, 2)")
    assert "already published" in shop.sluice("build", exit=1)


def test_the_summary_admits_that_a_view_cannot_be_held(shop):
    orders(shop, "materialized='view'")
    load(shop, "(1, 1)")
    shop.sluice("build")
    load(shop, "(2, null)")
    assert "A view shows whatever lies beneath it" in shop.sluice("build", exit=1)


def test_a_retry_goes_through_the_gate_with_the_tests_that_had_passed(shop):
    orders(shop, "materialized='table'")
    shop.write({"tests/small.sql": "select * from {{ ref('orders') }} where amount > 9"})
    load(shop, "(1, null)")
    shop.sluice("build", exit=1)
    load(shop, "(1, 10)")
    shop.sluice("retry", exit=1)
    assert shop.status("small") == "fail"
    assert "orders" not in shop.tables()


def test_a_failed_source_test_holds_back_what_reads_the_source(shop):
    orders(
        shop,
        "materialized='table'",
        "select * from {{ source('main', 'raw') }}",
        """
        sources:
          - {name: main, tables: [{name: raw, columns: [{name: amount, data_tests: [not_null]}]}]}
    """,
    )
    load(shop, "(1, null)")
    shop.sluice("build", exit=1)
    assert shop.status("shop.orders") == "skipped"


def test_a_contract_with_keys_is_built_twice(shop):
    shop.configure(models={"+materialized": "table", "+contract": {"enforced": True}})
    shop.write(
        {
            "models/customers.sql": "select 1 as id",
            "models/orders.sql": "select id, id as customer_id from {{ ref('customers') }}",
            "models/schema.yml": """
            models:
              - name: customers
                constraints: [{type: primary_key, name: customers_key, columns: [id]}]
                columns: [{name: id, data_type: int, data_tests: [not_null]}]
              - name: orders
                columns:
                  - {name: id, data_type: int, constraints: [{type: primary_key}]}
                  - name: customer_id
                    data_type: int
                    constraints: [{type: foreign_key, to: "ref('customers')", to_columns: [id]}]
        """,
        }
    )
    shop.sluice("build")
    shop.sluice("build -s orders" if shop.output["type"] == "duckdb" else "build")
    assert shop.sql("select * from main.orders") == [(1, 1)]


def test_held_rows_are_hidden_from_those_whom_the_grants_leave_out(pg_shop):
    pg_shop.sql("alter default privileges grant select on tables to pg_read_all_settings")
    orders(pg_shop, "materialized='table', grants=dict(select=['pg_signal_backend'])")
    load(pg_shop, "(1, null)")
    pg_shop.sluice("build", exit=1)
    readers = """
        select grantee from information_schema.table_privileges
        where table_name like '%held%' and grantee != current_user
    """
    assert pg_shop.sql(readers) == [("pg_signal_backend",)]


@pytest.mark.parametrize(
    "test",
    [
        "select * from main.orders where amount is null",
        "select * from orders where amount is null",
        """select * from {{ ref('orders') }} where amount is null
        and '{{ ref('orders').identifier }}' in (select 'ord' || 'ers')""",
        """select * from main.raw where amount is null and exists
        (select 1 from information_schema.tables where table_name = 'orders') or not exists
        (select 1 from information_schema.tables where table_name = 'orders')""",
    ],
)
def test_a_test_that_counts_on_the_real_name_sees_the_new_rows(shop, test):
    orders(shop, "materialized='table'", schema="")
    shop.write({"tests/by_name.sql": "-- depends_on: {{ ref('orders') }}\n" + test})
    load(shop, "(1, 5)")
    shop.sluice("build")
    load(shop, "(2, null)")
    shop.sluice("build", exit=1)
    assert shop.status("by_name") == "fail"
    assert shop.sql("select * from main.orders") == [(1, 5)]


def test_a_release_is_gated_by_the_tests_of_an_ephemeral_model_below(shop):
    orders(shop, "materialized='table'")
    shop.write(
        {
            "models/paid.sql": f"{EPHEMERAL} select * from {{{{ ref('orders') }}}}",
            "models/report.sql": "select * from {{ ref('paid') }}",
            "tests/low_ids.sql": "select * from {{ ref('paid') }} where id > 5",
        }
    )
    load(shop, "(9, null)")
    shop.sluice("build", exit=1)
    assert "paid is ephemeral" in shop.sluice("release orders --reason known", exit=1)
    assert shop.tables() == ["orders", "raw"]


def test_a_release_builds_what_any_of_the_held_runs_skipped(shop):
    orders(shop, "materialized='table'")
    shop.write({"models/report.sql": "select * from {{ ref('orders') }}"})
    load(shop, "(1, null)")
    shop.sluice("build", exit=1)
    shop.sluice("build -s orders", exit=1)
    shop.sluice("release orders --reason known")
    assert shop.sql("select id from main.report") == [(1,)]


@pytest.mark.parametrize("command", ["release orders --reason known", "retry"])
def test_a_secret_variable_is_asked_for_again(duck_shop, command):
    shop, env = duck_shop, {"DBT_ENV_SECRET_SALT": "pepper"}
    orders(shop, "materialized='table'")
    shop.write({"models/report.sql": "select '{{ var('salt', '') }}' from {{ ref('orders') }}"})
    load(shop, "(1, null)")
    shop.sluice("build --vars 'salt: pepper'", exit=1, env=env)
    load(shop, "(1, 5)")
    assert "salt" in shop.sluice(command, exit=2, env=env)
    shop.sluice(f"{command} --vars 'salt: pepper'", env=env)
    assert shop.sql("select * from main.report") == [("pepper",)]


def test_a_waived_test_that_breaks_holds_nothing(duck_shop):
    shop = duck_shop
    orders(shop, "materialized='table'", "select 1 as id")
    shop.write({"models/report.sql": "select * from {{ ref('orders') }}"})
    shop.sluice("waive not_null_orders_amount --until 2999-01-01 --reason known")
    shop.sluice("build", exit=1)
    assert shop.tables() == ["orders", "report"]


def test_a_view_of_failures_does_not_stop_its_model_from_losing_a_column(pg_shop):
    shop = pg_shop
    shop.configure(data_tests={"+store_failures_as": "view", "+store_failures": True})
    load(shop, "(1, 5)")
    orders(shop, "materialized='table'")
    shop.sluice("build")
    orders(shop, "materialized='table'", "select amount from main.raw")
    shop.sluice("build")
    assert shop.sql("select * from main.orders") == [(5,)]


def test_a_view_on_stored_failures_survives_the_next_test(shop):
    load(shop, "(1, null)")
    orders(shop, "materialized='table'")
    shop.sluice("build --no-gate --store-failures", exit=1)
    shop.sql("create view main.bad as select id from main_dbt_test__audit.not_null_orders_amount")
    shop.sql("update main.orders set amount = 5")
    shop.sluice("test --store-failures")
    assert shop.sql("select * from main.bad") == []


@pytest.mark.parametrize(
    "hook",
    [
        "['commit', 'vacuum {{ this }}']",
        "'begin; update {{ this }} set id = id; commit;'",
        """'{% do run_query("commit") %}'""",
    ],
)
def test_a_commit_in_a_hook_publishes_nothing_untested(shop, hook):
    orders(shop, f"materialized='incremental', post_hook={hook}")
    load(shop, "(1, 5)")
    shop.sluice("build")
    load(shop, "(2, null)")
    shop.sluice("build", exit=1)
    assert shop.status("not_null") == "fail"
    assert shop.sql("select * from main.orders") == [(1, 5)]


def test_the_one_held_version_is_released_by_its_models_name(duck_shop):
    shop = duck_shop
    orders(
        shop,
        "materialized='table'",
        "select null as amount",
        NOT_NULL[:-2] + ", versions: [v: 2]}]",
    )
    shop.sluice("build", exit=1)
    shop.sluice("release orders --reason known")
    assert shop.tables() == ["orders_v2"]


def test_a_hold_under_an_old_alias_is_not_said_to_be_released(duck_shop):
    orders(duck_shop, "materialized='table'", "select null as amount")
    duck_shop.sluice("build", exit=1)
    orders(duck_shop, "materialized='table', alias='sales'", "select null as amount")
    assert "by hand" in duck_shop.sluice("release orders --reason known", exit=2)


def test_a_table_that_another_tables_policy_reads_is_refilled(pg_shop):
    shop = pg_shop
    orders(shop, "materialized='table'")
    load(shop, "(1, 5)")
    shop.sluice("build")
    shop.sql("create policy known on main.raw using (id in (select id from main.orders))")
    load(shop, "(2, 5)")
    shop.sluice("build")
    assert shop.sql("select id, policyname from main.orders, pg_policies") == [(2, "known")]


def test_a_view_that_the_run_rebuilds_lets_an_incremental_model_lose_a_column(pg_shop):
    shop, config = pg_shop, "materialized='incremental', on_schema_change='sync_all_columns'"
    shop.write({"models/report.sql": "select * from {{ ref('orders') }}"})
    load(shop, "(1, 5)")
    orders(shop, config)
    shop.sluice("build")
    orders(shop, config, "select amount from main.raw")
    assert "report" in shop.sluice("build -s orders", exit=1)
    shop.sluice("build")
    assert shop.sql("select * from main.report") == [(5,), (5,)]


def test_a_released_table_keeps_its_constraints_even_with_a_pre_hook(shop):
    id = "{name: id, data_type: int, constraints: [{type: primary_key}]}"
    amount = "{name: amount, data_type: int, data_tests: [not_null]}"
    config = "materialized='table', contract={'enforced': true}, pre_hook='select 1'"
    orders(shop, config, schema=f"models: [{{name: orders, columns: [{id}, {amount}]}}]")
    load(shop, "(1, null)")
    shop.sluice("build", exit=1)
    shop.sluice("release orders --reason known")
    assert shop.tables() == ["orders", "raw"]
    with pytest.raises(QueryError, match=r"(?i)duplicate key"):
        shop.sql("insert into main.orders values (1, 5)")


@pytest.mark.parametrize("kind", ["table", "incremental"])
def test_rows_that_a_hook_spoils_after_the_publish_do_not_pass(shop, kind):
    hook = "after_commit('update {{ this }} set amount = null')"
    orders(shop, f"materialized='{kind}', post_hook={hook}")
    shop.write({"models/report.sql": "select * from {{ ref('orders') }}"})
    load(shop, "(1, 5)")
    assert "Move the hook inside" in shop.sluice("build", exit=1)
    assert (shop.status("not_null"), shop.status("report")) == ("fail", "skipped")


def test_a_release_is_not_offered_for_rows_that_it_would_refuse(shop):
    orders(shop, "materialized='incremental', incremental_strategy='merge', unique_key='id'")
    load(shop, "(1, 5)")
    shop.sluice("build")
    load(shop, "(2, 5), (2, 6)")
    said = shop.sluice("build", exit=1)
    assert "sluice discard orders" in said
    assert "sluice release" not in said


def test_a_test_whose_other_model_was_never_built_holds_nothing_back(shop):
    known = "relationships: {arguments: {to: ref('customers'), field: id}}"
    schema = f"models: [{{name: orders, columns: [{{name: id, data_tests: [{known}]}}]}}]"
    orders(shop, "materialized='table'", "select 1 as id", schema)
    shop.write(
        {
            "models/customers.sql": "select 1 as id",
            "models/report.sql": "select * from {{ ref('orders') }}",
        }
    )
    shop.sluice("build -s +report", exit=1)
    assert shop.status("relationships") == "error"
    assert shop.tables() == ["orders", "report"]
