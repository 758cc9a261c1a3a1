"""Deciding on bad data: what the pages are told, and what their actions do."""

import pytest

from support.troubled import MARKUP, have_a_bad_day, hold_two_days

ORDERS, TOTALS = "model.shop.orders", "model.shop.totals"
TESTED = "models: [{name: orders, columns: [{name: amount, data_tests: [not_null]}]}]"


def hold_of(client, id=ORDERS):
    return next((h for h in client.call("GET /health")["holds"] if h["table_id"] == id), None)


def days(shop, table):
    return [day for (day,) in shop.sql(f"select distinct day from main.{table} order by 1")]


def test_each_batch_is_shown_and_an_action_means_only_the_one_that_was_seen(serve, shop):
    client = serve(hold_two_days(shop).root)
    bad, clean = hold_of(client)["batches"]
    assert [(b["run"]["variables"], b["state"], b["is_at_fault"]) for b in (bad, clean)] == [
        ("day: 21", "rejected", True),
        ("day: 22", "waiting", False),
    ]
    assert clean["why"] in shop.sluice("held") and not (clean["release"] or clean["discard"])
    failing = client.call(f"GET /tests/{bad['tests'][0]['id']}/rows?batch={bad['id']}")
    assert failing["grid"]["rows"] == [["2", "21", None]]
    waiting = client.call(f"GET /holds/{ORDERS}/rows?batch={clean['id']}")
    assert waiting["grid"]["rows"] == [["4", "22", "8"]]
    changes = client.call(f"GET /holds/{ORDERS}/changes?batch={bad['id']}")
    assert (changes["rows"]["before"], changes["rows"]["added"]) == (1, 3)

    client.call(f"POST /holds/{ORDERS}/discard", {"seen": bad["id"]})
    for action in ("discard", "release"):
        again = {"seen": bad["id"], "reason": "Twice."}
        assert "has changed" in client.call(f"POST /holds/{ORDERS}/{action}", again, status=400)
    (left,) = hold_of(client)["batches"]
    assert left["id"] == clean["id"] and "not tested yet" in left["discard"]
    client.call(f"POST /holds/{ORDERS}/release", {"seen": left["id"], "reason": "Clean."})
    assert days(shop, "orders") == [20, 22]


def test_a_held_view_is_not_said_to_be_safe(serve, shop):
    shop.write({"models/orders.sql": "select * from main.raw", "models/shop.yml": TESTED})
    shop.sql("create table main.raw as select 1 as id, 5 as amount")
    shop.sluice("build")
    shop.sql("insert into main.raw values (2, null)")
    said = shop.sluice("build", exit=1)
    client = serve(shop.root)
    hold, (problem,) = hold_of(client), client.call("GET /health")["problems"]
    assert hold["readers"] == "Readers of orders see the failing rows now."
    assert hold["readers"] in said and hold["readers"] in problem["detail"]
    assert hold["batches"][0]["discard"].startswith("No row is dropped")
    shop.write({"models/orders.sql": "select * from main.raw where id > 1"})
    shop.sluice("build", exit=1)
    (batch,) = hold_of(client)["batches"]
    assert "new definition is published" in batch["release"] and batch["is_new_definition"]
    assert "new definition is dropped" in batch["discard"]
    client.call(f"POST /holds/{ORDERS}/discard")
    (problem,) = client.call("GET /health")["problems"]
    assert (problem["status"], problem["title"]) == ("failing", "not_null_orders_amount")


@pytest.mark.parametrize(
    ("action", "rows"), [("release", [["2", MARKUP], ["3", "=1+1"]]), ("discard", [])]
)
def test_after_a_decision_the_pages_read_the_published_rows(serve, duck_shop, action, rows):
    client = serve(have_a_bad_day(duck_shop).root)
    (batch,) = hold_of(client)["batches"]
    test = batch["tests"][0]["id"]
    first = client.call(f"GET /tests/{test}/rows?limit=1&batch={batch['id']}")
    assert (len(first["grid"]["rows"]), first["total"]) == (1, 2)
    duck_shop.sluice(f"{action} orders --reason Known")
    found = client.call(f"GET /tests/{test}/rows")
    assert sorted(found["grid"]["rows"]) == rows and "published rows" in found["note"]
    (decision,) = client.call(f"GET /tables/{ORDERS}/decisions")
    assert (decision["command"], decision["reason"]) == (action, "Known")
    assert client.call(f"GET /runs/{decision['run_id']}")["reason"] == "Known"


def test_a_held_load_shows_as_soon_as_its_pipeline_ends(serve, duck_shop):
    load = "{from: raw.csv, into: raw, audit: main.raw}"
    table = "{name: raw, columns: [{name: amount, data_tests: [not_null]}]}"
    duck_shop.write(
        {
            "models/shop.yml": f"sources: [{{name: main, tables: [{table}]}}]",
            "raw.csv": "id,amount\n1,5\n2,\n",
            "pipelines/daily.yml": f"steps: {{get: {{load: {load}}}}}",
        }
    )
    client, id = serve(duck_shop.root), "source.shop.main.raw"
    assert hold_of(client, id) is None
    duck_shop.sluice("pipeline run daily", exit=1)
    hold = hold_of(client, id)
    (batch,) = hold["batches"]
    assert "never been published" in hold["readers"]
    failing = client.call(f"GET /tests/{batch['tests'][0]['id']}/rows?batch={batch['id']}")
    assert failing["grid"]["rows"] == [["2", None]]
    client.call(f"POST /holds/{id}/release", {"seen": batch["id"], "reason": "Known."})
    assert duck_shop.sql("select count(*) from raw") == [(2,)]


