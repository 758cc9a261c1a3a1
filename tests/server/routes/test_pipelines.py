import json
from datetime import timedelta

import pytest

from sluicegate.core.outcomes import now
from sluicegate.history.runs import Run, find_runs, save_run
from sluicegate.history.schedules import Progress, save_progress
from sluicegate.history.store import History
from sluicegate.workspace.folder import Workspace
from support.mail import outbox, text_of
from support.site import WAITING, eventually, sluice_ui

FILE = """\
# Every night.
steps:
  first: {query: select 1}   # cheap
  second:
    after: first
    query: select 2
"""


@pytest.fixture
def client(serve, duck_shop):
    duck_shop.write({"pipelines/nightly.yml": FILE})
    return serve(duck_shop.root)


def text(shop):
    return (shop.root / "pipelines/nightly.yml").read_text()


def test_a_save_changes_only_what_was_edited(client, duck_shop):
    opened = client.call("GET /pipelines/nightly")
    opened["values"]["steps"]["first"]["query"] = "select 10"
    saved = client.call("PUT /pipelines/nightly", opened)
    assert text(duck_shop) == FILE.replace("select 1", "select 10")
    assert saved == client.call("GET /pipelines/nightly")


def test_a_file_that_changed_on_disk_is_not_overwritten(client, duck_shop):
    opened = client.call("GET /pipelines/nightly")
    duck_shop.write({"pipelines/nightly.yml": FILE + "# Mine.\n"})
    del opened["values"]["steps"]["second"]
    assert "has changed on disk" in client.call("PUT /pipelines/nightly", opened, status=409)
    assert "already" in client.call("POST /pipelines", {"name": "Nightly"}, status=409)
    assert text(duck_shop) == FILE + "# Mine.\n"


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden", "", "a b"])
def test_a_name_is_not_a_path(client, name):
    assert "only letters" in client.call("POST /pipelines", {"name": name}, status=400)


