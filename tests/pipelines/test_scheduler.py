import os
import signal
import threading
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluicegate.core.cancellation import Cancellation
from sluicegate.pipelines.scheduler import Scheduler
from sluicegate.pipelines.spec.declaration import Schedule
from support.mail import outbox, text_of
from support.pipelines import ALERTS, ENDLESS, define, runs, start, wait_until
from support.web import silent_server

QUICK = "{if: false, fail: x}"
SLOW = f"{{query: '{ENDLESS['duckdb']}'}}"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


class Office:
    """A workspace with one scheduled pipeline, and a clock that the test sets."""

    def __init__(self, shop):
        self.shop, self.now, self.started = shop, None, []
        shop.write({"sluice.yml": ALERTS})
        self.restart()

    def schedule(self, schedule, step=QUICK):
        define(self.shop, f"schedule: {schedule}\nsteps: {{a: {step}}}")

    def restart(self, **options):
        self.scheduler = Scheduler(self.shop.root, os.environ, clock=lambda: self.now, **options)
        self.started.append(self.scheduler)

    def at(self, moment, wait=True):
        self.now = utc(moment) if isinstance(moment, str) else moment
        self.scheduler.tick()
        if wait:
            self.scheduler.wait()

    def dates(self):
        return [record.details["date"] for record in runs(self.shop)]

    def alerts(self):
        return [mail["Subject"] for mail in outbox(self.shop.root)]


@pytest.fixture
def office(duck_shop):
    yield (office := Office(duck_shop))
    for scheduler in office.started:
        scheduler.cancel("p", "the test is over")
        scheduler.wait()


def test_a_run_starts_on_time_once_with_the_date_of_its_own_time_zone(office):
    office.schedule("{cron: 30 22 * * *, timezone: America/New_York}")
    office.at("2024-06-02 02:29:59")
    assert office.dates() == []
    office.at("2024-06-02 02:30:00")
    office.at("2024-06-02 02:30:01")
    office.restart()
    office.at("2024-06-02 02:30:00")
    assert (office.dates(), office.alerts()) == (["2024-06-01"], [])


@pytest.mark.parametrize(
    ("cron", "night", "count"),
    [
        ("30 1 * * *", "2024-11-03", 1),  # Half past one comes twice.
        ("30 2 * * *", "2024-03-10", 1),  # Half past two never comes.
        ("0,30 2,3 * * *", "2024-03-10", 2),
        ("0 * * * *", "2024-11-03", 5),
    ],
)
def test_a_clock_change_neither_doubles_nor_drops_a_run(office, cron, night, count):
    office.schedule(f"{{cron: '{cron}', timezone: America/New_York}}")
    for step in range(16):
        office.restart()
        office.at(utc(f"{night} 04:05") + step * timedelta(minutes=20))
    assert (office.dates(), office.alerts()) == ([night] * count, [])


@given(
    st.sampled_from(["America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Havana"]),
    st.sampled_from(["2024-03-09", "2024-03-30", "2024-04-06", "2024-10-05", "2024-11-02"]),
    st.integers(0, 3),
    st.integers(0, 48 * 60),
)
def test_a_daily_time_comes_once_a_day_from_wherever_it_is_sought(zone, day, hour, minutes):
    schedule = Schedule(cron=f"15 {hour} * * *", timezone=zone)
    times = list(islice(schedule.times_after(utc(day) - timedelta(days=1)), 6))
    assert len({time.astimezone(schedule.zone).date() for time in times}) == 6
    moment = utc(day) + timedelta(minutes=minutes)
    assert next(schedule.times_after(moment)) == min(time for time in times if time > moment)


@pytest.mark.parametrize(
    ("cron", "due"),
    [
        ("@hourly", "2024-05-15 11:00"),
        ("@daily", "2024-05-15 22:00"),
        ("@weekly", "2024-05-18 22:00"),
        ("@monthly", "2024-05-31 22:00"),
        ("@quarterly", "2024-06-30 22:00"),
        ("@yearly", "2024-12-31 23:00"),
    ],
)
def test_a_nickname_stands_for_a_cron_in_the_schedules_zone(cron, due):
    schedule = Schedule(cron=cron, timezone="Europe/Paris")
    assert next(schedule.times_after(utc("2024-05-15 10:30"))) == utc(due)


def test_setting_the_clock_back_repeats_no_run(office):
    office.schedule("{cron: 0 6 * * *}")
    for time in ("05:59", "06:01", "05:30", "06:01"):
        office.at(f"2024-06-01 {time}")
    assert office.dates() == ["2024-06-01"]


