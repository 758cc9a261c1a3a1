import json
import subprocess
import sys

import pytest

from support.series import ROUTED, arrive, day, stock, told
from support.web import Answer, web_server

PROPERTIES = """
    models:
      - name: staged
        columns: [{name: amount, data_tests: [not_null]}]
    exposures:
      - {name: board, type: dashboard, owner: {email: bi@example.com}, depends_on: [ref('sales')]}
"""


@pytest.fixture
def chain(duck_shop):
    stock(duck_shop, "{owner: '@data-platform', subscribers: [finance], tags: ['#money']}")
    duck_shop.write(
        {
            "sluice.yml": ROUTED,
            "models/staged.sql": "{{ config(materialized='table') }} select order_id, ordered_at,"
            " amount from {{ source('raw', 'orders') }}",
            "models/sales.sql": "select * from {{ ref('staged') }}",
            "models/properties.yml": PROPERTIES,
        }
    )
    duck_shop.sluice("build")
    return duck_shop


def incidents(shop):
    return json.loads(shop.sluice("incidents --all --json"))


def subjects(shop):
    return [subject for subject, _ in told(shop)]


def refresh(shop, **how):
    shop.sql(f"delete from orders where ordered_at >= '{day(1)}'")
    arrive(shop, 1, **how)
    shop.sluice("build")
    return shop.sluice("monitor")


def test_a_fault_that_spreads_is_one_incident_with_one_message_and_one_recovery(chain):
    for _ in range(3):
        refresh(chain, rows=90)
    (incident,) = incidents(chain)
    assert [signal["node"] for signal in incident["signals"]] == ["raw.orders", "staged", "sales"]
    ((subject, text),) = told(chain)
    assert subject == "Incident 1: raw.orders has an anomaly"
    for part in ("has 90 rows", "Models affected: sales, staged", "board", "@data-platform"):
        assert part in text
    for _ in range(2):
        refresh(chain)
    assert subjects(chain)[1:] == ["Incident 1 is resolved: raw.orders"]


def test_a_cause_that_is_found_later_takes_the_incident_over(chain):
    chain.write({"models/other.sql": "select amount from {{ source('raw', 'orders') }}"})
    refresh(chain)
    chain.sql("alter table orders rename column amount to total")
    chain.sluice("build", exit=1)
    chain.sluice("monitor -s source:raw")
    assert [(each["status"], each["cause"]) for each in incidents(chain)][1] == (
        "open",
        "raw.orders",
    )
    assert incidents(chain)[0]["resolution"] == "merged"
    chain.sql("alter table orders rename column total to amount")
    refresh(chain)
    assert subjects(chain)[2:] == [
        "Incident 1: The columns of raw.orders have changed",
        "Incident 1 is resolved: raw.orders",
    ]
    assert "Its cause is now raw.orders" in told(chain)[2][1]


def test_a_hold_and_its_test_are_one_incident_that_a_release_resolves(chain):
    arrive(chain, 1, amount="null")
    chain.sluice("build", exit=1)
    assert "not_null_staged_amount" in chain.sluice("incidents show 1")
    chain.sluice("compile")
    chain.sluice("test")
    assert subjects(chain) == ["Incident 1: staged is held"]
    chain.sluice("release staged --reason known")
    assert subjects(chain)[1:] == ["Incident 1 is resolved: staged"]


def test_a_stale_source_opens_an_incident(chain):
    path = chain.root / "models/sources.yml"
    stale = "loaded_at_field: ordered_at, freshness: {error_after: {count: 1, period: day}}, meta"
    path.write_text(path.read_text().replace("meta", stale))
    chain.sluice("source freshness", exit=1)
    arrive(chain, 1, 0)
    chain.sluice("source freshness")
    assert subjects(chain) == [
        "Incident 1: raw.orders is late",
        "Incident 1 is resolved: raw.orders",
    ]


def test_a_test_that_warns_does_not_hide_a_failure_below_it(chain):
    warns = PROPERTIES.replace("[not_null]", "[{unique: {config: {severity: warn}}}]")
    chain.write(
        {"models/properties.yml": warns, "models/sales.sql": "select x from {{ ref('staged') }}"}
    )
    chain.sluice("build", exit=1)
    assert sorted(each["title"] for each in incidents(chain)) == [
        "sales failed",
        "staged fails a test",
    ]


def test_deleting_what_failed_resolves_its_incident(chain):
    chain.write({"models/broken.sql": "select nothing"})
    chain.sluice("run", exit=1)
    chain.write({"models/broken.sql": None})
    chain.sluice("run")
    assert incidents(chain)[0]["status"] == "resolved"


@pytest.mark.parametrize(
    ("route", "hears"),
    [
        ("owner: data-platform", True),
        ("owner: [legal, finance]", True),
        ("owner: legal", False),
        ("tag: money", True),
        ("tag: money, owner: legal", False),
        ("severity: error", False),
    ],
)
def test_routes_choose_by_owner_tag_and_severity(chain, route, hears):
    chain.write({"sluice.yml": ROUTED.replace("to: ops", f"to: ops, {route}")})
    chain.sluice("monitor")
    assert len(told(chain)) == hears


