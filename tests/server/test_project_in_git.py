"""A project that a pipeline fetches over HTTPS has all its health pages, with no clone by hand."""

import pytest

from support.git_server import PASSWORD, USER, commit_all, git_server
from support.shop import Shop

ORDERS = "model.shop.orders"
PIPELINE = """
    vars: {day: 1}
    steps:
      build:
        dbt:
          command: build
          git: {url: "%s/repository", ref: main, user: %s, password: "{{ secret('git') }}"}
          env: {RAW: main.raw}
          vars: {day: "{{ vars.day }}"}
"""
MODELS = {
    "models/orders.sql": "{{ config(materialized='table') }} select * from {{ env_var('RAW') }}",
    "models/report.sql": """
        {{ config(materialized='table') }}
        select count(*) as orders, {{ var('day') }} as day from {{ ref('orders') }}
    """,
    "models/s.yml": "models: [{name: orders, columns: [{name: amount, data_tests: [not_null]}]}]",
}


@pytest.fixture
def held(tmp_path, duckdb_output, monkeypatch):
    repository = Shop(tmp_path / "repository", duckdb_output)
    repository.write(MODELS | {"profiles.yml": None})
    commit = commit_all(repository.root)
    shop = Shop(tmp_path / "workspace", duckdb_output)
    monkeypatch.setenv("GIT_SSL_CAINFO", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SLUICE_SECRET_GIT", PASSWORD)
    with git_server(tmp_path) as site:
        pipeline = PIPELINE % (site.url, USER)
        shop.write({"dbt_project.yml": None, "sluice.yml": "", "pipelines/daily.yml": pipeline})
        shop.sql("create table raw as select 1 as id, cast(null as integer) as amount")
        shop.sluice("pipeline run daily --vars 'day: 2'", exit=1)
        repository.write({"models/later.sql": "select 1 as id"})
        commit_all(repository.root)
        yield shop, commit, site


def test_its_hold_is_looked_into_and_released(held, serve):
    shop, commit, site = held
    client = serve(shop.root)
    survey = client.call("GET /health")
    assert (survey["commit"], survey["gaps"]) == (commit, [])
    assert [(t["name"], t["status"], t["parents"]) for t in survey["tables"]] == [
        ("orders", "held", []),
        ("report", "skipped", [ORDERS]),
    ]
    fetches, ((batch,),) = len(site.requests), [hold["batches"] for hold in survey["holds"]]
    failing = f"GET /tests/{batch['tests'][0]['id']}/rows?batch={batch['id']}"
    rows = client.call(failing)["grid"]["rows"]
    assert rows == [["1", None]]
    assert "not_null_orders_amount" in shop.sluice("held")
    test = {"name": "unique", "column": "id"}
    assert "its repository" in client.call(f"POST /tables/{ORDERS}/tests", test, status=409)
    assert [c["name"] for c in client.call(f"GET /tables/{ORDERS}/columns")] == ["amount"]

    client.call(f"POST /holds/{ORDERS}/release", {"reason": "Real.", "seen": batch["id"]})
    assert shop.sql("select * from report") == [(1, 2)]
    assert len(site.requests) == fetches
    kept = (path for path in (shop.root / ".sluice").rglob("*") if path.is_file())
    assert not [path for path in kept if PASSWORD.encode() in path.read_bytes()]


def test_with_a_wrong_password_the_history_still_shows_the_hold(held, serve):
    survey = serve(held[0].root, SLUICE_SECRET_GIT="not-the-password").call("GET /health")
    assert "cannot fetch https://127.0.0.1" in survey["gaps"][0]
    assert [(p["status"], p["subject"]) for p in survey["problems"]] == [("held", "orders")]


def test_a_release_builds_as_the_held_runs_step_would(tmp_path, duckdb_output, serve):
    total = "{{ config(materialized='table') }} select {{ env_var('RATE') }} * count(*) as n from "
    repository = Shop(tmp_path / "repository", duckdb_output)
    repository.write(MODELS | {"models/report.sql": total + "{{ ref('orders') }}"})
    repository.write({"seeds/s.csv": "a\n1\n"})
    released = commit_all(repository.root)
    repository.write({"models/report.sql": total.replace("count(*)", "-1") + "{{ ref('orders') }}"})
    unmerged = commit_all(repository.root)
    step = """
        vars: {rate: 1, schema: main}
        steps:
          s:
            dbt:
              command: %s
              git: {url: ../repository, ref: "%s"}
              env: {RAW: main.raw, RATE: "{{ vars.rate }}"}
              connection: {schema: "{{ vars.schema }}"}"""
    shop = Shop(tmp_path / "workspace", duckdb_output)
    shop.write({"dbt_project.yml": None, "sluice.yml": ""})
    shop.write({"pipelines/nightly.yml": step % ("build", released)})
    shop.write({"pipelines/ci.yml": step % ("seed", unmerged)})
    shop.sql("create table raw as select 1 as id, cast(null as integer) as amount")

    def release_in_the_app():
        serve(shop.root).call(f"POST /holds/{ORDERS}/release", {"reason": "Real."})

    for rate, release in enumerate(
        [release_in_the_app, lambda: shop.sluice("release orders --reason Real.")], 100
    ):
        shop.sluice(f"pipeline run nightly --vars '{{rate: {rate}, schema: eu}}'", exit=1)
        shop.sluice("pipeline run ci --vars 'schema: eu'")
        assert "orders" in shop.sluice("held")

        release()

        assert shop.sql("select n from eu.report") == [(rate,)]


def test_a_tables_state_in_one_schema_is_not_shown_for_another(tmp_path, duckdb_output, serve):
    repository = Shop(tmp_path / "repository", duckdb_output)
    repository.write(MODELS | {"seeds/s.csv": "a\n1\n"})
    commit = commit_all(repository.root)
    shop = Shop(tmp_path / "workspace", duckdb_output)
    pipeline = """
        vars: {schema: eu, nodes: "*"}
        steps:
          build:
            dbt:
              command: "build -s {{ vars.nodes }}"
              git: {url: ../repository, ref: main}
              env: {RAW: "main.{{ vars.schema }}"}
              vars: {day: 1}
              connection: {schema: "{{ vars.schema }}"}"""
    shop.write({"dbt_project.yml": None, "sluice.yml": "", "pipelines/daily.yml": pipeline})
    shop.sql("create table eu as select 5 as amount; create table us as select null::int as amount")
    client = serve(shop.root)

    def shown_after(variables, exit=0):
        shop.sluice(f"pipeline run daily --vars '{variables}'", exit=exit)
        survey, orders = client.call("GET /health"), client.call(f"GET /tables/{ORDERS}")
        origin, statuses = survey["origin"], {t["name"]: t["status"] for t in survey["tables"]}
        assert (origin["pipeline"], origin["ref"], origin["commit"]) == ("daily", "main", commit)
        tested = [result["status"] for result in orders["checks"][0]["past"]]
        schema = origin["schema"].rpartition(".")[2]
        return schema, statuses["orders"], statuses["report"], tested, origin["failing_elsewhere"]

    assert shown_after("{}") == ("eu", "healthy", "healthy", ["pass"], [])
    assert shown_after("{schema: us, nodes: s}") == ("us", "unknown", "unknown", [], [])
    assert shown_after("{schema: us}", exit=1) == ("us", "held", "skipped", ["fail"], [])
    assert shown_after("{nodes: s}") == ("eu", "healthy", "healthy", ["pass"], ["orders"])
