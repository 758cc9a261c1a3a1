"""A project after a bad day: one model is held, a source is stale, and a test warns."""

MARKUP = "<img src=x onerror=alert(1)>"

PROPERTIES = """\
# Owned by the sales team.
sources:
  - name: shop
    schema: main
    tables:
      - name: raw_orders
        description: Orders, as the tills send them.
      - name: raw_stores
        config:
          loaded_at_field: loaded_at
          freshness: {error_after: {count: 1, period: day}}

models:
  - name: orders
    description: One row for each order.
    columns:
      - name: id
        description: The till's own number.
        data_tests: [unique]   # not yet not_null
      - name: status
        data_tests:
          - accepted_values: {name: status_is_known, arguments: {values: [placed, shipped]}}
  - name: stores
    columns:
      - name: city
        data_tests:
          - not_null: {name: city_is_given, config: {severity: warn}}

exposures:
  - name: sales_dashboard
    type: dashboard
    owner: {email: sales@example.com}
    depends_on: [ref('revenue')]
"""


def have_a_bad_day(shop):
    shop.configure(models={"shop": {"+materialized": "table"}})
    shop.write(
        {
            "models/shop.yml": PROPERTIES,
            "models/staging/orders.sql": "select * from {{ source('shop', 'raw_orders') }}",
            "models/staging/stores.sql": "select * from {{ source('shop', 'raw_stores') }}",
            "models/marts/revenue.sql": "select count(*) as orders from {{ ref('orders') }}",
        }
    )
    shop.sql("create table raw_orders as select 1 as id, cast('placed' as text) as status")
    shop.sql(
        "create table raw_stores as"
        " select cast(null as text) as city, timestamp '2020-01-01' as loaded_at"
    )
    shop.sluice("build")
    shop.sql(f"insert into raw_orders values (2, '{MARKUP}'), (3, '=1+1')")
    shop.sluice("build", exit=1)
    shop.sluice("source freshness", exit=1)
    return shop


def hold_two_days(shop):
    """Day 20 is published. Day 21 has a bad row, and the clean day 22 waits behind it."""
    daily = "{{ config(materialized='incremental') }} select * from %s where day = {{ var('day') }}"
    shop.configure(vars={"day": 0})
    shop.write(
        {
            "models/orders.sql": daily % "main.raw",
            "models/totals.sql": daily % "{{ ref('orders') }}",
            "models/shop.yml": """
                models: [{name: orders, columns: [{name: amount, data_tests: [not_null]}]}]
            """,
        }
    )
    rows = "(1, 20, 5), (2, 21, null), (3, 21, 7), (4, 22, 8)"
    shop.sql(f"create table main.raw as select * from (values {rows}) as given (id, day, amount)")
    for day, exit in [(20, 0), (21, 1), (22, 1)]:
        shop.sluice(f"build --vars 'day: {day}'", exit=exit)
    return shop