def test_elementarys_meta_names_a_channel_and_a_quiet_time(duck_shop):
    meta = "meta={'channel': '#ops', 'alert_suppression_interval': 24}"
    duck_shop.write({"sluice.yml": "channels: {ops: {type: outbox}}"})
    for column in ("nothing", "1", "nothing", "1"):
        duck_shop.write({"models/flaky.sql": f"{{{{ config({meta}) }}}} select {column} as id"})
        duck_shop.sluice("run", exit=column != "1")
    assert (len(incidents(duck_shop)), len(told(duck_shop))) == (2, 2)


def test_a_digest_waits_for_the_end_of_its_period(chain):
    chain.write({"sluice.yml": ROUTED.replace("to: ops", "to: ops, digest: 1d")})
    chain.sql(f"delete from orders where ordered_at >= '{day(2)}'")
    chain.sluice(f"monitor --at '{day(1)} 06:00:00'")
    chain.sluice(f"monitor --at '{day(1)} 23:00:00'")
    assert told(chain) == []
    chain.sluice("monitor")
    assert subjects(chain) == ["Incident 1: raw.orders is late"]
    arrive(chain, 2)
    refresh(chain)
    assert len(told(chain)) == 1
    chain.sluice("incidents digest")
    assert len(told(chain)) == 2


def test_many_incidents_at_once_are_one_message(duck_shop):
    duck_shop.write({"sluice.yml": ROUTED} | {f"models/m{n}.sql": "select no" for n in range(8)})
    duck_shop.sluice("run", exit=1)
    assert subjects(duck_shop) == ["Incidents: 8 open, 0 resolved"]


def test_a_message_that_is_refused_is_sent_by_the_next_run(chain):
    with web_server() as site:
        chain.write({"sluice.yml": ROUTED.replace("outbox", f"slack, url: '{site.url}'")})
        site.queued.append(Answer(status=404))
        assert "the next run will try again" in chain.sluice("monitor")
        for _ in range(2):
            chain.sluice("monitor", env={"SLUICE_PUBLIC_URL": "https://data.example.com"})
    assert len(site.requests) == 2
    assert b"https://data.example.com/incidents/1" in site.requests[1].body


def test_a_pager_gets_an_alert_for_each_incident_and_none_stays_open(chain):
    names = [f"m{n}" for n in range(5)]
    select = "select amount from {{ source('raw', 'orders') }}"
    chain.write({f"models/{name}.sql": select for name in names})
    with web_server() as site:
        pager = f"pagerduty, routing_key: some-key, url: '{site.url}'"
        chain.write({"sluice.yml": ROUTED.replace("outbox", pager)})

        def alerts():
            last = {request.json["dedup_key"]: request.json for request in site.requests}
            return [each["payload"] for each in last.values() if each["event_action"] == "trigger"]

        refresh(chain)
        chain.sql("alter table orders rename column amount to total")
        chain.sluice("build", exit=1, env={"DBT_ENV_SECRET_A": "amount"})
        assert [each["severity"] for each in alerts()] == ["error"] * 6
        assert "amount" not in str(alerts())
        chain.sluice("monitor -s source:raw")
        (alert,) = alerts()
        assert alert["summary"] == "Incident 1: The columns of raw.orders have changed"
        chain.sluice("incidents mute 1")
        chain.sql("alter table orders rename column total to amount")
        refresh(chain)
        assert alerts() == []


def test_owners_are_mentioned_when_it_opens_and_not_when_it_ends(chain):
    with web_server() as site:
        slack = f"slack, url: '{site.url}', mentions: {{data-platform: S0123ABCD}}"
        chain.write({"sluice.yml": ROUTED.replace("outbox", slack)})
        refresh(chain, rows=90)
        refresh(chain)
    assert [b"<!subteam^S0123ABCD>" in request.body for request in site.requests] == [True, False]


def test_an_acknowledged_incident_reaches_no_further_channel(chain):
    chain.write({"sluice.yml": ""})
    chain.sluice("monitor")
    chain.sluice("incidents acknowledge 1 --note 'on it'")
    chain.write({"sluice.yml": ROUTED})
    chain.sluice("monitor")
    assert told(chain) == [] and "on it" in chain.sluice("incidents show 1")


def test_lifting_a_mute_sends_what_it_kept_back(chain):
    chain.write({"sluice.yml": ""})
    chain.sluice("monitor")
    chain.sluice("incidents mute 1 --for 2h")
    chain.write({"sluice.yml": ROUTED})
    assert "Told ops" not in chain.sluice("monitor")
    assert "Told ops" in chain.sluice("incidents unmute 1")
    assert "incident 1 is not muted" in chain.sluice("incidents unmute 1", exit=2)


