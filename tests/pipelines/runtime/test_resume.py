import pytest

from support.mail import outbox, text_of
from support.pipelines import ALERTS, define, logged, run, runs, start, wait_until


def fix(shop):
    shop.sql("create table gate as select 1 as open")


def test_a_resume_goes_on_from_the_failed_step_with_the_same_date_variables_and_outputs(shop):
    run(
        shop,
        """
        steps:
          first: {sql: "insert into log values ('first')"}
          read: {after: first, query: "select 1.50 as price, date '2024-01-02' as day"}
          allowed: {fail: x, allow_failure: true}
          beside: {after: allowed.failed, sql: "insert into log values ('beside')"}
          broken: {after: read, query: select * from gate}
          handle: {after: broken.failed, sql: "insert into log values ('handle')"}
          last:
            after: broken
            sql: >
              insert into log values ({{ [run.date, vars.since.year, steps.read.row.price * 2,
              steps.read.row.day.day] | join(' ') }})
        """,
        "--date 2020-05-06 --vars '{since: 2019-01-01}'",
        exit=1,
    )
    fix(shop)
    shop.sluice("pipeline resume p")
    assert logged(shop) == ["2020-05-06 2019 3.00 2", "beside", "first", "handle"]
    assert [record.status for record in runs(shop)] == ["success"]
    assert "nothing to resume" in shop.sluice("pipeline resume p", exit=2)


def test_a_resume_repeats_no_element_and_no_step_of_a_child_that_succeeded(duck_shop):
    child = """
        steps:
          first: {sql: "insert into log values ({{ vars.name }})"}
          second: {after: first, if: "vars.name == 'b'", query: select * from gate}
    """
    define(duck_shop, child, "child")
    parent = "steps: {each: {for_each: %s, pipeline: {name: child, vars: {name: '{{ item }}'}}}}"
    run(duck_shop, parent % "[a, b, c]", exit=1)
    duck_shop.sluice("pipeline resume", exit=1)
    fix(duck_shop)
    define(duck_shop, parent % "[new, a, b, c]")
    duck_shop.sluice(f"pipeline resume {runs(duck_shop, name='p')[0].id[:8]}")
    assert logged(duck_shop) == ["a", "b", "c", "new"]


def test_a_secret_is_never_replaced_by_its_mask(duck_shop):
    env = {"SLUICE_SECRET_KEY": "k-91ab7"}
    text = """
        steps:
          read: {query: "select {{ secret('key') }}"}
          broken: {after: read, query: select * from gate}
          last: {after: broken, sql: "insert into log values ({{ steps.read.value }})"}
    """
    run(duck_shop, text, "--vars '{given: k-91ab7}'", exit=1, env=env)
    fix(duck_shop)
    assert "Pass it again" in duck_shop.sluice("pipeline resume", exit=2, env=env)
    said = duck_shop.sluice("pipeline resume --vars '{given: k-91ab7}'", exit=1, env=env)
    assert "was not kept, since it held a secret" in said
    assert logged(duck_shop) == []


@pytest.mark.parametrize("shared", [False, True])
def test_a_run_is_resumed_after_its_process_is_killed_and_not_before(pg_shop, shared):
    if shared:
        url = "postgresql://{user}@{host}:{port}/{dbname}".format(**pg_shop.output)
        pg_shop.write({"sluice.yml": f"state: {url}"})
    pg_shop.sql("create table log (entry text); create table nap as select 600 as seconds")
    text = """
        steps:
          first: {sql: "insert into log values ('first')"}
          slow: {after: first, query: "select pg_sleep(seconds) from nap"}
    """
    define(pg_shop, text)
    sleepers = "from pg_stat_activity where wait_event = 'PgSleep'"
    with start(pg_shop, "pipeline", "run", "p") as process:
        try:
            wait_until(lambda: pg_shop.sql(f"select 1 {sleepers}"))
            assert "still going" in pg_shop.sluice("pipeline resume p", exit=2)
        finally:
            process.kill()
    pg_shop.sql(f"select pg_cancel_backend(pid) {sleepers}; update nap set seconds = 0")
    wait_until(lambda: not pg_shop.sql("select 1 from pg_locks where locktype = 'advisory'"))
    pg_shop.sluice("pipeline resume p")
    assert logged(pg_shop) == ["first"]


BACKFILL = """
    steps:
      note:
        sql: insert into log select count(*) || ' ' || {{ run.date }} from log
      leap: {after: note, if: run.date.day == 29, query: select * from gate}
      tell:
        after: note
        email: {via: ops, subject: "{{ run.date }}"}
"""


