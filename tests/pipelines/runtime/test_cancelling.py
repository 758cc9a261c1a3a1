import subprocess
import sys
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
    import multiprocessing, os, pathlib, runpy, subprocess, sys, threading
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
    here = pathlib.Path(__file__).parent
    words = [sys.executable, str(here / "program.py")]
    def finish(worker):
        worker.start()
        worker.join()
    def job(warehouse, vars):
        CALL
        (here / "went_on").touch()
"""


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(child_processes, "GRACE_SECONDS", 0.1)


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
        "finish(threading.Thread(target=subprocess.run, args=[words]))",
        "list(ThreadPoolExecutor(1).map(subprocess.run, [words] * 3))",
        "finish(multiprocessing.Process(target=runpy.run_path, args=words[1:]))",
        "finish(multiprocessing.get_context('spawn').Process(target=subprocess.run, args=[words]))",
        "ProcessPoolExecutor(1).submit(subprocess.run, words).result()",
        "multiprocessing.Pool(1).map(subprocess.run, [words] * 3)",
    ],
)
def test_cancel_ends_the_programs_of_a_python_step_and_no_others(duck_shop, call):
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


SHARED = """
    import multiprocessing, queue, subprocess, threading
    from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
    class ByHand(queue.Queue):
        def serve(self):
            for result, words in iter(self.get, None):
                result.set_result(subprocess.call(words))
        def __init__(self):
            super().__init__()
            for _ in range(2):
                threading.Thread(target=self.serve, daemon=True).start()
        def submit(self, _, words):
            self.put((result := Future(), words))
            return result
    pool = None
    def call(words):
        global pool
        if not pool:
            pool = POOL
            for each in [submit(["true"]) for _ in range(2)]:
                each()
        return submit(words)()
    def submit(words):
        if hasattr(pool, "submit"):
            return pool.submit(subprocess.call, words).result
        return pool.apply_async(subprocess.call, [words]).get
"""
WAITS = """
    import pathlib, shared_pool
    def job(warehouse, vars, name):
        here = pathlib.Path(__file__).parent
        wait = f"cd {here}; touch {name}; until [ -e go ]; do sleep 0.02; done"
        assert shared_pool.call(["sh", "-c", wait]) == 0
"""


@pytest.mark.parametrize(
    ("pool", "said"),
    [
        ("ThreadPoolExecutor(2)", "Stopped 1 program"),
        ("ProcessPoolExecutor(2)", "Left 2 programs running"),
        ("multiprocessing.Pool(2)", "Left 2 programs running"),
        ("ByHand()", "Left 2 programs running"),
    ],
)
def test_cancel_spares_what_a_shared_pool_does_for_another_run(duck_shop, pool, said, monkeypatch):
    duck_shop.write({"job.py": WAITS, "shared_pool.py": SHARED.replace("POOL", pool)})
    monkeypatch.syspath_prepend(root := duck_shop.root)
    workspace, stop, events, going = duck_shop.workspace(), Cancellation(), [], {}
    with ThreadPoolExecutor() as runner:
        try:
            for name, more in {"first": (events.append, stop), "other": ()}.items():
                step = f"{{python: {{call: 'job.py:job', args: {{name: {name}}}}}}}"
                define(duck_shop, f"steps: {{a: {step}}}", name)
                plan = plan_run(workspace, name, workspace.target())
                going[name] = runner.submit(launch, plan, *more)
                wait_until((root / name).exists)
            stop.cancel("stopped by hand")
            assert going["first"].result().status == "cancelled"
        finally:
            (root / "go").touch()
    shared = sys.modules.pop("shared_pool").pool
    getattr(shared, "shutdown", getattr(shared, "terminate", list))()
    assert going["other"].result().status == "success" and said in str(events)


def test_cancel_ends_a_git_that_waits_for_its_server(duck_shop, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    started, stop = [], child_processes._stop
    monkeypatch.setattr(child_processes, "_stop", lambda own: (started.extend(own), stop(own)))
    with silent_server() as silent:
        steps = f"{{a: {{dbt: {{command: run, git: {{url: '{silent.url}/shop.git'}}}}}}}}"
        record, _ = cancelled(duck_shop, steps, lambda _: silent.requests)
        (git,) = started
        wait_until(lambda: git.poll() is not None)
    assert record.status == "cancelled" and git.returncode < 0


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
