import signal

import pytest

from sluicegate.core.events import Finished
from sluicegate.history.runs import outcomes_of_run
from sluicegate.history.store import History
from sluicegate.pipelines.runtime.run_log import log_of, read_events
from support.mail import outbox, text_of
from support.pipelines import ALERTS, ENDLESS, define, logged, run, runs, start, wait_until
from support.web import Answer, web_server

FLAKY = """
    from pathlib import Path

    def flaky(warehouse, vars, fails):
        tries = Path(__file__).with_name("tries")
        tries.write_text(tries.read_text() + "x" if tries.exists() else "x")
        assert len(tries.read_text()) > fails, "not yet"
"""


def test_links(duck_shop):
    run(
        duck_shop,
        """
        defaults: {sql: {statements: "insert into log values ('?')"}}
        steps:
          good: {query: select 1}
          bad: {fail: no luck}
          never: {if: false, query: select 1}
          a: {after: [good, bad.failed], sql: "insert into log values ('all')"}
          b: {after_any: [never, bad, good.done], sql: "insert into log values ('any')"}
          c: {after: good, after_any: [bad, never.done], sql: }
          d: {after: [good, never.done], sql: }
          e: {after_any: [good.failed, never.failed], sql: }
        """,
        exit=1,
    )
    assert logged(duck_shop) == ["all", "any"]


def test_an_allowed_failure_leaves_the_run_green_and_has_no_rows(duck_shop):
    said = run(
        duck_shop,
        """
        steps:
          bad: {query: select nope, allow_failure: true}
          never: {if: 1 > 2, query: select 1}
          count:
            after_any: [bad.done, never]
            sql: >
              insert into log
              values ({{ steps.bad.status ~ (steps.bad.rows + steps.never.rows) | length }})
        """,
    )
    assert logged(duck_shop) == ["failed0"]
    assert "bad failed at pipelines/p.yml:2, which is allowed" in said


def test_text_that_reads_as_false_is_not_taken_as_true(duck_shop):
    text = "steps: {a: {if: vars.go, sql: \"insert into log values ('a')\"}}"
    assert "any text counts as true" in run(duck_shop, text, "--vars '{go: no}'", exit=1)
    assert logged(duck_shop) == []


def test_steps_and_elements_run_side_by_side(duck_shop):
    duck_shop.write(
        {
            "meeting_point.py": "import threading\nall_here = threading.Barrier(4, timeout=60)",
            "meet.py": """
                from meeting_point import all_here
                def meet(warehouse, vars, n=0):
                    all_here.wait()
                    return n
            """,
        }
    )
    run(
        duck_shop,
        """
        steps:
          one: {python: "meet.py:meet"}
          three:
            for_each: [3, 1, 2]
            parallel: 3
            python: {call: "meet.py:meet", args: {n: "{{ item }}"}}
          order:
            after: three
            sql: insert into log values ({{ steps.three.items | map(attribute='value') | join }})
        """,
    )
    assert logged(duck_shop) == ["312"]


def test_every_element_is_tried_unless_its_condition_is_false(shop):
    said = run(
        shop,
        """
        steps:
          grid: {query: "select * from (values ('1'), ('big'), ('3'), ('4')) as t(size)"}
          each:
            after: grid
            for_each: steps.grid.rows
            if: item.size != '4'
            sql: insert into log select cast({{ item.size }} as integer)
        """,
        exit=1,
    )
    assert logged(shop) == ["1", "3"]
    assert '1 of 4 elements failed\n  {"size": "big"}: ' in said


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ("{for_each: range(10001), query: select 1}", "at most 10,000 elements"),
        ("{for_each: \"'abc'\", query: select 1}", "needs a list, and got abc"),
        ("{query: select * from range(100001)}", "at most 100,000"),
        ('{pipeline: "{{ run.pipeline }}"}', "nested more than 10 deep"),
    ],
)
def test_limits(duck_shop, step, complaint):
    assert complaint in run(duck_shop, f"steps: {{a: {step}}}", exit=1)


def test_variables_come_from_the_file_then_the_target_then_the_command(duck_shop):
    duck_shop.write({"sluice.yml": "targets: {dev: {vars: {b: target, c: target}}}"})
    run(
        duck_shop,
        """
        vars: {a: file, b: file, c: file, day: "{{ run.date | add_days(-1) }}"}
        steps:
          each:
            for_each: vars | items
            sql: insert into log values ({{ item | join('=') }})
        """,
        "--date 2024-03-01 --vars '{c: command}'",
    )
    assert logged(duck_shop) == ["a=file", "b=target", "c=command", "day=2024-02-29"]


