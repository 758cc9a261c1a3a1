import subprocess
import sys
from datetime import date, timedelta

import pytest

from support.troubled import MARKUP, PROPERTIES, have_a_bad_day

ORDERS = "model.shop.orders"


@pytest.fixture
def client(serve, duck_shop):
    return serve(have_a_bad_day(duck_shop).root)


def health_of(client):
    return {table["name"]: table["status"] for table in client.call("GET /health")["tables"]}


def failing_test(client):
    return client.call(f"GET /tables/{ORDERS}")["checks"][0]


def test_the_first_page_says_what_is_held_and_stale(serve, shop):
    client = serve(have_a_bad_day(shop).root)
    survey = client.call("GET /health")
    assert [(p["status"], p["subject"]) for p in survey["problems"]] == [
        ("held", "orders"),
        ("stale", "shop.raw_stores"),
        ("warning", "stores"),
    ]
    assert [(h["batches"][0]["why"], h["skipped"]) for h in survey["holds"]] == [
        ("status_is_known", ["revenue"])
    ]
    layers = dict.fromkeys(table["layer"] for table in survey["tables"])
    assert list(layers) == ["sources", "staging", "marts", "exposures"]
    assert health_of(client)["sales_dashboard"] == "warning"
    batch = survey["holds"][0]["batches"][0]["id"]
    grid = client.call(f"GET /tests/{failing_test(client)['id']}/rows?batch={batch}")["grid"]
    assert sorted(grid["rows"]) == [["2", MARKUP], ["3", "=1+1"]]


def test_a_status_says_what_happened_to_the_table(client, duck_shop):
    duck_shop.write({"models/never.sql": "select nothing"})
    duck_shop.sluice("build -s never", exit=1)
    duck_shop.sluice("monitor -s source:shop.raw_orders")
    tables = {table["name"]: table for table in client.call("GET /health")["tables"]}
    assert tables["revenue"]["status"] == "skipped"
    assert "orders, above it, is held" in tables["revenue"]["reason"]
    assert tables["shop.raw_orders"]["status"] == "healthy"
    published, held = client.call(f"GET /tables/{ORDERS}")["builds"]
    assert tables["orders"]["built_at"] == published["at"] != held["at"]
    assert tables["never"]["built_at"] is None


def test_an_exposure_has_its_reason_and_its_owner(client):
    (table,) = (t for t in client.call("GET /health")["tables"] if t["kind"] == "exposure")
    assert table["reason"] == "orders, which it depends on, is held."
    details = client.call(f"GET /tables/{table['id']}")
    assert (details["exposure"]["owner"], details["builds"]) == ("sales@example.com", [])


def test_a_state_in_postgres_serves_the_same_pages(serve, duck_shop, postgres_output, monkeypatch):
    url = "postgresql://{user}@{host}:{port}/{dbname}".format(**postgres_output)
    monkeypatch.setenv("SLUICE_STATE", url)
    client = serve(have_a_bad_day(duck_shop).root)
    assert health_of(client)["shop.raw_stores"] == "stale"
    assert [run["name"] for run in client.call("GET /runs?status=success")] == ["build"]


def test_a_table_has_its_docs_columns_and_tests_over_time(client, duck_shop):
    duck_shop.sluice("compile")
    details = client.call(f"GET /tables/{ORDERS}")
    assert details["description"] == "One row for each order."
    assert [result["status"] for result in details["checks"][0]["past"]] == ["pass", "fail"]
    assert client.call(f"GET /tables/{ORDERS}/columns") == [
        {"name": "id", "type": "INTEGER", "description": "The till's own number."},
        {"name": "status", "type": "VARCHAR", "description": ""},
    ]
    client.call("GET /tables/model.shop.nothing", status=404)


def test_a_release_publishes_and_builds_what_was_skipped(client, duck_shop):
    client.call(f"POST /holds/{ORDERS}/release", {"reason": " "}, status=400)
    client.call(f"POST /holds/{ORDERS}/release", {"reason": "--full-refresh"})
    assert duck_shop.sql("select orders from revenue") == [(3,)]
    assert client.call("GET /health")["holds"] == []
    incidents = client.call("GET /incidents")
    assert not [
        s for i in incidents for s in i["signals"] if s["kind"] == "held" and not s["ended_at"]
    ]


