"""A diff's SQL runs on every engine."""

import json

import pytest

pytestmark = pytest.mark.only_on("redshift", "databricks", "snowflake")


def test_a_held_merge_is_compared_by_a_key_and_by_one_that_repeats(shop):
    shop.write(
        {
            "models/orders.sql": """
                {{ config(materialized='incremental', incremental_strategy='merge',
                          unique_key='id', merge_update_columns=['amount', 'paid']) }}
                select 1 as id, 'a' as part, 5 as amount, true as paid
                union all select 2, 'a', {{ var('amount', 1) }}, {{ var('amount', 1) }} = 1
            """,
            "models/schema.yml": """
                models: [{name: orders, columns: [{name: amount, data_tests: [not_null]}]}]
            """,
        }
    )
    shop.sluice("build")
    shop.sluice("""build --vars 'amount: "cast(null as int)"'""", exit=1)
    tables = shop.tables()
    for key in ("id", "part"):
        (diff,) = json.loads(shop.sluice(f"diff orders --held --json --key {key}"))
        assert diff["rows"] == {"before": 2, "after": 2, "added": 0, "changed": 1, "removed": 0}
        amount, paid = diff["columns"]
        totals = [(amount[at]["nulls"], float(amount[at]["sum"])) for at in ("before", "after")]
        assert totals == [(0, 6), (1, 5)]
        assert [(each["before"], each["after"]) for each in paid["examples"]] == [("true", None)]
    assert shop.tables() == tables