def test_the_target_holds_for_children_unless_a_step_names_its_own(duck_shop):
    outputs = ", ".join(
        f"{t}: {{type: duckdb, path: {t}.duckdb}}" for t in ("dev", "prod", "other")
    )
    duck_shop.write({"profiles.yml": f"shop: {{target: dev, outputs: {{{outputs}}}}}"})
    define(duck_shop, "steps: {q: {query: 'select current_database() || {{ target.name }}'}}", "c")
    run(
        duck_shop,
        """
        steps:
          child: {pipeline: c}
          own: {target: other, pipeline: c}
          note:
            after: [child, own]
            target: dev
            sql: >
              insert into log
              values ({{ steps.child.steps.q.value }}), ({{ steps.own.steps.q.value }})
        """,
        env={"SLUICE_TARGET": "prod"},
    )
    assert logged(duck_shop) == ["otherother", "prodprod"]


def test_statements_take_effect_together_or_not_at_all(shop):
    run(shop, "steps: {a: {sql: \"insert into log values ('kept')\"}}")
    run(shop, "steps: {a: {sql: 'delete from log; insert into log select nope'}}", exit=1)
    run(shop, "steps: {a: {sql: \"begin; insert into log values ('own'); commit\"}}")
    assert logged(shop) == ["kept", "own"]


@pytest.mark.parametrize(("fails", "exit"), [(2, 0), (3, 1)])
def test_retry_makes_that_many_more_attempts(duck_shop, fails, exit):
    duck_shop.write({"job.py": FLAKY})
    text = f"""
        defaults: {{python: {{retry: {{times: 2, wait: 1ms}}, args: {{fails: {fails}}}}}}}
        steps: {{a: {{python: "job.py:flaky"}}}}
    """
    assert "Attempt 2 of 3 failed" in run(duck_shop, text, exit=exit)
    assert (duck_shop.root / "tries").read_text() == "xxx"


def test_a_timeout_stops_the_query_and_takes_the_failure_link(shop):
    shop.write({"sluice.yml": ALERTS})
    run(
        shop,
        f"""
        steps:
          slow: {{timeout: 300ms, query: "{ENDLESS[shop.output["type"]]}"}}
          handle:
            after: slow.failed
            sql: insert into log values ({{{{ steps.slow.message }}}})
        """,
        exit=1,
    )
    assert logged(shop) == ["the step timed out after 0.3s"]
    (alert,) = outbox(shop.root)
    assert "timed out" in text_of(alert)


def test_a_timeout_of_the_whole_run_starts_nothing_more_and_alerts(duck_shop):
    duck_shop.write({"sluice.yml": ALERTS})
    run(
        duck_shop,
        f"""
        timeout: 300ms
        steps:
          slow: {{allow_failure: true, query: "{ENDLESS["duckdb"]}"}}
          next: {{after: slow.done, sql: "insert into log values ('next')"}}
        """,
        exit=1,
    )
    assert logged(duck_shop) == []
    (alert,) = outbox(duck_shop.root)
    assert alert["Subject"] == "Pipeline p failed: the run timed out after 0.3s"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_running_query(pg_shop, number):
    define(pg_shop, f"steps: {{slow: {{query: '{ENDLESS['postgres']}'}}}}")
    sleeping = "select 1 from pg_stat_activity where wait_event = 'PgSleep'"
    with start(pg_shop, "pipeline", "run", "p") as process:
        wait_until(lambda: pg_shop.sql(sleeping))
        process.send_signal(number)
        assert f"cancelled by {number.name}" in process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert pg_shop.sql(sleeping) == []
    assert [record.status for record in runs(pg_shop)] == ["cancelled"]


def test_each_channel_hears_once_however_many_steps_and_children_fail(duck_shop):
    channels = "channels: {ops: {type: outbox}, own: {type: outbox, to: own@example.com}}"
    duck_shop.write({"sluice.yml": f"{channels}\non_failure: [ops]"})
    define(duck_shop, "on_failure: [ops, own]\nsteps: {a: {fail: deep down}}", "child")
    run(duck_shop, "on_failure: ops\nsteps: {a: {fail: x}, b: {pipeline: child}}", exit=1)
    assert [(mail["Subject"], "own@" in str(mail["To"])) for mail in outbox(duck_shop.root)] == [
        ("Pipeline child failed: the step a failed", True),
        ("Pipeline p failed: the steps a and b failed", False),
    ]
    assert "deep down" in text_of(outbox(duck_shop.root)[1])


