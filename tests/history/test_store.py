from datetime import timedelta

import pytest
from msgspec.structs import replace

from sluicegate.core.errors import UsageError
from sluicegate.core.outcomes import Outcome, now
from sluicegate.history import results, runs
from sluicegate.history.store import MIGRATIONS, History


@pytest.fixture(params=["sqlite", "postgres"])
def workspace(request, duck_shop):
    if request.param == "postgres":
        url = "postgresql://{user}@{host}:{port}/{dbname}"
        state = url.format(**request.getfixturevalue("postgres_output"))
        duck_shop.write({"sluice.yml": f"state: {state}"})
    return duck_shop.workspace(SLUICE_SECRET_TOKEN="fig-lantern")


def test_runs_come_back_masked_and_apart_by_target(workspace):
    run = runs.Run(kind="command", name="build", details={"why": "100% fig-lantern?"})
    outcome = Outcome(id="model.a", name="a", kind="model", status="error", message="fig-lantern")
    with History(workspace, "dev") as history:
        runs.save_run(history, run)
        runs.save_outcomes(history, run.id, [outcome])
    with History(workspace, "dev") as history:
        assert runs.find_runs(history, name="build") == [
            replace(run, details={"why": "100% *****?"})
        ]
        assert [each.message for each in runs.outcomes_of_node(history, "model.a")] == ["*****"]
    with History(workspace, "prod") as history:
        assert runs.find_runs(history) == []


def test_a_newer_format_is_refused_and_left_alone(workspace):
    with History(workspace, "dev") as history:
        history.execute("insert into migrations values (?)", len(MIGRATIONS) + 1)
        with pytest.raises(UsageError, match="Upgrade sluicegate"):
            History(workspace, "dev")
        assert len(history.execute("select * from migrations")) == len(MIGRATIONS) + 1


def test_old_runs_are_pruned_but_for_the_newest_of_each_name(workspace):
    def finished(name, days_ago):
        at = now() - timedelta(days=days_ago)
        run = runs.Run(kind="pipeline", name=name, started_at=at, finished_at=at)
        runs.save_outcomes(history, run.id, [Outcome(id="a", name="a", kind="step", status="pass")])
        runs.save_run(history, run)
        return run

    with History(workspace, "dev") as history:
        yearly, _, recent, latest = map(finished, ["yearly", *["daily"] * 3], [300, 200, 100, 0])
        assert runs.find_runs(history) == [latest, recent, yearly]
        assert len(runs.outcomes_of_node(history, "a")) == 3


def test_a_secret_that_is_a_number_garbles_no_record(workspace):
    workspace.mask.add("20")
    run = runs.Run(id="run", kind="command", name="build", details={"n": 20})
    outcome = Outcome(id="a", name="a", kind="model", status="error", seconds=1.202, message="20")
    with History(workspace, "dev") as history:
        runs.save_run(history, run)
        runs.save_outcomes(history, run.id, [outcome])
        assert runs.find_runs(history) == [run]
        assert runs.outcomes_of_run(history, run.id) == [workspace.mask(outcome)]


def test_a_result_counts_at_its_location_and_one_with_none_everywhere(workspace):
    with History(workspace, "dev") as history:
        for status, locations in [("warn", {}), ("pass", {"a": "eu"}), ("fail", {"a": "us"})]:
            outcome = Outcome(id="a", name="a", kind="test", status=status)
            runs.save_outcomes(history, "run", [outcome], locations)
        assert results.latest_outcomes(history, ["a"])["a"].status == "fail"
        history.locations = {"a": "eu"}
        assert results.latest_outcomes(history, ["a"])["a"].status == "pass"
        assert [o.status for o in results.past_outcomes(history, "a", 9)] == ["warn", "pass"]
        assert results.last_run_elsewhere(history, ["a"]) == {"a": "fail"}
