import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock, Timeout

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import UsageError
from sluicegate.core.events import Started
from sluicegate.history.results import latest_outcomes
from sluicegate.history.store import History
from sluicegate.pipelines.runtime import child_processes
from sluicegate.pipelines.runtime.launcher import launch
from sluicegate.pipelines.runtime.planner import plan_resume, plan_run
from support.pipelines import ENDLESS, define, run, runs, wait_until
from support.web import silent_server

HOLDS_A_LOCK = """
    import fcntl, pathlib, signal, time
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    here = pathlib.Path(__file__).parent
    fcntl.flock(held := open(here / "lock", "w"), fcntl.LOCK_EX)
    (here / "begun").touch()
    time.sleep(600)
"""
JOB = """
    import os, pathlib, subprocess, sys
    here = pathlib.Path(__file__).parent
    words = [sys.executable, str(here / "program.py")]
    def job(warehouse, vars):
        CALL
        (here / "went_on").touch()
"""


def cancelled(shop, steps, once):
    """Run the steps, and cancel them once that holds. Return the record and the events."""
    define(shop, f"steps: {steps}")
    workspace, stop, events = shop.workspace(), Cancellation(), []
    with ThreadPoolExecutor() as pool:
        plan = plan_run(workspace, "p", workspace.target())
        going = pool.submit(launch, plan, events.append, stop)
        try:
            wait_until(lambda: once(events))
        finally:
            stop.cancel("stopped by hand")
        return going.result(), events


def is_free(path):
    try:
        with FileLock(path, blocking=False):
            return True
    except Timeout:
        return False


@pytest.mark.parametrize(
    "call",
    [
        "subprocess.run(words)",
        "subprocess.run(' '.join(words) + '; true', shell=True, capture_output=True)",
        "os.system(' '.join(words) + '; true')",
    ],
)
def test_cancel_ends_the_programs_of_a_python_step_and_no_others(duck_shop, call, monkeypatch):
    monkeypatch.setattr(child_processes, "GRACE_SECONDS", 0.1)
    duck_shop.write({"job.py": JOB.replace("CALL", call), "program.py": HOLDS_A_LOCK})
    root = duck_shop.root
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        _, events = cancelled(
            duck_shop, "{a: {python: 'job.py:job'}}", lambda _: (root / "begun").exists()
        )
        wait_until(lambda: is_free(root / "lock"))
        assert bystander.poll() is None
    assert "Stopped 1 program" in str(events)
    assert not (root / "went_on").exists()


def test_a_python_step_still_gets_the_status_of_its_programs(duck_shop):
    check = "assert (os.system('exit 3'), subprocess.call('exit 4', shell=True)) == (768, 4)"
    duck_shop.write({"job.py": JOB.replace("CALL", check)})
    run(duck_shop, "steps: {a: {python: 'job.py:job'}}")


def test_cancel_does_not_wait_for_a_channel(duck_shop, monkeypatch):
    monkeypatch.setattr("sluicegate.core.http.TIMEOUT", None)
    with silent_server() as silent:
        duck_shop.write(
            {"sluice.yml": f"channels: {{ops: {{type: webhook, url: '{silent.url}'}}}}"}
        )
        record, _ = cancelled(duck_shop, "{a: {notify: {via: ops}}}", lambda _: silent.requests)
    assert record.status == "cancelled"


def test_what_was_cancelled_is_nowhere_said_to_have_failed(duck_shop):
    duck_shop.write({"models/slow.sql": "{{ config(materialized='table') }}" + ENDLESS["duckdb"]})
    steps = f"{{a: {{dbt: run}}, b: {{query: '{ENDLESS['duckdb']}'}}, c: {{after: b, fail: x}}}}"

    def have_begun(events):
        return {"slow", "b"} <= {event.name for event in events if isinstance(event, Started)}

    record, events = cancelled(duck_shop, steps, have_begun)
    ended = {e.outcome.name: e.outcome.status for e in events if hasattr(e, "outcome")}
    assert ended == {"slow": "cancelled", "a": "cancelled", "b": "cancelled", "c": "skipped"}
    said = record.details["summary"] + duck_shop.sluice(f"history {record.id}")
    assert "was cancelled" in said
    assert not any(word in said.lower() for word in ("fail", "error", "cause"))
    with History(duck_shop.workspace(), "dev") as history:
        assert latest_outcomes(history, ["model.shop.slow"]) == {}


def test_a_step_that_the_runs_timeout_stops_has_failed(duck_shop):
    said = run(duck_shop, f"timeout: 200ms\nsteps: {{a: {{query: '{ENDLESS['duckdb']}'}}}}", exit=1)
    assert "timed out" in said and "cancelled" not in said
    assert runs(duck_shop)[0].status == "failed"


def test_of_two_resumes_that_were_asked_for_together_only_one_runs(duck_shop):
    run(duck_shop, "steps: {a: {fail: x}}", exit=1)
    workspace, (record,) = duck_shop.workspace(), runs(duck_shop)
    with History(workspace, "dev") as history:
        first, second = (plan_resume(workspace, record, workspace.target(), history) for _ in "ab")
    launch(first)
    with pytest.raises(UsageError, match="just been resumed"):
        launch(second)
