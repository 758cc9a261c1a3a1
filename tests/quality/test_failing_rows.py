"""The query that the summary prints for a failed test gives whole rows."""

import pytest

TESTS = """
    models:
      - name: orders
        data_tests:
          - dbt_utils.unique_combination_of_columns:
              {name: pair, arguments: {combination_of_columns: [code, customer]}}
        columns:
          - name: code
            data_tests: [unique: {name: single}]
          - name: customer
            data_tests:
              - not_null: {name: given, config: {where: id > 1}}
              - relationships: {name: known, arguments: {to: "ref('people')", field: id}}
              - accepted_values: {name: listed, arguments: {values: [1, 2]}}
"""
ROWS = [(1, "a", 1), (2, "b", None), (3, "b", None), (4, "a", 9)]
FAILING = {"single": [1, 2, 3, 4], "pair": [2, 3], "given": [2, 3], "known": [4], "listed": [4]}


def fail(shop, materialized, tests=TESTS):
    config = f"{{{{ config(materialized='{materialized}') }}}}"
    new = "{% if is_incremental() %} where id > 1 {% endif %}"
    shop.write(
        {
            "models/people.sql": "{{ config(materialized='table') }} select 1 as id",
            "models/orders.sql": f"{config} select * from main.raw {new}",
            "models/schema.yml": tests,
            "tests/own.sql": "select customer from {{ ref('orders') }} where customer > 5",
        }
    )
    shop.sql("create table main.raw as select 1 as id, cast('a' as text) as code, 1 as customer")
    shop.sluice("build")
    shop.sql("insert into main.raw values (2, 'b', null), (3, 'b', null), (4, 'a', 9)")
    return shop.sluice("build", exit=1)


def rows_of(shop, said, test):
    block = said.partition(f"FAIL {test} (")[2].partition("\n\n")[0]
    lines = block.partition("To see them all:\n")[2].splitlines()
    return sorted(shop.sql("\n".join(line for line in lines if line.startswith("    "))))


@pytest.mark.parametrize("materialized", ["table", "incremental", "view", "ephemeral"])
def test_every_kind_of_test_shows_whole_rows(shop, materialized):
    said = fail(shop, materialized)
    for test, ids in (FAILING | {"own": [4]}).items():
        assert [row[:3] for row in rows_of(shop, said, test)] == [ROWS[id - 1] for id in ids], test


def test_a_hidden_column_is_left_out(duck_shop):
    hidden = "          - {name: id, config: {meta: {sluice: {samples: false}}}}\n"
    said = fail(duck_shop, "table", TESTS + hidden)
    assert rows_of(duck_shop, said, "known") == [("a", 9)]
