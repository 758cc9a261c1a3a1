"""The pages and the incidents agree on what is known of the rows that are published now."""

import json

import pytest

from support.troubled import hold_two_days

PEOPLE = "model.shop.people"
TESTED = "models: [{name: %s, columns: [{name: id, data_tests: [unique, not_null]}]}]"
WELL, FAILING = ("healthy", "pass", []), ("failing", "fail", ["people fails a test"])
ACCEPTED = ("failing", "fail", [])


def publish_people(shop, tested="people", **config):
    shop.configure(models={"shop": {"+materialized": "table", **config}})
    shop.write(
        {
            "models/people.sql": "select * from main.raw",
            "models/shown.sql": "{{ config(materialized='view') }}"
            " select * from {{ ref('people') }}",
            "models/shop.yml": TESTED % tested,
            "sluice.yml": "versions: {keep: 3}",
        }
    )
    shop.sql("create table main.raw as select 1 as id")
    shop.sluice("build")
    return shop


def hold(shop):
    shop.sql("insert into main.raw values (1)")
    shop.sluice("build", exit=1)
    return shop


def check_of(client, table=PEOPLE, name="unique"):
    return next(c for c in client.call(f"GET /tables/{table}")["checks"] if name in c["name"])


def known(client, shop, table=PEOPLE):
    """The table's status, that of its `unique` test, and the open incidents."""
    (status,) = (t["status"] for t in client.call("GET /health")["tables"] if t["id"] == table)
    latest, incidents = check_of(client, table)["latest"], shop.sluice("incidents --json")
    return status, latest and latest["status"], [each["title"] for each in json.loads(incidents)]


@pytest.mark.parametrize("config", [{}, {"+meta": {"sluice": {"publish_group": "all"}}}])
def test_a_pass_on_the_old_rows_says_nothing_of_those_released(serve, duck_shop, config):
    hold(publish_people(duck_shop, **config)).sluice("test -s people")
    assert "now fail unique_people_id" in duck_shop.sluice("release people --reason Known")
    assert known(serve(duck_shop.root), duck_shop) == ACCEPTED


def test_a_rollback_brings_back_a_version_s_failures(serve, shop):
    hold(publish_people(shop)).sluice("release people --reason Known")
    shop.sql("delete from main.raw")
    shop.sluice("build")
    client = serve(shop.root)
    assert known(client, shop) == WELL
    versions = client.call(f"GET /tables/{PEOPLE}/recovery")["kept"]["versions"]
    caution = "Version 2 was released with failing tests: unique_people_id."
    assert [version["caution"] for version in versions] == ["", caution, ""]
    client.call(f"POST /tables/{PEOPLE}/rollback", {"to": 2, "reason": "Emptied."})
    assert known(client, shop) == FAILING
    client.call(f"POST /tables/{PEOPLE}/rollback", {"to": 3, "reason": "Meant."})
    assert known(client, shop) == WELL


def test_a_discard_leaves_what_is_known_of_the_published_rows(serve, duck_shop):
    hold(publish_people(duck_shop)).sluice("discard people")
    client = serve(duck_shop.root)
    assert known(client, duck_shop) == ("warning", "pass", [])
    hold(duck_shop).sluice("release people --reason Known")
    duck_shop.sql("delete from raw; insert into raw values (null)")
    duck_shop.sluice("build", exit=1)  # These rows pass `unique`.
    duck_shop.sluice("discard people")
    assert known(client, duck_shop) == ACCEPTED
    assert client.call(f"GET /tests/{check_of(client)['id']}/rows")["total"] == 3
    hold(hold(duck_shop)).sluice("discard people")
    assert known(client, duck_shop) == FAILING


def test_a_batch_that_follows_released_rows_does_not_excuse_them(serve, duck_shop):
    hold_two_days(duck_shop).sluice("release orders --reason Known", exit=1)
    duck_shop.sluice("backfill totals")
    (problem,) = serve(duck_shop.root).call("GET /health")["problems"]
    assert (problem["status"], json.loads(duck_shop.sluice("incidents --json"))) == ("failing", [])


def test_a_view_that_holds_its_table_fails_only_once_that_is_released(serve, duck_shop):
    client, view = serve(hold(publish_people(duck_shop, "shown")).root), "model.shop.shown"
    assert known(client, duck_shop, view)[1:] == ("pass", ["people is held"])
    assert check_of(client, view)["unpublished"]["status"] == "fail"
    duck_shop.sluice("release people --reason Known")
    assert known(client, duck_shop, view) == ACCEPTED


def test_a_pass_ends_with_its_rows(serve, duck_shop):
    publish_people(duck_shop).sluice("run -s people")
    client = serve(duck_shop.root)
    assert known(client, duck_shop) == ("untested", None, [])
    duck_shop.sluice("test")
    assert known(client, duck_shop) == WELL


def test_a_stored_sample_is_left_out_once_its_column_is_hidden(serve, duck_shop):
    columns = (
        "[{name: ssn, data_tests: [unique], %s}, {name: city, data_tests: [unique, not_null]}]"
    )
    properties = f"models: [{{name: people, columns: {columns}}}]"
    duck_shop.write(
        {
            "models/people.sql": "select '123-45' as ssn, unnest(['Oslo', 'Oslo', null]) as city",
            "models/shop.yml": properties % "description: Private.",
            "tests/nobody.sql": "select ssn as code from {{ ref('people') }} union select ''",
        }
    )
    duck_shop.sluice("build --no-gate", exit=1)
    client = serve(duck_shop.root)

    def shown(value):
        duck_shop.sluice("report")
        pages = [client.call(f"GET {path}") for path in ("/health", f"/tables/{PEOPLE}")]
        report = (duck_shop.root / "target/report.html").read_text()
        in_code = report.count(f"{value}&#39;")
        problems, checks = str(pages[0]["problems"]), str(pages[1]["checks"])
        return [value in problems, value in checks, report.count(value) > in_code]

    assert all(shown("123-45"))
    duck_shop.write({"models/shop.yml": properties % "meta: {sluice: {samples: false}}"})
    assert not any(shown("123-45")) and all(shown("Oslo"))
    assert check_of(client, name="not_null")["latest"]["findings"]["sample"]
    refusal = client.call("GET /tests/test.shop.nobody/rows", status=403)
    assert refusal.startswith("This test's result is not shown.")