def test_a_link_does_not_lead_out_of_the_workspace(client, duck_shop, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "theirs.yml"
    outside.write_text("description: theirs\n" + FILE)
    (duck_shop.root / "pipelines/linked.yml").symlink_to(outside)
    assert "outside the workspace" in client.call("GET /pipelines/linked", status=403)
    client.call("POST /pipelines/linked/runs", status=403)
    assert "theirs" not in json.dumps(client.call("GET /pipelines"))


def test_a_broken_file_is_listed_with_its_fault(client, duck_shop):
    duck_shop.write({"pipelines/broken.yml": "steps: [\n"})
    broken, nightly = client.call("GET /pipelines")
    assert broken["fault"].startswith("pipelines/broken.yml:2: invalid YAML")
    assert (nightly["steps"], nightly["fault"]) == (2, None)


@pytest.mark.parametrize(
    ("step", "keys", "words"),
    [
        ({"email": {"via": "post", "subject": "Hi"}}, ["email", "via"], "no channel 'post'"),
        ({"query": "select {{ vars.x }}"}, ["query", "select"], "'x' is undefined"),
        ({"query": "select 1", "timeout": "soon"}, ["timeout"], "not a duration"),
        ({"after": "frist", "query": {"select": "1"}}, ["after"], "Did you mean 'first'?"),
    ],
)
def test_a_draft_s_fault_names_its_field(client, duck_shop, step, keys, words):
    values = client.call("GET /pipelines/nightly")["values"]
    values["steps"]["third"] = step
    (fault,) = client.call("POST /pipelines/nightly/check", {"values": values})
    assert fault["keys"] == ["steps", "third", *keys]
    assert words in fault["message"]
    assert text(duck_shop) == FILE


def test_a_password_in_the_file_is_not_shown_and_survives_a_save(client, duck_shop):
    written = """\
        steps:
          a: {dbt: {command: run, git: {url: "https://git.example.com/a", password: first-pw}}}
          b: {dbt: {command: run, git: {url: "https://me:second-pw@git.example.com/b"}}}
          c: {dbt: {command: run, git: {url: "https://git.example.com/c", password: 90210555}}}
          d: {http: {url: "https://api.example.com", headers: {X-Api-Key: fourth-pw}}}
        """
    duck_shop.write({"pipelines/nightly.yml": written})
    before, opened = text(duck_shop), client.call("GET /pipelines/nightly")
    assert not any(secret in json.dumps(opened["values"]) for secret in ("-pw", "90210555"))
    steps = opened["values"]["steps"]
    steps["a"]["dbt"]["command"] = "test"
    opened["revision"] = client.call("PUT /pipelines/nightly", opened)["revision"]
    assert text(duck_shop) == before.replace("run", "test", 1)
    del steps["a"]
    for _ in "ab":  # The page goes on with the stand-ins that it was first given.
        opened["revision"] = client.call("PUT /pipelines/nightly", opened)["revision"]
        assert text(duck_shop).splitlines()[1:] == before.splitlines()[2:]
    steps["b"]["dbt"]["git"]["url"] += ".git"
    opened["revision"] = client.call("PUT /pipelines/nightly", opened)["revision"]
    assert "me:second-pw@git.example.com/b.git" in text(duck_shop)
    steps["c"]["dbt"]["git"]["password"] = steps["c"]["dbt"]["git"]["password"][:-1]
    assert "in place of a secret" in client.call("PUT /pipelines/nightly", opened, status=400)


def test_a_draft_is_sampled_at_any_operation_and_shows_no_secret(client, duck_shop):
    client.call("POST /secrets", {"name": "key", "value": "s3cr3t-value"})
    duck_shop.sql("create table t as from (values (1, 's3cr3t-value'), (2, null), (3, '')) v(n, s)")
    operations = {"t": {"read": "t"}, "few": {"filter": {"from": "t", "where": "n < {{ vars.n }}"}}}
    values = {"vars": {"n": 3}, "steps": {"x": {"transform": operations}, "later": {"email": {}}}}
    wanted = {"values": values, "step": "x", "operation": "few"}
    grid = client.call("POST /pipelines/nightly/sample", wanted)
    assert (grid["columns"], grid["rows"]) == (["n", "s"], [["1", "*****"], ["2", None]])
    assert "n < 3" in grid["sql"]
    assert client.call("GET /choices/tables") == ["main.t"]


def test_the_first_pipeline_makes_an_empty_folder_a_workspace(serve, tmp_path):
    client = serve(tmp_path)
    client.call("POST /pipelines", {"name": "first"})
    client.call("POST /channels", {"name": "box", "settings": {"type": "outbox"}})
    assert Workspace.around(tmp_path / "pipelines", {}).root == tmp_path
    assert (tmp_path / "sluice.yml").read_text().startswith("# The settings")


CALLER = """\
defaults: {pipeline: {name: nightly}}
steps:
  short: {pipeline: nightly}   # first
  long: {pipeline: {name: nightly, vars: {nightly: nightly}}}
"""


def test_a_renamed_pipeline_is_still_found_by_those_that_run_it(client, duck_shop):
    duck_shop.write({"pipelines/all.yml": CALLER})
    for name, status in [("ALL", 409), ("../up", 400)]:
        client.call("POST /pipelines/nightly/rename", {"name": name}, status=status)
    done = client.call("POST /pipelines/nightly/rename", {"name": "daily"})
    assert done["message"] == "Renamed nightly to daily, also in pipelines/all.yml."
    assert {path.name: path.read_text() for path in duck_shop.root.glob("pipelines/*")} == {
        "daily.yml": FILE,
        "all.yml": CALLER.replace("nightly", "daily", 3),
    }
    assert client.ended(client.call("POST /pipelines/all/runs")["id"])["run"]["status"] == "success"


def test_a_pipeline_is_deleted_once_no_other_runs_it_even_if_it_is_broken(client, duck_shop):
    duck_shop.write({"pipelines/all.yml": CALLER, "pipelines/broken.yml": "steps: ["})
    assert "pipelines/all.yml" in client.call("DELETE /pipelines/nightly", status=409)
    for name in ("all", "nightly", "broken"):
        client.call(f"DELETE /pipelines/{name}")
    assert list(duck_shop.root.glob("pipelines/*")) == []


def test_a_running_pipeline_is_neither_renamed_nor_deleted(client, duck_shop):
    duck_shop.write({"pipelines/nightly.yml": "steps: {a: {python: w.py:wait}}", "w.py": WAITING})
    run_id = client.call("POST /pipelines/nightly/runs")["id"]
    assert "is running" in client.call("DELETE /pipelines/nightly", status=409)
    client.call("POST /pipelines/nightly/rename", {"name": "daily"}, status=409)
    duck_shop.write({"go": ""})
    client.ended(run_id)
    client.call("DELETE /pipelines/nightly")


def test_a_run_whose_process_died_is_not_listed_as_running(client, duck_shop):
    with History(duck_shop.workspace(), "dev") as history:
        save_run(history, Run(kind="pipeline", name="nightly"))
    assert [run["status"] for run in client.call("GET /pipelines")[0]["recent"]] == ["failed"]


def test_a_secret_is_removed_unless_the_environment_gives_it(serve, duck_shop):
    client = serve(duck_shop.root, SLUICE_SECRET_GIVEN="from-outside")
    client.call("POST /secrets", {"name": "stored", "value": "from-the-page"})
    client.call("DELETE /secrets/stored")
    client.call("DELETE /secrets/given", status=409)
    assert client.call("GET /choices")["secrets"] == ["given"]


def test_a_malformed_request_is_not_quoted_back(client):
    assert "s3cr3t" not in client.call("POST /secrets", {"value": "s3cr3t"}, status=400)


def statuses(progress):
    return {outcome["name"]: outcome["status"] for outcome in progress["outcomes"]}


def test_one_post_starts_a_pipeline_and_its_log_is_read_in_parts(client):
    progress = client.ended(client.call("POST /pipelines/nightly/runs")["id"])
    assert statuses(progress) == {"first": "success", "second": "success"}
    rest = client.call(f"GET /runs/{progress['run']['id']}?after=2")
    assert rest["events"] == progress["events"][2:] != []


def test_one_step_runs_alone_while_another_is_unfinished(client, duck_shop):
    duck_shop.write({"pipelines/nightly.yml": FILE + "  third: {transform: {s: {read: t}}}"})
    for body in ({}, {"step": "third"}):
        assert "needs a `write`" in client.call("POST /pipelines/nightly/runs", body, status=400)
    started = client.call("POST /pipelines/nightly/runs", {"step": "second"})
    assert statuses(client.ended(started["id"])) == {"second": "success"}


def test_a_run_is_cancelled_and_then_resumed(client, duck_shop):
    waits = FILE.replace("query: select 2", "python: wait.py:wait")
    duck_shop.write({"pipelines/nightly.yml": waits, "wait.py": WAITING})
    run_id = client.call("POST /pipelines/nightly/runs")["id"]
    eventually(lambda: "waiting" in json.dumps(client.call(f"GET /runs/{run_id}")["events"]))
    assert "still going" in client.call(f"POST /runs/{run_id}/resume", status=400)
    client.call(f"POST /runs/{run_id}/cancel")
    cancelled = client.ended(run_id)
    assert cancelled["run"]["status"] == "cancelled"
    duck_shop.write({"go": ""})
    eventually(lambda: client.post(f"/api/runs/{run_id}/resume").status_code == 200)
    resumed = client.ended(run_id)
    assert statuses(resumed) == {"first": "success", "second": "success"}
    assert resumed["outcomes"][0] == cancelled["outcomes"][0]


def test_a_run_whose_process_died_is_not_shown_as_running(client, duck_shop):
    run = Run(kind="pipeline", name="nightly", details={"trigger": "schedule"})
    with History(duck_shop.workspace(), "prod") as history:
        save_run(history, run)
    progress = client.call(f"GET /runs/{run.id}")
    assert (progress["run"]["status"], progress["run"]["target"]) == ("failed", "prod")
    assert client.call("GET /runs") == [progress["run"]]


def test_past_runs_are_filtered_and_paged(client):
    ids = [
        client.ended(client.call("POST /pipelines/nightly/runs")["id"])["run"]["id"] for _ in "ab"
    ]
    (newest,) = client.call("GET /runs?limit=1")
    (older,) = client.call(f"GET /runs?name=nightly&before={newest['started_at']}")
    assert [older["id"], newest["id"]] == ids
    assert client.call("GET /runs?status=failed") == []


def test_an_alert_links_to_its_run(serve, duck_shop):
    duck_shop.write(
        {
            "sluice.yml": "channels: {mail: {type: outbox}}\non_failure: [mail]",
            "pipelines/nightly.yml": "steps: {stop: {fail: '{{ vars.why }}'}}",
        }
    )
    client = serve(duck_shop.root, SLUICE_PUBLIC_URL="https://sluice.example.com")
    started = client.call("POST /pipelines/nightly/runs", {"vars": {"why": "No files."}})
    told = eventually(lambda: "".join(map(text_of, outbox(duck_shop.root))))
    assert started["url"] == f"https://sluice.example.com/runs/{started['id']}"
    assert started["url"] in told and "No files." in told


@pytest.mark.slow
def test_the_server_runs_what_is_due(duck_shop):
    duck_shop.write({"pipelines/nightly.yml": "schedule: {cron: 0 6 * * *}\n" + FILE})
    yesterday = now() - timedelta(days=1)
    with History(duck_shop.workspace(), "dev") as history:
        save_progress(history, "nightly", Progress("0 6 * * * UTC", yesterday, yesterday))
        with sluice_ui(duck_shop.root):
            run = eventually(lambda: find_runs(history, status="success"))[0]
    assert run.details["trigger"] == "schedule"