def test_a_discard_leaves_the_published_table(client, duck_shop):
    assert health_of(client)["orders"] == "held"
    client.call(f"POST /holds/{ORDERS}/discard")
    assert duck_shop.sql("select count(*) from orders") == [(1,)]
    (problem,) = (p for p in client.call("GET /health")["problems"] if p["subject"] == "orders")
    assert (problem["status"], problem["title"]) == ("warning", "Its new rows were dropped")


def test_a_waived_test_holds_nothing_until_it_is_lifted(client, duck_shop):
    path = f"/tests/{failing_test(client)['id']}/waiver"
    client.call(f"PUT {path}", {"until": "2020-01-01", "reason": "Known."}, status=400)
    client.call(f"PUT {path}", {"until": str(date.today() + timedelta(2)), "reason": "Known."})
    duck_shop.sluice("build")
    client.call(f"DELETE {path}")
    duck_shop.sluice("build", exit=1)


def test_a_private_column_is_left_out_of_all_rows(client, duck_shop):
    private = "      - name: id\n        config: {meta: {sluice: {samples: false}}}\n"
    duck_shop.write({"models/shop.yml": PROPERTIES.replace("      - name: id\n", private)})
    batch = client.call("GET /health")["holds"][0]["batches"][0]["id"]
    for path in (f"tests/{failing_test(client)['id']}/rows", f"holds/{ORDERS}/rows?batch={batch}"):
        found = client.call(f"GET /{path}")
        assert (found["grid"]["columns"], found["hidden"]) == (["status"], ["id"])


def test_an_added_test_lands_in_the_project_s_yaml(client, duck_shop):
    test = {"name": "not_null", "column": "id"}
    client.call(f"POST /tables/{ORDERS}/tests", test)
    expected = PROPERTIES.replace("[unique]", "[unique, not_null]")
    assert (duck_shop.root / "models/shop.yml").read_text() == expected
    assert len(client.call(f"GET /tables/{ORDERS}")["checks"]) == 3
    client.call(f"POST /tables/{ORDERS}/tests", test, status=409)


@pytest.mark.parametrize(
    ("table", "column"), [("model.shop.revenue", "orders"), ("source.shop.shop.raw_orders", "id")]
)
def test_a_table_without_properties_gets_them(client, duck_shop, table, column):
    test = {"name": "accepted_values", "column": column, "arguments": {"values": ["7"]}}
    client.call(f"POST /tables/{table}/tests", test)
    (check,) = client.call(f"GET /tables/{table}")["checks"]
    duck_shop.sluice(f"test -s {check['name']}", exit=1)
    assert duck_shop.status(check["name"]) == "fail"


def test_a_test_that_could_never_run_is_taken_back(client, duck_shop):
    test = {"name": "relationships", "column": "id", "arguments": {"to": "ref('no')", "field": "a"}}
    client.call(f"POST /tables/{ORDERS}/tests", test, status=400)
    client.call("POST /tables/model.shop.revenue/tests", test, status=400)
    assert (duck_shop.root / "models/shop.yml").read_text() == PROPERTIES
    assert not (duck_shop.root / "models/marts/schema.yml").exists()


def test_an_incident_is_acknowledged_and_muted(client):
    incident = next(i for i in client.call("GET /incidents") if i["cause_id"] == ORDERS)
    path = f"/incidents/{incident['id']}"
    client.call(f"POST {path}/acknowledge", {"note": "Looking."})
    assert client.call(f"GET {path}")["status"] == "acknowledged"
    client.call(f"POST {path}/mute", {"days": 2})
    assert client.call(f"GET {path}")["status"] == "muted"
    client.call(f"POST {path}/unmute", {})
    assert client.call(f"GET {path}")["status"] == "open"


def test_a_mute_covers_no_later_incident(client, duck_shop):
    def of_orders():
        return next(i for i in client.call("GET /incidents") if i["cause_id"] == ORDERS)

    client.call(f"POST /incidents/{of_orders()['id']}/mute", {"days": 2})
    duck_shop.sluice("discard orders")
    duck_shop.sluice("build", exit=1)
    assert of_orders()["status"] == "open"


