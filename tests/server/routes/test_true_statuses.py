"""The pages and the terminal claim no more than the records show."""

import json

import pytest

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.events import Started
from sluicegate.dbt.invoke import invoke
from sluicegate.workspace.folder import Workspace

ORDERS, SHOWN, TEST = "model.shop.orders", "model.shop.shown", "not_null_orders_status"
PROPERTIES = """
    models:
      - {name: orders, columns: [{name: status, data_tests: [not_null]}]}
      - {name: shown, columns: [{name: amount, data_tests: [not_null]}]}
"""


def open_shop(shop, rows):
    """Day 1 is published. `rows` have an id, a day, a status and an amount."""
    shop.write(
        {
            "models/customers.sql": "{{ config(materialized='table') }} select 1 as id",
            "models/orders.sql": "{{ config(materialized='incremental', unique_key='id') }}"
            " select * from main.raw where day = {{ var('day', 1) }}",
            "models/shown.sql": "select * from {{ ref('orders') }}",
            "models/report.sql": "{{ config(materialized='table') }} select count(*) as sales"
            " from {{ ref('shown') }}, {{ ref('customers') }}",
            "models/shop.yml": PROPERTIES,
        }
    )
    given = f"(values (1, 1, 'ok', 5), {rows}) as given (id, day, status, amount)"
    shop.sql(f"create table main.raw as select * from {given}")
    shop.sluice("build")
    return shop


def hold(shop, *days):
    return [shop.sluice(f"build --vars 'day: {day}'", exit=1) for day in days][-1]


def hold_of(client):
    (found,) = (h for h in client.call("GET /health")["holds"] if h["table_id"] == ORDERS)
    return found


def statuses(client):
    return {table["name"]: table["status"] for table in client.call("GET /health")["tables"]}


def incidents(shop):
    return [(i["title"], i["severity"]) for i in json.loads(shop.sluice("incidents --json"))]


def test_a_batch_is_not_blamed_for_published_rows(serve, shop):
    open_shop(shop, "(2, 2, null, 5), (3, 3, 'ok', 5)").sluice("run --vars 'day: 2'")
    assert "This batch is not at fault" in hold(shop, 3)
    client = serve(shop.root)
    (batch,) = hold_of(client)["batches"]
    assert (
        batch["why"] == f"this batch is not at fault: rows that are already published fail {TEST}"
    )
    assert batch["why"] in shop.sluice("held") and not batch["is_at_fault"]
    (check,) = client.call(f"GET /tables/{ORDERS}")["checks"]
    assert check["unpublished"]["findings"]["published"]["is_sole_cause"]
    assert client.call(f"GET /tests/{check['id']}/rows?batch={batch['id']}")["total"] == 0
    shop.sluice("discard orders")
    assert client.call(f"GET /tests/{check['id']}/rows")["grid"]["rows"] == [["2", "2", None, "5"]]
    assert statuses(client)["orders"] == "failing"
    assert incidents(shop) == [("orders fails a test", "error")]


@pytest.mark.parametrize(
    "rows",
    [
        "(2, 2, null, 5), (3, 3, null, 5)",
        "(2, 2, null, 5), (2, 3, 'ok', 5), (3, 3, null, 5)",  # As many fail as before.
        "(2, 2, 'ok', null), (3, 3, 'ok', null)",  # The view's test.
    ],
)
def test_a_batch_is_blamed_for_its_own_rows_alone(serve, duck_shop, rows):
    open_shop(duck_shop, rows).sluice("run --vars 'day: 2'")
    hold(duck_shop, 3)
    client = serve(duck_shop.root)
    (batch,) = hold_of(client)["batches"]
    (test,) = batch["tests"]
    assert batch["is_at_fault"] and batch["why"].endswith(f"published fail {test['name']} too")
    found = client.call(f"GET /tests/{test['id']}/rows?batch={batch['id']}")
    assert [row[0] for row in found["grid"]["rows"]] == ["3"] and "left out" in found["note"]