def test_a_gap_is_counted_and_backfilled(serve, duck_shop):
    hold_two_days(duck_shop).sql("update raw set amount = 1")
    for day in (21, 22):
        duck_shop.sluice(f"build -s orders --vars 'day: {day}'")
    duck_shop.sluice("build --vars 'day: 23'", exit=1)
    client = serve(duck_shop.root)
    (problem,) = client.call("GET /health")["problems"]
    assert (problem["subject"], problem["title"]) == ("totals", "The table has a gap")
    seen = {"seen": hold_of(client, TOTALS)["missed"]["id"]}
    assert "2 rows" in client.call(f"POST /holds/{TOTALS}/backfill?dry_run=true", seen)["message"]
    for action in ("backfill", "discard"):
        client.call(f"POST /holds/{TOTALS}/{action}", {"seen": "another"}, status=400)
    assert days(duck_shop, "totals") == [20]
    client.call(f"POST /holds/{TOTALS}/backfill", seen)
    assert days(duck_shop, "totals") == [20, 21, 22]
    assert client.call("GET /health")["problems"] == []
    assert "totals has changed" in client.call(f"POST /holds/{TOTALS}/discard", seen, status=400)


def test_a_quarantine_is_inspected_and_retried(serve, duck_shop):
    ours = {"sluice": {"on_fail": "quarantine", "max_quarantined": 5}}
    duck_shop.configure(models={"shop": {"+materialized": "table", "+meta": ours}})
    duck_shop.write({"models/orders.sql": "select * from main.raw", "models/shop.yml": TESTED})
    duck_shop.sql("create table raw as from (values (1, 5), (2, null)) as given (id, amount)")
    duck_shop.sluice("build")
    client, path = serve(duck_shop.root), f"/tables/{ORDERS}"
    seen = client.call(f"GET {path}/recovery")["quarantine"]
    assert seen["rows"] == 1
    ((*row, _),) = client.call(f"GET {path}/quarantine")["grid"]["rows"]
    assert row == ["2", None, "not_null_orders_amount"]
    duck_shop.sql("update orders__quarantine set amount = 7")
    client.call(f"POST {path}/quarantine/retry", {"seen": seen["id"]}, status=400)
    seen = client.call(f"GET {path}/recovery")["quarantine"]
    client.call(f"POST {path}/quarantine/retry", {"seen": seen["id"]})
    assert duck_shop.sql("select * from orders order by 1") == [(1, 5), (2, 7)]
    assert client.call(f"GET {path}/recovery")["quarantine"] is None


def test_a_rollback_undoes_only_what_was_seen(serve, shop):
    def publish(amount):
        model = f"{{{{ config(materialized='table') }}}} select 1 as id, {amount} as amount"
        shop.write({"models/orders.sql": model, "sluice.yml": "versions: {keep: 3}"})
        shop.sluice("build")
        return client.call(f"GET {path}/recovery")["kept"]

    client, path = serve(shop.root), f"/tables/{ORDERS}"
    _, earlier, kept = map(publish, (5, 6, 7))
    assert [version["number"] for version in kept["versions"]] == [3, 2, 1]
    (column,) = client.call(f"GET {path}/rollback?to=1")["columns"]
    assert (column["before"]["sum"], column["after"]["sum"]) == ("7", "5")
    wish = {"to": 1, "reason": "Wrong rate."}
    client.call(f"POST {path}/rollback", wish | {"seen": earlier["id"]}, status=400)
    client.call(f"POST {path}/rollback", wish | {"seen": kept["id"]})
    assert shop.sql("select amount from main.orders") == [(5,)]
    assert client.call("GET /health")["problems"][0]["title"] == "It was rolled back"


def test_a_batch_whose_rows_were_edited_is_not_the_one_that_was_seen(serve, duck_shop):
    client = serve(have_a_bad_day(duck_shop).root)
    (batch,) = hold_of(client)["batches"]
    duck_shop.sql(f"delete from {batch['relation']} where id = 2")
    for action in ("release", "discard"):
        wish = {"seen": batch["id"], "reason": "Three rows."}
        assert "has changed" in client.call(f"POST /holds/{ORDERS}/{action}", wish, status=400)
    (batch,) = hold_of(client)["batches"]
    client.call(f"POST /holds/{ORDERS}/release", {"seen": batch["id"], "reason": "Two rows."})
    assert duck_shop.sql("select count(*) from orders") == [(2,)]


def test_a_backfill_below_a_hold_is_refused_and_changes_nothing(serve, duck_shop):
    client = serve(hold_two_days(duck_shop).root)
    before, seen = client.call("GET /health")["tables"], hold_of(client, TOTALS)["missed"]["id"]
    said = client.call(f"POST /holds/{TOTALS}/backfill", {"seen": seen}, status=400)
    assert "Settle that first" in said and client.call("GET /health")["tables"] == before


def test_each_input_of_a_snapshot_has_its_own_failing_rows(serve, duck_shop):
    config = "{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    snapshot = f"{{% snapshot orders %}} {config} select * from main.raw {{% endsnapshot %}}"
    tested = TESTED.replace("models", "snapshots")
    duck_shop.write({"snapshots/orders.sql": snapshot, "snapshots/shop.yml": tested})
    duck_shop.sql("create table raw as select 1 as id, 5 as amount")
    duck_shop.sluice("build")
    for id in (2, 3):
        duck_shop.sql(f"insert into raw values ({id}, null)")
        duck_shop.sluice("build", exit=1)
    client = serve(duck_shop.root)
    batches = hold_of(client, "snapshot.shop.orders")["batches"]
    found = (client.call(f"GET /tests/{b['tests'][0]['id']}/rows?batch={b['id']}") for b in batches)
    assert [sorted(row[0] for row in each["grid"]["rows"]) for each in found] == [["2"], ["2", "3"]]
