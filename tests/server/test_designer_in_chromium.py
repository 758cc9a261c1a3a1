"""The designer, used as an analyst uses it. Every wait is for something on the page."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from support.designer import Designer
from support.mail import smtp_server, text_of
from support.site import WAITING, page_at, serious_faults, sluice_ui

pytestmark = pytest.mark.slow

JOB_2 = Path(__file__).parents[2] / "examples/test_and_tell"
SALES = """
    create schema if not exists raw;
    create or replace table raw.sales as select n as transaction_id, 'Shoe' as product_name,
    case when n < 3 then 'maybe' else 'true' end as sale_flag, now() as last_updated
    from range(50) as numbers(n)"""


def repository_of_job_2(folder):
    own = shutil.ignore_patterns("pipelines", "sluice.yml", "profiles.yml", ".*", "*.duckdb*")
    shutil.copytree(JOB_2, folder, ignore=own)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Start"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder


def draw_the_checks(ui, repository):
    ui.variable("selection")
    ui.field("selection").fill("staging")
    ui.drop("SQL", "sales", 300, 50)
    ui.field("Statements").fill(SALES)
    for name, command, x, y in [
        ("views", "run", 600, 50),
        ("list", "list -s ", 300, 160),
        ("compile", "compile -s {{ vars.selection }}", 600, 160),
        ("test", "test -s {{ vars.selection }}", 300, 270),
        ("freshness", "source freshness", 600, 270),
    ]:
        ui.drop("dbt", name, x, y)
        ui.field("Command").fill(command)
        if name == "list":
            ui.button("Insert into Command").click()
            ui.field("Find", ui.dialog).press_sequentially("selection\n")
            expect(ui.field("Command")).to_have_value("list -s {{ vars.selection }}")
    ui.drop("Query", "bad_flags", 200, 380)
    ui.field("Select").fill(
        "select * from {{ steps.test.tests.sale_flag_is_valid.failures_table }}"
    )
    expect(ui.pane.get_by_text("which is not its ancestor")).to_be_visible()
    ui.connect("test", "failure", "bad_flags")
    ui.connect("sales", "success", "views")
    for first in ("list", "compile"):
        ui.connect("views", "success", first)
        ui.connect(first, "success", "test")
        ui.connect(first, "success", "freshness")
    ui.button("Deselect").click()
    ui.pane.get_by_text("Defaults for dbt steps").click()
    ui.button("Set Git").click()
    ui.field("URL").fill(str(repository))
    expect(ui.button("Insert into URL")).to_be_visible()


def add_the_channel(ui, channel):
    ui.button("New channel").click()
    ui.field("Name", ui.dialog).fill("mail")
    ui.field("Type", ui.dialog).select_option("smtp")
    for key in ("Port", "Security"):
        ui.button(f"Set {key}", ui.dialog).click()
    for key in ("Host", "From", "Port"):
        ui.field(key, ui.dialog).fill(str(channel[key.lower()]))
    ui.field("Security", ui.dialog).select_option("none")
    ui.button("Add", ui.dialog).click()
    expect(ui.dialog).to_be_hidden()


def draw_the_emails(ui, channel):
    rows = (
        "{% for r in steps.bad_flags.rows %}{{ r.n_records }} say {{ r.value_field }}{% endfor %}"
    )
    for name, body, links in [
        ("setup_failed", "Set-up", {"list": "fails", "compile": "fails"}),
        ("checks_failed", rows, {"bad_flags": "ends either way", "freshness": "fails"}),
        ("all_passed", "Passed", {"test": "succeeds", "freshness": "succeeds"}),
    ]:
        ui.add("Email", name)
        if name == "setup_failed":
            add_the_channel(ui, channel)
        ui.field("Via").select_option("mail")
        ui.field("To").fill("team@example.com")
        ui.field("Subject").fill(name)
        ui.field("Body").fill(body)
        for source, ending in links.items():
            ui.wait_for(source, ending)
        if name != "all_passed":
            ui.button("Any of these").press("Space")


def test_job_2_is_drawn_in_an_empty_workspace_and_run(browser, tmp_path):
    (root := tmp_path / "empty").mkdir()
    repository = repository_of_job_2(tmp_path / "project")
    with smtp_server(tmp_path, "none") as inbox:
        with sluice_ui(root) as served, page_at(browser, served.url) as page:
            ui = Designer(page)
            page.get_by_role("link", name="Pipelines", exact=True).click()
            ui.button("New pipeline").click()
            ui.field("Name", ui.dialog).press_sequentially("checks\n")
            draw_the_checks(ui, repository)
            draw_the_emails(ui, inbox.channel)
            ui.button("Lay out automatically").click()
            ui.button("Save and run").click()

            ui.status("checks_failed", "Succeeded")
            ui.status("test", "Failed")
            ui.status("all_passed", "Skipped")
            ui.status("setup_failed", "Skipped")
            ui.ended("Failed")
            ui.block("test").press("Enter")
            log = page.get_by_role("region", name="Log of test")
            expect(log).to_contain_text("unique_stg_sales_transaction_id")
            expect(log).to_contain_text("maybe: 3 rows")
            assert serious_faults(page) == []
        assert [(m["Subject"], text_of(m)) for m in inbox.mails] == [
            ("checks_failed", "3 say maybe")
        ]

        command = [sys.executable, "-m", "sluicegate", "pipeline", "run", "checks"]
        assert subprocess.run(command, cwd=root, check=False).returncode == 1
        assert [mail["Subject"] for mail in inbox.mails] == ["checks_failed"] * 2


FILE = """\
# Tidies the stores.
steps:
  first: {query: select 1}   # cheap
  second: {after: first, query: select 2}