def test_after_an_outage_the_latest_time_is_run_and_the_rest_are_reported_once(office):
    office.schedule("{cron: 0 6 * * *}", "{if: run.date.year < 2000, fail: x}")
    office.at("2024-06-01 12:00")
    office.restart()
    office.at("2024-06-04 09:00")
    office.at("2024-06-04 09:01")
    assert (office.dates(), office.alerts()) == (["2024-06-04"], ["Pipeline p missed 2 runs"])
    assert "backfill p --from 2024-06-02 --to 2024-06-03" in text_of(outbox(office.shop.root)[0])


def test_a_schedule_that_is_new_or_changed_starts_from_now(office):
    office.schedule("{cron: 0 6 1 1 *}")
    office.at("2024-06-01 12:00")
    office.schedule("{cron: 0 6 * * *}")
    office.at("2024-06-09 12:00")
    assert (office.dates(), office.alerts()) == ([], [])


def test_runs_do_not_overlap_even_between_two_schedulers(office):
    office.schedule("{cron: 0 6 * * *}", SLOW)
    office.at("2024-06-01 05:00")
    office.at("2024-06-01 06:00", wait=False)
    wait_until(office.dates)
    office.at("2024-06-02 06:00", wait=False)
    first = office.scheduler
    office.restart()
    office.at("2024-06-02 06:01", wait=False)
    assert office.dates() == ["2024-06-01"]
    first.cancel("p", "stopped by hand")
    first.wait()
    office.schedule("{cron: 0 6 * * *}")
    office.at("2024-06-02 06:02")
    assert office.dates() == ["2024-06-01", "2024-06-02"]


def test_a_run_by_hand_is_waited_for_and_reported_if_its_process_dies(office):
    office.schedule("{cron: 0 6 * * *}", SLOW)
    office.at("2024-06-01 05:00")
    with start(office.shop, "pipeline", "run", "p", "--date", "2020-01-01") as process:
        try:
            wait_until(office.dates)
            office.schedule("{cron: 0 6 * * *}")
            office.at("2024-06-01 06:00")
            assert (office.dates(), office.alerts()) == (["2020-01-01"], [])
        finally:
            process.kill()
    office.at("2024-06-01 06:01")
    office.at("2024-06-01 06:02")
    assert [record.status for record in runs(office.shop)] == ["failed", "success"]
    assert office.alerts() == ["Pipeline p failed: its process died"]


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGKILL, "failed"), (signal.SIGTERM, "cancelled")]
)
def test_a_scheduler_that_is_restarted_mid_run_does_not_run_it_again(office, number, status):
    moment = datetime.now(UTC) - timedelta(minutes=2)
    schedule = f"{{cron: {moment.minute} {moment.hour} * * *}}"
    office.schedule(schedule, SLOW)
    office.at(moment - timedelta(hours=1))
    with start(office.shop, "scheduler") as process:
        try:
            wait_until(office.dates)
        finally:
            process.send_signal(number)
            process.communicate(timeout=60)
    office.schedule(schedule)
    office.shop.sluice("scheduler --once")
    assert [record.status for record in runs(office.shop)] == [status]
    assert len(office.alerts()) == 1


def test_a_deadline_alerts_once_when_no_run_has_succeeded_in_time(office):
    office.schedule("{cron: 0 6 * * *, deadline: 1h}")
    for time in ("05:00", "06:00", "07:00"):
        office.at(f"2024-06-01 {time}")
    office.schedule("{cron: 0 6 * * *, deadline: 1h}", SLOW)
    for time in ("06:00", "06:59"):
        office.at(f"2024-06-02 {time}", wait=False)
    assert office.alerts() == []
    for time in ("07:00", "07:01"):
        office.at(f"2024-06-02 {time}", wait=False)
    office.scheduler.cancel("p", "enough")
    office.scheduler.wait()
    assert office.alerts() == ["Pipeline p missed its deadline", "Pipeline p was cancelled: enough"]


def test_a_broken_file_is_reported_once_and_stops_no_other_pipeline(office):
    office.schedule("{cron: 0 6 * * *}")
    define(office.shop, "steps: [", "broken")
    define(office.shop, "schedule: {cron: 0 6 * * *}\nsteps: {a: {sql: '{{ x }}'}}", "unsound")
    for time in ("05:00", "06:00", "06:01"):
        office.at(f"2024-06-01 {time}")
    assert {(run.name, run.status) for run in runs(office.shop)} == {
        ("p", "success"),
        ("unsound", "failed"),
    }
    assert office.alerts() == [
        "The scheduler cannot use broken",
        "Pipeline unsound failed to start",
    ]


def test_a_schedule_names_its_target_unless_the_scheduler_does(office):
    office.shop.write({"profiles.yml": None, "dbt_project.yml": None})
    office.schedule("{cron: 0 6 * * *, target: prod}")
    for day, options in ((1, {}), (2, {"target": "dev"})):
        office.restart(**options)
        office.at(f"2024-06-0{day} 05:00")
        office.at(f"2024-06-0{day} 06:00")
    assert [record.details["date"] for record in runs(office.shop, "prod")] == ["2024-06-01"]
    assert office.dates() == ["2024-06-02"]