def test_the_brief_advice_is_part_of_the_whole_which_follows_the_project(client):
    def kinds(depth):
        return {finding["kind"] for finding in client.call(f"GET /advice?depth={depth}")}

    assert "untested_source" in kinds("brief") <= kinds("tables")
    client.call(
        "POST /tables/source.shop.shop.raw_orders/tests", {"name": "unique", "column": "id"}
    )
    client.call(
        "POST /tables/source.shop.shop.raw_stores/tests", {"name": "unique", "column": "city"}
    )
    assert "untested_source" not in kinds("tables")


def test_without_the_project_the_history_counts_the_healthy_tables(serve, duck_shop):
    tested = "models: [{name: bad, columns: [{name: id, data_tests: [not_null]}]}]"
    models = {"good.sql": "select 1 as id", "bad.sql": "select null as id", "s.yml": tested}
    duck_shop.write({f"models/{name}": text for name, text in models.items()})
    duck_shop.sluice("build --no-gate", exit=1)
    client = serve(duck_shop.root)
    assert client.call("GET /health")["healthy"] == 1
    (duck_shop.root / "dbt_project.yml").unlink()
    health = client.call("GET /health")
    assert (health["project"], health["healthy"], len(health["problems"])) == (None, 1, 1)


def test_a_broken_project_still_shows_what_the_history_knows(client, duck_shop):
    duck_shop.write({"models/new.sql": "select * from {{ ref('nothing') }}"})
    survey = client.call("GET /health")
    assert "models/new.sql" in survey["gaps"][0]
    assert [(p["status"], p["subject"]) for p in survey["problems"]] == [
        ("held", "orders"),
        ("stale", "shop.raw_stores"),
        ("warning", "stores"),
    ]
    assert survey["healthy"] == 0


def test_a_duckdb_file_is_neither_kept_open_nor_waited_for(client, duck_shop, serve):
    client.call("GET /health")
    script = "import duckdb; held = duckdb.connect('shop.duckdb'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=duck_shop.root, **pipes) as other:
        assert other.stdout.readline()
        survey = serve(duck_shop.root).call("GET /health")
        refusal = client.post(f"/api/holds/{ORDERS}/release", json={"reason": "Real."}).json()
        other.communicate(b"\n")
    assert "is locked by" in survey["gaps"][0]
    assert "is locked by" in refusal["error"]
    assert health_of(client)["orders"] == survey["problems"][0]["status"] == "held"


VISITS = """
    create table raw_visits as
    select n as id, current_date - cast(back as integer) as seen_on
    from range(1, 40) days(back), range(1000) numbers(n) where back > 2 or n < 100"""


def test_an_anomaly_is_charted_against_its_band_until_it_is_marked_expected(serve, duck_shop):
    duck_shop.write({"models/visits.sql": "select * from raw_visits"})
    duck_shop.sql(VISITS)
    duck_shop.sluice("run")
    duck_shop.sluice(f"monitor --at {date.today() - timedelta(1)}")
    duck_shop.sluice("monitor")
    client, path = serve(duck_shop.root), "/tables/model.shop.visits"
    assert health_of(client) == {"visits": "anomalous"}
    series = client.call(f"GET {path}/monitors")["series"][0]
    *usual, last = client.call(f"GET {path}/chart?watch=&name={series['name']}")["points"]
    assert last["anomalous"] and last["value"] == 100 < last["low"] < usual[-2]["value"]
    duck_shop.sluice("report")
    assert '<circle class="odd"' in (duck_shop.root / "target/report.html").read_text("utf-8")

    duck_shop.write({"models/new.sql": "select * from {{ ref('nothing') }}"})
    assert [problem["status"] for problem in client.call("GET /health")["problems"]] == [
        "anomalous"
    ]
    duck_shop.write({"models/new.sql": None})

    client.call("POST /incidents/1/expected", {})
    points = client.call(f"GET {path}/chart?watch=&name={series['name']}")["points"]
    assert not any(point["anomalous"] for point in points)
    assert health_of(client) == {"visits": "healthy"}
    for name, column in [("volume_anomalies", None), ("column_anomalies", "id")]:
        client.call(f"POST {path}/tests", {"name": f"elementary.{name}", "column": column})
    client.call(f"POST {path}/tests", {"name": "elementary.schema_changes"})
    assert "3 passed" in duck_shop.sluice("test")