"""


@pytest.fixture
def opened(browser, duck_shop):
    duck_shop.write({"pipelines/tidy.yml": FILE})
    with (
        sluice_ui(duck_shop.root) as served,
        page_at(browser, f"{served.base}/pipelines/tidy?token={served.token}") as page,
    ):
        yield Designer(page), duck_shop.root / "pipelines/tidy.yml"


def saved(ui, file):
    ui.page.keyboard.press("Control+s")
    expect(ui.page.get_by_text("Saved in pipelines/tidy.yml")).to_be_visible()
    return file.read_text()


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


def test_a_pipeline_is_edited_by_keyboard_and_never_overwritten(opened):
    ui, file = opened
    page, keys = ui.page, ui.page.keyboard
    tab_to(page, ui.block("second"))
    for key in ("Enter", "Control+c", "Control+v"):
        keys.press(key)
    tab_to(page, ui.field("Select"))
    keys.press("End")
    keys.type("00")
    assert saved(ui, file) == FILE + "  second_2: {after: first, query: select 200}\n"
    keys.press("Control+z")
    keys.press("Control+z")
    expect(ui.block("second_2")).to_have_count(0)
    assert saved(ui, file) == FILE

    keys.press("Control+Enter")
    ui.status("second", "Succeeded")
    ui.block("second").press("Enter")
    expect(ui.field("Name")).to_have_value("second")
    keys.press("ArrowDown")
    assert "at" in yaml.safe_load(saved(ui, file))["steps"]["second"]

    keys.press("Delete")
    expect(ui.block("second")).to_have_count(0)
    file.write_text(theirs := FILE.replace("second", "theirs"))
    keys.press("Control+s")
    ui.button("Compare them").press("Enter")
    ui.button("Discard the changes").press("Enter")
    expect(ui.block("theirs")).to_be_visible()
    assert file.read_text() == theirs


def test_a_run_is_watched_cancelled_and_resumed(opened, duck_shop):
    ui, file = opened
    expect(ui.block("second")).to_be_visible()
    duck_shop.write({"wait.py": WAITING})
    file.write_text(FILE + "  third: {after: second, python: wait.py:wait}\n")
    expect(ui.block("third")).to_be_visible()
    ui.button("Run").click()
    ui.status("second", "Succeeded")
    ui.status("third", "Running")
    expect(ui.page.get_by_role("region", name="Log of all steps")).to_contain_text("waiting")
    ui.button("Cancel").click()
    ui.ended("Cancelled")
    duck_shop.write({"go": ""})
    ui.button("Resume").click()
    ui.ended("Succeeded")
    ui.status("third", "Succeeded")


def test_a_pipeline_is_renamed_with_its_unsaved_edits_and_then_deleted(opened):
    ui, file = opened
    ui.add("Query", "unsaved")
    pipelines = ui.page.get_by_role("link", name="Pipelines", exact=True).first
    pipelines.click()
    ui.button("Rename tidy").click()
    ui.field("Name", ui.dialog).fill("neat")
    ui.button("Rename", ui.dialog).click()
    ui.page.get_by_role("link", name="neat").click()
    expect(ui.block("unsaved")).to_be_visible()
    assert [path.name for path in file.parent.iterdir()] == ["neat.yml"]
    pipelines.click()
    ui.button("Delete neat").click()
    ui.button("Delete", ui.dialog).click()
    expect(ui.page.get_by_text("No pipelines yet")).to_be_visible()


def test_a_channel_is_mended_tried_and_deleted(opened, duck_shop, tmp_path):
    ui, _ = opened
    ui.page.get_by_role("link", name="Settings").click()
    with smtp_server(tmp_path, "none") as inbox:
        add_the_channel(ui, inbox.channel | {"from": "wrong@example.com"})
        ui.button("Edit mail").click()
        ui.field("From", ui.dialog).fill("right@example.com")
        ui.button("Save", ui.dialog).click()
        ui.button("Test mail").click()
        ui.field("To", ui.dialog).press_sequentially("me@example.com\n")
        expect(ui.page.get_by_text("Sent a test message to me@example.com")).to_be_visible()
    assert [mail["From"] for mail in inbox.mails] == ["right@example.com"]
    assert serious_faults(ui.page) == []
    ui.button("Delete mail").click()
    ui.button("Delete", ui.dialog).click()
    expect(ui.page.get_by_text("No channels yet")).to_be_visible()
    assert duck_shop.workspace().settings.channels == {}


def test_a_script_is_written_and_given_a_new_secret_after_a_run_was_refused(opened):
    ui, file = opened
    ui.add("Python", "stamp")
    ui.field("Call").fill("scripts/stamp.py:stamp")
    ui.button("Run only this step").click()
    expect(ui.button("Dismiss")).to_be_visible()
    ui.button("Set Args").click()
    ui.button("Add to Args").click()
    ui.page.keyboard.type("key\n")
    ui.button("Insert into key").click()
    ui.button("New secret").click()
    ui.field("Name", ui.dialog).fill("api")
    ui.field("Value", ui.dialog).press_sequentially("twelve-chars\n")
    ui.button("Store").click()
    expect(ui.field("key")).to_have_value("{{ secret('api') }}")
    ui.button("Edit the script").click()
    script = ui.field("Script", ui.dialog)
    expect(script).to_have_value(re.compile(r"^def stamp\(warehouse, vars\):"))
    script.fill("def stamp(warehouse, vars, key):\n    raise ValueError(len(key))\n")
    ui.button("Save", ui.dialog).click()
    expect(ui.dialog).to_be_hidden()
    ui.button("Run only this step").click()
    log = ui.page.get_by_role("region", name="Log of stamp")
    expect(log).to_contain_text("scripts/stamp.py:2: ValueError: 12")
    assert "twelve-chars" not in file.read_text()


def test_job_1_s_load_and_transform_are_drawn_and_sampled(opened, duck_shop):
    ui, file = opened
    duck_shop.write({"sales.csv": "id,store\n1,7\n2,8\n"})
    duck_shop.sql("create table stores as select 7 as store, '=Leeds' as city")
    ui.variable("files")
    ui.field("Kind of files").select_option("Grid")
    ui.button("Edit the grid files").click()
    ui.field("column in row 1", ui.dialog).fill("sales.csv")
    ui.button("Done").click()

    ui.add("Load", "sales")
    ui.field("From").fill("{{ vars.files[0].column }}")
    ui.field("Into").fill("raw.sales")
    ui.button("Run only this step").click()
    ui.status("sales", "Succeeded")

    ui.add("Transform", "joined")
    ui.wait_for("sales", "succeeds")
    ui.button("Open the transform").click()
    for name, table, x in [("s", "raw.sales", 250), ("t", "stores", 550)]:
        ui.drop("Read", name, x, 60)
        ui.field("Table").fill(table)
    ui.drop("Join", "both", 400, 200)
    ui.connect("s", "rows", "both")
    ui.connect("t", "rows", "both")
    ui.button("Set Using").click()
    ui.field("Using").fill("store")
    expect(ui.page.get_by_role("region", name="Rows of both")).to_contain_text("=Leeds")
    assert serious_faults(ui.page) == []
    with ui.page.expect_download() as download:
        ui.button("CSV").click()
    assert '"\'=Leeds"' in download.value.path().read_text("utf-8-sig")
    ui.button("SQL").click()
    expect(ui.page.get_by_role("region", name="SQL of both")).to_contain_text("stores")

    ui.add("Write", "out")
    ui.field("From").select_option("both")
    ui.field("Into").fill("raw.joined")
    ui.button("Save and run").click()
    ui.status("joined", "Succeeded")
    ui.ended("Succeeded")
    assert duck_shop.sql("select id, city from raw.joined") == [(1, "=Leeds")]
    assert yaml.safe_load(file.read_text())["vars"] == {"files": [{"column": "sales.csv"}]}