def test_a_backfill_runs_each_date_in_order_goes_on_and_sends_one_summary(duck_shop):
    duck_shop.write({"sluice.yml": ALERTS})
    duck_shop.sql("create table log (entry text)")
    define(duck_shop, BACKFILL)
    command = "pipeline backfill p --from 2024-02-27 --to 2024-03-01"
    duck_shop.sluice(command, exit=1)
    (failure,) = outbox(duck_shop.root)
    assert "failed at 2024-02-29" in failure["Subject"]
    assert "2 of 4 dates have succeeded" in text_of(failure)
    fix(duck_shop)
    duck_shop.sluice(command)
    assert logged(duck_shop) == ["0 2024-02-27", "1 2024-02-28", "2 2024-02-29", "3 2024-03-01"]
    _, success = outbox(duck_shop.root)
    assert success["Subject"] == "Backfill of p from 2024-02-27 to 2024-03-01 succeeded"
    assert "already complete" in duck_shop.sluice(command)
    duck_shop.sluice(f"{command} --again")
    assert len(logged(duck_shop)) == 8


@pytest.mark.parametrize(
    ("dates", "complaint"),
    [
        ("--from 2024-03-02 --to 2024-03-01", "Swap them"),
        ("--from 2024-02-30 --to 2024-03-01", "not a date"),
        ("--from 1024-03-01 --to 2024-03-01", "at most 10,000 dates"),
    ],
)
def test_a_range_that_makes_no_sense_is_refused(duck_shop, dates, complaint):
    define(duck_shop, "steps: {a: {fail: x}}")
    assert complaint in duck_shop.sluice(f"pipeline backfill p {dates}", exit=2)


@pytest.mark.parametrize(
    ("text", "exit"),
    [
        ("steps: {a: {query: select 'run.date', description: '{{ run.date }}'}}", 2),
        ("steps: {a: {query: 'select {{ run.id }} {# run.date #}'}}", 2),
        ("steps: {a: {email: {via: ops, subject: '{{ run.date }}'}}}", 2),
        ("steps: {a: {pipeline: undated}}", 2),
        ("steps: {a: {pipeline: dated}}", 0),
        ("steps: {a: {for_each: '[run.date]', query: 'select {{ item }}'}}", 0),
        ("{vars: {d: '{{ run.date }}'}, steps: {a: {query: 'select {{ vars.d }}'}}}", 0),
    ],
)
def test_a_backfill_needs_a_pipeline_that_reads_its_date(duck_shop, text, exit):
    duck_shop.write(
        {
            "sluice.yml": ALERTS,
            "pipelines/undated.yml": "steps: {a: {query: select 1}}",
            "pipelines/dated.yml": """steps: {a: {query: "select {{ run['date'] }}"}}""",
        }
    )
    define(duck_shop, text)
    said = duck_shop.sluice("pipeline backfill p --from 2024-03-01 --to 2024-03-01", exit=exit)
    assert ("never reads `run.date`" in said) == bool(exit)


def test_the_summary_says_that_a_resume_keeps_what_was_loaded(duck_shop):
    duck_shop.write({"in.csv": "id\n1\n"})
    steps = "steps: {a: {load: {from: in.csv, into: raw}}, b: {after: a, fail: bad rows}}"
    assert "start a new run" in run(duck_shop, steps, exit=1)
    assert "start a new run" not in run(duck_shop, "steps: {b: {fail: bad rows}}", exit=1)


EDITED = """
    steps:
      ins: {sql: "insert into log values ('ins')"}
      tell: {after: ins, sql: "insert into log values ('tell')"}
      broken: {after: ins, query: select * from gate}
      handle: {after: broken.failed, query: select 1}
"""


@pytest.mark.parametrize("is_child", [False, True])
def test_a_resume_is_refused_while_an_edit_would_repeat_what_succeeded(duck_shop, is_child):
    name = "child" if is_child else "p"
    define(duck_shop, EDITED, name)
    run(duck_shop, "steps: {kid: {pipeline: child}}" if is_child else EDITED, exit=1)
    fix(duck_shop)
    for edited, complaint in [
        (EDITED.replace("ins:", "put:").replace("after: ins", "after: put"), "the old name back"),
        (EDITED.replace("ins: {", "new: {query: select 1}\n      ins: {after: new, "), "'new'"),
        (EDITED.replace("tell: {after: ins", "tell: {after: broken"), "now waits for 'broken'"),
    ]:
        define(duck_shop, edited, name)
        assert complaint in duck_shop.sluice("pipeline resume p", exit=1 if is_child else 2)
    define(duck_shop, EDITED.replace("broken", "mended") + "      more: {query: select 1}\n", name)
    duck_shop.sluice("pipeline resume p")
    assert logged(duck_shop) == ["ins", "tell"]
