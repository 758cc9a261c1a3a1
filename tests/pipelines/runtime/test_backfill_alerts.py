import pytest

from support.pipelines import define
from support.web import web_server

STEPS = """
    steps:
      build: {dbt: {command: build, vars: {day: "{{ run.date }}"}}}
      stop: {after: build, if: "run.date.day == 2 and not env_var('FIXED', '')", fail: no file}
"""
BACKFILL = "pipeline backfill p --from 2024-03-01 --to 2024-03-02"


@pytest.fixture
def open_alerts(duck_shop):
    """A pager that hears of incidents and of failures, and has one incident open."""
    with web_server() as site:
        settings = f"""
            channels: {{pager: {{type: pagerduty, routing_key: some-key, url: '{site.url}'}}}}
            on_failure: [pager]
            incidents: {{routes: [{{to: pager}}]}}
        """
        duck_shop.write({"sluice.yml": settings, "models/m.sql": "select * from absent"})
        define(duck_shop, STEPS)

        def summaries():
            last = {request.json["dedup_key"]: request.json for request in site.requests}
            return [each["payload"]["summary"] for each in last.values() if "payload" in each]

        duck_shop.sluice("build", exit=1)
        assert len(summaries()) == 1
        duck_shop.write({"models/m.sql": "select 1 as n"})
        yield summaries


def test_a_failed_backfill_resolves_what_it_mended_and_its_own_alert_ends_with_it(
    duck_shop, open_alerts
):
    duck_shop.sluice(BACKFILL, exit=1)
    assert open_alerts() == ["Backfill of p from 2024-03-01 to 2024-03-02 failed at 2024-03-02"]
    duck_shop.sluice(BACKFILL, env={"FIXED": "yes"})
    assert open_alerts() == []


def test_a_backfill_that_cannot_start_a_date_still_resolves_what_it_mended(duck_shop, open_alerts):
    define(duck_shop, "    vars: {share: '{{ 1 // (2 - run.date.day) }}'}" + STEPS)
    assert "zero" in duck_shop.sluice(BACKFILL, exit=2)
    assert open_alerts() == []