def test_a_file_that_broke_during_a_restart_is_reported_where_it_used_to_run(office):
    quiet = "targets: {dev: {channels: {ops: {folder: unread}}}}"
    office.shop.write({"profiles.yml": None, "dbt_project.yml": None, "sluice.yml": ALERTS + quiet})
    office.schedule("{cron: 0 6 * * *, target: prod}")
    office.at("2024-06-01 05:00")
    define(office.shop, "steps: [")
    office.restart()
    office.at("2024-06-01 06:00")
    assert office.alerts() == ["The scheduler cannot use p"]
    assert [run.status for run in runs(office.shop, "prod")] == ["failed"]


def test_a_schedule_that_fails_to_start_leaves_a_failed_run_each_time(office):
    office.schedule("{cron: '* * * * *'}", "{python: 'job.py:job'}")
    for time in ("05:59", "06:00", "06:01"):
        office.at(f"2024-06-01 {time}")
    failed = runs(office.shop)
    assert [(run.status, run.details["trigger"]) for run in failed] == [("failed", "schedule")] * 2
    assert "there is no file job.py" in office.shop.sluice(f"pipeline runs {failed[0].id}")
    office.shop.write({"job.py": "def job(warehouse, vars): pass"})
    assert "Date 2024-06-01" in office.shop.sluice("pipeline resume")


def test_a_schedule_on_an_unknown_target_fails_where_it_can_be_seen(office):
    office.schedule("{cron: '* * * * *', target: prdo}")
    for time in ("05:59", "06:00", "06:01"):
        office.at(f"2024-06-01 {time}")
    assert ["no target 'prdo'" in run.details["summary"] for run in runs(office.shop)] == [True] * 2
    assert office.alerts() == ["The scheduler cannot use p"]
    assert "scheduled runs cannot start" in office.shop.sluice("pipeline check")


def test_missed_times_are_listed_among_the_runs_and_are_not_resumed(office):
    office.schedule("{cron: 0 * * * *}")
    office.at(datetime.now(UTC) - timedelta(hours=3))
    office.at(office.now + timedelta(hours=3))
    missed, ran = runs(office.shop)
    assert (missed.status, ran.status) == ("missed", "success")
    assert "missed 2 runs" in missed.details["summary"]
    assert "no run has failed" in office.shop.sluice("pipeline resume", exit=2)


@pytest.mark.parametrize(
    ("text", "is_told"),
    [
        ("", False),
        ("steps: {}", False),
        ("steps: {a: {email: {}}, b: {after: gone}}", False),
        ("{schedule: {cron: '* * * * *'}, steps: {}}", False),
        ("{schedul: {cron: '* * * * *'}, steps: {a: {fail: x}}}", True),
        ("{schedule: {cron: often}, steps: {a: {fail: x}}}", True),
    ],
)
def test_a_draft_alerts_nobody_but_a_schedule_that_cannot_be_read_does(office, text, is_told):
    define(office.shop, text)
    for time in ("05:59", "06:00"):
        office.at(f"2024-06-01 {time}")
    assert (office.alerts(), office.dates()) == (["The scheduler cannot use p"] * is_told, [])


def test_a_channel_that_never_answers_holds_up_no_run_and_no_other_channel(office, monkeypatch):
    monkeypatch.setattr("sluicegate.core.http.TIMEOUT", None)
    with silent_server() as silent:
        channels = f"{{hook: {{type: webhook, url: '{silent.url}'}}, ops: {{type: outbox}}}}"
        office.shop.write({"sluice.yml": f"channels: {channels}\non_failure: [hook, ops]"})
        office.schedule("{cron: '* * * * *'}", "{fail: x}")
        define(office.shop, "steps: [", "broken")
        office.at("2024-06-01 05:59", wait=False)
        for count, time in enumerate(("06:00", "06:01"), 1):

            def has_failed(count=count, time=time):
                office.at(f"2024-06-01 {time}", wait=False)
                return len(runs(office.shop, status="failed")) == count

            wait_until(has_failed)
        wait_until(lambda: len(office.alerts()) == len(silent.requests) == 3)
    assert office.dates() == ["2024-06-01"] * 2


def test_a_scheduler_serves_from_a_thread_until_it_is_cancelled(office):
    office.schedule("{cron: '* * * * * *'}")
    stop = Cancellation()
    serving = threading.Thread(target=Scheduler(office.shop.root, os.environ).serve, args=[stop])
    serving.start()
    try:
        wait_until(lambda: len(runs(office.shop, status="success")) >= 2)
    finally:
        stop.cancel("enough")
        serving.join()
    assert {record.details["trigger"] for record in runs(office.shop)} == {"schedule"}