def test_all_that_a_cancelled_build_did_not_build_is_skipped(serve, duck_shop):
    cancellation = Cancellation()

    def cancel(event):
        if isinstance(event, Started):
            cancellation.cancel("it took too long")

    workspace = Workspace.open(open_shop(duck_shop, "(2, 2, 'ok', 5)").root, {})
    report = invoke(["build", "--threads=1"], workspace, emit=cancel, cancellation=cancellation)
    ended = sorted(each.status for each in report.outcomes if each.kind == "model")
    assert ended == ["cancelled", "skipped", "skipped", "skipped"]
    survey = serve(duck_shop.root).call("GET /health")
    assert (survey["healthy"], survey["skipped"]) == (0, 4)
    assert all("was cancelled" in table["reason"] for table in survey["tables"])


def test_a_view_is_untested_once_rows_pass_beneath_it_untested(serve, duck_shop):
    client = serve(open_shop(duck_shop, "(2, 2, 'ok', 5), (3, 3, 'ok', null)").root)
    duck_shop.sluice("build -s orders --vars 'day: 2'")  # The view's test guards it.
    assert set(statuses(client).values()) == {"healthy"}
    duck_shop.sluice("run -s orders --vars 'day: 3'")
    assert [statuses(client)[name] for name in ("orders", "shown")] == ["untested"] * 2
    assert client.call(f"GET /tables/{SHOWN}")["checks"][0]["latest"] is None
    duck_shop.write({"models/orders.sql": "{{ broken"})
    survey = client.call("GET /health")
    assert survey["gaps"] and survey["untested"]


def test_removing_a_failing_test_ends_its_incident(serve, duck_shop):
    open_shop(duck_shop, "(2, 2, null, 5)").sluice("build --no-gate --vars 'day: 2'", exit=1)
    assert incidents(duck_shop) == [("orders fails a test", "error")]
    client = serve(duck_shop.root)
    (check,) = client.call(f"GET /tables/{ORDERS}")["checks"]
    client.call(f"DELETE /tests/{check['id']}")
    assert incidents(duck_shop) == []


@pytest.mark.parametrize(
    ("bad", "days"), [("null, 5", [2]), ("null, 5", [2, 3]), ("'ok', null", [2])]
)
def test_a_release_accepts_the_failures_however_they_were_held(duck_shop, bad, days):
    hold(open_shop(duck_shop, f"(2, 2, {bad}), (4, 2, 'ok', 5), (3, 3, 'ok', 5)"), *days)
    said = duck_shop.sluice("release orders --reason Known")
    assert "published now fail not_null_" in said and "warn" not in said
    assert duck_shop.sluice("history --limit 1").rstrip().endswith("1 fail, 1 pass, 3 success")
    assert incidents(duck_shop) == []


def test_a_batch_no_longer_waits_behind_one_that_was_discarded(serve, duck_shop):
    hold(open_shop(duck_shop, "(2, 2, null, 5), (4, 2, 'ok', 5), (3, 3, 'ok', 5)"), 2, 3)
    assert "waits behind an earlier batch" in duck_shop.sluice("held")
    duck_shop.sluice("discard orders")
    (batch,) = hold_of(serve(duck_shop.root))["batches"]
    assert batch["why"] == "is not tested yet, and goes through the gate next"
    assert batch["why"] in duck_shop.sluice("held")


def test_a_table_that_was_built_below_a_hold_is_not_said_to_be_unbuilt(serve, duck_shop):
    hold(open_shop(duck_shop, "(2, 2, null, 5)"), 2)
    duck_shop.sluice("build -s report")
    client = serve(duck_shop.root)
    held = hold_of(client)
    assert (held["skipped"], held["built_without"]) == (["shown"], ["report"])
    assert "Then report, shown will be built" in held["batches"][0]["release"]
    hold(duck_shop, 2)
    assert hold_of(client)["skipped"] == ["report", "shown"]