def test_the_heartbeat_is_called_after_a_success_only_and_cannot_fail_the_run(duck_shop):
    with web_server() as site:
        text = f"heartbeat: {site.url}/beat\nsteps: {{a: {{if: vars.bad, fail: x}}}}"
        run(duck_shop, text, "--vars '{bad: true}'", exit=1)
        assert site.requests == []
        site.queued.append(Answer(status=404))
        assert "heartbeat was not delivered" in run(duck_shop, text, "--vars '{bad: false}'")
        assert [request.path for request in site.requests] == ["/beat"]


def test_the_summary_can_be_sent_as_it_is(duck_shop):
    duck_shop.write({"sluice.yml": "channels: {mail: {type: outbox}}"})
    run(
        duck_shop,
        """
        steps:
          count: {query: select 3}
          judge: {after: count, fail: "Only {{ steps.count.value }} arrived."}
          publish: {after: judge, sql: select 1}
          tell:
            after_any: [judge.failed, publish]
            email: {via: mail, subject: News, body: "{{ run.summary }}"}
        """,
        "--date 2024-03-01",
        exit=1,
        env={"SLUICE_PUBLIC_URL": "https://sluice.example.com/"},
    )
    (record,), (mail,) = runs(duck_shop), outbox(duck_shop.root)
    heading, details, table, way_on = text_of(mail).split("\n\n")
    assert heading.splitlines() == [
        "Pipeline p failed: the step judge failed.",
        f"Date 2024-03-01, target dev, run {record.id[:8]}.",
        f"https://sluice.example.com/runs/{record.id}",
    ]
    assert details == "judge failed at pipelines/p.yml:3:\n  Only 3 arrived."
    assert [line.split()[:2] for line in table.splitlines()[1:]] == [
        ["ok", "count"],
        ["FAILED", "judge"],
        ["skipped", "publish"],
    ]
    assert f"sluice pipeline resume {record.id[:8]}" in way_on


def test_runs_results_and_logs_are_kept(duck_shop):
    text = "schedule: {cron: 0 6 * * *}\nsteps: {a: {query: select 1}, b: {after: a, fail: oh}}"
    run(duck_shop, text, exit=1)
    (record,), workspace = runs(duck_shop), duck_shop.workspace()
    with History(workspace, "dev") as history:
        outcomes = outcomes_of_run(history, record.id)
    assert [(o.name, o.status, o.message) for o in outcomes] == [
        ("a", "success", "1 row"),
        ("b", "error", "oh"),
    ]
    logged_events = read_events(log_of(workspace, record, record))
    assert [e.outcome for e in logged_events if isinstance(e, Finished)] == outcomes
    assert duck_shop.sluice("pipeline runs p").splitlines()[1].split()[:2] == [record.id[:8], "p"]
    assert "the step b failed" in duck_shop.sluice(f"pipeline runs {record.id[:8]}")
    listed = duck_shop.sluice("pipeline list").splitlines()[1]
    assert "0 6 * * * UTC" in listed
    assert "failed" in listed


def test_one_step_runs_alone_with_the_outputs_that_its_ancestors_last_had(duck_shop):
    text = """
        steps:
          count: {query: select count(*) from log}
          note: {after: count, sql: "insert into log values ({{ steps.count.value }})"}
          last: {after: note, query: select 1}
    """
    assert "that step was skipped" in run(duck_shop, text, "--step note", exit=1)
    run(duck_shop, text)
    assert "last" not in run(duck_shop, text, "--step note")
    assert logged(duck_shop) == ["0", "0"]


def test_steps_that_start_together_can_all_need_the_same_new_schema(shop):
    shop.write({"in.csv": "n\n1\n"})
    text = """
        steps:
          each:
            for_each: range(8)
            parallel: 8
            load: {from: in.csv, into: "fresh.t{{ item }}", mode: append}
    """
    run(shop, text)
    assert shop.sql("select * from fresh.t0, fresh.t7") == [(1, 1)]