def test_half_a_load_is_one_incident_and_one_message(chain):
    volume = "[elementary.volume_anomalies: {arguments: {timestamp_column: ordered_at}}]"
    tested = ", ".join(f"{{name: {name}, data_tests: {volume}}}" for name in ("staged", "twin"))
    twin = (chain.root / "models/staged.sql").read_text()
    chain.write({"models/twin.sql": twin, "models/properties.yml": f"models: [{tested}]"})
    chain.sluice("run")
    arrive(chain, 1, rows=90)
    for _ in range(2):
        chain.sluice("build", exit=1)
        assert "1 with anomalies, 1 open incident" in chain.sluice("monitor")
    (incident,) = incidents(chain)
    assert incident["title"].startswith("raw.orders has an anomaly, and ")
    assert len(told(chain)) == 1


@pytest.mark.parametrize("selection", ["", "-s staged"])
def test_what_a_hold_keeps_back_is_late_only_once_the_hold_is_over(chain, selection):
    chain.write({"models/sales.sql": "{{ config(materialized='table') }} from {{ ref('staged') }}"})
    chain.sluice("build")
    arrive(chain, 1, amount="null")
    chain.sluice(f"build {selection}", exit=1)
    assert "0 with anomalies" in chain.sluice("monitor -s staged+")
    chain.sql("update orders set amount = 15 where amount is null")
    chain.sluice("build -s staged")
    chain.sluice("monitor -s sales")
    assert [each["title"] for each in incidents(chain)] == ["sales is late", "staged is held"]


def test_a_hold_that_opened_no_incident_hides_no_lateness(chain):
    arrive(chain, 1, amount="null")
    chain.sluice("build --no-incidents", exit=1)
    assert "staged is late" in chain.sluice("monitor -s staged")


def test_an_expected_change_is_learned(chain):
    chain.sql(f"delete from orders where ordered_at >= '{day(2)}'")
    arrive(chain, 2, 1, rows=600)
    chain.sluice("build")
    chain.sluice(f"monitor --at {day(1)}")
    assert "Incident 1 is resolved" in chain.sluice("incidents expected 1")
    assert "0 with anomalies" in chain.sluice("monitor")
    assert [each["resolution"] for each in incidents(chain)] == ["expected"]
    assert "resolved already" in chain.sluice("incidents mute 1", exit=2)
    assert "there is no incident 7" in chain.sluice("incidents show 7", exit=2)


@pytest.mark.parametrize(
    ("flag", "env", "settings"),
    [
        ("--no-incidents", {}, ROUTED),
        ("", {"DBT_INCIDENTS": "false"}, ROUTED),
        ("", {}, ROUTED.replace("routes", "targets: [prod], routes")),
    ],
)
def test_a_pull_request_opens_no_incident(chain, flag, env, settings):
    chain.write({"sluice.yml": settings, "models/broken.sql": "select nothing"})
    chain.sluice(f"build {flag}", exit=1, env=env)
    assert "WARN raw.orders" in chain.sluice(f"monitor {flag}", env=env)
    assert incidents(chain) == []


def test_pipeline_steps_open_incidents_and_give_them_as_outputs(chain):
    chain.write(
        {
            "models/broken.sql": "select nothing",
            "pipelines/daily.yml": """
                steps:
                  build: {dbt: build}
                  watch: {after: build.done, monitor: +sales}
                  say:
                    after: watch
                    notify: {via: ops, title: "{{ steps.watch.incidents[0].cause }}"}
            """,
        }
    )
    chain.sluice("pipeline run daily", exit=1)
    assert subjects(chain) == [
        "Incident 1: broken failed",
        "Incident 2: raw.orders is late",
        "raw.orders",
    ]


def test_a_shared_history_keeps_numbers_whole_and_secrets_out(chain, postgres_output):
    state = "postgresql://{user}@{host}:{port}/{dbname}".format(**postgres_output)
    env = {"SLUICE_STATE": state, "DBT_ENV_SECRET_PIN": "200.0", "DBT_ENV_SECRET_A": "north"}
    path = chain.root / "models/sources.yml"
    path.write_text(
        path.read_text().replace("owner", "sluice: {monitor: {dimensions: [region]}}, owner")
    )
    for _ in range(2):
        chain.sluice("monitor --export health", env=env)
    assert "where region = *****" in chain.sluice("incidents show 1", env=env)
    assert ("region = north",) not in chain.sql("select segment from health.sluice_metrics")
    assert "is resolved" in chain.sluice("incidents expected 1", env=env)


def test_a_passing_build_loads_no_monitor(chain):
    program = (
        "import sys; from sluicegate.cli.main import cli;"
        "cli(['build', '-q'], standalone_mode=False);"
        "heavy = ('sluicegate.monitors', 'sluicegate.notify');"
        "print([m for m in sys.modules if m.startswith(heavy)])"
    )
    ran = subprocess.run([sys.executable, "-c", program], cwd=chain.root, capture_output=True)
    assert ran.stdout.strip() == b"[]", ran.stderr


def test_a_message_lists_ten_signals_and_show_lists_all(chain):
    chain.write({f"tests/t{n}.sql": "select * from {{ ref('staged') }}" for n in range(12)})
    chain.sluice("test", exit=1)
    assert "And 2 more: sluice incidents show 1" in told(chain)[0][1]
    assert chain.sluice("incidents show 1").count("staged: t") == 12
