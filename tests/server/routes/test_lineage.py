import pytest

MODELS = {
    "orders": "select id, cents / 100 as amount, status from {{ source('raw', 'orders') }}",
    "paid": "select id, amount as net from {{ ref('orders') }} where status = 'paid'",
    "large": "select id from {{ ref('paid') }} where net > 100",
    "states": "select status from {{ ref('orders') }}",
}


@pytest.fixture
def client(serve, duck_shop):
    duck_shop.write({f"models/{name}.sql": sql for name, sql in MODELS.items()})
    duck_shop.write(
        {
            "models/raw.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
            "models/scored.py": "def model(dbt, session):\n    return dbt.ref('paid')\n",
        }
    )
    return serve(duck_shop.root)


def test_a_column_s_path_tells_values_from_filters_and_says_where_it_is_lost(client):
    path = client.call("GET /tables/model.shop.orders/column-path?column=Amount")
    assert {table["id"]: (table["role"], table["columns"]) for table in path["tables"]} == {
        "source.shop.raw.orders": ("value", ["cents"]),
        "model.shop.orders": ("value", ["amount"]),
        "model.shop.paid": ("value", ["net"]),
        "model.shop.large": ("filter", []),
        "model.shop.scored": ("unsure", []),
    }
    assert {tuple(link.values()) for link in path["links"]} == {
        ("source.shop.raw.orders", "model.shop.orders", "value"),
        ("model.shop.orders", "model.shop.paid", "value"),
        ("model.shop.paid", "model.shop.large", "filter"),
        ("model.shop.paid", "model.shop.scored", "unsure"),
    }
    assert path["losses"] == ["The trail is lost in scored: it is written in Python."]


def test_a_column_that_only_filters_above_is_not_on_the_path(client):
    path = client.call("GET /tables/model.shop.large/column-path?column=id")
    assert [table["columns"] for table in path["tables"]] == [["id"]] * 4
    client.call("GET /tables/model.shop.large/column-path?column=net", status=404)
