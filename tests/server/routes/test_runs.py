"""The pages and the terminal tell the same of each run."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from sluicegate.history.runs import stamp
from sluicegate.history.store import History
from sluicegate.pipelines.scheduler import Scheduler
from support.pipelines import define, runs, start
from support.site import WAITING, eventually
from support.web import silent_server

WAITS = "{python: 'wait.py:wait'}"


@pytest.fixture
def client(serve, duck_shop):
    duck_shop.write({"wait.py": WAITING})
    return serve(duck_shop.root)


def launched(client, name="p"):
    return client.call(f"POST /pipelines/{name}/runs")["id"]


def once_waiting(client, run_id):
    def progress():
        found = client.call(f"GET /runs/{run_id}")
        return "waiting" in printed(found) and found["running"] and found

    return eventually(progress)


def printed(progress):
    return [event["text"] for event in progress["events"] if event["type"] == "note"]


def statuses(progress):
    return {outcome["name"]: outcome["status"] for outcome in progress["outcomes"]}


def test_the_time_of_a_quiet_step_moves(client, duck_shop):
    define(duck_shop, f"steps: {{a: {WAITS}}}")
    first = once_waiting(client, run_id := launched(client))
    later = client.call(f"GET /runs/{run_id}")
    assert later["events"] == first["events"] and all(event["time"] for event in first["events"])
    assert later["running"][0]["seconds"] > first["running"][0]["seconds"]
    assert later["run"]["seconds"] > first["run"]["seconds"]


def test_a_resumed_run_counts_only_its_work_and_says_what_it_kept(client, duck_shop):
    steps = "steps: {a: {query: select 1}, b: {after: a, ACTION}, c: {after: b, query: select 2}}"
    define(duck_shop, steps.replace("ACTION", "fail: x"))
    client.ended(run_id := launched(client))
    with History(duck_shop.workspace(), "dev") as history:
        yesterday = datetime.now(UTC) - timedelta(days=1)
        times = stamp(yesterday), stamp(yesterday + timedelta(hours=1))
        history.execute("update runs set started_at = ?, finished_at = ?", *times)
    define(duck_shop, steps.replace("ACTION", WAITS[1:-1]))
    client.call(f"POST /runs/{run_id}/resume")
    going = once_waiting(client, run_id)
    assert statuses(going) == {"a": "success"}
    assert going["running"][0]["started_at"] > going["run"]["resumed_at"]
    assert "Resumed, keeping the results of a." in printed(going)
    duck_shop.write({"go": ""})
    ended = client.ended(run_id)
    assert 3600 < ended["run"]["seconds"] < 7200
    assert [(each["name"], "resumed" in each["why"]) for each in ended["reused"]] == [("a", True)]
    assert " 1h " in duck_shop.sluice("pipeline runs")
    assert "3 success" in duck_shop.sluice("history")


def test_a_killed_run_has_failed_in_the_step_that_it_was_running(client, duck_shop):
    define(duck_shop, f"steps: {{a: {WAITS}}}")
    with start(duck_shop, "pipeline", "run", "p") as process:
        try:
            (record,) = eventually(lambda: runs(duck_shop))
            once_waiting(client, record.id)
            assert len(client.call("GET /runs?status=running")) == 1
        finally:
            process.kill()
    assert client.call("GET /runs?status=running") == []
    assert [run["id"] for run in client.call("GET /runs?status=failed")] == [record.id]
    progress = client.call(f"GET /runs/{record.id}")
    assert (statuses(progress), progress["running"]) == ({"a": "error"}, [])
    assert progress["summary"] in duck_shop.sluice(f"pipeline runs {record.id}")
    for command in ("pipeline runs", "pipeline list", "history"):
        assert "failed" in duck_shop.sluice(command), command


def test_each_child_run_has_its_own_steps_and_log_while_it_runs(client, duck_shop):
    define(duck_shop, "steps: {each: {for_each: [1, 2], parallel: 2, pipeline: child}}")
    define(duck_shop, f"steps: {{inner: {WAITS}}}", "child")
    parent = launched(client)
    eventually(lambda: len(client.call("GET /runs?name=child")) == 2)
    for child in client.call("GET /runs?name=child"):
        progress = once_waiting(client, child["id"])
        assert (progress["running"][0]["name"], printed(progress)) == ("inner", ["waiting"])
    duck_shop.write({"go": ""})
    assert printed(client.ended(parent)) == ["waiting"] * 2


def test_a_run_says_that_its_log_is_gone(client, duck_shop):
    define(duck_shop, "steps: {a: {query: select 1}}")
    assert client.ended(run_id := launched(client))["why_no_log"] == ""
    shutil.rmtree(duck_shop.root / ".sluice/runs")
    assert "last 50 runs" in client.call(f"GET /runs/{run_id}")["why_no_log"]


def test_a_run_is_resumed_while_its_alert_is_still_being_sent(client, duck_shop):
    with silent_server() as silent:
        hook = f"channels: {{hook: {{type: webhook, url: '{silent.url}'}}}}\non_failure: [hook]"
        duck_shop.write({"sluice.yml": hook})
        define(duck_shop, "steps: {a: {fail: x}}")
        client.ended(run_id := launched(client))
        eventually(lambda: silent.requests)
        define(duck_shop, "steps: {a: {query: select 1}}")
        client.call(f"POST /runs/{run_id}/resume")
        assert client.ended(run_id)["run"]["status"] == "success"


def test_a_run_says_which_nodes_it_reused_and_why(client, duck_shop):
    duck_shop.write(
        {
            "models/m.sql": "{{ config(materialized='table') }} select 1 as n",
            "models/m.yml": "models: [{name: m, columns: [{name: n, data_tests: [not_null]}]}]",
        }
    )
    define(duck_shop, "steps: {a: {dbt: build --reuse}}")
    assert client.ended(launched(client))["reused"] == []
    reused = client.ended(launched(client))["reused"]
    assert {each["name"]: each["why"] for each in reused} == {
        "m": "its code, its inputs and its own relation are as they were",
        "not_null_m_n": "it has passed on these rows",
    }
    assert "reused: its code" in duck_shop.sluice("history m")


def test_a_secret_that_is_a_word_or_a_number_changes_no_name_and_no_record(client, duck_shop):
    duck_shop.write({"models/stg_sales.sql": "select 1 as n"})
    define(duck_shop, "steps: {sales_build: {dbt: build}}", "daily_sales")
    for name, value in {"db_user": "sales", "pin": "42", "letter": "a", "how": "manual"}.items():
        client.call("POST /secrets", {"name": name, "value": value})
    progress = client.ended(launched(client, "daily_sales"))
    (line,) = client.call("GET /pipelines")
    assert (line["name"], line["recent"][0]["trigger"]) == ("daily_sales", "manual")
    assert "*" not in str([progress, runs(duck_shop), client.call("GET /health")])


def test_the_list_says_whether_a_scheduler_will_start_a_pipeline(client, duck_shop):
    define(duck_shop, "schedule: {cron: 0 6 1 1 *}\nsteps: {a: {fail: x}}")
    assert not client.call("GET /pipelines")[0]["is_watched"]
    assert "No scheduler is running" in duck_shop.sluice("pipeline list")
    Scheduler(duck_shop.root, {}).tick()
    assert client.call("GET /pipelines")[0]["is_watched"]


@pytest.mark.parametrize(
    ("schedule", "without", "key", "words"),
    [
        ({"target": "prdo"}, [], "target", "has no target 'prdo'"),
        ({"target": "prdo"}, ["profiles.yml", "dbt_project.yml"], "target", "new, empty warehouse"),
        ({"cron": "0 0 6 * * *"}, [], "cron", "six fields"),
    ],
)
def test_a_doubtful_schedule_is_pointed_out_and_stops_no_run_by_hand(
    client, duck_shop, schedule, without, key, words
):
    duck_shop.write(dict.fromkeys(without))
    values = {"schedule": {"cron": "0 6 * * *"} | schedule, "steps": {"a": {"query": "select 1"}}}
    define(duck_shop, str(values))
    (fault,) = client.call("POST /pipelines/p/check", {"values": values})
    assert fault["keys"] == ["schedule", key] and words in fault["message"]
    assert client.call("GET /pipelines")[0]["doubts"] == [fault["message"]]
    assert client.ended(launched(client))["run"]["status"] == "success"
